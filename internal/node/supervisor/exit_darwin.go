package supervisor

// exitKiller does nothing, since macOS has no way to. The agent kills what a supervisor leaves.
type exitKiller struct{}

func newExitKiller() (*exitKiller, error) { return &exitKiller{}, nil }
func (*exitKiller) aimAt(int)             {}
func (*exitKiller) disarm()               {}
func (*exitKiller) close()                {}
