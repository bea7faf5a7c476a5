package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

func newRoot() *cobra.Command {
	root := newParent("heddle", "Share a cluster among teams through a tree of queues")
	root.Long = "Heddle shares a cluster among teams through a tree of queues.\n\n" +
		"To see it work, with nothing to set up:  heddle demo"
	root.Version = currentBuild().Version
	root.SetHelpCommand(newHelpCommand())

	addSection(root, "Daemons", newDemoCommand(), newServerCommand(), newNodeCommand(), newNMSimCommand())
	addSection(root, "Apps", newRunCommand(), newSubmitCommand(), newWaitCommand(), newAppsCommand(), newAppCommand(), newTasksCommand(), newWhyCommand(),
		newLogsCommand(), newExecCommand(), newRetryCommand(), newKillCommand(), newUpdateCommand(), newPauseCommand(), newResumeCommand(),
		newMoveCommand(), newYarnCommand())
	addSection(root, "Cluster", newDashboardCommand(), newQueuesCommand(), newUsersCommand(), newUsageCommand(), newNodesCommand(), newDrainCommand(),
		newReserveCommand(), newReservationsCommand(), newAuditCommand(), newCredsCommand(), newConfigCommand(), newStateCommand())
	addSection(root, "What-if", newSimCommand(), newTestCommand(), newReplayCommand())
	root.AddCommand(newVersionCommand())
	return root
}

// addSection adds commands under one heading of the help.
func addSection(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// newParent returns a command that only holds others.
func newParent(name, short string, children ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use:                        name,
		Short:                      short,
		Args:                       cobra.ArbitraryArgs,
		DisableFlagsInUseLine:      true,
		SuggestionsMinimumDistance: 2,
		RunE:                       demandCommand,
	}
	// A flag may be that of a command that was misspelt, which is then the thing to report.
	parent.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 {
			return unknownCommand(cmd, cmd.Flags().Arg(0))
		}
		return err
	})
	// Unless cobra knows here that this flag takes no value, "heddle --insecure queues" reads
	// "queues" as one.
	parent.Flags().Bool("insecure", false, "")
	parent.Flags().Lookup("insecure").Hidden = true
	parent.AddCommand(children...)
	return parent
}

// demandCommand runs a parent that was not followed by the name of one of its commands.
func demandCommand(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return unknownCommand(cmd, args[0])
	}
	cmd.SetOut(cmd.ErrOrStderr())
	if err := cmd.Help(); err != nil {
		return err
	}
	return usageError{errReported}
}

// equivalentCommand returns Heddle's command for one that users of Slurm or YARN would try, or nothing.
func equivalentCommand(name string) string {
	return map[string]string{
		"sbatch": "submit", "srun": "run", "squeue": "apps", "scancel": "kill", "sinfo": "nodes", "sacct": "tasks",
		"application": "apps", "jobs": "apps", "list": "apps", "status": "app", "cancel": "kill",
	}[name]
}

func unknownCommand(parent *cobra.Command, name string) error {
	if ours := equivalentCommand(name); ours != "" && !parent.HasParent() {
		return usagef("unknown command %q; did you mean %s?", name, ours)
	}
	if near := parent.SuggestionsFor(name); len(near) > 0 {
		return usagef("unknown command %q; did you mean %s?", name, strings.Join(near, " or "))
	}
	return usagef("unknown command %q", name)
}

// newHelpCommand replaces cobra's, which exits 0 for a topic that does not exist.
func newHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Describe a command",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil {
				return err
			}
			if len(rest) > 0 && topic.HasSubCommands() {
				return unknownCommand(topic, rest[0])
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

// detach returns one of heddle's commands as the root of a program of its own.
func detach(program, command string) *cobra.Command {
	root := newRoot()
	for _, cmd := range root.Commands() {
		if cmd.Name() == command {
			root.RemoveCommand(cmd)
			cmd.Example = strings.ReplaceAll(cmd.Example, "heddle "+command, program)
			cmd.Use, cmd.GroupID, cmd.Version, cmd.Args = program, "", root.Version, operands()
			cmd.CompletionOptions.DisableDefaultCmd = true
			return cmd
		}
	}
	panic("heddle has no command " + command)
}

// operands checks positional arguments against their names. The last may end in "..." for one or
// more, or be in brackets if it can be left out.
func operands(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		repeats := len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
		switch {
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return usagef("missing %s", strings.TrimSuffix(names[len(args)], "..."))
		case len(args) > len(names) && !repeats:
			return usagef("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}
