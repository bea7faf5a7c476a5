package supervisor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// What the process that becomes a task inherits. Both close as the command starts.
const (
	specFD    = 3
	failureFD = 4
)

// becomeTask replaces this process with the task's command, and returns only if it cannot. It does
// with the user's rights all that may fail or take long, such as the search of PATH.
func becomeTask() int {
	syscall.CloseOnExec(specFD)
	syscall.CloseOnExec(failureFD)
	code, err := execute(os.NewFile(specFD, "spec"))
	_, _ = syscall.Write(failureFD, []byte(err.Error())) // If it fails, no supervisor is left to tell.
	return code
}

func execute(input *os.File) (int, error) {
	var spec Spec
	if err := json.NewDecoder(input).Decode(&spec); err != nil {
		return CodeCannotRun, fmt.Errorf("read the task: %w", err)
	}
	if err := spec.Account.assume(); err != nil {
		return CodeCannotRun, fmt.Errorf("cannot become uid %d: %w", spec.Account.UID, err)
	}
	if spec.Umask != nil {
		syscall.Umask(int(*spec.Umask))
	}
	if err := syscall.Chdir(spec.Workdir); err != nil {
		return CodeCannotRun, fmt.Errorf("cannot enter the working directory %q: %w", spec.Workdir, err)
	}
	name := spec.Command[0]
	path := name
	if !strings.Contains(name, "/") {
		err := os.Setenv("PATH", spec.Env["PATH"])
		if err == nil {
			path, err = exec.LookPath(name)
		}
		if err != nil && !errors.Is(err, exec.ErrDot) {
			return CodeNotFound, notFound(name, spec.Env["PATH"])
		}
	}
	err := syscall.Exec(path, spec.Command, spec.environ())
	_, missing := os.Stat(path)
	switch {
	case errors.Is(missing, fs.ErrNotExist):
		return CodeNotFound, fmt.Errorf("command %.200q not found", name)
	case errors.Is(err, fs.ErrNotExist):
		return CodeNotFound, fmt.Errorf("cannot run %.200q: its interpreter was not found (look at its #! line, and its line endings)", name)
	case errors.Is(err, syscall.ENOEXEC):
		return CodeCannotRun, fmt.Errorf("cannot run %.200q: it is neither a program for this machine nor a script with a #! line", name)
	}
	return CodeCannotRun, fmt.Errorf("cannot run %.200q: %w", name, err)
}

func notFound(name, path string) error {
	if strings.ContainsAny(name, " \t\n") {
		return fmt.Errorf("command %.200q not found: no shell reads it, so give each argument apart, or use sh -c", name)
	}
	return fmt.Errorf("command %.200q not found in PATH %s", name, path)
}

// Clear deletes what a task left in its directory, with the rights of the task's account.
func Clear(dir string, owner *Account) error {
	if owner == nil {
		return empty(dir)
	}
	cmd, err := self(roleClear, dir)
	if err != nil {
		return err
	}
	input, err := json.Marshal(owner)
	if err != nil {
		return err
	}
	cmd.Stdin = bytes.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(output))
	}
	return nil
}

func clearAsOwner(dir string) error {
	var owner Account
	if err := json.NewDecoder(os.Stdin).Decode(&owner); err != nil {
		return fmt.Errorf("read the account: %w", err)
	}
	if err := owner.assume(); err != nil {
		return err
	}
	return empty(dir)
}

func empty(dir string) error {
	// Tools such as Go's make directories read-only. Whatever stays so is reported below.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}
