package yarn_test

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/yarn/hadoopconf"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func (m *master) finish(status pb.FinalStatus, diagnostics string) {
	m.t.Helper()
	response := call[pb.FinishResponse](m.hadoop, "finishApplicationMaster", &pb.FinishRequest{Status: &status, Diagnostics: &diagnostics})
	equal(m.t, "unregistered", response.GetUnregistered(), true)
}

func TestAnAppFromSubmissionToItsEnd(t *testing.T) {
	c := newCluster(t)
	ann := c.login("ann")
	s := ann.submission()
	ann.submit(s)
	ann.submit(s) // As when the answer is lost.
	m := c.nextMaster()
	c.wantContainers(1, 0)
	equal(t, "the state", ann.report(s.GetApp()).GetState(), pb.AppState_APP_ACCEPTED)
	m.refuses("allocate", &pb.AllocateRequest{}, "ApplicationMasterNotRegisteredException")
	m.register("")
	if r := ann.report(s.GetApp()); r.GetState() != pb.AppState_APP_RUNNING || r.GetRpcPort() != 7 || r.GetQueue() != "root.default" || r.GetUser() != "ann" {
		t.Errorf("got %v", r)
	}

	m.allocate(want(2))
	containers := m.granted(2)
	if got := containers[0]; got.GetPriority().GetPriority() != 3 || got.GetRequestId() != 9 || got.GetSize().GetMemoryMib() != 1024 {
		t.Errorf("got %v", got)
	}
	worker := m.start(containers[0])
	for _, started := range []*task{m.task, worker} {
		tokens, err := hadoopconf.ParseTokens(started.spec.GetContext().GetTokens())
		if err != nil || tokens.Find(hadoopconf.UserToken) != nil || tokens.Find(hadoopconf.MasterToken) != nil || tokens.Find("HDFS_DELEGATION_TOKEN") == nil {
			t.Errorf("a container has the tokens %v, %v", tokens, err)
		}
	}
	call[pb.StartResponse](m.nodeOf(containers[0]), "startContainers", m.starting(containers[0])) // It is not started twice.
	m.allocate(&pb.AllocateRequest{Releases: []*pb.ContainerId{containers[1].GetId()}})
	equal(t, "the status of one that was released", m.completed().GetExitStatus(), -100)

	m.finish(pb.FinalStatus_FINAL_SUCCEEDED, "")
	ids := &pb.ContainersRequest{Ids: []*pb.ContainerId{containers[0].GetId()}}
	equal(t, "those that run", len(call[pb.StatusesResponse](m.nodeOf(containers[0]), "getContainerStatuses", ids).GetStatuses()), 1)
	call[pb.StopResponse](m.nodeOf(containers[0]), "stopContainers", ids)
	equal(t, "the status of one that was stopped", m.completed().GetExitStatus(), -105)
	m.task.exit(1) // Its word stands.
	equal(t, "the final status", ann.awaitState(s.GetApp(), pb.AppState_APP_FINISHED).GetFinalStatus(), pb.FinalStatus_FINAL_SUCCEEDED)
	c.wantContainers(0, 0)
	m.refuses("allocate", &pb.AllocateRequest{}, "ApplicationAttemptNotFoundException")
}

func TestCountsAreOfWhatIsOutstanding(t *testing.T) {
	c := newCluster(t)
	m := c.login("ann").run()
	m.allocate(want(5))
	containers := m.granted(3)
	c.wantContainers(4, 2)
	m.allocate(want(2)) // It is what a master says once it has had three of five.
	c.wantContainers(4, 2)

	request := want(1)
	m.allocate(request)
	m.allocate(&pb.AllocateRequest{Releases: []*pb.ContainerId{containers[0].GetId(), containers[1].GetId()}})
	m.granted(1)
	c.wantContainers(3, 0)

	// An answer that was lost is given again, and what the heartbeat asked for is not done twice.
	request = want(1)
	first := m.allocate(request)
	if again := call[pb.AllocateResponse](m.hadoop, "allocate", request); !proto.Equal(first, again) {
		t.Errorf("got %v, and then %v", first, again)
	}
	m.granted(1)
	c.wantContainers(4, 0)
	m.refuses("allocate", &pb.AllocateRequest{ResponseId: new(int32(1000))}, "InvalidApplicationMasterRequestException")
}

func TestExitStatusesAreYarns(t *testing.T) {
	m := newCluster(t).login("ann").run()
	for status, exit := range map[int32]model.Exit{
		0: {Outcome: model.Succeeded}, 42: {Outcome: model.Failed, Code: 42}, -104: {Outcome: model.OutOfMemory, Code: 137},
	} {
		m.allocate(want(1))
		container := m.granted(1)[0]
		m.start(container).Ended(exit)
		if got := m.completed(); got.GetExitStatus() != status || !proto.Equal(got.GetId(), container.GetId()) {
			t.Errorf("%+v gave %v", exit, got)
		}
	}
}

func TestAPreemptedContainerIsAnnouncedAndNotReplaced(t *testing.T) {
	c := newCluster(t)
	m := c.login("ann").run()
	m.allocate(want(3))
	for _, container := range m.granted(3) {
		m.start(container)
	}
	bob := c.login("bob", "eng")
	s := bob.submission()
	s.Queue = new("prod")
	bob.submit(s)
	end := m.completed()
	if marked := m.news.GetPreemption().GetStrict().GetContainers(); end.GetExitStatus() != -102 || len(marked) == 0 || !proto.Equal(marked[0].GetId(), end.GetId()) {
		t.Errorf("got %v, after the marks %v", end, marked)
	}
	c.wantContainers(4, 0)
}

func TestTheNextAttemptStartsAfresh(t *testing.T) {
	c := newCluster(t)
	ann := c.login("ann")
	first := ann.run()
	first.allocate(want(5))
	old := first.granted(3)
	first.start(old[0])
	first.task.exit(13)

	second := c.nextMaster()
	c.wantContainers(1, 0)
	if r := ann.report(first.app); r.GetState() != pb.AppState_APP_ACCEPTED || r.GetAttempt().GetAttempt() != 2 {
		t.Errorf("got %v", r)
	}
	first.refuses("allocate", &pb.AllocateRequest{}, "attempt 1 of app-1 is not running")
	first.nodeOf(old[1]).refuses("startContainers", first.starting(old[1]), "attempt 1 of app-1 is not running")
	second.register("").allocate(want(1))
	equal(t, "a container's attempt", second.granted(1)[0].GetId().GetAttempt().GetAttempt(), 2)
	equal(t, "the completions", len(second.news.GetCompleted()), 0)

	second.task.exit(13)
	eventually(t, "the app's end", func() bool {
		return len(call[pb.AppsResponse](ann.hadoop, "getApplications", &pb.AppsRequest{States: []pb.AppState{pb.AppState_APP_FAILED}}).GetReports()) == 1
	})
	c.wantContainers(0, 0)
}

func TestAMastersWordsAreForItsOwner(t *testing.T) {
	c := newCluster(t)
	ann, bob := c.login("ann"), c.login("bob")
	m := ann.run()
	m.finish(pb.FinalStatus_FINAL_SUCCEEDED, "secret "+strings.Repeat("trace\n", 10_000))
	m.task.exit(0)
	ann.awaitState(m.app, pb.AppState_APP_FINISHED)
	c.restart()
	app, err := remote.New(bob.conn()).GetApp(t.Context(), &heddlev1.GetAppRequest{AppId: "1"})
	must(t, err)
	if words := ann.report(m.app).GetDiagnostics(); !strings.Contains(words, "secret") || len(words) < 16<<10 {
		t.Errorf("the owner is told %.200q", words)
	}
	if public := bob.report(m.app).String() + app.String(); strings.Contains(public, "secret") {
		t.Errorf("another user is told %.200q", public)
	}
}

func TestAMasterGoesOnAfterARestart(t *testing.T) {
	c := newCluster(t)
	ann := c.login("ann")
	m := ann.run()
	m.allocate(want(5))
	containers := m.granted(3)
	kept, ended := m.start(containers[0]), m.start(containers[1])
	ended.exit(3)
	c.wantContainers(4, 1) // The master has heard neither of that nor of the grant that followed.

	c.restart()
	equal(t, "the state", ann.report(m.app).GetState(), pb.AppState_APP_RUNNING)
	m.refuses("allocate", &pb.AllocateRequest{ResponseId: &m.responseID}, "ApplicationMasterNotRegisteredException")
	c.wantContainers(2, 0)
	m.register("").allocate(want(2))
	fresh := m.granted(2)
	c.wantContainers(4, 0)
	statuses := map[int64]int32{}
	for range 3 {
		end := m.completed()
		statuses[end.GetId().GetId()] = end.GetExitStatus()
	}
	equal(t, "the status of the one that ended", statuses[containers[1].GetId().GetId()], 3)
	equal(t, "the status of the one that was not started", statuses[containers[2].GetId().GetId()], -100)

	m.start(fresh[0])
	kept.exit(0)
	if end := m.completed(); !proto.Equal(end.GetId(), containers[0].GetId()) {
		t.Errorf("got %v", end)
	}
}

func TestContainersGoWhereTheMasterSays(t *testing.T) {
	c := newCluster(t)
	m := c.login("ann").run()
	place := func(request *pb.AllocateRequest) string {
		m.allocate(request)
		container := m.granted(1)[0]
		m.allocate(&pb.AllocateRequest{Releases: []*pb.ContainerId{container.GetId()}})
		return container.GetNode().GetHost()
	}
	for host, other := range map[string]string{"host1": "host2", "host2": "host1"} {
		request := want(1, host)
		request.Asks = append(request.Asks, want(0, other).GetAsks()[0])
		equal(t, "the host that is preferred", place(request), host)
	}
	m.allocate(want(0, "host1", "host2"))
	for host, other := range map[string]string{"host1": "host2", "host2": "host1"} {
		request := want(1)
		request.Blacklist = &pb.Blacklist{Additions: []string{other}, Removals: []string{host}}
		equal(t, "the host that is not on the blacklist", place(request), host)
	}

	request := want(1)
	request.Blacklist = &pb.Blacklist{Additions: []string{"host1", "host2"}}
	m.allocate(request)
	c.wantContainers(1, 1)
	m.allocate(&pb.AllocateRequest{Blacklist: &pb.Blacklist{Removals: []string{"host2"}}})
	equal(t, "the host that has left the blacklist", m.granted(1)[0].GetNode().GetHost(), "host2")
}

func TestAMasterHearsOfDrains(t *testing.T) {
	c := newCluster(t)
	m := c.login("ann").run()
	m.allocate(want(3))
	m.granted(3)
	admin := remote.New(c.admin)
	_, err := admin.DrainNode(t.Context(), &heddlev1.DrainNodeRequest{Node: "n1", DrainTime: timestamppb.New(time.Now().Add(48 * time.Hour))})
	must(t, err)
	_, err = admin.DrainNode(t.Context(), &heddlev1.DrainNodeRequest{Node: "n2", Deadline: durationpb.New(time.Hour)})
	must(t, err)
	if got := m.allocate(&pb.AllocateRequest{}).GetUpdatedNodes(); len(got) != 1 || got[0].GetNode().GetHost() != "host2" ||
		got[0].GetState() != pb.NodeState_NODE_DECOMMISSIONING || got[0].GetDecommissioningSeconds() < 3000 {
		t.Errorf("got %v", got)
	}
	_, err = admin.UndrainNode(t.Context(), &heddlev1.UndrainNodeRequest{Node: "n2"})
	must(t, err)
	if got := m.allocate(&pb.AllocateRequest{}).GetUpdatedNodes(); len(got) != 1 || got[0].GetState() != pb.NodeState_NODE_RUNNING {
		t.Errorf("got %v", got)
	}
}

func TestAnUnmanagedMasterGetsItsTokenFromTheReport(t *testing.T) {
	c := newCluster(t)
	ann := c.login("ann")
	s := ann.submission()
	s.Unmanaged, s.Master = new(true), nil
	ann.submit(s)
	equal(t, "the token that another user gets", c.login("bob").report(s.GetApp()).GetMasterToken(), nil)
	m := &master{hadoop: hadoop{t, c.YarnAddr(), masterProtocol, ann.report(s.GetApp()).GetMasterToken()}, cluster: c, news: &pb.AllocateResponse{}}
	m.register("").allocate(want(1))
	m.start(m.granted(1)[0])
	m.finish(pb.FinalStatus_FINAL_FAILED, "")
	m.finish(pb.FinalStatus_FINAL_FAILED, "") // As when the answer is lost.
	equal(t, "the final status", ann.awaitState(s.GetApp(), pb.AppState_APP_FINISHED).GetFinalStatus(), pb.FinalStatus_FINAL_FAILED)
	c.wantContainers(0, 0)
}

func TestWhatIsNotSupportedIsRefusedByName(t *testing.T) {
	c := newCluster(t)
	ann := c.login("ann")
	ann.refuses("getReservations", &pb.Empty{}, "YarnException: getReservations is not supported")
	for words, change := range map[string]func(*pb.Submission){
		"label expression":  func(s *pb.Submission) { s.LabelExpression = new("gpu") },
		"own lifetime":      func(s *pb.Submission) { s.Timeouts = []*pb.Timeout{{}} },
		"0 MB of memory":    func(s *pb.Submission) { s.MasterSize = nil },
		"has no command":    func(s *pb.Submission) { s.Master = nil },
		"Hadoop token file": func(s *pb.Submission) { s.Master.Tokens = []byte("nonsense") },
		"nowhere":           func(s *pb.Submission) { s.Queue = new("nowhere") },
		"not handed out":    func(s *pb.Submission) { *s.App.Id += 100 },
	} {
		s := ann.submission()
		change(s)
		ann.refuses("submitApplication", &pb.SubmitRequest{Submission: s}, words)
		ann.refuses("getApplicationReport", &pb.AppReportRequest{App: s.GetApp()}, "ApplicationNotFoundException")
	}

	m := ann.run()
	strict, large := want(1), want(1)
	strict.Asks[0].RelaxLocality, large.Asks[0].Size = new(false), size(3000)
	m.refuses("allocate", strict, "strict locality is not supported")
	m.refuses("allocate", &pb.AllocateRequest{Resizes: []*pb.Empty{{}}}, "not supported")
	m.refuses("allocate", large, "InvalidResourceRequestException")
	large.Asks[0].Count = new(int32(0))
	m.allocate(large)
	m.allocate(want(1))
	container := m.granted(1)[0]
	start := m.starting(container)
	start.Starts[0].Context.Services = []*pb.ServiceData{{Name: new("spark_shuffle")}}
	m.nodeOf(container).refuses("startContainers", start, `"spark_shuffle" is not supported`)
}
