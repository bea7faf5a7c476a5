package model

import "fmt"

// Code classes a refusal, so that a caller can pick a status for it.
type Code uint8

// The classes of refusal.
const (
	Invalid   Code = iota + 1 // wrong in any state
	NotFound                  // names something that does not exist
	Denied                    // the caller may not
	Conflict                  // wrong in the present state
	Exhausted                 // a limit on how many is reached
)

// Refusal is the error of every command that is refused. A refused command changes nothing.
type Refusal struct {
	Code Code
	// Field is the part of the request at fault, such as tasks[0].resources.cpu, or empty.
	Field   string
	Message string
}

func (r *Refusal) Error() string {
	if r.Field == "" {
		return r.Message
	}
	return r.Field + ": " + r.Message
}

// Refuse returns a *Refusal.
func Refuse(code Code, field, format string, args ...any) error {
	return &Refusal{Code: code, Field: field, Message: fmt.Sprintf(format, args...)}
}
