package cli

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/dial"
	"github.com/heddle-sched/heddle/internal/remote"
)

const (
	serverVariable   = "HEDDLE_SERVER"
	insecureVariable = "HEDDLE_INSECURE"
)

// connection holds the flags that say which manager to reach, and as whom.
type connection struct {
	cmd          *cobra.Command
	server, user string
	insecure     bool
	groups       []string
}

// addConnectionFlags gives a command --server, --insecure, --user and --groups.
func addConnectionFlags(cmd *cobra.Command) *connection {
	c := &connection{cmd: cmd}
	flags := cmd.Flags()
	flags.StringVar(&c.server, "server", "", "the manager's `HOST:PORT`, or several separated by commas (default $"+serverVariable+", or "+dial.DefaultServer+")")
	flags.BoolVar(&c.insecure, "insecure", false, "connect without TLS or authentication (default $"+insecureVariable+")")
	flags.StringVar(&c.user, "user", "", "with --insecure, the caller's `NAME` (default: your account)")
	flags.StringSliceVar(&c.groups, "groups", nil, "with --insecure, the caller's `GROUPS`, separated by commas")
	return c
}

// options reads the flags, and the environment for those that were not given.
func (c *connection) options() (dial.Options, error) {
	address, err := dial.Address(cmp.Or(c.server, os.Getenv(serverVariable)))
	if err != nil {
		return dial.Options{}, usageError{err}
	}
	options := dial.Options{Server: address, Insecure: c.insecure, User: config.User(c.user)}
	if !c.cmd.Flags().Changed("insecure") {
		switch value := os.Getenv(insecureVariable); strings.ToLower(strings.TrimSpace(value)) {
		case "1", "true", "yes", "on":
			options.Insecure = true
		case "", "0", "false", "no", "off":
		default:
			return dial.Options{}, usagef("%s is %q: set it to 1 or 0", insecureVariable, value)
		}
	}
	for _, group := range c.groups {
		if group = strings.TrimSpace(group); group != "" {
			options.Groups = append(options.Groups, config.Group(group))
		}
	}
	return options, nil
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
