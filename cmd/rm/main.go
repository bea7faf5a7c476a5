// Command rm is "heddle server" as a program of its own.
//
// Build it as heddle-rm, as "make build" does: under its own name it would shadow the system's rm.
// For the same reason it refuses positional arguments.
package main

import (
	"os"

	"github.com/heddle-sched/heddle/internal/cli"
)

func main() { os.Exit(cli.MainOf("heddle-rm", "server")) }
