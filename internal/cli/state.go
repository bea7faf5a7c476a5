package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/history"
	"github.com/heddle-sched/heddle/internal/server/store"
)

func newStateCommand() *cobra.Command {
	return newParent("state", "Back up, restore, check and repair the server's state",
		newStateBackupCommand(), newStateRestoreCommand(), newStateAcceptCommand(), newStateCheckCommand(), newStateSetAsideCommand())
}

const stateSourceHelp = "With --etcd, or the --state-dir of a stopped server, the state is read directly. Otherwise it comes\n" +
	"from the running server that --server or --credentials names, and you must be a cluster admin.\n" +
	"With none of these flags or their variables, the default state directory is used."

func newStateBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Back up the server's state to a file",
		Long: "Back up the server's state to FILE, or with - to standard output. The server may keep running.\n" +
			"Keep the backup secret: it holds the cluster's keys.\n\n" + stateSourceHelp,
		Example: "  heddle state backup heddle.backup\n  heddle state backup --etcd etcd-1:2379,etcd-2:2379 - | gzip > heddle.backup.gz",
		Args:    operands("FILE"),
	}
	source, format := addStateSource(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "-" && report.TerminalOf(cmd.OutOrStdout()).Interactive() {
			return usagef("a backup is not text: name a file, or send standard output to one")
		}
		backup, from, err := source.read((*store.Store).Backup)
		if err != nil {
			return err
		}
		if args[0] == "-" {
			return backup.Encode(cmd.OutOrStdout())
		}
		if err := backup.WriteFile(args[0]); err != nil {
			return err
		}
		return printState(cmd, format, backup, from, args[0], fmt.Sprintf("Backed up %s to %s", from, args[0]))
	}
	return cmd
}

func newStateRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Restore a backup into a state directory or etcd",
		Long: "Restore a backup into a state directory or etcd, whichever of the two it came from. Stop every\n" +
			"server that uses the target first. Give - as FILE to read standard input.\n\n" +
			"If the cluster has changed since the backup, run 'heddle state accept' next. Until then its servers\n" +
			"and nodes refuse the older state.",
		Example: "  heddle state restore heddle.backup --state-dir /var/lib/heddle\n  heddle state restore heddle.backup --etcd etcd-1:2379",
		Args:    operands("FILE"),
	}
	place, format := addStoreFlags(cmd), addOutputFlag(cmd)
	force := cmd.Flags().Bool("force", false, "replace the state that is there")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		backup, err := readBackupFile(cmd, args[0])
		if err != nil {
			return err
		}
		return place.with(false, func(state *store.Store) error {
			if err := state.Restore(cmd.Context(), backup, *force); errors.Is(err, store.ErrNotEmpty) {
				return withAdvice(err, "Pass --force to replace it.")
			} else if err != nil {
				return err
			}
			return printState(cmd, format, backup, args[0], state.String(), fmt.Sprintf("Restored %s to %s", args[0], state))
		})
	}
	return cmd
}

func newStateAcceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "accept",
		Short: "Let the cluster start from older state, as after a restore",
		Long: "Let the cluster start from older state, as after a restore. Stop every server first.\n\n" +
			"This takes the cluster back in time. Apps submitted since then are forgotten and their tasks are\n" +
			"killed. Tasks that have ended since run again, and credentials revoked since are valid again.",
		Example: "  heddle state accept --state-dir /var/lib/heddle\n  heddle state accept --etcd etcd-1:2379",
		Args:    operands(),
	}
	place, format := addStoreFlags(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return place.with(true, func(state *store.Store) error {
			if err := history.Accept(cmd.Context(), state); err != nil {
				return err
			}
			return format.print(cmd, acceptedJSON{state.String()}, func(page *report.Page) {
				page.Linef("Accepted %s. Start the servers; the nodes follow by themselves.", state)
			})
		})
	}
	return cmd
}

func newStateCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check [FILE]",
		Short:   "Verify the state, or a backup of it",
		Long:    "Verify every record of the state, or of a backup, and name those that are damaged.\n\n" + stateSourceHelp,
		Example: "  heddle state check --state-dir /var/lib/heddle\n  heddle state check heddle.backup",
		Args: func(cmd *cobra.Command, args []string) error {
			return operands()(cmd, args[min(len(args), 1):])
		},
	}
	source, format := addStateSource(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var backup *store.Backup
		var from string
		if len(args) > 0 {
			from = args[0]
			backup, err = readBackupFile(cmd, from)
		} else {
			backup, from, err = source.read((*store.Store).Check)
		}
		if err == nil {
			err = server.CheckState(cmd.Context(), backup)
		}
		if damage, ok := errors.AsType[*store.DamagedError](err); ok && format.isJSON() {
			return format.verdict(cmd, false, damageJSON{From: from, Damaged: damage.Keys}, nil)
		}
		if err != nil {
			return err
		}
		return printState(cmd, format, backup, from, "", "No damage in "+from)
	}
	return cmd
}

func newStateSetAsideCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set-aside KEY...",
		Short: "Take damaged records out of use, and keep them",
		Long: "Take records out of use, so that a server can start without them. They are kept in the store and\n" +
			"in backups. A KEY that ends in / stands for all that start with it. Stop every server first.",
		Example: "  heddle state set-aside app/12/job\n  heddle state set-aside app/12/",
		Args:    operands("KEY..."),
	}
	place, format := addStoreFlags(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var keys []store.Key
		for _, arg := range args {
			keys = append(keys, store.Key(arg))
		}
		return place.with(true, func(state *store.Store) error {
			taken, err := state.SetAside(cmd.Context(), keys)
			if err != nil {
				return err
			}
			return format.print(cmd, setAsideJSON{taken}, func(page *report.Page) {
				for _, key := range taken {
					page.Linef("Set aside %s", key)
				}
			})
		})
	}
	return cmd
}

// stateSource holds the flags of a command that reads the state, whether or not a server runs.
type stateSource struct {
	place  *storeFlags
	server *connection
}

func addStateSource(cmd *cobra.Command) stateSource {
	return stateSource{addStoreFlags(cmd), addConnectionFlags(cmd)}
}

// read returns the state, and says where it came from.
func (s stateSource) read(directly func(*store.Store, context.Context) (*store.Backup, error)) (backup *store.Backup, from string, err error) {
	cmd := s.place.cmd
	dir, etcd, err := s.place.read()
	if err != nil {
		return nil, "", err
	}
	placeNamed := dir != "" || len(etcd.Endpoints) > 0
	if placeNamed || !s.server.namedByFlag() && !namedByEnvironment() {
		err = s.place.with(true, func(state *store.Store) (err error) {
			from = state.String()
			backup, err = directly(state, cmd.Context())
			return err
		})
		held := errors.Is(err, store.ErrInUse) || errors.Is(err, store.ErrOnEtcd)
		// The usual server may be that of another directory than the one that was named.
		if held && placeNamed && !s.server.namedByFlag() {
			return nil, "", withAdvice(err, "To ask that server for its state, name it with --server or --credentials.")
		}
		if !held && (placeNamed || !errors.Is(err, store.ErrNoState) && !errors.Is(err, fs.ErrPermission)) {
			return backup, from, err
		}
	}
	options, err := s.server.options()
	if err != nil {
		return nil, "", err
	}
	err = s.server.with(func(ctx context.Context, manager *remote.Manager) (err error) {
		backup, err = fetchBackup(ctx, manager)
		return err
	})
	return backup, "the server at " + options.Server, err
}

func readBackupFile(cmd *cobra.Command, path string) (*store.Backup, error) {
	in := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	backup, err := store.ReadBackup(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return backup, nil
}

type stateJSON struct {
	From             string   `json:"from"`
	To               string   `json:"to,omitempty"`
	Records          int      `json:"records"`
	WriteOnceRecords int      `json:"writeOnceRecords"`
	Bytes            int      `json:"bytes"`
	SetAside         []string `json:"setAside"`
}

type damageJSON struct {
	From    string      `json:"from"`
	Damaged []store.Key `json:"damaged"`
}

type acceptedJSON struct {
	Accepted string `json:"accepted"`
}

type setAsideJSON struct {
	SetAside []store.Key `json:"setAside"`
}

func printState(cmd *cobra.Command, format *output, backup *store.Backup, from, to, headline string) error {
	sum := backup.Summary()
	value := stateJSON{from, to, sum.Records, sum.WriteOnce, sum.Bytes, append([]string{}, sum.SetAside...)}
	return format.print(cmd, value, func(page *report.Page) {
		page.Linef("%s: %s, %s.", headline, report.Count(sum.Records+sum.WriteOnce, "record"), report.Count(sum.Bytes, "byte"))
		if len(sum.SetAside) > 0 {
			page.Linef("It also keeps %s set aside; -o json lists them.", report.Count(len(sum.SetAside), "record"))
		}
	})
}
