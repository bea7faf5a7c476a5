package cli

import (
	"context"

	"google.golang.org/grpc"

	"github.com/heddle-sched/heddle/internal/server/store"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// fetchBackup fetches the server's whole state, and checks it.
func fetchBackup(ctx context.Context, admin heddlev1.AdminServiceClient) (*store.Backup, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := admin.BackupState(ctx, &heddlev1.BackupStateRequest{})
	if err != nil {
		return nil, err
	}
	return store.ReadBackup(&backupReader{stream: stream})
}

type backupReader struct {
	stream grpc.ServerStreamingClient[heddlev1.BackupStateResponse]
	unread []byte
}

func (r *backupReader) Read(into []byte) (int, error) {
	for len(r.unread) == 0 {
		part, err := r.stream.Recv()
		if err != nil {
			return 0, err
		}
		r.unread = part.GetData()
	}
	n := copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
