package server_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func TestOneCredentialFileWorksAcrossAFailover(t *testing.T) {
	etcd := store.EtcdOptions{Endpoints: []string{etcdtest.Start(t).Endpoint}}
	dir := t.TempDir()
	first := startOnLoopback(t, server.Options{StateDir: dir, Etcd: etcd})
	conn, err := dial.Connect(t.Context(), dial.Options{Credentials: dir})
	ok(t, err)
	defer conn.Close()
	creds := pb.NewCredentialServiceClient(conn)
	ok(t, errorOf(creds.ListCredentials(t.Context(), &pb.ListCredentialsRequest{})))
	second := startOnLoopback(t, server.Options{StateDir: t.TempDir(), Etcd: etcd})

	issue := func(name string) dial.Options {
		response, err := creds.IssueCredential(t.Context(), forUser(name))
		ok(t, err)
		file, err := credfile.Parse([]byte(response.GetFile()))
		ok(t, err)
		equal(t, "the file's servers", first.Addr()+","+second.Addr(), strings.Join(file.Servers, ","))
		return dial.Options{Source: credfile.Fixed(file)}
	}
	ann, bob := issue("ann"), issue("bob")
	ok(t, errorOf(creds.RevokeCredentials(t.Context(), &pb.RevokeCredentialsRequest{
		Target: &pb.RevokeCredentialsRequest_Holder{Holder: holder(auth.User, "bob")},
	})), first.Close())

	info, err := callerSeen(t.Context(), ann)
	ok(t, err)
	equal(t, "who answered", second.HTTPAddr(), info.GetHttpAddress())
	refused(t, errorOf(callerSeen(t.Context(), bob)), codes.Unauthenticated, "was revoked")
}
