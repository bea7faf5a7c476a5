package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/node"
	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func newNodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "node",
		Short: "Run the node agent, which runs tasks on this machine",
		Long: "Run the node agent, like YARN's NodeManager or slurmd. It connects to the server, offers this\n" +
			"machine's resources, and runs tasks. It opens no port unless you give --yarn-listen.\n\n" +
			"Tasks keep running while the server is down, and across a restart of the agent. A node that is\n" +
			"cut off pauses its tasks before the server could start them again elsewhere.\n\n" +
			"Tasks are not sandboxed: each can do all that its account can do.",
		Example: "  heddle node --credentials node.creds\n" +
			"  heddle node --server rm1,rm2 --credentials node.creds --resources cpu=60,memory=240Gi --labels disk=ssd",
		Args: operands(),
	}
	conn, agent := addConnectionFlags(cmd), addAgentFlags(cmd, "")
	flags := cmd.Flags()
	var unencryptedYarn bool
	addUnencryptedYarnFlag(flags, &unencryptedYarn)
	stateDir := flags.String("state-dir", "", "keep the tasks' records and output under this `DIR` (default $XDG_STATE_HOME/heddle, or ~/.local/state/heddle)")
	logLevel := flags.String("log-level", "info", "log at this `LEVEL` and above: debug, info, warn or error")
	logFormat := flags.String("log-format", "text", "log in this `FORMAT`: text or json")
	flags.StringVarP(logFormat, "output", "o", "text", "the same as --log-format `FORMAT`, since the log is all that is printed")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		log, err := newServerLog(cmd.ErrOrStderr(), *logLevel, *logFormat)
		if err != nil {
			return err
		}
		if err := cmp.Or(agent.check(), agent.checkYarn(unencryptedYarn)); err != nil {
			return err
		}
		way, err := conn.options()
		if err != nil {
			return err
		}
		agent.options.Name = cmp.Or(agent.options.Name, nodeNamedBy(way))
		opened, err := agent.open(cmd.Context(), *stateDir, log)
		if err != nil {
			return err
		}
		defer opened.Close()
		return runAgent(cmd.Context(), opened, way, node.Manager{})
	}
	return cmd
}

// nodeNamedBy returns the one node that a credential speaks for, or "".
func nodeNamedBy(way dial.Options) model.NodeID {
	if way.Source == nil {
		return ""
	}
	credential, err := auth.Inspect(way.Source.Current().Token)
	if err != nil || credential.Kind != auth.Node || credential.Prefix {
		return ""
	}
	return model.NodeID(credential.Name)
}

// agentFlags are those of "heddle node", which "heddle server" has with a prefix.
type agentFlags struct {
	flags   *pflag.FlagSet
	prefix  string
	options node.Options
}

func addAgentFlags(cmd *cobra.Command, prefix string) *agentFlags {
	f := &agentFlags{flags: pflag.NewFlagSet("", pflag.ContinueOnError), prefix: prefix, options: node.Options{
		Cgroup:    node.CgroupAuto,
		KillGrace: node.DefaultKillGrace, Retention: node.DefaultRetention, LogLimit: node.DefaultLogLimit, TotalLogLimit: node.DefaultTotalLogLimit,
	}}
	flags, o := f.flags, &f.options
	flags.StringVar((*string)(&o.Name), prefix+"name", "", "the node's `NAME`, which is unique in the cluster (default: its credential's, or the host name)")
	flags.Var((*resourcesValue)(&o.Resources), prefix+"resources", "offer these resources in place of those detected, as in cpu=8,memory=30Gi,gpu=2")
	flags.StringVar(&o.Address, prefix+"address", "", "the `HOST` name or IP address by which tasks on other nodes reach this one (default: the host name)")
	flags.StringVar((*string)(&o.Rack), prefix+"rack", "", "the node's `RACK`")
	flags.Var((*labelsValue)(&o.Labels), prefix+"labels", "the node's labels, as in disk=ssd,zone=a")
	flags.Var((*envValue)(&o.Env), prefix+"env", "give every task this variable; NAME alone passes on the agent's own; may be repeated")
	flags.BoolVar(&o.AllowRoot, prefix+"allow-root", false, "as root, run the tasks of the user root too")
	flags.StringVar(&o.UnknownUsersAs, prefix+"unknown-users-as", "", "as root, run the tasks of users with no account here as this `ACCOUNT`")
	flags.BoolVar(&o.SharedAccount, prefix+"shared-account", false, "when not root, run every user's tasks as the agent's account")
	flags.StringVar((*string)(&o.Cgroup), prefix+"cgroup", string(o.Cgroup), "limit tasks with cgroups under this `PATH`; auto uses the cgroup delegated to the agent, and off uses none")
	flags.BoolVar(&o.CapCPU, prefix+"cap-cpu", false, "keep each task to the cpu that it asked for, even when more is idle; needs cgroups")
	flags.Int64Var(&o.MaxProcesses, prefix+"max-processes", 0, "let each task have at most `N` processes and threads; needs cgroups (default: a quarter of the machine's, up to 32768)")
	flags.Var((*durationValue)(&o.KillGrace), prefix+"kill-grace", "how long a task that is killed or times out has from SIGTERM to SIGKILL")
	flags.Var(&quantityValue{resource.Memory, &o.LogLimit}, prefix+"output-limit", "keep the last SIZE of each task's stdout, and of its stderr")
	flags.Var(&quantityValue{resource.Memory, &o.TotalLogLimit}, prefix+"total-output-limit", "keep this much output of all ended tasks together")
	flags.Var((*durationValue)(&o.Retention), prefix+"retention", "keep an ended task's output and scratch directory for this long")
	flags.StringVar(&o.ScratchDir, prefix+"scratch-dir", "", "make tasks' scratch directories in this `DIR` (default: in the state directory)")
	flags.StringVar((*string)(&o.JoinCluster), prefix+"join-cluster", "", "move this node to the cluster with this `ID`, and kill the tasks of its old cluster")
	f.addYarnFlags()
	cmd.Flags().AddFlagSet(flags)
	return f
}

func (f *agentFlags) check() error {
	const (
		minLogLimit  = 64 * resource.KiB
		maxProcesses = 1 << 22 // Linux has no more.
	)
	switch o := &f.options; {
	case o.Name == "" && f.flags.Changed(f.prefix+"name"):
		return usagef("--%sname is empty: give it a value, or leave it out", f.prefix)
	case o.JoinCluster != "" && o.JoinCluster.Check() != nil:
		return usagef("--%sjoin-cluster: %w", f.prefix, o.JoinCluster.Check())
	case o.Cgroup != node.CgroupAuto && o.Cgroup != node.CgroupOff && !strings.HasPrefix(string(o.Cgroup), "/"):
		return usagef("--%scgroup must be auto, off, or a path as /proc/self/cgroup gives it, such as /heddle", f.prefix)
	case f.flags.Changed(f.prefix+"max-processes") && (o.MaxProcesses < 1 || o.MaxProcesses > maxProcesses):
		return usagef("--%smax-processes must be from 1 to %d", f.prefix, maxProcesses)
	case o.Cgroup == node.CgroupOff && (o.CapCPU || o.MaxProcesses > 0):
		return usagef("--%[1]scap-cpu and --%[1]smax-processes need cgroups, and --%[1]scgroup is off", f.prefix)
	case o.KillGrace <= 0:
		return usagef("--%skill-grace must be more than 0", f.prefix)
	case o.Retention <= 0:
		return usagef("--%sretention must be more than 0", f.prefix)
	case o.LogLimit < minLogLimit:
		return usagef("--%soutput-limit must be at least 64Ki", f.prefix)
	case o.TotalLogLimit < minLogLimit:
		return usagef("--%stotal-output-limit must be at least 64Ki", f.prefix)
	}
	for _, name := range slices.Sorted(maps.Keys(f.options.Env)) {
		if model.SetByNode(name) {
			return usagef("--%senv: the node sets %s for each task itself: leave it out, or use another name", f.prefix, name)
		}
	}
	return nil
}

func (f *agentFlags) open(ctx context.Context, stateDir string, log *slog.Logger) (_ *node.Agent, err error) {
	f.options.Dir, err = agentDir(stateDir)
	if err != nil {
		return nil, err
	}
	f.options.Logger = log
	return node.Open(ctx, f.options)
}

func agentDir(stateDir string) (_ string, err error) {
	if stateDir == "" {
		stateDir, err = credfile.DefaultStateDir()
	}
	return filepath.Join(stateDir, "node"), err
}

func runAgent(ctx context.Context, agent *node.Agent, way dial.Options, to node.Manager) error {
	conn, err := dial.New(way)
	if err != nil {
		return err
	}
	defer conn.Close()
	to.Conn, to.Servers, to.Insecure, to.HasNoLeader = conn, way.Server, way.Insecure, conn.HasNoLeader
	err = agent.Run(ctx, to)
	if errors.Is(err, nodeclient.ErrReplaced) {
		return withAdvice(err, "Its tasks here were told to stop. Give each agent its own name.")
	}
	return err
}

// localNode is the server's --with-node.
type localNode struct {
	*agentFlags
	wanted bool
}

func addLocalNodeFlags(cmd *cobra.Command) *localNode {
	n := &localNode{agentFlags: addAgentFlags(cmd, "node-")}
	cmd.Flags().BoolVar(&n.wanted, "with-node", false, "also run tasks on this machine, with a node agent that takes the flags of 'heddle node' as --node-FLAG")
	return n
}

// prepare does what can fail before the server starts. With the function that it returns, the node
// serves the running server until either stops.
func (n *localNode) prepare(ctx context.Context, options *server.Options) (serve func(*server.Server) error, release func(), err error) {
	if !n.wanted {
		n.flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				err = usagef("--%s is only for --with-node", flag.Name)
			}
		})
		return withoutNode(options), func() {}, err
	}
	if err := cmp.Or(n.check(), n.followYarn(&options.Yarn)); err != nil {
		return nil, nil, err
	}
	n.options.Starter = config.User(dial.ProcessUser())
	agent, err := n.open(ctx, options.StateDir, options.Logger)
	if err != nil {
		return nil, nil, err
	}
	serve = func(running *server.Server) error {
		ctx, stop := context.WithCancel(ctx)
		go func() {
			defer stop()
			_ = running.Wait() // Close returns the same.
		}()
		return errors.Join(runAgent(ctx, agent, running.DialAsNode(agent.Name()), node.Manager{Local: len(options.Etcd.Endpoints) == 0}), running.Close())
	}
	return serve, func() { _ = agent.Close() }, nil
}

// withoutNode serves as a server that has no node of its own. If it had one before, it will now give
// that up, so the tasks that were left there must come to pause.
func withoutNode(options *server.Options) func(*server.Server) error {
	lease := supervisor.Lease{From: supervisor.Now(), Length: manager.LeaseLength(options.NodeExpiry)}
	return func(running *server.Server) error {
		dir, err := agentDir(options.StateDir)
		if err == nil {
			err = node.Detach(dir, lease)
		}
		if err != nil {
			options.Logger.Error("tasks that --with-node left may go on after they are run again", "error", err)
		}
		return running.Wait()
	}
}

// quantityValue is a flag that takes an amount of one resource.
type quantityValue struct {
	name   resource.Name
	amount *resource.Quantity
}

func (v *quantityValue) String() string { return resource.FormatQuantity(v.name, *v.amount) }

func (v *quantityValue) Type() string {
	switch v.name {
	case resource.CPU:
		return "CORES"
	case resource.Memory:
		return "SIZE"
	default:
		return "COUNT"
	}
}

func (v *quantityValue) Set(text string) (err error) {
	*v.amount, err = resource.ParseQuantity(v.name, text)
	return err
}

// envValue is a flag that takes NAME=VALUE, or NAME for this process's value, any number of times.
type envValue map[string]string

func (v *envValue) String() string { return "" }
func (v *envValue) Type() string   { return "NAME=VALUE" }

func (v *envValue) Set(text string) error {
	name, value, isSet := strings.Cut(text, "=")
	if !isSet {
		value, isSet = os.LookupEnv(name)
	}
	switch {
	case name == "":
		return errors.New("write NAME=VALUE, or the NAME of a variable that is set here")
	case !isSet:
		return fmt.Errorf("%s is not set here: write %[1]s=VALUE", name)
	case !utf8.ValidString(name + "=" + value):
		return errors.New("it is not UTF-8 text")
	case *v == nil:
		*v = envValue{}
	}
	(*v)[name] = value
	return nil
}
