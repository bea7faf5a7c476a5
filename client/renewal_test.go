package client_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"path/filepath"
	"testing"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/auth"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func TestADriverOutlivesItsCredentialOnlyIfTheFileIsRenewed(t *testing.T) {
	r, dir, quiet := &rig{t: t, ctx: t.Context()}, t.TempDir(), slog.New(slog.DiscardHandler)
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		r.must(err)
		return listener
	}
	manager, err := server.Start(context.Background(), server.Options{StateDir: dir, Listener: listen(), HTTPListener: listen(), Logger: quiet})
	r.must(err)
	defer manager.Close()
	admin, err := dial.New(dial.Options{Credentials: dir})
	r.must(err)
	defer admin.Close()

	creds, path := heddlev1.NewCredentialServiceClient(admin), filepath.Join(t.TempDir(), "ann.creds")
	issue := func() (revoke func()) {
		issued, err := creds.IssueCredential(r.ctx, &heddlev1.IssueCredentialRequest{Holder: auth.Holder{Kind: auth.User, Name: "ann"}.Message()})
		r.must(err)
		r.must(credfile.WriteSecret(path, issued.GetFile()))
		return func() {
			target := &heddlev1.RevokeCredentialsRequest_Id{Id: issued.GetCredential().GetId()}
			_, err := creds.RevokeCredentials(r.ctx, &heddlev1.RevokeCredentialsRequest{Target: target})
			r.must(err)
		}
	}
	revokeOld := issue()
	r.heddle, err = client.New(client.Options{Credentials: path, Logger: quiet})
	r.must(err)
	defer r.heddle.Close()
	driver := r.drive(r.submit(client.Job{Driven: true}))

	revokeNew := issue()
	revokeOld()
	r.must(driver.SetAsks(r.ctx, workers(1)))
	revokeNew()
	if err := driver.SetAsks(r.ctx, workers(2)); !errors.Is(err, client.ErrUnauthenticated) {
		t.Errorf("with no good credential left, got %v", err)
	}
}
