package node

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == supervisor.Command {
		syscall.Exit(supervisor.Main(os.Args[2:])) // With the race detector, os.Exit takes a second.
	}
	os.Exit(m.Run())
}

const (
	starter = "starter"
	// untilTold is the end of a script that runs until the test makes the file that it names.
	untilTold = `until [ -e "$1" ]; do sleep 0.01; done`
)

// rig is an agent, and a manager that does only what the test says.
type rig struct {
	heddlev1.UnimplementedNodeServiceServer
	t        *testing.T
	options  Options
	conn     *grpc.ClientConn
	commands chan *heddlev1.NodeCommand
	agent    *Agent
	stop     func()

	mu                 sync.Mutex
	register           *heddlev1.Register
	started, signalled []string
	completed          map[string]*heddlev1.Completion
}

func newRig(t *testing.T, options Options) *rig {
	t.Parallel()
	options.Dir, options.Name, options.Starter, options.KillGrace = filepath.Join(t.TempDir(), "node"), "n1", starter, time.Hour
	options.Resources = resource.List{resource.CPU: resource.Core, resource.Memory: 4 * resource.GiB, resource.GPU: 0}
	r := &rig{t: t, options: options, commands: make(chan *heddlev1.NodeCommand), completed: map[string]*heddlev1.Completion{}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := grpc.NewServer()
	heddlev1.RegisterNodeServiceServer(server, r)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	r.conn, err = grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	t.Cleanup(func() {
		r.stop()
		r.conn.Close()
	})
	r.start()
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs a new agent with two GPUs, and returns its registration.
func (r *rig) start() *heddlev1.Register {
	agent, err := Open(r.t.Context(), r.options)
	must(r.t, err)
	agent.spec.Resources[resource.GPU] = 2
	agent.allocator = newAllocator(agent.spec.Resources, []gpu{{name: "GPU-a"}, {name: "GPU-b"}})
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- agent.Run(ctx, Manager{Conn: r.conn, Servers: "rm1:8032,rm2:8032"}) }()
	r.agent, r.stop = agent, sync.OnceFunc(func() {
		cancel()
		must(r.t, <-done)
		must(r.t, agent.Close())
		r.await("the stream's end", func() bool { return r.register == nil })
	})
	var register *heddlev1.Register
	r.await("a registration", func() bool { register = r.register; return register != nil })
	return register
}

func (r *rig) ConnectNode(stream heddlev1.NodeService_ConnectNodeServer) error {
	go func() {
		defer func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.register = nil
		}()
		next := &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Registered{Registered: &heddlev1.Registered{HeartbeatInterval: durationpb.New(time.Hour)}}}
		for stream.Send(&heddlev1.ConnectNodeResponse{Commands: []*heddlev1.NodeCommand{next}}) == nil {
			select {
			case next = <-r.commands:
			case <-stream.Context().Done():
				return
			}
		}
	}()
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		r.mu.Lock()
		if message.GetRegister() != nil {
			r.register = message.GetRegister()
		}
		beat := message.GetHeartbeat()
		r.started, r.signalled = append(r.started, beat.GetStarted()...), append(r.signalled, beat.GetSignalled()...)
		for _, completion := range slices.Concat(beat.GetCompleted(), message.GetRegister().GetCompleted()) {
			r.completed[completion.GetContainerId()] = completion
		}
		r.mu.Unlock()
	}
}

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	locked := func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return holds()
	}
	for giveUp := time.Now().Add(2 * time.Minute); !locked(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			r.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// launch runs a script, whose $1 is the file that release makes.
func (r *rig) launch(id, resources, script string, changes ...func(*heddlev1.Launch)) {
	size, err := resource.ParseList(resources)
	must(r.t, err)
	launch := &heddlev1.Launch{
		AppId: "app-1", User: starter, Resources: wire.Resources(size), Tasks: []*heddlev1.Task{{ContainerId: id}},
		Process: &heddlev1.Process{Command: []string{"sh", "-c", script, "sh", r.releaseFile(id)}},
	}
	for _, change := range changes {
		change(launch)
	}
	r.commands <- &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Launch{Launch: launch}}
}

func (r *rig) releaseFile(id string) string { return filepath.Join(filepath.Dir(r.options.Dir), id) }
func (r *rig) release(id string)            { must(r.t, os.WriteFile(r.releaseFile(id), nil, 0o600)) }

func (r *rig) kill(id string) {
	r.commands <- &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Kill{Kill: &heddlev1.Kill{ContainerId: id}}}
}

func (r *rig) acknowledge(id string) {
	r.commands <- &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Acknowledge{Acknowledge: &heddlev1.Acknowledge{ContainerIds: []string{id}}}}
	r.await("the note of it", func() bool { return r.dir(id).IsAcknowledged() })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (r *rig) dir(id string) supervisor.Dir {
	return supervisor.Dir(filepath.Join(r.options.Dir, "tasks", id))
}

func (r *rig) output(id string) string {
	text, _ := os.ReadFile(r.dir(id).Path("stdout.0"))
	return string(text)
}

func (r *rig) awaitOutput(id, text string) {
	r.t.Helper()
	r.await(text+" from "+id, func() bool { return strings.Contains(r.output(id), text) })
}

// expect waits for a container's end, and checks it.
func (r *rig) expect(id string, outcome heddlev1.Outcome, code int32, message string) {
	r.t.Helper()
	var end *heddlev1.Completion
	r.await("the end of "+id, func() bool { end = r.completed[id]; return end != nil })
	if end.GetOutcome() != outcome || end.GetExitCode() != code || !strings.Contains(end.GetMessage(), message) {
		r.t.Fatalf("%v, want %s, %d and %q", end, outcome, code, message)
	}
}

func (r *rig) succeeds(id string) string {
	r.t.Helper()
	r.expect(id, heddlev1.Outcome_OUTCOME_SUCCEEDED, 0, "")
	return r.output(id)
}

func TestEnvironment(t *testing.T) {
	r := newRig(t, Options{Env: map[string]string{"SITE": "node", "BOTH": "node"}})
	r.launch("c-1-1", "cpu=0.5,memory=1Gi,gpu=2", "", func(l *heddlev1.Launch) {
		l.AppName, l.Group, l.Tasks[0].Index, l.Tasks[0].Attempt = "train", "worker", 3, 1
		l.Gang = &heddlev1.Gang{Size: 8, HostCount: 2, Hosts: []string{"n1", "n2"}}
		l.Process = &heddlev1.Process{Command: []string{"env"}, Workdir: "/", Env: map[string]string{
			"BOTH": "job", "HEDDLE_TASK_INDEX": "9", "CUDA_VISIBLE_DEVICES": "7",
		}}
	})
	self := currentLogin()
	want := []string{
		"BOTH=job", "CUDA_DEVICE_ORDER=PCI_BUS_ID", "CUDA_VISIBLE_DEVICES=GPU-a,GPU-b", "HEDDLE_APP_ID=app-1", "HEDDLE_APP_NAME=train",
		"HEDDLE_CONTAINER_ID=c-1-1", "HEDDLE_CPU_CORES=0.5", "HEDDLE_GANG_HOSTS=n1,n2", "HEDDLE_GANG_HOST_COUNT=2", "HEDDLE_GANG_SIZE=8",
		"HEDDLE_MEMORY_BYTES=1073741824", "HEDDLE_NODE=n1", "HEDDLE_TASK_ATTEMPT=1", "HEDDLE_TASK_GROUP=worker", "HEDDLE_TASK_INDEX=3",
		"HOME=" + self.home, "LOGNAME=" + self.name, "PATH=" + os.Getenv("PATH"), "PWD=/", "SITE=node", "USER=" + self.name, "",
	}
	if diff := cmp.Diff(want, strings.Split(r.succeeds("c-1-1"), "\n")); diff != "" {
		t.Error(diff)
	}
}

func TestAJobMayChooseTheOrderOfItsGPUs(t *testing.T) {
	r := newRig(t, Options{})
	r.launch("c-1-1", "cpu=1,gpu=2", "echo $CUDA_DEVICE_ORDER", func(l *heddlev1.Launch) {
		l.Process.Env = map[string]string{"CUDA_DEVICE_ORDER": "FASTEST_FIRST"}
	})
	if got := r.succeeds("c-1-1"); got != "FASTEST_FIRST\n" {
		t.Errorf("the order is %q", got)
	}
}

func TestMasterHasItsCredentialWhileItRuns(t *testing.T) {
	r := newRig(t, Options{})
	r.launch("c-1-1", "cpu=1", `echo $HEDDLE_CREDENTIALS $HEDDLE_SERVER $(cat $HEDDLE_CREDENTIALS) $(ls -l $HEDDLE_CREDENTIALS | cut -c-10) ${CUDA_VISIBLE_DEVICES-unset}`,
		func(l *heddlev1.Launch) { l.Master, l.Credential = true, "token" })
	path, rest, _ := strings.Cut(r.succeeds("c-1-1"), " ")
	if rest != "rm1:8032,rm2:8032 token -rw-------\n" || exists(path) {
		t.Errorf("it saw %q, and that %s still exists is %t", rest, path, exists(path))
	}
}

func TestNewWorkWaitsForWhatADyingTaskHolds(t *testing.T) {
	for name, c := range map[string]struct{ held, beside, gpus string }{
		"gpu":    {"cpu=1,gpu=1", "cpu=1,gpu=1", "GPU-b\nGPU-a,GPU-b\n"},
		"memory": {"cpu=1,memory=3Gi", "cpu=1,memory=1Gi", "\n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Options{})
			r.launch("c-1-1", c.held, `trap 'echo told' TERM; echo ready; `+untilTold)
			r.awaitOutput("c-1-1", "ready")
			r.kill("c-1-1")
			r.awaitOutput("c-1-1", "told")
			r.stop() // What it holds must be known to the next agent too.
			r.start()

			all := strings.NewReplacer("gpu=1", "gpu=2", "3Gi", "4Gi").Replace(c.held)
			r.launch("c-1-2", all, `test -e `+r.releaseFile("c-1-1")+` && echo $CUDA_VISIBLE_DEVICES`)
			r.launch("c-1-3", all, "echo ran")
			r.kill("c-1-3")
			r.expect("c-1-3", heddlev1.Outcome_OUTCOME_KILLED, 0, "")
			r.launch("c-1-4", c.beside, "echo $CUDA_VISIBLE_DEVICES")
			beside := r.succeeds("c-1-4")
			r.release("c-1-1")
			r.expect("c-1-1", heddlev1.Outcome_OUTCOME_KILLED, 0, "")
			if got := beside + r.succeeds("c-1-2") + r.output("c-1-3"); got != c.gpus {
				t.Errorf("the later tasks wrote %q, want %q", got, c.gpus)
			}
		})
	}
}

func TestNextAgentAdopts(t *testing.T) {
	r := newRig(t, Options{})
	r.launch("c-1-1", "cpu=1", "exit 1")
	r.launch("c-1-2", "cpu=1", "exit 2")
	r.launch("c-1-3", "cpu=1", "echo ready; "+untilTold+"; exit 3")
	r.launch("c-1-4", "cpu=1", "trap : TERM; echo ready; "+untilTold+"; exit 4")
	r.launch("c-1-5", "cpu=1", "echo ready; "+untilTold)
	r.expect("c-1-1", heddlev1.Outcome_OUTCOME_FAILED, 1, "")
	r.acknowledge("c-1-1")
	r.expect("c-1-2", heddlev1.Outcome_OUTCOME_FAILED, 2, "")
	for _, id := range []string{"c-1-3", "c-1-4", "c-1-5"} {
		r.awaitOutput(id, "ready")
		r.await("the report of its start", func() bool { return slices.Contains(r.started, id) })
	}
	r.commands <- &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Mark{Mark: &heddlev1.Mark{ContainerId: "c-1-4", Grace: durationpb.New(time.Hour)}}}
	r.await("the report of the signal", func() bool { return slices.Contains(r.signalled, "c-1-4") })

	r.stop()
	r.release("c-1-3")
	r.await("an end with no agent", func() bool { state, _ := r.dir("c-1-3").State(); return state.Exit != nil })
	register := r.start()
	var got []string
	for _, end := range register.GetCompleted() {
		got = append(got, fmt.Sprint(end.GetContainerId(), " exit ", end.GetExitCode()))
	}
	for _, live := range register.GetRunning() {
		got = append(got, fmt.Sprint(live.GetContainerId(), " signalled ", live.GetSignalled()))
	}
	slices.Sort(got)
	if diff := cmp.Diff([]string{"c-1-2 exit 2", "c-1-3 exit 3", "c-1-4 signalled true", "c-1-5 signalled false"}, got); diff != "" {
		t.Error(diff)
	}
	r.release("c-1-4")
	r.expect("c-1-4", heddlev1.Outcome_OUTCOME_PREEMPTED, 4, "")
	r.kill("c-1-5")
	r.expect("c-1-5", heddlev1.Outcome_OUTCOME_KILLED, 143, "")
}

func TestDamagedRecordsLoseOnlyTheirTasks(t *testing.T) {
	r := newRig(t, Options{})
	r.launch("c-1-1", "cpu=1", "echo ready; "+untilTold)
	r.awaitOutput("c-1-1", "ready")
	r.stop()
	must(t, os.WriteFile(r.dir("c-1-1").Path("task.json"), []byte(`{"conta`), 0o600))
	must(t, os.Mkdir(string(r.dir("c-1-2")), 0o700))
	must(t, os.WriteFile(r.dir("c-1-2").Path("state.json"), nil, 0o600))
	must(t, os.WriteFile(string(r.dir(".DS_Store")), nil, 0o600))
	r.start()
	r.expect("c-1-1", heddlev1.Outcome_OUTCOME_LOST, 137, "")
	r.expect("c-1-2", heddlev1.Outcome_OUTCOME_LOST, 0, "state.json is damaged")
}

func TestLaunchesThatCannotRun(t *testing.T) {
	r := newRig(t, Options{})
	r.launch("c-1-1", "cpu=1", "true", func(l *heddlev1.Launch) { l.User = "no-such-user" })
	r.expect("c-1-1", heddlev1.Outcome_OUTCOME_FAILED, 126, `"no-such-user"`)
	r.launch("c-1-2", "memory=5Gi", "true")
	r.expect("c-1-2", heddlev1.Outcome_OUTCOME_REJECTED, 0, "it needs memory=5Gi")
	r.launch("../c-1-3", "cpu=1", "true")
	r.expect("../c-1-3", heddlev1.Outcome_OUTCOME_REJECTED, 0, "not a container id")
	if _, err := Open(t.Context(), r.options); err == nil || !strings.Contains(err.Error(), "another agent is using") {
		t.Errorf("a second agent got %v", err)
	}
}

func TestRootRunsATaskAsItsUser(t *testing.T) {
	nobody, err := user.Lookup("nobody")
	if os.Geteuid() != 0 || err != nil {
		t.Skip("this needs root, and the account nobody")
	}
	r := newRig(t, Options{UnknownUsersAs: "nobody"})
	as := func(name, workdir string) func(*heddlev1.Launch) {
		return func(l *heddlev1.Launch) { l.User, l.Process.Workdir, l.Credential = name, workdir, "token" }
	}
	private := t.TempDir()
	must(t, os.Chmod(private, 0o700))
	must(t, os.WriteFile(filepath.Join(private, "file"), nil, 0o600))

	r.launch("c-1-1", "cpu=1", `echo $(id -u) $(id -G) $USER $(cat $HEDDLE_CREDENTIALS) >/dev/stdout; ls `+string(r.dir("c-1-1"))+
		`; touch ../beside && echo wrote; ln -s `+private+` link; pwd`, as("nobody", ""))
	identity, workdir, _ := strings.Cut(strings.TrimSpace(r.succeeds("c-1-1")), "\n")
	if want := nobody.Uid + " " + nobody.Gid + " nobody token"; identity != want || !exists(filepath.Join(workdir, "link")) {
		t.Errorf("it wrote %q and %q, want %q and its directory", identity, workdir, want)
	}
	r.acknowledge("c-1-1")
	r.agent.clean(time.Now().Add(2 * DefaultRetention))
	if exists(workdir) || !exists(filepath.Join(private, "file")) {
		t.Error("cleaning should remove the task's files, and no others")
	}

	r.launch("c-1-2", "cpu=1", "true", as("nobody", private))
	r.expect("c-1-2", heddlev1.Outcome_OUTCOME_FAILED, 126, "its logs say why")
	if state, err := r.dir("c-1-2").State(); err != nil || !strings.Contains(state.Exit.Message, "permission denied") {
		t.Errorf("the logs end with %+v, %v", state.Exit, err)
	}
	r.launch("c-1-3", "cpu=1", "true", as("root", "/"))
	r.expect("c-1-3", heddlev1.Outcome_OUTCOME_FAILED, 126, "--allow-root")
	r.launch("c-1-4", "cpu=1", "id -u", as("0", "/")) // A name, and not root's uid.
	if got := r.succeeds("c-1-4"); got != nobody.Uid+"\n" {
		t.Errorf("an unknown user ran as %s", got)
	}
}
