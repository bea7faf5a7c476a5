package store

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var (
	// ErrInUse means that another process holds the state directory, or leads on etcd.
	ErrInUse = errors.New("in use by another process")
	// ErrNoState means that no server has kept its state in this place.
	ErrNoState = errors.New("there is no state here")
	// ErrOnEtcd means that the last server in a state directory kept its state in etcd.
	ErrOnEtcd = errors.New("its last server kept the state in etcd")
	// ErrNotEmpty means that a restore would replace state.
	ErrNotEmpty = errors.New("there is state here already")
	// errNewerFormat means that a later version of Heddle wrote the state or the backup.
	errNewerFormat = errors.New("written by a newer version of Heddle")
	// errHalfRestored means that a restore began and has not finished.
	errHalfRestored = errors.New("a restore began here and has not finished: if none is running, run 'heddle state restore' again")
	// errDamagedFile means that the bbolt file's own structure is broken, so no record can be named.
	errDamagedFile = errors.New("the file is damaged")
	// ErrDeposed ends a term whose leadership has run out or passed to another.
	ErrDeposed = errors.New("leadership was lost")
	// ErrResigned ends a term that was given up by Resign or Close.
	ErrResigned = errors.New("leadership was given up")
	// errClosed is returned by Lead after Close.
	errClosed = errors.New("the store is closed")

	errUnmapped  = errors.New(stateFile + " could not be mapped into memory when it grew")
	errOvertaken = errors.New("etcd compacted its history during the read")
	errNoFormat  = errors.New("the format version is not a number")
	errChecksum  = errors.New("a checksum does not match")
)

// NeedsOperator reports whether an error says that another term would
// fail in the same way.
func NeedsOperator(err error) bool {
	_, damaged := errors.AsType[*DamagedError](err)
	return damaged || errors.Is(err, errDamagedFile) || errors.Is(err, errNewerFormat) ||
		errors.Is(err, errHalfRestored) || errors.Is(err, ErrNoState) || errors.Is(err, errNoFormat) || errors.Is(err, errUnmapped)
}

// A DamagedError names records that cannot be read. A reader of records also returns one for a
// value that it cannot decode.
type DamagedError struct {
	Keys  []Key
	Cause error
}

func (e *DamagedError) Error() string {
	words := make([]string, len(e.Keys))
	for i, key := range e.Keys {
		words[i] = ShellWord(string(key))
	}
	count, them := "1 damaged record", "it"
	if len(e.Keys) != 1 {
		count, them = fmt.Sprintf("%d damaged records", len(e.Keys)), "them"
	}
	if e.Cause != nil {
		count += fmt.Sprintf(" (%v)", e.Cause)
	}
	return fmt.Sprintf("the state has %s; restore a backup, or go on without %s: heddle state set-aside %s",
		count, them, strings.Join(words, " "))
}

func (e *DamagedError) Unwrap() error { return e.Cause }

// ShellWord quotes text so that it is safe to print and to paste into a shell.
func ShellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@/._-:+,"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	if !printable(text) {
		text = string(nameOf(recordSpace + text))
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func printable(text string) bool {
	return strings.ToValidUTF8(text, "") == text && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) })
}

// JoinDamage is errors.Join, but makes one *DamagedError of two, so that it names all the damage.
func JoinDamage(a, b error) error {
	first, isDamage := errors.AsType[*DamagedError](a)
	if second, also := errors.AsType[*DamagedError](b); isDamage && also {
		return &DamagedError{Keys: slices.Concat(first.Keys, second.Keys), Cause: first.Cause}
	}
	return errors.Join(a, b)
}
