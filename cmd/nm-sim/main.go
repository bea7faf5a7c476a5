// Command nm-sim is "heddle nm-sim" as a program of its own.
package main

import (
	"os"

	"github.com/heddle-sched/heddle/internal/cli"
)

func main() { os.Exit(cli.MainOf("nm-sim", "nm-sim")) }
