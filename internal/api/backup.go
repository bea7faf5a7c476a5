package api

import (
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const backupPartBytes = 256 << 10

func (a *admin) BackupState(_ *heddlev1.BackupStateRequest, stream grpc.ServerStreamingServer[heddlev1.BackupStateResponse]) error {
	caller := callerOf(stream.Context())
	if !caller.ClusterAdmin {
		return status.Errorf(codes.PermissionDenied, "%s is not a cluster admin, and a backup holds the cluster's secret keys", caller.User)
	}
	backup, err := a.State.Backup(stream.Context())
	if err != nil {
		return err
	}
	if err := backup.Encode(backupWriter{stream}); err != nil {
		return err
	}
	a.Logger.Info("state backed up", "user", caller.User)
	return nil
}

type backupWriter struct {
	stream grpc.ServerStreamingServer[heddlev1.BackupStateResponse]
}

func (w backupWriter) Write(data []byte) (written int, err error) {
	for part := range slices.Chunk(data, backupPartBytes) {
		// A message must not change after Send, and the caller will reuse data.
		if err := w.stream.Send(&heddlev1.BackupStateResponse{Data: slices.Clone(part)}); err != nil {
			return written, err
		}
		written += len(part)
	}
	return written, nil
}
