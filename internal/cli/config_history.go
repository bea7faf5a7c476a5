package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// versionValue is a flag that takes the number of a config, and is 0 if it is not given.
type versionValue uint64

func (v *versionValue) Type() string   { return "VERSION" }
func (v *versionValue) String() string { return strconv.FormatUint(uint64(*v), 10) }

func (v *versionValue) Set(text string) error {
	number, err := strconv.ParseUint(text, 10, 64)
	if err != nil || number == 0 {
		return errors.New("write a number from 'heddle config history'")
	}
	*v = versionValue(number)
	return nil
}

// versionOperand returns 0 if there is none.
func versionOperand(args []string) (version uint64, err error) {
	if len(args) > 0 {
		if err := (*versionValue)(&version).Set(args[0]); err != nil {
			return 0, usagef("%q is not a version: %w", args[0], err)
		}
	}
	return version, nil
}

func newConfigHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [VERSION]",
		Short: "List who changed the config, when, from where and how",
		Long:  "List the versions of the config, newest first, or show one with the settings that it changed.",
		Args:  operands("[VERSION]"),
	}
	out, conn, rows := addOutputFlag(cmd), addConnectionFlags(cmd), addAllFlag(cmd)
	diff := cmd.Flags().Bool("diff", false, "show every version with the settings that it changed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		wanted, err := versionOperand(args)
		if err != nil {
			return err
		}
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			versions, err := fetchVersions(ctx, manager, wanted)
			if err != nil {
				return err
			}
			now, err := manager.Now(ctx)
			if err != nil {
				return err
			}
			return out.print(cmd, map[string][]report.Version{"versions": versions}, func(page *report.Page) {
				if wanted == 0 && !*diff {
					page.History(versions, now)
					return
				}
				for i := range versions {
					page.Version(&versions[i], rows())
				}
			})
		})
	}
	return cmd
}

// fetchVersions returns one version, or for 0 all of them.
func fetchVersions(ctx context.Context, manager *remote.Manager, wanted uint64) (versions []report.Version, err error) {
	if wanted != 0 {
		reply, err := manager.GetConfig(ctx, &heddlev1.GetConfigRequest{Version: wanted})
		return []report.Version{report.NewVersion(reply.GetVersion())}, err
	}
	all, err := manager.History(ctx)
	for _, version := range all {
		versions = append(versions, report.NewVersion(version))
	}
	return versions, err
}

type showJSON struct {
	Version uint64          `json:"version,omitempty"`
	Config  json.RawMessage `json:"config"`
}

func newConfigShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [FILE]",
		Short: "Print a config with its defaults and inherited settings filled in",
		Long: "Print the config in force as a queue file, with every default and inherited setting filled in.\n" +
			"With FILE, do the same for that file, with no server. Give - to read standard input.",
		Example: `  heddle config show
  heddle config show --version 3 --original > queues.yaml`,
		Args: operands("[FILE]"),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	var version uint64
	cmd.Flags().Var((*versionValue)(&version), "version", "a version from the history, in place of the one in force")
	original := cmd.Flags().Bool("original", false, "print the server's copy just as it was written, comments and all")
	show := func(cfg *config.Config, version uint64) error {
		if out.isJSON() {
			return out.print(cmd, showJSON{version, effective.JSON(cfg)}, nil)
		}
		var heading []byte
		if version != 0 {
			heading = fmt.Appendf(nil, "# Version %d, with defaults and inherited settings filled in.\n", version)
		}
		_, err := cmd.OutOrStdout().Write(slices.Concat(heading, effective.YAML(cfg)))
		return err
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *original && out.isJSON():
			return usagef("--original prints a file as it is, and does not go with -o json")
		case len(args) > 0 && (version != 0 || *original):
			return usagef("--version and --original are about the manager's history, and do not go with a FILE")
		case len(args) > 0:
			cfg, err := readInput(cmd, args[0], config.Load, config.Parse)
			if err != nil {
				return err
			}
			return show(cfg, 0)
		}
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			reply, err := manager.GetConfig(ctx, &heddlev1.GetConfigRequest{Version: version})
			if err != nil {
				return err
			}
			if *original {
				_, err = cmd.OutOrStdout().Write(reply.GetText())
				return err
			}
			cfg, err := config.Parse(reply.GetText())
			if err != nil {
				return withAdvice(err, "The manager may be newer than this program. --original prints its copy as it is.")
			}
			return show(cfg, reply.GetVersion().GetVersion())
		})
	}
	return cmd
}
