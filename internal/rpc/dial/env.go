package dial

import (
	"fmt"
	"os"
	"strings"
)

// InsecureFromEnv reads HEDDLE_INSECURE.
func InsecureFromEnv() (bool, error) {
	switch value := os.Getenv("HEDDLE_INSECURE"); strings.ToLower(strings.TrimSpace(value)) {
	case "1", "true", "yes", "on":
		return true, nil
	case "", "0", "false", "no", "off":
		return false, nil
	default:
		return false, fmt.Errorf("HEDDLE_INSECURE is %q: set it to 1 or 0", value)
	}
}
