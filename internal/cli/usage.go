package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/format/dates"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const outputCSV output = "csv"

// tableOutput is -o for a command whose result is one table.
type tableOutput struct{ output }

func (o *tableOutput) Set(text string) error {
	if output(text) != outputCSV && o.output.Set(text) != nil {
		return errors.New("use text, csv or json")
	}
	o.output = output(text)
	return nil
}

// usageFlags are what heddle usage asks for.
type usageFlags struct {
	since, until, zone, queue, owner string
	by                               statesValue[report.UsageDimension]
}

func newUsageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Report who used what, over any period",
		Long: "Report who used what: the resources that were allocated, really used and lost to preemption, how\n" +
			"many apps ended, and how long apps waited.\n\n" +
			"A date stands for its whole day, month or year: --since takes its start, and --until its end.",
		Example: "  heddle usage --since 7d --by user\n  heddle usage --since 'last month' --until 'last month' --by queue,user -o csv\n" +
			"  heddle usage --since 2026-01 --by month --queue research",
		Args: operands(),
	}
	f := usageFlags{by: statesValue[report.UsageDimension]{allowed: []report.UsageDimension{report.ByQueue, report.ByUser, report.ByDay, report.ByMonth}}}
	out, conn, flags := &tableOutput{outputText}, addConnectionFlags(cmd), cmd.Flags()
	flags.VarP(out, "output", "o", "print as text, csv or json")
	_ = cmd.RegisterFlagCompletionFunc("output", // It fails only for a flag that does not exist.
		cobra.FixedCompletions([]string{string(outputText), string(outputCSV), string(outputJSON)}, cobra.ShellCompDirectiveNoFileComp))
	flags.StringVar(&f.since, "since", "", "from this `DATE`, or from this long ago (default: 30 days before --until)")
	flags.StringVar(&f.until, "until", "now", "up to and including this `DATE`")
	flags.Var(&f.by, "by", "split by these `FIELDS`: "+f.by.choices()+" (default queue)")
	flags.StringVar(&f.zone, "time-zone", "", "the `ZONE` of dates, days and months, such as Europe/Paris or UTC (default: this machine's)")
	flags.StringVar(&f.queue, "queue", "", "only this `QUEUE` and those under it")
	flags.StringVar(&f.owner, "owner", "", "only the apps of this `USER`")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(f.by.chosen) == 0 {
			f.by.chosen = []report.UsageDimension{report.ByQueue}
		}
		if flags.Changed("since") && f.since == "" {
			return usagef("--since is empty: give it a value, or leave it out")
		}
		request, zone, err := f.request(time.Now())
		if err != nil {
			return err
		}
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			reply, err := protocol.WholeUsageReport(manager)(ctx, request)
			if err != nil {
				return err
			}
			usage := report.NewUsageReport(reply, f.by.chosen, zone)
			if out.output == outputCSV {
				return usage.WriteCSV(cmd.OutOrStdout())
			}
			return out.print(cmd, usage, func(page *report.Page) { page.UsageReport(usage) })
		})
	}
	return cmd
}

func (f *usageFlags) request(now time.Time) (*heddlev1.ReportUsageRequest, *time.Location, error) {
	zone := dates.LocalZone()
	if f.zone != "" {
		var err error
		zone, err = dates.Zone(f.zone)
		if err != nil {
			return nil, nil, usagef("--time-zone: %v", err)
		}
	}
	now = now.In(zone)
	until, err := dates.Parse(f.until, now)
	if err != nil {
		return nil, nil, usagef("--until: %v", err)
	}
	since := dates.Span{Start: until.End.AddDate(0, 0, -30)}
	if f.since != "" {
		since, err = dates.Parse(f.since, now)
		if err != nil {
			return nil, nil, usagef("--since: %v", err)
		}
	}
	if !since.Start.Before(until.End) {
		return nil, nil, usagef("--since is %s, which is not before --until, %s", report.Minute(since.Start.In(zone)), report.Minute(until.End.In(zone)))
	}
	request := &heddlev1.ReportUsageRequest{Since: timestamppb.New(since.Start), TimeZone: zone.String(), Queue: f.queue, User: f.owner}
	// The manager's now is the one that counts.
	if until.End.Before(now) {
		request.Until = timestamppb.New(until.End)
	}
	for _, by := range f.by.chosen {
		request.By = append(request.By, by.Value())
	}
	return request, zone, nil
}
