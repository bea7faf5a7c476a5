package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/server"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func newDashboardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Print a link that signs you in to the dashboard",
		Long: "Print a link that signs a browser in to the dashboard. It works once, within 5 minutes.\n" +
			"The browser stays signed in for 7 days, or until your credential expires or is revoked.",
		Example: "  heddle dashboard\n" +
			"  heddle dashboard --url http://localhost:9000    # through ssh -L 9000:127.0.0.1:8088",
		Args: operands(),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	base := cmd.Flags().String("url", "", "the dashboard's `ADDRESS`, if you reach it through a proxy or a tunnel (default: the server's own)")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *base != "" {
			address, err := url.Parse(*base)
			if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || strings.ContainsAny(*base, "?#") {
				return usagef("--url is %q: write the dashboard's address, as in https://heddle.example.com/", *base)
			}
			*base = strings.TrimSuffix(*base, "/") + "/"
		}
		return conn.withCredentials(func(ctx context.Context, client heddlev1.CredentialServiceClient) error {
			reply, err := client.CreateSignInLink(ctx, &heddlev1.CreateSignInLinkRequest{})
			if err != nil {
				return err
			}
			form := struct {
				URL       string `json:"url"`
				ExpiresAt int64  `json:"expiresAt,omitempty"`
			}{cmp.Or(*base, reply.GetDashboardUrl()) + reply.GetSignInPath(), reply.GetExpireTime().GetSeconds()}
			if out.isJSON() {
				return report.WriteJSON(cmd.OutOrStdout(), form)
			}
			if form.ExpiresAt != 0 {
				_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "Open this link by %s. It works once, and signs in as you.\n", time.Unix(form.ExpiresAt, 0).Format("15:04"))
			}
			// Not on a page, which would fit it to the terminal's width.
			_, err = fmt.Fprintln(cmd.OutOrStdout(), report.Escape(form.URL))
			return err
		})
	}
	return cmd
}

// offerDashboard prints a sign-in link on a terminal. In a log, others might read it.
func offerDashboard(cmd *cobra.Command, running *server.Server) {
	if !report.TerminalOf(cmd.ErrOrStderr()).Interactive() {
		return
	}
	link, err := running.SignInLink()
	switch {
	case err != nil:
		warn(cmd, "no link to the dashboard could be made: "+err.Error())
	case link == running.DashboardURL():
		_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "\nThe dashboard is at %s\n\n", link)
	default:
		_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "\nOpen the dashboard with this link, within 5 minutes. 'heddle dashboard' prints another.\n%s\n\n", link)
	}
}
