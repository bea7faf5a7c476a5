package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// mostProposalBytes leaves room in a request for the file's name and the message.
const mostProposalBytes = protocol.MaxRequestBytes - 8<<10

// planner holds the flags of the commands that show a plan.
type planner struct {
	cmd  *cobra.Command
	out  *output
	conn *connection
	rows func() report.Rows

	// These are for the commands that go on to apply it.
	yes       bool
	message   string
	ifVersion uint64
}

func newPlanner(cmd *cobra.Command) *planner {
	return &planner{cmd: cmd, out: addOutputFlag(cmd), conn: addConnectionFlags(cmd), rows: addAllFlag(cmd)}
}

// addAllFlag gives a command --all, without which long lists are cut.
func addAllFlag(cmd *cobra.Command) func() report.Rows {
	const screenful = 20
	all := cmd.Flags().Bool("all", false, "show the whole of each list, however long")
	return func() report.Rows {
		if *all {
			return 0
		}
		return screenful
	}
}

func newApplier(cmd *cobra.Command) *planner {
	p := newPlanner(cmd)
	flags := cmd.Flags()
	flags.BoolVarP(&p.yes, "yes", "y", false, "apply without asking")
	flags.StringVarP(&p.message, "message", "m", "", "`TEXT` for the history, to say why")
	flags.Var((*versionValue)(&p.ifVersion), "if-version", "apply only if this version is in force, as when a plan was reviewed earlier")
	return p
}

func newConfigPlanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan FILE",
		Short: "Show what a queue file would do to the cluster",
		Long: "Show what a queue file would do to the running cluster: which shares change, which apps start,\n" +
			"which containers are preempted, and who loses access. Nothing is changed.\n" +
			"Exit 1 if the file would be refused. Give - as FILE to read standard input.",
		Example: "  heddle config plan queues.yaml",
		Args:    operands("FILE"),
	}
	p := newPlanner(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return p.withFile(args[0], func(ctx context.Context, manager *remote.Manager, proposal *heddlev1.ConfigProposal) error {
			plan, err := fetchPlan(ctx, manager, proposal)
			if err != nil {
				return err
			}
			if !plan.Valid {
				return refuseConfig(cmd, p.out, plan, plan.Errors, "The queue file would be refused")
			}
			return p.out.print(cmd, plan, func(page *report.Page) { page.Plan(plan, p.rows()) })
		})
	}
	return cmd
}

func newConfigApplyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Apply a queue file, after showing what it would do",
		Long: "Show what a queue file would do, as 'heddle config plan' does, and apply it if you confirm.\n" +
			"If someone else changes the config in between, nothing is applied.\n\n" +
			"The server never writes to a file that it was given with --config. The next edit of that file\n" +
			"replaces what you apply here, so bring the file up to date too.",
		Example: `  heddle config apply queues.yaml -m "more room for month end"
  heddle config apply queues.yaml --yes --if-version 12`,
		Args: operands("FILE"),
	}
	p := newApplier(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error { return p.withFile(args[0], p.apply) }
	return cmd
}

func newConfigRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback [VERSION]",
		Short: "Go back to an earlier version of the config",
		Long: "Go back to an earlier version of the config: by default, the previous one. It shows the plan and asks\n" +
			"first, as 'heddle config apply' does. Queues that have been renamed since move back, with their apps.",
		Example: "  heddle config history      # find the version\n" +
			"  heddle config rollback 12",
		Args: operands("[VERSION]"),
	}
	p := newApplier(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		version, err := versionOperand(args)
		if err != nil {
			return err
		}
		return p.conn.with(func(ctx context.Context, manager *remote.Manager) error {
			if version == 0 {
				reply, err := manager.GetConfigStatus(ctx, &heddlev1.GetConfigStatusRequest{})
				if err != nil {
					return err
				}
				current := reply.GetStatus().GetCurrent().GetVersion()
				version = current - 1
				if version == 0 {
					return errors.New("there is nothing to go back to: version 1 is in force")
				}
				if p.ifVersion == 0 {
					p.ifVersion = current
				}
			}
			return p.apply(ctx, manager, &heddlev1.ConfigProposal{Config: &heddlev1.ConfigProposal_Version{Version: version}})
		})
	}
	return cmd
}

// withFile reads the file once, so that what is applied is what was planned.
func (p *planner) withFile(path string, work func(context.Context, *remote.Manager, *heddlev1.ConfigProposal) error) error {
	text, err := readInput(p.cmd, path, yamldoc.ReadFile, func(data []byte) ([]byte, error) { return data, nil })
	if err != nil {
		return err
	}
	if len(text) > mostProposalBytes {
		return fmt.Errorf("%s is too large to send: the limit is %d KiB. Put it in the place of the manager's own file", path, mostProposalBytes>>10)
	}
	proposal := &heddlev1.ConfigProposal{Config: &heddlev1.ConfigProposal_Text{Text: text}}
	if absolute, err := filepath.Abs(path); err == nil && path != "-" {
		proposal.File = protocol.Clip(absolute)
	}
	return p.conn.with(func(ctx context.Context, manager *remote.Manager) error { return work(ctx, manager, proposal) })
}

func fetchPlan(ctx context.Context, manager *remote.Manager, proposal *heddlev1.ConfigProposal) (*report.Plan, error) {
	reply, err := manager.PlanConfig(ctx, &heddlev1.PlanConfigRequest{Proposal: proposal})
	return report.NewPlan(reply.GetPlan()), err
}

type applyJSON struct {
	// Applied means that the config is in force, and Changed that it was not before.
	Applied bool         `json:"applied"`
	Changed bool         `json:"changed"`
	Version uint64       `json:"version,omitempty"`
	Plan    *report.Plan `json:"plan"`
}

func (p *planner) apply(ctx context.Context, manager *remote.Manager, proposal *heddlev1.ConfigProposal) error {
	const refusal = "The config was refused, and nothing changed"
	if len(p.message) > protocol.MaxMessageBytes {
		return usagef("--message is longer than %d bytes", protocol.MaxMessageBytes)
	}
	plan, err := fetchPlan(ctx, manager, proposal)
	result := applyJSON{Plan: plan}
	switch {
	case err != nil:
		return err
	case !plan.Valid:
		return refuseConfig(p.cmd, p.out, result, plan.Errors, refusal)
	case plan.InForce:
		result.Applied, result.Version = true, plan.BaseVersion
		return p.out.print(p.cmd, result, func(page *report.Page) { page.Plan(plan, p.rows()) })
	case p.ifVersion != 0 && p.ifVersion != plan.BaseVersion:
		return fmt.Errorf("nothing was applied: version %d is in force, and not %d", plan.BaseVersion, p.ifVersion)
	}
	if err := p.obtainConsent(ctx, plan); err != nil {
		return err
	}
	reply, err := manager.ApplyConfig(ctx, &heddlev1.ApplyConfigRequest{Proposal: proposal, BaseVersion: plan.BaseVersion, Message: protocol.Clip(p.message)})
	switch problems := wire.ReadReloadError(err); {
	case len(problems) > 0:
		plan.Valid, plan.Errors = false, problems
		return refuseConfig(p.cmd, p.out, result, problems, refusal)
	case status.Code(err) == codes.Aborted:
		return withAdvice(err, "Nothing was applied. 'heddle config history' says who changed it; run this command again for a new plan.")
	case retry.Unanswered(err):
		return withAdvice(err, "The config may or may not have been applied: 'heddle config history' says which.")
	case err != nil:
		return err
	}
	result.Applied, result.Changed, result.Version = true, reply.GetChanged(), reply.GetCurrent().GetVersion()
	now, _ := manager.GetConfigStatus(ctx, &heddlev1.GetConfigStatusRequest{}) // The config is applied, whatever comes of this.
	return p.out.print(p.cmd, result, func(page *report.Page) {
		page.Line()
		page.Line(report.Good.Textf("Applied as version %d.", result.Version), report.Plain.Textf(" To undo it: heddle config rollback %d", plan.BaseVersion))
		if file := now.GetStatus(); file.GetSuperseded() {
			page.Hanging(nil, report.Notice.Textf("The manager's own file, %s, is now out of date, and its next edit would undo this. "+
				"'heddle config show --original' prints what it should hold.", file.GetPath()))
		}
	})
}

// obtainConsent shows the plan, and returns nil if it is to be applied.
func (p *planner) obtainConsent(ctx context.Context, plan *report.Plan) error {
	draw := func(page *report.Page) { page.Plan(plan, p.rows()) }
	if !p.out.isJSON() {
		if err := p.out.print(p.cmd, nil, draw); err != nil {
			return err
		}
	}
	if p.yes {
		return nil
	}
	keyboard, isFile := p.cmd.InOrStdin().(*os.File)
	if !isFile || !term.IsTerminal(int(keyboard.Fd())) {
		return errors.New("nothing was applied: there is no terminal to ask on, so pass --yes")
	}
	// Whoever is asked must see the plan, wherever standard output goes.
	if p.out.isJSON() || !report.TerminalOf(p.cmd.OutOrStdout()).Interactive() && report.TerminalOf(p.cmd.ErrOrStderr()).Interactive() {
		remark(p.cmd, draw)
	}
	fmt.Fprint(p.cmd.ErrOrStderr(), "\nApply this plan? [y/N] ")
	// A read from a terminal cannot be cancelled, so it is left behind on an interrupt.
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(keyboard).ReadString('\n') // The end of input is a no.
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("nothing was applied")
		}
		return nil
	}
}
