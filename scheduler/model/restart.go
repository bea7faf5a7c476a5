package model

// KeptRestarts is how many of an app's restarts are remembered.
const KeptRestarts = 100

// Restart is the end of an attempt that was not its task's last.
type Restart struct {
	// Number counts the app's restarts, from 1.
	Number         int
	Group          string
	Index, Attempt int32
	Container      ContainerID
	Node           NodeID
	Exit
	Ended Time
}
