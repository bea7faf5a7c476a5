package cli

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/resource"
)

func newServerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "server",
		Short: "Run the resource manager",
		Long: "Run the resource manager, like YARN's ResourceManager or slurmctld.\n\n" +
			"It reloads the queue file whenever the file changes, and on SIGHUP. It keeps its state in\n" +
			"--state-dir. For failover, start several servers with the same --etcd, and they elect a leader.",
		Example: "  heddle server --with-node    # a cluster of one machine\n" +
			"  heddle server --config queues.yaml --listen 0.0.0.0:8032 --http 0.0.0.0:8088",
		Args: operands(),
	}
	options := server.Options{
		NodeExpiry:  server.DefaultExpiry,
		AppExpiry:   server.DefaultExpiry,
		GrantExpiry: server.DefaultExpiry,
		FinishedAge: server.DefaultFinishedAge,
		UsageAge:    server.DefaultUsageAge,
		KeyAge:      server.DefaultKeyAge,

		AppMemory:     server.DefaultAppMemory,
		HistoryMemory: server.DefaultHistoryMemory,
	}
	flags := cmd.Flags()
	flags.StringVar(&options.ConfigPath, "config", "", "the queue `FILE` (default: queues.yaml in the state directory, written if absent)")
	place := addStoreFlags(cmd).forServer()
	flags.StringVar(&options.Listen, "listen", server.DefaultListen, "the `HOST:PORT` for clients and nodes, which use gRPC")
	flags.StringVar(&options.Advertise, "advertise", "", "the `HOST:PORT` at which other machines reach --listen, for credentials and failover "+
		"(default: --listen, with the host's name for 0.0.0.0)")
	flags.StringVar(&options.HTTP, "http", server.DefaultHTTP, "the `HOST:PORT` for the dashboard, metrics and health checks")
	flags.BoolVar(&options.Insecure, "insecure", false, "run without TLS or authentication")
	flags.BoolVar(&options.AllowRemoteInsecure, "allow-remote-insecure", false, "allow --insecure on addresses other than loopback")
	admins := flags.StringSlice("admin-users", nil, "with --insecure, the `USERS` who are cluster admins, separated by commas (default: your account)")
	addSecurityFlags(flags, &options)
	addYarnServerFlags(flags, &options.Yarn)
	flags.IntVar(&options.FinishedApps, "finished-apps", server.DefaultFinishedApps, "remember at most `N` finished apps")
	flags.Var(&quantityValue{resource.Memory, &options.AppMemory}, "app-memory", "how much of the server's memory unfinished apps may use; one user alone gets half of it")
	flags.Var(&quantityValue{resource.Memory, &options.HistoryMemory}, "history-memory", "how much of the server's memory finished apps may use; past it, the heaviest user's oldest are forgotten")
	flags.Float64Var(&options.SubmitRate, "submit-rate", server.DefaultSubmitRate, "let each user submit `N` apps a second, with bursts of 5 times that; 0 is no limit")
	durations := []struct {
		value       *time.Duration
		name, usage string
	}{
		{&options.HeartbeatInterval, "heartbeat-interval", "how often nodes and driven apps report (default 5s, or a quarter of a shorter expiry)"},
		{&options.NodeExpiry, "node-expiry", "declare a node lost, and rerun its tasks, when it is silent for this long"},
		{&options.AppExpiry, "app-expiry", "fail a driven app that is silent for this long"},
		{&options.GrantExpiry, "grant-expiry", "take back a granted container that has not started after this long"},
		{&options.FinishedAge, "finished-app-age", "forget an app this long after it finished"},
		{&options.KeyAge, "idempotency-key-age", "honour an idempotency key for at least this long after its app finished"},
		{&options.UsageAge, "usage-age", "keep usage history for this long"},
	}
	for _, duration := range durations {
		flags.Var((*durationValue)(duration.value), duration.name, duration.usage)
	}
	local := addLocalNodeFlags(cmd)
	profiles := flags.String("pprof", "", "serve Go's CPU and heap profiles on this loopback `HOST:PORT` (default: off)")
	logLevel := flags.String("log-level", "info", "log at this `LEVEL` and above: debug, info, warn or error")
	logFormat := flags.String("log-format", "text", "log in this `FORMAT`: text or json")
	flags.StringVarP(logFormat, "output", "o", "text", "the same as --log-format `FORMAT`, since the log is all that is printed")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		for _, duration := range durations {
			if flags.Changed(duration.name) && *duration.value <= 0 {
				return usagef("--%s must be more than 0", duration.name)
			}
		}
		if _, _, err := net.SplitHostPort(options.Advertise); err != nil && options.Advertise != "" {
			return usagef("--advertise is %q: write HOST:PORT, as in rm-1:8032", options.Advertise)
		}
		if options.FinishedApps <= 0 {
			return usagef("--finished-apps must be more than 0")
		}
		if options.AppMemory <= 0 || options.HistoryMemory <= 0 {
			return usagef("--app-memory and --history-memory must be more than 0")
		}
		if flags.Changed("admin-users") {
			options.AdminUsers = userNames(*admins)
		}
		options.Logger, err = newServerLog(cmd.ErrOrStderr(), *logLevel, *logFormat)
		if err != nil {
			return err
		}
		options.StateDir, options.Etcd, err = place.read()
		if err != nil {
			return err
		}
		options.Program = place.program()
		stopProfiles, err := serveProfiles(*profiles, options.Logger)
		if err != nil {
			return err
		}
		defer stopProfiles()
		return place.advise(runServer(cmd, options, local))
	}
	return cmd
}

func runServer(cmd *cobra.Command, options server.Options, local *localNode) error {
	build := currentBuild()
	options.Version, options.Commit = build.Version, build.Commit
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	options.Hangups = hangups
	server.RaiseMaxProcs()
	options.TuneGC = os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == ""

	serve, release, err := local.prepare(cmd.Context(), &options)
	if err != nil {
		return err
	}
	defer release()
	running, err := server.Start(cmd.Context(), options)
	if _, wrong := errors.AsType[*server.OptionsError](err); wrong {
		return usageError{err}
	} else if errors.Is(err, syscall.EADDRINUSE) {
		return withAdvice(err, "Another program has that port, such as a Heddle server, a demo or YARN. Stop it, or choose another port.")
	} else if err != nil {
		return err
	}
	offerDashboard(cmd, running)
	return serve(running)
}

// userNames never returns nil, since an empty list means nobody and not the default.
func userNames(names []string) []config.User {
	return append([]config.User{}, wire.Strings[config.User](nonEmpty(names))...)
}

func newServerLog(w io.Writer, levelName, format string) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil {
		return nil, usagef("--log-level is %q: use debug, info, warn or error", levelName)
	}
	switch options := (&slog.HandlerOptions{Level: level}); format {
	case "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return nil, usagef("--log-format is %q: use text or json", format)
}
