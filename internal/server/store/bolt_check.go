package store

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"go.etcd.io/bbolt"
)

// CheckCommand is the first argument with which Options.Program is to call CheckMain.
const CheckCommand = "__check-state-file"

// checkInChild finds the damage that no process survives. bbolt trusts every offset in the file: a
// cycle of pages uses up the memory, and its check faults on a goroutine of its own.
func checkInChild(program, path string) error {
	const crashed = 2 // The Go runtime's exit status.
	child := exec.Command(program, CheckCommand, path)
	child.Env = append(os.Environ(), "GOTRACEBACK=none")
	cause, err := child.Output()
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case len(cause) > 0:
		return damagedFile(string(cause))
	case ran && exit.ExitCode() == crashed:
		return damagedFile(pointsOutside)
	case err != nil:
		return fmt.Errorf("check %s: %w", stateFile, err)
	}
	return nil
}

// CheckMain prints why the file at the path is unsafe to read, if it is. The process must then exit,
// since bbolt's check cannot be stopped.
func CheckMain(path string) {
	db, err := openBoltFile(path, true)
	if err != nil {
		return // The parent meets the same error.
	}
	tx, err := db.Begin(false)
	if err != nil {
		return
	}
	if err := checkLengths(tx); err != nil {
		fmt.Print(err)
		return
	}
	for fault := range tx.Check() {
		// With keys out of order, or a wrong list of free pages, the records can still be saved.
		if text := fault.Error(); !strings.Contains(text, "needs to be") && !strings.HasSuffix(text, "freed") {
			fmt.Printf("%.200s", text)
			return
		}
	}
}

// checkLengths comes before bbolt's check, which trusts them.
func checkLengths(tx *bbolt.Tx) error {
	info, err := os.Stat(tx.DB().Path())
	if err == nil && info.Size() < tx.Size() {
		return errors.New("it is cut short")
	}
	pages := int(tx.Size()) / tx.DB().Info().PageSize
	for id := 2; id < pages; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type != "free" {
			id += page.OverflowCount
		}
		if id >= pages {
			return fmt.Errorf("page %d runs past the end", page.ID)
		}
	}
	return nil
}

// verify finds the damage that would spread with the next write, such as a page in use that is
// listed as free.
func (b *boltBackend) verify() error {
	// As a writer, since the check reads the list of free pages. Nothing is written.
	return guarded(func() (first error) {
		tx, err := b.db.Begin(true)
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // it fails only if the transaction is closed
		for fault := range tx.Check() {
			if first == nil {
				first = damagedFile(fault)
			}
		}
		return first
	})
}
