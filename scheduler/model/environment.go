package model

// SetByNode reports whether a node gives every task this variable itself, or keeps it for gangs. A
// job that named it would not get the value that it asked for.
func SetByNode(variable string) bool {
	switch variable {
	case "PWD", "CUDA_VISIBLE_DEVICES", "HEDDLE_APP_ID", "HEDDLE_APP_NAME", "HEDDLE_CONTAINER_ID", "HEDDLE_NODE",
		"HEDDLE_TASK_GROUP", "HEDDLE_TASK_INDEX", "HEDDLE_TASK_ATTEMPT", "HEDDLE_CPU_CORES", "HEDDLE_MEMORY_BYTES",
		"HEDDLE_GANG_SIZE", "HEDDLE_GANG_HOST_COUNT", "HEDDLE_GANG_HOSTS",
		"HEDDLE_RANK", "HEDDLE_LOCAL_RANK", "HEDDLE_RANK0_ADDR", "HEDDLE_RANK0_PORT":
		return true
	}
	return false
}

// SetForMaster is SetByNode for the variables that only a master gets.
func SetForMaster(variable string) bool {
	switch variable {
	case "HEDDLE_SERVER", "HEDDLE_CREDENTIALS", "HEDDLE_INSECURE", "HEDDLE_USER":
		return true
	}
	return false
}
