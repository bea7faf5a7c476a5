package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/testing/manual"
)

// reader types examples into a shell, in a folder that stands for a clone. Each daemon gets a
// terminal of its own, and the server gets free ports in place of its usual ones.
type reader struct {
	t          *testing.T
	home       string
	grpc, http string
	// printed is the standard output of the commands that have ended.
	printed string
}

func newReader(t *testing.T) *reader {
	t.Helper()
	t.Parallel()
	r := &reader{t: t, home: t.TempDir()}
	for _, folder := range []string{"examples", "scenarios"} {
		if err := os.Symlink(filepath.Join(manual.Root(t), folder), filepath.Join(r.home, folder)); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// follow types every example under these headings of a page.
func (r *reader) follow(page string, headings ...string) *reader {
	r.t.Helper()
	for _, heading := range headings {
		script := ""
		for _, block := range manual.Read(r.t, page).Blocks {
			if block.Heading == heading {
				script += block.Script()
			}
		}
		if script == "" {
			r.t.Fatalf("%s has no commands under %q", page, heading)
		}
		r.types(script)
	}
	return r
}

func (r *reader) types(script string) *reader {
	r.t.Helper()
	for _, statement := range manual.Statements(r.t, script) {
		if strings.HasPrefix(statement.Text, "export XDG_STATE_HOME=") {
			continue // A reader's state is in its own folder already.
		}
		switch words := statement.Commands[0]; {
		case words[0] == "go" || words[0] == "make": // TestMain has built the program.
		case strings.HasPrefix(statement.Text, "heddle server"):
			flags, withNode := " --listen 127.0.0.1:0 --http 127.0.0.1:0", slices.Contains(words, "--with-node")
			if withNode {
				flags += " --node-resources cpu=2,memory=4Gi" // So that what fits does not depend on the machine.
			}
			daemon := r.shell("exec " + statement.Text + flags)
			addresses := daemon.expect(`grpc=(\S+) http=(\S+)`)
			r.grpc, r.http = addresses[0], addresses[1]
			daemon.expect("msg=leading")
			if withNode {
				daemon.expect("node registered")
			}
		case strings.HasPrefix(statement.Text, "heddle nm-sim"):
			r.shell("exec " + statement.Text).expect("nodes registered")
		default:
			r.printed += r.shell(statement.Text).succeed().stdout.String()
		}
	}
	return r
}

func (r *reader) shell(line string) *process {
	r.t.Helper()
	line = strings.NewReplacer(server.DefaultListen, r.grpc, server.DefaultHTTP, r.http).Replace(line)
	path := filepath.Dir(heddlePath) + ":" + os.Getenv("PATH")
	return startProgram(r.t, r.home, "/bin/sh", "-c", fmt.Sprintf("export PATH=%q HEDDLE_SERVER=%s; %s", path, r.grpc, line))
}

func (r *reader) saw(texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.printed, text) {
			r.t.Errorf("%q is not in the output:\n%s", text, r.printed)
		}
	}
}

// needProgram returns the path of a program that Heddle does not depend on, or skips the test.
func needProgram(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("%s is not on PATH", name)
	}
	return path
}

func TestTheREADME(t *testing.T) {
	newReader(t).follow("README.md", "Heddle").saw("hello from ", "/sign-in")
}

func TestTheExampleFiles(t *testing.T) {
	newReader(t).types(`heddle server --with-node
heddle config apply examples/queues.yaml --yes
heddle run --queue dev -n 2 -- sh -c 'echo task $HEDDLE_TASK_INDEX'
heddle submit examples/job-training.yaml
heddle why app-2
heddle queues`).saw("[1] task 1", "never-fits", "└─ users")
}

func TestTheGuideToThreeTeams(t *testing.T) {
	const page = "docs/three-teams.md"
	r := newReader(t)
	blocks := slices.DeleteFunc(manual.Read(t, page).Blocks, func(b manual.Block) bool { return b.Language != "yaml" })
	for i, name := range []string{"queues.yaml", "work.yaml"} {
		writeFile(t, filepath.Join(r.home, name), blocks[i].Text)
	}
	r.follow(page, "1. Write the queues", "2. Start the cluster", "3. Give each person a credential", "4. Borrow, and give back", "5. See who used what")
	r.saw("app-1 submitted to root.research", "app-3 submitted to root.analytics", "cpu 100/100")
}

func TestTheGuideToMovingFromYARN(t *testing.T) {
	r := newReader(t)
	writeFile(t, filepath.Join(r.home, "capacity-scheduler.xml"), manual.File(t, "internal/queuefile/hadoop/testdata/capacity-teams.xml"))
	writeFile(t, filepath.Join(r.home, "yarn-site.xml"), "<configuration/>")
	r.follow("docs/moving-from-yarn.md", "2. Import your queues").saw("The queue file is valid")
}

func TestTheManualOnCredentials(t *testing.T) {
	newReader(t).follow("docs/security.md", "The first start", "Credentials").types("heddle creds list").saw("ann", "gpu-7", "prometheus")
}

func TestTheManualOnChangingQueues(t *testing.T) {
	r := newReader(t).types("heddle server\ncp examples/queues.yaml queues.yaml")
	// Nobody is there to answer the question.
	script := manual.Read(t, "docs/changing-queues.md").Blocks[0].Script()
	r.types(strings.NewReplacer("config apply", "config apply --yes", "config rollback", "config rollback --yes").Replace(script))
	r.saw("+ root.prod", "month end", "- root.prod")
}

func TestTheManualOnNodesAndReservations(t *testing.T) {
	r := newReader(t)
	writeFile(t, filepath.Join(r.home, "queues.yaml"), "root: {queues: {eng: {queues: {web: {}, api: {}}}}}\n")
	r.types("heddle server --config queues.yaml\nheddle nm-sim --prefix n --nodes 17")
	r.follow("docs/reservations.md", "Reservations").follow("docs/operations.md", "Taking a node out of service").saw("eng.web", "n-17")
}

func TestTheManualOnJobs(t *testing.T) {
	r := newReader(t)
	writeFile(t, filepath.Join(r.home, "job.yaml"), "tasks: [{resources: {cpu: 100m}, command: [echo]}]\n")
	r.types("heddle server --with-node").follow("docs/jobs.md", "Jobs").saw("succeeded")
}

func TestTheManualOnGrpcurl(t *testing.T) {
	needProgram(t, "grpcurl")
	t.Parallel()
	t.Run("TLS", func(t *testing.T) {
		newReader(t).types("heddle server").follow("docs/api.md", "With TLS").saw(`"app-1"`, "NEVER_FITS")
	})
	t.Run("plain", func(t *testing.T) {
		newReader(t).follow("docs/api.md", "Without TLS").saw("heddle.v1.NodeService", `"root.default"`)
	})
}
