package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
)

const (
	serverVariable      = "HEDDLE_SERVER"
	credentialsVariable = "HEDDLE_CREDENTIALS"
	insecureVariable    = "HEDDLE_INSECURE"
)

// connection holds the flags that say which manager to reach, and as whom.
type connection struct {
	cmd                       *cobra.Command
	server, credentials, user string
	insecure                  bool
	groups                    []string
}

// addConnectionFlags gives a command --server, --credentials, --insecure, --user and --groups.
func addConnectionFlags(cmd *cobra.Command) *connection {
	c := addServerFlags(cmd)
	cmd.Flags().StringVar(&c.user, "user", "", "with --insecure, the caller's `NAME` (default: your account)")
	cmd.Flags().StringSliceVar(&c.groups, "groups", nil, "with --insecure, the caller's `GROUPS`, separated by commas")
	return c
}

// addServerFlags is addConnectionFlags for a command that has its own use for --user and --groups.
func addServerFlags(cmd *cobra.Command) *connection {
	c := &connection{cmd: cmd}
	flags := cmd.Flags()
	flags.StringVar(&c.server, "server", "", "the server's `HOST:PORT`, or several separated by commas (default $"+serverVariable+
		", or the credential's, or "+dial.DefaultServer+")")
	flags.StringVar(&c.credentials, "credentials", "", "the credential `FILE` (default $"+credentialsVariable+", or else admin.creds in the default state directory)")
	flags.BoolVar(&c.insecure, "insecure", false, "connect without TLS or authentication (default $"+insecureVariable+")")
	return c
}

func credentialsFromEnvironment() string { return os.Getenv(credentialsVariable) }

// namedByFlag reports whether the command line chooses a server, as a credential does too.
func (c *connection) namedByFlag() bool { return c.server != "" || c.credentials != "" }

func namedByEnvironment() bool {
	return os.Getenv(serverVariable) != "" || credentialsFromEnvironment() != ""
}

// options reads the flags, the environment for those that were not given, and the credential.
func (c *connection) options() (dial.Options, error) {
	options := dial.Options{
		Server:      cmp.Or(c.server, os.Getenv(serverVariable)),
		Credentials: cmp.Or(c.credentials, credentialsFromEnvironment()),
		Insecure:    c.insecure,
		User:        c.user,
		Groups:      nonEmpty(c.groups),
	}
	if _, err := dial.Address(options.Server); err != nil {
		return dial.Options{}, usageError{err}
	}
	if !c.cmd.Flags().Changed("insecure") && c.credentials == "" {
		var err error
		options.Insecure, err = dial.InsecureFromEnv()
		if err != nil {
			return dial.Options{}, usageError{err}
		}
	}
	switch {
	case options.Insecure && c.credentials != "":
		return dial.Options{}, usagef("a credential is never sent without TLS: give --credentials or --insecure, not both")
	case !options.Insecure && (c.user != "" || c.groups != nil):
		return dial.Options{}, usagef("--user and --groups are only for --insecure: otherwise the credential says who you are")
	}
	options, err := dial.Resolve(options)
	if errors.Is(err, dial.ErrNoCredential) {
		err = withAdvice(err, "To use a cluster, get a credential file from its admin, and give its path in %s or --credentials.\n"+
			"To start your own, run 'heddle server --with-node'. If it has a --state-dir, give that as the path.\n"+
			"For a server that runs with --insecure, pass --insecure.", credentialsVariable)
	}
	return options, err
}

// connect returns a connection to a manager that has answered. The caller closes it.
func (c *connection) connect() (*dial.Conn, error) {
	options, err := c.options()
	if err != nil {
		return nil, err
	}
	return dial.Connect(c.cmd.Context(), options)
}

// with runs work against the manager.
func (c *connection) with(work func(context.Context, *remote.Manager) error) error {
	conn, err := c.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	return work(c.cmd.Context(), remote.New(conn))
}
