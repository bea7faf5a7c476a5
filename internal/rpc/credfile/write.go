package credfile

import "github.com/heddle-sched/heddle/internal/atomicfile"

// SecretMode lets only a file's owner read it.
const SecretMode = 0o600

// WriteSecret replaces a file, in one step, with one that only its owner can read.
func WriteSecret(path, content string) error {
	return atomicfile.Write(path, []byte(content), SecretMode)
}
