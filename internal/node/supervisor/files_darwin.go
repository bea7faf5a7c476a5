package supervisor

import "errors"

// onThisThread does work with the account's rights. An error means that it was not done.
func (a *Account) onThisThread(work func()) error {
	if a != nil {
		return errors.New("on macOS, only an agent that runs as the task's user can")
	}
	work()
	return nil
}
