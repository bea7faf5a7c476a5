package yarn_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/auth"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func (c *cluster) revoke(request *heddlev1.RevokeCredentialsRequest) {
	_, err := heddlev1.NewCredentialServiceClient(c.admin).RevokeCredentials(c.t.Context(), request)
	must(c.t, err)
}

func TestEachTokenIsGoodForOneProtocol(t *testing.T) {
	c := newCluster(t)
	ann := c.login("ann")
	m := ann.run()
	m.allocate(want(1))
	container := m.granted(1)[0]
	node := m.nodeOf(container)
	ways := map[string]hadoop{"getApplications": ann.hadoop, "allocate": m.hadoop, "stopContainers": node}
	for method, way := range ways {
		for other, holder := range ways {
			if other != method {
				hadoop{t, c.YarnAddr(), way.protocol, holder.token}.refuses(method, &pb.Empty{}, "AccessControlException: this token is good only for "+holder.protocol)
			}
		}
	}
	hadoop{t, node.address, clientProtocol, ann.token}.refuses("getApplications", &pb.Empty{}, "a node serves only the protocol for containers")
	hadoop{t, node.address, containersProtocol, container.GetToken()}.refuses("stopContainers", &pb.Empty{}, "InvalidToken")

	renamed := proto.CloneOf(ann.token)
	renamed.Identifier = bytes.Replace(renamed.GetIdentifier(), []byte("ann"), []byte("bob"), 1)
	hadoop{t, c.YarnAddr(), clientProtocol, renamed}.refuses("getApplications", &pb.Empty{}, "InvalidToken")
}

func TestAnAppsTokensAreNoGoodForAnother(t *testing.T) {
	c := newCluster(t)
	ann := c.login("ann")
	first, second := ann.run(), ann.run()
	first.allocate(want(1))
	second.allocate(want(1))
	own, other := first.granted(1)[0], second.granted(1)[0]
	ids := []*pb.ContainerId{other.GetId()}
	first.nodeOf(own).refuses("startContainers", first.starting(other), "is not a container of attempt 1")
	equal(t, "the failures", len(call[pb.StopResponse](first.nodeOf(own), "stopContainers", &pb.ContainersRequest{Ids: ids}).GetFailed()), 1)
	first.allocate(&pb.AllocateRequest{Releases: ids})
	second.start(other)
	c.wantContainers(4, 0)
}

func TestAccessListsAndOwnershipApply(t *testing.T) {
	c := newCluster(t)
	ann, bob := c.login("ann"), c.login("bob")
	s := ann.submission()
	s.Queue = new("prod")
	ann.refuses("submitApplication", &pb.SubmitRequest{Submission: s}, "root.prod")

	m := ann.run()
	bob.refuses("forceKillApplication", &pb.KillRequest{App: m.app}, "belongs to ann")
	s = bob.submission()
	s.App = m.app
	bob.refuses("submitApplication", &pb.SubmitRequest{Submission: s}, "another user's app")

	// Nor does a copy of an app's annotations make another app pass for it.
	bobs := remote.New(bob.conn())
	original, err := bobs.GetApp(t.Context(), &heddlev1.GetAppRequest{AppId: "1"})
	must(t, err)
	_, err = bobs.SubmitApp(t.Context(), &heddlev1.SubmitAppRequest{Job: &heddlev1.Job{Driven: true, Annotations: original.GetApp().GetAnnotations()}})
	must(t, err)
	c.restart()
	equal(t, "YARN's apps", len(call[pb.AppsResponse](bob.hadoop, "getApplications", &pb.AppsRequest{Types: []string{"spark"}}).GetReports()), 1)

	call[pb.KillResponse](ann.hadoop, "forceKillApplication", &pb.KillRequest{App: m.app})
	equal(t, "the state", bob.report(m.app).GetState(), pb.AppState_APP_KILLED)
}

func TestAJobIsShownWithoutItsSecretsAndNotRetried(t *testing.T) {
	ann := newCluster(t).login("ann")
	m, heddle := ann.run(), remote.New(ann.conn())
	job, err := heddle.GetJob(t.Context(), &heddlev1.GetJobRequest{AppId: "1"})
	if process := job.GetJob().GetMaster().GetProcess(); err != nil || len(process.GetCommand()) == 0 || len(process.GetEnv()) > 0 {
		t.Errorf("got %v, %v", job, err)
	}
	m.task.exit(1)
	ann.nextMaster().register("") // The job itself has lost nothing.
	call[pb.KillResponse](ann.hadoop, "forceKillApplication", &pb.KillRequest{App: m.app})
	_, err = heddle.RetryApp(t.Context(), &heddlev1.RetryAppRequest{AppId: "1"})
	wantError(t, err, "run that program again")
}

func TestRevocationEndsTokensEvenOnOpenConnections(t *testing.T) {
	c := newCluster(t)
	ann := c.login("ann")
	m := ann.run()
	open, err := ann.connect()
	must(t, err)
	credential, err := auth.Inspect(ann.credential.Token)
	must(t, err)

	c.revoke(&heddlev1.RevokeCredentialsRequest{Target: &heddlev1.RevokeCredentialsRequest_Id{Id: string(credential.ID)}})
	wantError(t, ann.callOn(open, "getApplications", &pb.Empty{}, &pb.Empty{}), "was revoked")
	ann.refuses("getApplications", &pb.Empty{}, "was revoked")
	m.allocate(&pb.AllocateRequest{}) // A user who replaces a credential keeps their apps.

	c.revoke(&heddlev1.RevokeCredentialsRequest{Target: &heddlev1.RevokeCredentialsRequest_Holder{Holder: credential.Message()}})
	m.refuses("allocate", &pb.AllocateRequest{}, "was revoked")
	c.login("ann").run().allocate(&pb.AllocateRequest{})
	eventually(t, "the refusals in the audit log", func() bool {
		log, err := os.ReadFile(filepath.Join(c.options.StateDir, "audit.log"))
		return err == nil && strings.Contains(string(log), `"action":"yarn/connect","outcome":"unauthenticated"`)
	})
}

func TestATokenThatHasExpiredOnlyFollowsItsOwnApps(t *testing.T) {
	c := newCluster(t)
	ann := c.login("ann")
	others, s := c.login("bob").run(), ann.submission()
	// On a busy machine, a short token may expire before it is used.
	for ttl := 200 * time.Millisecond; ; ttl *= 2 {
		if ann.renew(ttl); ann.try("submitApplication", &pb.SubmitRequest{Submission: s}, &pb.Empty{}) == nil {
			break
		}
	}
	eventually(t, "the token's expiry", func() bool { return ann.try("getNewApplication", &pb.Empty{}, &pb.Empty{}) != nil })
	ann.refuses("submitApplication", &pb.SubmitRequest{Submission: s}, "the token expired")
	ann.refuses("getApplicationReport", &pb.AppReportRequest{App: others.app}, "the token expired")
	equal(t, "the state", ann.report(s.GetApp()).GetState(), pb.AppState_APP_ACCEPTED)
}

func TestAnAddressOffLoopbackNeedsASecondFlag(t *testing.T) {
	_, err := server.Start(t.Context(), server.Options{StateDir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Yarn: server.YarnOptions{Listen: ":0"}})
	wantError(t, err, "--allow-unencrypted-yarn")
}
