package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/atomicfile"
	"github.com/heddle-sched/heddle/internal/cli/report"
	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/server/yarn"
	"github.com/heddle-sched/heddle/internal/yarn/hadoopconf"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func newYarnCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "yarn -- COMMAND...",
		Short: "Run spark-submit, or another program for YARN, against this cluster",
		Long: "Run a YARN client, such as spark-submit, against this cluster. The command gets a token, and a copy\n" +
			"of $HADOOP_CONF_DIR in which YARN's addresses are Heddle's. The server must run with --yarn-listen.",
		Example: "  heddle yarn -- spark-submit --master yarn --deploy-mode cluster job.py\n" +
			"  heddle yarn -- yarn application -list",
		Args: operands("COMMAND..."),
	}
	access := addYarnAccessFlags(cmd)
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := os.MkdirTemp("", "heddle-yarn-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		env, _, err := access.write(dir)
		if err != nil {
			return err
		}
		return runWith(cmd, env, args)
	}
	cmd.AddCommand(newYarnSetupCommand())
	return cmd
}

func newYarnSetupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "setup DIR",
		Short: "Write a token and a Hadoop configuration for existing scripts",
		Long: "Write a token, a Hadoop configuration and env.sh to DIR. In a shell that has read env.sh, spark-submit\n" +
			"and other YARN clients reach this cluster without 'heddle yarn --'. Run it again to renew the token.",
		Example: "  heddle yarn setup ~/heddle-yarn --ttl 7d\n  . ~/heddle-yarn/env.sh",
		Args:    operands("DIR"),
	}
	access := addYarnAccessFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := filepath.Abs(args[0])
		if err != nil {
			return err
		}
		env, expires, err := access.write(dir)
		if err != nil {
			return err
		}
		var script strings.Builder
		for _, name := range slices.Sorted(maps.Keys(env)) {
			fmt.Fprintf(&script, "export %s=%s\n", name, shellQuote(env[name]))
		}
		path := filepath.Join(dir, "env.sh")
		if err := atomicfile.Write(path, []byte(script.String()), 0o600); err != nil {
			return err
		}
		page := report.NewPage(cmd.OutOrStdout())
		page.Linef("The token lasts until %s. To use it:", expires.UTC().Format(time.RFC3339))
		page.Linef("  . %s", shellQuote(path))
		return page.Print(cmd.OutOrStdout())
	}
	return cmd
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// yarnAccess holds the flags that say which cluster Hadoop's programs are to reach, as whom, and for how long.
type yarnAccess struct {
	*connection
	ttl time.Duration
}

func addYarnAccessFlags(cmd *cobra.Command) *yarnAccess {
	a := &yarnAccess{connection: addConnectionFlags(cmd), ttl: yarn.DefaultTTL}
	cmd.Flags().Var((*durationValue)(&a.ttl), "ttl", "how long the token can submit apps; afterwards it can still follow and kill them")
	return a
}

// write returns the variables that name what it has written. The token is beside the configuration and
// not in it, since Spark copies all of that to its containers.
func (a *yarnAccess) write(dir string) (env map[string]string, expires time.Time, _ error) {
	conn, err := a.connect()
	if err != nil {
		return nil, expires, err
	}
	defer conn.Close()
	ctx := a.cmd.Context()
	issued, err := heddlev1.NewYarnServiceClient(conn).CreateYarnToken(ctx, &heddlev1.CreateYarnTokenRequest{Ttl: durationpb.New(a.ttl)})
	if err != nil {
		return nil, expires, err
	}
	var servers []*hadooppb.Server
	for _, server := range issued.GetServers() {
		servers = append(servers, &hadooppb.Server{Address: &server.Address, HttpAddress: &server.HttpAddress})
	}
	tokens, err := otherTokens()
	if err != nil {
		return nil, expires, err
	}
	tokens.Put(&hadooppb.Token{
		Identifier: issued.GetIdentifier(), Password: issued.GetPassword(),
		Kind: new(string(hadoopconf.UserToken)), Service: new(hadoopconf.TokenService(ctx, servers)),
	})
	conf, tokenFile := filepath.Join(dir, "conf"), filepath.Join(dir, "tokens")
	if err := hadoopconf.Write(conf, hadoopconf.SiteDir(), servers); err != nil {
		return nil, expires, err
	}
	env = map[string]string{"HADOOP_CONF_DIR": conf, "YARN_CONF_DIR": conf, hadoopconf.TokenFileVariable: tokenFile}
	return env, issued.GetExpireTime().AsTime(), atomicfile.Write(tokenFile, tokens.Encode(), 0o600)
}

// otherTokens returns those that the caller has already, such as HDFS's.
func otherTokens() (*hadoopconf.Tokens, error) {
	path := os.Getenv(hadoopconf.TokenFileVariable)
	data, err := os.ReadFile(cmp.Or(path, os.DevNull))
	if err != nil && !errors.Is(err, os.ErrNotExist) { // Hadoop too passes over one that is not there.
		return nil, err
	}
	tokens, err := hadoopconf.ParseTokens(data)
	if err != nil {
		return nil, fmt.Errorf("%s, which %s names: %w", path, hadoopconf.TokenFileVariable, err)
	}
	return tokens, nil
}

// runWith runs a command with more variables, and ends as it does. It passes on the signals that are for
// this process alone: a terminal sends its own to both.
func runWith(cmd *cobra.Command, env map[string]string, args []string) error {
	child := exec.Command(args[0], args[1:]...)
	child.Stdin, child.Stdout, child.Stderr, child.Env = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr(), os.Environ()
	for name, value := range env {
		child.Env = append(child.Env, name+"="+value)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	if err := child.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case received := <-signals:
			if received == syscall.SIGTERM || received == syscall.SIGHUP {
				_ = child.Process.Signal(received) // It may just have ended.
			}
		case err := <-ended:
			if _, failed := errors.AsType[*exec.ExitError](err); failed {
				return exitStatus(launch.ExitCode(child.ProcessState))
			}
			return err
		}
	}
}

// runYarnContainer is the process that a node starts for one of YARN's containers.
func runYarnContainer() int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return launch.Run(ctx, launch.Task{Dir: os.Getenv("PWD"), Environ: os.Environ(), Stdout: os.Stdout, Stderr: os.Stderr})
}
