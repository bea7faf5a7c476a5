package client

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
)

// UsageQuery asks who used what. Its zero value asks for the total of all that is kept.
type UsageQuery struct {
	// Since is included, and Until is not. The zero Until is now.
	Since, Until time.Time
	// These split the usage into rows.
	ByQueue, ByUser, ByDay, ByMonth bool
	// TimeZone is the IANA name of the zone that days and months are in. It defaults to UTC.
	TimeZone string
	// Queue, with all that is under it, and User leave out all others unless they are empty.
	Queue, User string
}

// UsageReport is the answer to a [UsageQuery].
type UsageReport struct {
	// Since and Until are what the report covers. Usage is kept by the hour, and later by the day and the
	// month, so they may differ from the query's.
	Since, Until time.Time
	// Rows are in order of time, then queue, then user.
	Rows []UsageRow
}

// UsageRow is the usage of one leaf queue, user, day or month, or of a combination of them.
type UsageRow struct {
	// Each of these is set if the query is by it. Day is as 2026-03-31, and Month as 2026-03.
	Queue, User, Day, Month string
	// UsedSeconds were allocated, MeasuredSeconds really used, and LostSeconds thrown away by preemption.
	// Cpu is in core-seconds, and memory in byte-seconds.
	UsedSeconds, MeasuredSeconds, LostSeconds map[resource.Name]float64
	// These count the apps that ended so.
	Succeeded, Failed, Killed int
	// Started counts the apps that got their first container, and the waits are theirs.
	Started           int
	MeanWait, P95Wait time.Duration
}

// Usage reports what was used, up to the moment of the call.
func (c *Client) Usage(ctx context.Context, query UsageQuery) (UsageReport, error) {
	request := query.message()
	if err := checkSendable(request); err != nil {
		return UsageReport{}, err
	}
	reply, err := call(ctx, c, protocol.WholeUsageReport(heddlev1.NewAdminServiceClient(c.conn)), request)
	if err != nil {
		return UsageReport{}, err
	}
	report := UsageReport{Since: reply.GetSince().AsTime(), Until: reply.GetUntil().AsTime()}
	for _, m := range reply.GetRows() {
		report.Rows = append(report.Rows, UsageRow{
			Queue: m.GetQueue(), User: m.GetUser(), Day: m.GetDay(), Month: m.GetMonth(),
			UsedSeconds: readSeconds(m.GetUsedSeconds()), MeasuredSeconds: readSeconds(m.GetMeasuredSeconds()), LostSeconds: readSeconds(m.GetLostSeconds()),
			Succeeded: int(m.GetAppsSucceeded()), Failed: int(m.GetAppsFailed()), Killed: int(m.GetAppsKilled()), Started: int(m.GetAppsStarted()),
			MeanWait: m.GetMeanWait().AsDuration(), P95Wait: m.GetP95Wait().AsDuration(),
		})
	}
	return report, nil
}

func (q *UsageQuery) message() *heddlev1.ReportUsageRequest {
	m := &heddlev1.ReportUsageRequest{TimeZone: q.TimeZone, Queue: q.Queue, User: q.User}
	if !q.Since.IsZero() {
		m.Since = timestamppb.New(q.Since)
	}
	if !q.Until.IsZero() {
		m.Until = timestamppb.New(q.Until)
	}
	for dimension, wanted := range map[heddlev1.UsageDimension]bool{
		heddlev1.UsageDimension_USAGE_DIMENSION_QUEUE: q.ByQueue, heddlev1.UsageDimension_USAGE_DIMENSION_USER: q.ByUser,
		heddlev1.UsageDimension_USAGE_DIMENSION_DAY: q.ByDay, heddlev1.UsageDimension_USAGE_DIMENSION_MONTH: q.ByMonth,
	} {
		if wanted {
			m.By = append(m.By, dimension)
		}
	}
	return m
}

func readSeconds(m *heddlev1.Amounts) map[resource.Name]float64 {
	seconds := map[resource.Name]float64{resource.CPU: m.GetCpuCores(), resource.Memory: m.GetMemoryBytes()}
	for name, amount := range m.GetOther() {
		seconds[resource.Name(name)] = amount
	}
	return seconds
}
