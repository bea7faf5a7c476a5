package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/atomicfile"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/server/auth"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func newCredsCommand() *cobra.Command {
	return newParent("creds", "Issue, list and revoke credentials",
		newCredsIssueCommand(), newCredsListCommand(), newCredsRevokeCommand(), newCredsShowCommand(), newCredsExportCommand())
}

func (c *connection) withCredentials(work func(context.Context, heddlev1.CredentialServiceClient) error) error {
	conn, err := c.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	return work(c.cmd.Context(), heddlev1.NewCredentialServiceClient(conn))
}

const holderFlagNames = "--user, --node, --node-prefix or --read-only"

// addHolderFlags gives a command the flags that name a holder, and returns a reader of those given.
func addHolderFlags(cmd *cobra.Command) func() []auth.Holder {
	flags := []struct {
		name, usage string
		holder      auth.Holder
	}{
		{"user", "for the user with this `NAME`", auth.Holder{Kind: auth.User}},
		{"node", "for the node with this `NAME`", auth.Holder{Kind: auth.Node}},
		{"node-prefix", "for all nodes whose names start with `PREFIX`", auth.Holder{Kind: auth.Node, Prefix: true}},
		{"read-only", "for a read-only client with this `NAME`, such as prometheus", auth.Holder{Kind: auth.ReadOnly}},
	}
	names := make([]*[]string, len(flags))
	for i, flag := range flags {
		// As arrays, so that a flag that is repeated is refused, and does not lose a name.
		names[i] = cmd.Flags().StringArray(flag.name, nil, flag.usage)
	}
	return func() (given []auth.Holder) {
		for i, flag := range flags {
			for _, name := range *names[i] {
				flag.holder.Name = name
				given = append(given, flag.holder)
			}
		}
		return given
	}
}

func newCredsIssueCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "issue",
		Short: "Make a credential for a user, a node or a monitoring tool",
		Long: "Make a credential file, which has the server's address, its CA certificate and a token. Only a cluster\n" +
			"admin may. Give one of --user, --node, --node-prefix and --read-only.\n\n" +
			"The holder sets HEDDLE_CREDENTIALS to the file's path. Keep the file secret. The server keeps no copy.",
		Example: `  heddle creds issue --user ann --groups eng,oncall --out ann.creds
  heddle creds issue --node gpu-7 --out gpu-7.creds
  heddle creds issue --read-only prometheus --ttl 730d --out prometheus.creds`,
		Args: operands(),
	}
	out, conn, holders := addOutputFlag(cmd), addServerFlags(cmd), addHolderFlags(cmd)
	request, flags := &heddlev1.IssueCredentialRequest{}, cmd.Flags()
	var ttl time.Duration
	groups := flags.StringSlice("groups", nil, "the user's `GROUPS`, separated by commas")
	flags.BoolVar(&request.ClusterAdmin, "admin", false, "make the user a cluster admin")
	flags.Var((*durationValue)(&ttl), "ttl", "how long it lasts (default 90d for a user, and 365d for others)")
	servers := flags.StringSlice("servers", nil, "the `ADDRESSES` to write in the file, separated by commas (default: the cluster's)")
	path := flags.String("out", "", "write it to this `FILE`, with mode 0600 (default: standard output)")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		given := holders()
		request.Groups, request.Servers = nonEmpty(*groups), nonEmpty(*servers)
		switch {
		case len(given) != 1:
			return usagef("give one of %s, once", holderFlagNames)
		case given[0].Kind != auth.User && (request.ClusterAdmin || len(request.Groups) > 0):
			return usagef("--groups and --admin go with --user")
		case flags.Changed("out") && *path == "":
			return usagef("--out is empty: give it a value, or leave it out")
		case flags.Changed("ttl"):
			request.Ttl = durationpb.New(ttl)
		}
		request.Holder = given[0].Message()
		var draft *atomicfile.Draft
		if *path != "" && *path != "-" {
			draft, err = atomicfile.New(*path, credfile.SecretMode)
			if err != nil {
				return err
			}
			defer draft.Discard()
		}
		return conn.withCredentials(func(ctx context.Context, client heddlev1.CredentialServiceClient) error {
			reply, err := client.IssueCredential(ctx, request)
			if err != nil {
				return err
			}
			return deliverCredential(cmd, out, reply, draft, *path)
		})
	}
	return cmd
}

// deliverCredential puts a new credential in the draft or, with none, on standard output.
func deliverCredential(cmd *cobra.Command, out *output, reply *heddlev1.IssueCredentialResponse, draft *atomicfile.Draft, path string) error {
	record := auth.ReadRecord(reply.GetCredential())
	form := struct {
		credentialForm
		Path string `json:"path,omitempty"`
		File string `json:"file,omitempty"`
	}{credentialForm: newCredentialForm(&record)}
	summary := fmt.Sprintf("Issued %s, until %s", &record.Credential, localTime(record.Expires))
	switch {
	case draft != nil:
		if err := draft.Replace([]byte(reply.GetFile())); err != nil {
			return fmt.Errorf("%s was issued, but could not be written: %w", &record.Credential, err)
		}
		form.Path = path
	case out.isJSON():
		form.File = reply.GetFile()
	default:
		remark(cmd, func(page *report.Page) { page.Linef("%s", summary) })
		_, err := io.WriteString(cmd.OutOrStdout(), reply.GetFile())
		return err
	}
	return out.print(cmd, form, func(page *report.Page) { page.Linef("%s, in %s", summary, path) })
}

func newCredsListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the credentials that are valid", Args: operands()}
	out, conn := addOutputFlag(cmd), addServerFlags(cmd)
	request := &heddlev1.ListCredentialsRequest{}
	cmd.Flags().BoolVar(&request.All, "all", false, "also those that are revoked, or that expired in the last 30 days")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return conn.withCredentials(func(ctx context.Context, client heddlev1.CredentialServiceClient) error {
			var all []*heddlev1.Credential
			for more := true; more; more = request.PageToken != "" {
				page, err := client.ListCredentials(ctx, request)
				if err != nil {
					return err
				}
				all, request.PageToken = append(all, page.GetCredentials()...), page.GetNextPageToken()
			}
			records := readRecords(all)
			return out.print(cmd, map[string][]credentialForm{"credentials": credentialForms(records)},
				func(page *report.Page) { drawCredentials(page, records) })
		})
	}
	return cmd
}

func newCredsRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke [ID]",
		Short: "Revoke one credential, or all of a user's or a node's",
		Long: "Revoke one credential by its id, or all that a user or a node has been issued so far. They stop\n" +
			"working at once, on open connections too. Apps go on running: end them with 'heddle kill'.",
		Example: `  heddle creds revoke 5f0c2a9e41d7b368
  heddle creds revoke --user ann`,
	}
	out, conn, holders := addOutputFlag(cmd), addServerFlags(cmd), addHolderFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		given, request := holders(), &heddlev1.RevokeCredentialsRequest{}
		switch {
		case len(args)+len(given) != 1:
			return usagef("give one ID, or one of %s", holderFlagNames)
		case len(args) == 1:
			request.Target = &heddlev1.RevokeCredentialsRequest_Id{Id: args[0]}
		default:
			request.Target = &heddlev1.RevokeCredentialsRequest_Holder{Holder: given[0].Message()}
		}
		return conn.withCredentials(func(ctx context.Context, client heddlev1.CredentialServiceClient) error {
			reply, err := client.RevokeCredentials(ctx, request)
			if err != nil {
				return err
			}
			revoked, remaining := readRecords(reply.GetRevoked()), readRecords(reply.GetRemaining())
			for _, record := range remaining {
				warn(cmd, fmt.Sprintf("%s still speaks for that name", &record.Credential))
			}
			form := map[string][]credentialForm{"revoked": credentialForms(revoked), "remaining": credentialForms(remaining)}
			err = out.print(cmd, form, func(page *report.Page) {
				for _, record := range revoked {
					page.Linef("Revoked %s", &record.Credential)
				}
			})
			if err == nil && len(revoked) == 0 && len(given) == 1 {
				return withAdvice(fmt.Errorf("no credential of %s is on record", given[0]),
					"Check the name with 'heddle creds list'. Any that is not on record is revoked all the same.")
			}
			return err
		})
	}
	return cmd
}

// readCredentialFile reads the file that a command names, or else the one that it would connect with.
func readCredentialFile(args []string) (*credfile.File, error) {
	if len(args) > 1 {
		return nil, usagef("unexpected argument %q", args[1])
	}
	path := credentialsFromEnvironment()
	if len(args) == 1 {
		path = args[0]
	}
	source, err := dial.OpenCredentials(path)
	if err != nil {
		return nil, err
	}
	return source.Current(), nil
}

func newCredsShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [FILE]",
		Short: "Say whose a credential file is, and when it expires",
		Long: "Show whose a credential file is, and when it expires. With no FILE, show the one that other\n" +
			"commands would use. No server is asked, so this cannot tell whether it has been revoked.",
	}
	out := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := readCredentialFile(args)
		if err != nil {
			return err
		}
		credential, err := auth.Inspect(file.Token)
		if err != nil {
			return err
		}
		form := struct {
			claimsForm
			Servers []string `json:"servers"`
		}{newClaimsForm(credential), report.List(file.Servers)}
		return out.print(cmd, form, func(page *report.Page) { drawCredential(page, credential, file.Servers) })
	}
	return cmd
}

func newCredsExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write a credential's token and CA as plain files",
		Long: "Write the token and the CA certificate of a credential file as plain files, for Prometheus,\n" +
			"curl or grpcurl. The token's file gets mode 0600. Give - to --token or --ca for standard output.",
		Example: "  heddle creds export prometheus.creds --token heddle.token --ca heddle-ca.pem",
	}
	token := cmd.Flags().String("token", "", "write the token to this `FILE`")
	ca := cmd.Flags().String("ca", "", "write the CA's certificate to this `FILE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *token == *ca {
			return usagef("give --token FILE, --ca FILE, or both with different files")
		}
		file, err := readCredentialFile(args)
		if err != nil {
			return err
		}
		if err := exportTo(cmd, *token, file.Token+"\n", credfile.WriteSecret); err != nil {
			return err
		}
		return exportTo(cmd, *ca, file.CA, func(path, text string) error { return os.WriteFile(path, []byte(text), 0o644) })
	}
	return cmd
}

func exportTo(cmd *cobra.Command, path, text string, write func(path, text string) error) (err error) {
	if path == "-" {
		_, err = io.WriteString(cmd.OutOrStdout(), text)
	} else if path != "" {
		err = write(path, text)
	}
	return err
}

// nonEmpty returns the items of a flag's list, without the spaces around them.
func nonEmpty(items []string) (kept []string) {
	for _, item := range items {
		item = strings.TrimSpace(item)
		if item != "" {
			kept = append(kept, item)
		}
	}
	return kept
}
