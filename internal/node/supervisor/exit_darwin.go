package supervisor

// killGroupOnExit does nothing, since macOS has no way to. The agent kills what a supervisor leaves.
func killGroupOnExit(int) error { return nil }
