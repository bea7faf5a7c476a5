package server_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/heddle-sched/heddle/internal/server/auth"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// persona is one kind of caller, or a set of them.
type persona uint

const (
	nobody persona = 1 << iota
	expiredAdmin
	revokedAdmin
	endedMaster
	theNode
	otherNode
	reader
	theMaster
	otherMaster
	otherUser
	owner
	queueAdmin
	rootAdmin
	clusterAdmin

	everyone        = clusterAdmin<<1 - 1
	unauthenticated = nobody | expiredAdmin | revokedAdmin | endedMaster
	rootAdmins      = rootAdmin | clusterAdmin
	managers        = owner | queueAdmin | rootAdmins
	viewers         = reader | otherUser | managers
)

var personaNames = map[persona]string{
	nobody: "nobody", expiredAdmin: "an expired admin", revokedAdmin: "a revoked admin", endedMaster: "the master of an app that has ended",
	theNode: "the node", otherNode: "another node", reader: "a reader", theMaster: "the app's master", otherMaster: "another app's master",
	otherUser: "another user", owner: "the owner", queueAdmin: "a queue admin", rootAdmin: "an admin of root", clusterAdmin: "a cluster admin",
}

// accessRow says who gets an answer to a request. All others must be refused.
type accessRow struct {
	allowed persona
	request proto.Message
	// answer is what the allowed get.
	answer codes.Code
}

// accessRows are about one app, in root.prod, and the node "node-1".
func accessRows(app string, version uint64) map[string]accessRow {
	proposal := &pb.ConfigProposal{Config: &pb.ConfigProposal_Text{Text: []byte(guardedQueues)}}
	row := func(allowed persona, request proto.Message) accessRow { return accessRow{allowed, request, codes.OK} }
	register := &pb.ConnectNodeRequest{Message: &pb.ConnectNodeRequest_Register{Register: registration("node-1", 1)}}
	return map[string]accessRow{
		"SubmitApp":  row(managers, &pb.SubmitAppRequest{Job: drivenJob("prod")}),
		"DryRunApp":  row(managers, &pb.DryRunAppRequest{Job: job("prod", 1)}),
		"ListApps":   row(viewers, &pb.ListAppsRequest{}),
		"ListTasks":  row(viewers|theMaster, &pb.ListTasksRequest{AppId: app}),
		"GetApp":     row(viewers|theMaster, &pb.GetAppRequest{AppId: app}),
		"WatchApp":   row(viewers|theMaster, &pb.WatchAppRequest{AppId: app}),
		"ExplainApp": row(viewers|theMaster, &pb.ExplainAppRequest{AppId: app}),
		"KillApp":    row(managers|theMaster, &pb.KillAppRequest{AppId: app}),
		"KillTasks":  {managers, &pb.KillTasksRequest{AppId: app, Indexes: "0"}, codes.FailedPrecondition},
		"UpdateApp":  row(managers, &pb.UpdateAppRequest{AppId: app, Paused: new(false)}),
		"MoveApp":    row(managers, &pb.MoveAppRequest{AppId: app, Queue: "dev"}),
		"DriveApp":   row(owner|clusterAdmin|theMaster, attachTo(app)),
		"ReadLogs":   row(managers|theMaster, &pb.ReadLogsRequest{AppId: app}),
		"GetJob":     row(managers|theMaster, &pb.GetJobRequest{AppId: app}),
		"RetryApp":   {owner, &pb.RetryAppRequest{AppId: app}, codes.FailedPrecondition},
		"Exec":       {owner, &pb.ExecRequest{AppId: app, Command: []string{"true"}}, codes.FailedPrecondition},
		"WriteInput": {owner, &pb.WriteInputRequest{AppId: app}, codes.InvalidArgument},

		"ConnectNode":    row(theNode|clusterAdmin, register),
		"WatchLogReads":  row(theNode|clusterAdmin, &pb.WatchLogReadsRequest{Node: "node-1"}),
		"ReceiveInput":   {theNode | clusterAdmin, &pb.ReceiveInputRequest{Node: "node-1", ReadId: "unasked"}, codes.NotFound},
		"ServeExec":      {theNode | clusterAdmin, &pb.ServeExecRequest{Node: "node-1", ReadId: "unasked"}, codes.NotFound},
		"SendLogs":       {theNode | clusterAdmin, &pb.SendLogsRequest{Node: "node-1", ReadId: "unasked"}, codes.NotFound},
		"ReportReplaced": row(theNode|clusterAdmin, &pb.ReportReplacedRequest{Node: "node-1"}),

		"GetServerInfo":    row(viewers|theMaster|otherMaster, &pb.GetServerInfoRequest{}),
		"WatchLeadership":  row(everyone&^unauthenticated, &pb.WatchLeadershipRequest{}),
		"ListQueues":       row(viewers, &pb.ListQueuesRequest{}),
		"ReportUsage":      row(viewers, &pb.ReportUsageRequest{}),
		"ListUsers":        row(viewers, &pb.ListUsersRequest{}),
		"ListNodes":        row(viewers, &pb.ListNodesRequest{}),
		"GetNode":          row(viewers, &pb.GetNodeRequest{Node: "node-1"}),
		"ListReservations": row(viewers, &pb.ListReservationsRequest{}),
		"GetConfigStatus":  row(viewers, &pb.GetConfigStatusRequest{}),
		"DrainNode":        row(rootAdmins, &pb.DrainNodeRequest{Node: "node-1"}),
		"UndrainNode":      row(rootAdmins, &pb.UndrainNodeRequest{Node: "node-1"}),
		"ForgetNode":       {rootAdmins, &pb.ForgetNodeRequest{Node: "unknown"}, codes.NotFound},
		"Reserve":          row(rootAdmins, &pb.ReserveRequest{Node: "host", Resources: cpus(1), To: []string{"dev"}}),
		"Audit":            row(rootAdmins, &pb.AuditRequest{}),
		"BackupState":      row(clusterAdmin, &pb.BackupStateRequest{}),

		"ReloadConfig":       row(rootAdmins, &pb.ReloadConfigRequest{}),
		"PlanConfig":         row(rootAdmins, &pb.PlanConfigRequest{Proposal: proposal}),
		"ApplyConfig":        row(rootAdmins, &pb.ApplyConfigRequest{Proposal: proposal, BaseVersion: version}),
		"ListConfigVersions": row(rootAdmins, &pb.ListConfigVersionsRequest{}),
		"GetConfig":          row(rootAdmins, &pb.GetConfigRequest{}),

		"IssueCredential":   row(clusterAdmin, forAdmin("new")),
		"CreateSignInLink":  row(viewers, &pb.CreateSignInLinkRequest{}),
		"ListCredentials":   row(clusterAdmin, &pb.ListCredentialsRequest{}),
		"RevokeCredentials": row(clusterAdmin, &pb.RevokeCredentialsRequest{Target: &pb.RevokeCredentialsRequest_Holder{Holder: holder(auth.User, "new")}}),

		"CreateYarnToken": {otherUser | managers, &pb.CreateYarnTokenRequest{}, codes.FailedPrecondition},
		"RelayYarn":       {theNode | clusterAdmin, &pb.RelayYarnRequest{Node: "node-1"}, codes.FailedPrecondition},

		"Check":                row(everyone, &healthv1.HealthCheckRequest{}),
		"List":                 row(everyone, &healthv1.HealthListRequest{}),
		"Watch":                row(everyone, &healthv1.HealthCheckRequest{}),
		"ServerReflectionInfo": row(viewers, listServices()),
	}
}

func listServices() *reflectionv1.ServerReflectionRequest {
	return &reflectionv1.ServerReflectionRequest{MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{}}
}

func TestWhoMayCallEachMethod(t *testing.T) {
	secureInVirtualTime(t, func(t *testing.T, c *secureCluster) {
		revoked := c.issue(forAdmin("gone"))
		c.revoke(revoked)
		as := map[persona]context.Context{
			nobody:       t.Context(),
			expiredAdmin: c.login(lasting(time.Second, forAdmin("late"))),
			revokedAdmin: c.bearing(revoked),
			theNode:      c.login(forNode("node-1")),
			otherNode:    c.login(forNode("ann")), // Names are no way from one kind to another.
			reader:       c.login(forReader("ann")),
			otherUser:    c.login(forUser("node-1")),
			owner:        c.login(forUser("ann", "eng")),
			queueAdmin:   c.login(forUser("quinn")),
			rootAdmin:    c.login(forUser("rooty")),
			clusterAdmin: c.login(forAdmin("ops")),
		}
		pass(time.Second)
		host := c.join("host", 1000)
		var app string
		app, as[endedMaster] = c.submitWithMaster(as[owner], host)
		c.kill(app)
		_, as[otherMaster] = c.submitWithMaster(as[owner], host)
		c.join("node-1", 1).hangUp()

		unused := accessRows("", 0)
		for _, method := range c.everyMethod() {
			name := string(method.Name())
			if _, ok := accessRows("", 0)[name]; !ok {
				t.Errorf("%s has no row: add one here, and one in internal/server/api/access.go", method.FullName())
				continue
			}
			delete(unused, name)
			for _, who := range slices.Sorted(maps.Keys(personaNames)) {
				if now := c.app(app); now.GetEndTime() != nil || now.GetQueue() != "root.prod" {
					app, as[theMaster] = c.submitWithMaster(as[owner], host)
				}
				row := accessRows(app, c.ConfigStatus().GetCurrent().GetVersion())[name]
				want := codes.PermissionDenied
				if row.allowed&who != 0 {
					want = row.answer
				} else if unauthenticated&who != 0 {
					want = codes.Unauthenticated
				}
				if err := c.try(as[who], method, row.request); status.Code(err) != want {
					t.Errorf("%s as %s: got %v, want %s", name, personaNames[who], err, want)
				}
			}
		}
		equal(t, "rows for no method", nil, slices.Collect(maps.Keys(unused)))
	})
}

// everyMethod returns those in Heddle's descriptors, and those of any other service that is served.
func (c *secureCluster) everyMethod() (methods []protoreflect.MethodDescriptor) {
	mirror, err := reflectionv1.NewServerReflectionClient(c.conn).ServerReflectionInfo(c.ops)
	ok(c.t, err, mirror.Send(listServices()), mirror.CloseSend())
	reply, err := mirror.Recv()
	ok(c.t, err)
	served := map[string]bool{}
	for _, service := range reply.GetListServicesResponse().GetService() {
		served[service.GetName()] = true
	}
	protoregistry.GlobalFiles.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			if served[string(service.FullName())] || path.Dir(file.Path()) == "heddle/v1" {
				delete(served, string(service.FullName()))
				for j := range service.Methods().Len() {
					methods = append(methods, service.Methods().Get(j))
				}
			}
		}
		return true
	})
	equal(c.t, "services with no descriptor", nil, served)
	slices.SortFunc(methods, func(a, b protoreflect.MethodDescriptor) int { return cmp.Compare(a.FullName(), b.FullName()) })
	return methods
}

// try returns nil if a request is answered, or if its stream is left open.
func (c *secureCluster) try(ctx context.Context, method protoreflect.MethodDescriptor, request proto.Message) error {
	defer synctest.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	shape := &grpc.StreamDesc{ClientStreams: method.IsStreamingClient(), ServerStreams: method.IsStreamingServer()}
	stream, err := c.conn.NewStream(ctx, shape, fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name()))
	ok(c.t, err)
	_ = stream.SendMsg(request) // If the stream has ended, RecvMsg says why.
	answered := make(chan error, 1)
	go func() { answered <- stream.RecvMsg(&emptypb.Empty{}) }()
	if synctest.Wait(); shape.ServerStreams && len(answered) == 0 {
		return nil
	}
	if err := <-answered; !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
