package cgroup

import "errors"

// Find always fails here, so there is no Group to call the rest on.
func ownPath() (string, error) { return "", errors.New("macOS has no cgroups") }

func (Group) read(string) (string, error) { return "", errors.ErrUnsupported }
func (Group) write(string, string) error  { return errors.ErrUnsupported }
func (Group) deny([]Device) error         { return errors.ErrUnsupported }
func (Group) isMarkedDelegated() bool     { return false }

// Processes returns none.
func (Group) Processes() []int { return nil }

// Remove fails.
func (Group) Remove() error { return errors.ErrUnsupported }
