package cli

import (
	"github.com/spf13/pflag"

	"github.com/heddle-sched/heddle/internal/server"
)

func addSecurityFlags(flags *pflag.FlagSet, options *server.Options) {
	flags.StringVar(&options.TLSCert, "tls-cert", "", "serve the certificate in this PEM `FILE` to browsers and other programs; it is reloaded when it changes")
	flags.StringVar(&options.TLSKey, "tls-key", "", "the PEM `FILE` with the key of --tls-cert")
	flags.StringVar(&options.AuditLog, "audit-log", "", "record admin actions and refusals in this `FILE` (default: audit.log in the state directory)")
}
