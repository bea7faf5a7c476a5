package api

import (
	"slices"

	"google.golang.org/grpc"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const backupPartBytes = 256 << 10

func (a *admin) BackupState(_ *heddlev1.BackupStateRequest, stream grpc.ServerStreamingServer[heddlev1.BackupStateResponse]) error {
	backup, err := a.State.Backup(stream.Context())
	if err != nil {
		return err
	}
	if err := backup.Encode(backupWriter{stream}); err != nil {
		return err
	}
	a.Logger.Info("state backed up", "user", callerOf(stream.Context()).User)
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
