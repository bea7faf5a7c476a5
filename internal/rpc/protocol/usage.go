package protocol

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// WholeUsageReport returns ReportUsage as a call with one reply, which has the rows of all the parts.
func WholeUsageReport(admin heddlev1.AdminServiceClient) func(context.Context, *heddlev1.ReportUsageRequest, ...grpc.CallOption) (*heddlev1.ReportUsageResponse, error) {
	return func(ctx context.Context, request *heddlev1.ReportUsageRequest, options ...grpc.CallOption) (*heddlev1.ReportUsageResponse, error) {
		stream, err := admin.ReportUsage(ctx, request, options...)
		if err != nil {
			return nil, err
		}
		whole := &heddlev1.ReportUsageResponse{}
		for {
			part, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return whole, nil
			} else if err != nil {
				return nil, err
			}
			whole.Rows, whole.Since, whole.Until = append(whole.Rows, part.GetRows()...), part.GetSince(), part.GetUntil()
		}
	}
}
