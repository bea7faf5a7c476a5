package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-sched/heddle/internal/format/textfile"
	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/server/history"
	"github.com/heddle-sched/heddle/internal/server/store"
)

const etcdPasswordVariable = "HEDDLE_ETCD_PASSWORD"

// storeFlags holds the flags that say where the state is kept.
type storeFlags struct {
	cmd               *cobra.Command
	dir, passwordFile string
	etcd              store.EtcdOptions
}

// addStoreFlags gives a command --state-dir, and --etcd with the flags that go with it.
func addStoreFlags(cmd *cobra.Command) *storeFlags {
	f := &storeFlags{cmd: cmd}
	flags := cmd.Flags()
	flags.StringVar(&f.dir, "state-dir", "", "the `DIR` for the server's state and files (default $XDG_STATE_HOME/heddle, or ~/.local/state/heddle)")
	flags.StringSliceVar(&f.etcd.Endpoints, "etcd", nil, "keep the state in etcd at these `ENDPOINTS`, separated by commas")
	flags.StringVar(&f.etcd.Prefix, "etcd-prefix", store.DefaultEtcdPrefix, "start this cluster's keys in etcd with `PREFIX`")
	flags.StringVar(&f.etcd.CAFile, "etcd-ca", "", "the PEM `FILE` with the CA certificate that verifies etcd")
	flags.StringVar(&f.etcd.CertFile, "etcd-cert", "", "the PEM `FILE` with the client certificate for etcd")
	flags.StringVar(&f.etcd.KeyFile, "etcd-key", "", "the PEM `FILE` with the key of --etcd-cert")
	flags.StringVar(&f.etcd.User, "etcd-user", "", "sign in to etcd as `NAME`")
	flags.StringVar(&f.passwordFile, "etcd-password-file", "", "the `FILE` with the password of --etcd-user (default: the value of $"+etcdPasswordVariable+")")
	return f
}

// forServer adds the flags that matter only to one that leads.
func (f *storeFlags) forServer() *storeFlags {
	flags := f.cmd.Flags()
	f.etcd.Lease = store.DefaultEtcdLease
	flags.Var((*durationValue)(&f.etcd.Lease), "etcd-lease", "a standby takes over from a leader that is silent for this long")
	flags.BoolVar(&f.etcd.KeepHistory, "etcd-keep-history", false, "never compact etcd's history, as on an etcd that others share")
	return f
}

// read checks the flags. The directory is empty if it was not given.
func (f *storeFlags) read() (dir string, etcd store.EtcdOptions, err error) {
	etcd = f.etcd
	flags := f.cmd.Flags()
	// With an unset variable in a script, a server would otherwise start a cluster of its own.
	if flags.Changed("etcd") && len(etcd.Endpoints) == 0 {
		return "", etcd, usagef("--etcd is empty: give it a value, or leave it out")
	}
	if len(etcd.Endpoints) == 0 {
		flags.Visit(func(flag *pflag.Flag) {
			if strings.HasPrefix(flag.Name, "etcd-") {
				err = usagef("--%s needs --etcd", flag.Name)
			}
		})
		return f.dir, store.EtcdOptions{}, err
	}
	if flags.Changed("etcd-lease") && etcd.Lease <= 0 {
		return "", etcd, usagef("--etcd-lease must be more than 0")
	}
	for i, endpoint := range etcd.Endpoints {
		etcd.Endpoints[i] = strings.TrimSpace(endpoint)
	}
	if f.passwordFile != "" {
		text, err := textfile.Read(f.passwordFile)
		if err != nil {
			return "", etcd, fmt.Errorf("--etcd-password-file: %w", err)
		}
		etcd.Password = strings.TrimRight(string(text), "\r\n")
	} else if etcd.User != "" {
		etcd.Password = os.Getenv(etcdPasswordVariable)
	}
	if err := etcd.Check(); err != nil {
		return "", etcd, usagef("--etcd: %w", err)
	}
	return f.dir, etcd, nil
}

// program returns this program's path, or "" where a command is run inside another program.
func (f *storeFlags) program() string { return f.cmd.Root().Annotations[programAnnotation] }

// with runs work on the store itself, with no server between. Only a restore does without mustExist.
func (f *storeFlags) with(mustExist bool, work func(*store.Store) error) error {
	dir, etcd, err := f.read()
	if err == nil && dir == "" && len(etcd.Endpoints) == 0 {
		dir, err = credfile.DefaultStateDir()
	}
	if err != nil {
		return err
	}
	state, err := store.Open(f.cmd.Context(), store.Options{Dir: dir, Etcd: etcd, Program: f.program(), MustExist: mustExist, ToRestore: !mustExist})
	if err != nil {
		return err
	}
	return errors.Join(f.advise(work(state)), state.Close())
}

// arguments returns the flags that named the store, for pasting into a shell.
func (f *storeFlags) arguments() (text string) {
	names := []string{"state-dir"}
	if len(f.etcd.Endpoints) > 0 {
		names = []string{"etcd", "etcd-prefix", "etcd-ca", "etcd-cert", "etcd-key", "etcd-user", "etcd-password-file"}
	}
	for _, name := range names {
		flag := f.cmd.Flags().Lookup(name)
		value := flag.Value.String()
		if name == "etcd" {
			value = strings.Join(f.etcd.Endpoints, ",")
		}
		if flag.Changed {
			text += " --" + name + " " + store.ShellWord(value)
		}
	}
	return text
}

// advise completes the command that an error about the state gives.
func (f *storeFlags) advise(err error) error {
	if errors.Is(err, history.ErrOlderState) {
		return withAdvice(err, "To go on from this state, run: heddle state accept%s", f.arguments())
	}
	if _, damaged := errors.AsType[*store.DamagedError](err); damaged && len(f.etcd.Endpoints) > 0 {
		return withAdvice(err, "Stop every server first, and give that command the same --etcd flags.")
	} else if damaged && f.dir != "" {
		return withAdvice(err, "Give that command the same --state-dir.")
	}
	return err
}
