package ipc

import "fmt"

// Class is the name of a Java exception. A client raises it with the server's message, and decides
// by it whether to try again.
type Class string

// The classes that this package raises itself.
const (
	IOException  Class = "java.io.IOException"
	AccessDenied Class = "org.apache.hadoop.security.AccessControlException"
	InvalidToken Class = "org.apache.hadoop.security.token.SecretManager$InvalidToken"
)

// Exception is an error with a class. Any other error reaches the client as an IOException.
type Exception struct {
	Class   Class
	Message string
}

func (e *Exception) Error() string { return e.Message }

// Errorf returns an *Exception of the class.
func (c Class) Errorf(format string, args ...any) error {
	return &Exception{Class: c, Message: fmt.Sprintf(format, args...)}
}
