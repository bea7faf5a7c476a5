package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/cli/report"
)

// version is set by the linker in a release archive.
var version string

type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// currentBuild reads what the Go toolchain stamped into the binary from the checkout.
func currentBuild() build {
	current := build{Version: cmp.Or(version, "devel"), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return current
	}
	if info.Main.Version != "(devel)" {
		current.Version = cmp.Or(version, info.Main.Version, current.Version)
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			current.Commit = setting.Value
		}
	}
	return current
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version of this program", Args: operands()}
	out := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		current := currentBuild()
		return out.print(cmd, current, func(page *report.Page) {
			page.Linef("heddle %s (%s, %s)", current.Version, current.Go, current.Platform)
		})
	}
	return cmd
}
