// Package publicdata finds the job logs and Hadoop files that other people published, which some
// tests read and which are not kept in this repository.
package publicdata

import (
	"os"
	"path/filepath"
	"testing"
)

// variable names the folder that holds traces/ and hadoop-conf/.
const variable = "HEDDLE_PUBLIC_DATA"

// Folder returns the path of one of those folders, or skips the test if the variable is not set.
func Folder(t testing.TB, name string) string {
	t.Helper()
	top := os.Getenv(variable)
	if top == "" {
		t.Skipf("set %s to a folder with the public files in %s/", variable, name)
	}
	return filepath.Join(top, name)
}
