package api

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/dates"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/usage"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const usagePartBytes = 256 << 10

func (a *admin) ReportUsage(request *heddlev1.ReportUsageRequest, stream grpc.ServerStreamingServer[heddlev1.ReportUsageResponse]) error {
	ctx := stream.Context()
	query, err := parseUsageQuery(request)
	if err != nil {
		return err
	}
	query.Queue, err = findUsedQueue(ctx, request.GetQueue())
	if err != nil {
		return err
	}
	var report *usage.Report
	err = managerOf(ctx).Charge(ctx, allowance.Report, func() (err error) {
		report, err = termOf(ctx).Usage.Report(ctx, query)
		return err
	})
	if err != nil {
		return err
	}
	var rows []*heddlev1.UsageRow
	send := func() error {
		return stream.Send(&heddlev1.ReportUsageResponse{Rows: rows, Since: timestamppb.New(report.Since), Until: timestamppb.New(report.Until)})
	}
	size := 0
	for row := range report.Rows() {
		if size > usagePartBytes {
			if err := send(); err != nil {
				return err
			}
			rows, size = nil, 0
		}
		rows, size = append(rows, row), size+proto.Size(row)
	}
	return send()
}

func parseUsageQuery(request *heddlev1.ReportUsageRequest) (query usage.Query, err error) {
	query.User = config.User(request.GetUser())
	for _, by := range request.GetBy() {
		switch by {
		case heddlev1.UsageDimension_USAGE_DIMENSION_QUEUE:
			query.ByQueue = true
		case heddlev1.UsageDimension_USAGE_DIMENSION_USER:
			query.ByUser = true
		case heddlev1.UsageDimension_USAGE_DIMENSION_DAY:
			query.ByDay = true
		case heddlev1.UsageDimension_USAGE_DIMENSION_MONTH:
			query.ByMonth = true
		default:
			return query, wire.Invalid("by", "has %d, which is not queue, user, day or month", by)
		}
	}
	query.Zone, err = dates.Zone(cmp.Or(request.GetTimeZone(), "UTC"))
	if err != nil {
		return query, wire.Invalid("time_zone", "%v", err)
	}
	var badSince, badUntil error
	query.Since, badSince = parseTime("since", request.GetSince())
	query.Until, badUntil = parseTime("until", request.GetUntil())
	if err := cmp.Or(badSince, badUntil); err != nil {
		return query, err
	}
	if !query.Until.IsZero() && !query.Until.After(query.Since) {
		return query, wire.Invalid("until", "must be later than since")
	}
	return query, nil
}

// parseTime returns the zero time for nil.
func parseTime(field string, m *timestamppb.Timestamp) (time.Time, error) {
	switch {
	case m == nil:
		return time.Time{}, nil
	case m.CheckValid() != nil:
		return time.Time{}, wire.Invalid(field, "is not a valid time")
	}
	return m.AsTime(), nil
}

// findUsedQueue is findQueue that also knows the removed queues which have any usage.
func findUsedQueue(ctx context.Context, name string) (config.Path, error) {
	path, err := findQueue(ctx, managerOf(ctx), name)
	if refusal, refused := errors.AsType[*model.Refusal](err); !refused || refusal.Code != model.NotFound {
		return path, err
	}
	leaves, historyErr := termOf(ctx).Usage.Queues(ctx)
	if historyErr != nil || len(leaves) == 0 {
		return "", cmp.Or(historyErr, err)
	}
	past, listed := &model.Totals{}, map[config.Path]bool{"": true}
	for _, leaf := range leaves {
		for above := leaf; !listed[above]; above = above.Parent() {
			listed[above], past.Queues = true, append(past.Queues, model.QueueStatus{Path: above, Leaf: above == leaf})
		}
	}
	return resolveQueue(past, name)
}
