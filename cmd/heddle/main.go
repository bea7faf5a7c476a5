// Command heddle is Heddle's manager, its simulators and its command line in one program.
package main

import (
	"os"

	"github.com/heddle-sched/heddle/internal/cli"
)

func main() { os.Exit(cli.Main()) }
