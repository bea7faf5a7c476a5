package cli

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

// refuseEmptyNames catches a script's unset variable. Left to mean the default, --user "$WHO"
// would act as the script's own account, and --owner "$WHO" would list everyone's apps.
func refuseEmptyNames(cmd *cobra.Command) error {
	for _, name := range []string{"server", "user", "owner", "queue", "node", "task", "idempotency-key", "config", "state-dir", "etcd-prefix", "advertise",
		"credentials", "tls-cert", "tls-key", "audit-log"} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return usagef("--%s is empty: give it a value, or leave it out", name)
		}
	}
	return nil
}

// suggestFlag adds the nearest flag to the error about an unknown one.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	if nearest, found := yamldoc.Nearest(unknown.GetSpecifiedName(), names); found {
		return fmt.Errorf("%w; did you mean --%s?", err, nearest)
	}
	return err
}

// rewordNumberError replaces strconv's account of a flag's value with one for people.
func rewordNumberError(err error) error {
	invalid, isFlag := errors.AsType[*pflag.InvalidValueError](err)
	if !isFlag {
		return err
	}
	cause, isNumber := errors.AsType[*strconv.NumError](err)
	if !isNumber {
		return err
	}
	var remedy string
	switch {
	case errors.Is(cause, strconv.ErrRange):
		remedy = "it is out of range"
	case cause.Func == "ParseBool":
		remedy = "use true or false"
	case cause.Func == "ParseFloat":
		remedy = "write a number"
	case cause.Func == "ParseUint":
		remedy = "write a whole number, 0 or more"
	default:
		remedy = "write a whole number"
	}
	return fmt.Errorf("invalid argument %q for \"--%s\" flag: %s", invalid.GetValue(), invalid.GetFlag().Name, remedy)
}
