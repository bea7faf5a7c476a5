package cli

import (
	"github.com/spf13/pflag"

	"github.com/heddle-sched/heddle/internal/node"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/yarn/relay"
	"github.com/heddle-sched/heddle/resource"
)

func addUnencryptedYarnFlag(flags *pflag.FlagSet, allow *bool) {
	flags.BoolVar(allow, "allow-unencrypted-yarn", false, "allow --yarn-listen on addresses other than loopback")
}

func addYarnServerFlags(flags *pflag.FlagSet, options *server.YarnOptions) {
	flags.StringVar(&options.Listen, "yarn-listen", "", "serve YARN's protocols, for Spark and Flink, on this `HOST:PORT` (default: off)")
	flags.Uint16Var(&options.UIPort, "yarn-ui-port", 0, "serve YARN apps' web UIs, such as Spark's, on this `PORT` of the --http host (default: the one after that of --http)")
	addUnencryptedYarnFlag(flags, &options.AllowUnencrypted)
}

func (f *agentFlags) addYarnFlags() {
	o := &f.options.Yarn
	o.CacheSize = node.DefaultYarnCacheSize
	f.flags.StringVar(&o.Listen, f.prefix+"yarn-listen", "", "run YARN containers, and listen for their application masters on this `HOST:PORT`")
	f.flags.Var(&quantityValue{resource.Memory, &o.CacheSize}, f.prefix+"yarn-cache-size", "the size of each user's cache of files for YARN containers")
}

func (f *agentFlags) checkYarn(allowUnencrypted bool) error {
	o := &f.options.Yarn
	switch {
	case o.Listen == "":
		return nil
	case o.CacheSize <= 0:
		return usagef("--%syarn-cache-size must be more than 0", f.prefix)
	}
	if err := relay.CheckAddress(o.Listen, allowUnencrypted); err != nil {
		return usagef("--%syarn-listen: %w", f.prefix, err)
	}
	return nil
}

// followYarn has the node of a server that serves YARN's protocols take its containers.
func (n *localNode) followYarn(gateway *server.YarnOptions) error {
	if n.options.Yarn.Listen == "" && gateway.Listen != "" {
		if err := relay.CheckAddress(gateway.Listen, gateway.AllowUnencrypted); err != nil {
			return usagef("--yarn-listen: %w", err)
		}
		n.options.Yarn.Listen = relay.NextPort(gateway.Listen)
	}
	return n.checkYarn(gateway.AllowUnencrypted)
}
