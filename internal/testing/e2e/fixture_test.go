package e2e

import (
	"archive/zip"
	"bytes"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/resource"
)

var newFixture = flag.String("write-fixture", "", "write a state directory in today's format to this zip `file`")

// A fixtureServer serves a fixture's directory. Nothing in it is old enough to be forgotten.
type fixtureServer struct {
	*process
	home  string
	reach []string
}

func serveFixture(t *testing.T, home string, insecure bool) fixtureServer {
	args := []string{"server", "--state-dir", ".", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--finished-app-age", "36500d"}
	reach := []string{"--credentials", "admin.creds"}
	if insecure {
		args, reach = append(args, "--insecure", "--admin-users", "operator"), []string{"--insecure", "--user", "operator"}
	}
	server := start(t, home, args...)
	return fixtureServer{server, home, append([]string{"--server", server.expect(`grpc=(\S+) `)[0]}, reach...)}
}

// heddle runs a command against the server. Its own flags override the server's credential.
func (s fixtureServer) heddle(command string, flags ...string) *process {
	return start(s.t, s.home, append(append(strings.Fields(command), s.reach...), flags...)...)
}

// A fixture is never written again: every later version must open it as it is. Its keys and
// credentials are those of a cluster that existed only to write it.
func TestStateOfFormat1Opens(t *testing.T) {
	t.Parallel()
	archive, err := zip.OpenReader(filepath.Join("testdata", "state-format-1.zip"))
	must(t, err)
	defer archive.Close()
	home := t.TempDir()
	must(t, os.CopyFS(home, archive))
	for _, secret := range []string{"state.db", "ann.creds", "bob.creds"} {
		must(t, os.Chmod(filepath.Join(home, secret), 0o600))
	}
	start(t, home, "state", "check", "--state-dir", ".").succeed()

	// A drain shows once its node is back.
	server := serveFixture(t, home, true)
	newWitness(t).join(connect(t, server.reach[1]), "n-2", "spare")
	drained := regexp.MustCompile(`n-2 +drain`)
	eventually(t, "the drained node", func() bool { return drained.MatchString(server.heddle("nodes").succeed().stdout.String()) })
	server.signal(syscall.SIGTERM).succeed()

	server = serveFixture(t, home, false)
	for command, lines := range map[string][]string{
		"apps": {
			`app-1 .*done .*succeeded`, `app-2 .*broken .*failed`, `app-3 .*gang .*running`,
			`app-4 .*retried .*running`, `app-5 .*driven .*running`, `app-6 .*waiting .*pending`,
		},
		"app app-3":      {`root\.research`},
		"nodes":          {`n-1 .* 6/16 `, `n-2 .* 0/16 `},
		"reservations":   {`n-1 +root\.batch +2 cpu`},
		"config history": {`^ *2 .*operator.*root\.research`, `^ *1 `},
		"audit":          {`6 containers`},
	} {
		output := server.heddle(command).succeed().stdout.String()
		for _, line := range lines {
			if !regexp.MustCompile("(?m)" + line).MatchString(output) {
				t.Errorf("heddle %s does not match %s:\n%s", command, line, output)
			}
		}
	}
	server.heddle("submit job.yaml").expect(`app-7\b`)

	if time.Now().Year() >= 2036 {
		t.Log("the fixture's credentials have run out, so they are not tried")
		return
	}
	server.heddle("creds list").expect(`\bann\b`)
	server.heddle("submit job.yaml --idempotency-key once", "--credentials", "ann.creds").expect(`app-6\b`)
	server.heddle("apps", "--credentials", "bob.creds").expect(`revoked`)
}

// The first server stops cleanly and the second is killed, so there are both records and a journal.
func TestWriteFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("this makes the fixture of a new format, with -write-fixture")
	}
	home := t.TempDir()
	writeFile(t, filepath.Join(home, "queues.yaml"), "root:\n  queues:\n    batch: {policy: fair}\n    lab: {}\n")
	writeFile(t, filepath.Join(home, "job.yaml"), "name: waiting\nqueue: batch\ntasks: [{resources: {cpu: 64}}]\n")
	server := serveFixture(t, home, false)
	server.heddle("creds issue --user ann --ttl 3650d --out ann.creds").succeed()
	server.heddle("creds issue --user bob --ttl 3650d --out bob.creds").succeed()
	server.heddle("creds revoke --user bob").succeed()
	server.signal(syscall.SIGTERM).succeed()

	server = serveFixture(t, home, true)
	nodes := newWitness(t)
	nodes.join(connect(t, server.reach[1]), "n-1", "main")
	nodes.join(connect(t, server.reach[1]), "n-2", "spare")
	eventually(t, "both nodes", func() bool { return strings.Count(server.heddle("nodes").succeed().stdout.String(), "ready") == 2 })
	server.heddle("drain n-2").succeed()
	server.heddle("reserve n-1 --resources cpu=2 --to batch").succeed()
	runFixtureApps(t, server.reach[1], nodes)
	server.heddle("submit job.yaml --idempotency-key once", "--user", "ann").succeed()
	writeFile(t, filepath.Join(home, "queues.yaml"), "root:\n  queues:\n    batch: {policy: fair}\n    research: {formerly: lab}\n")
	server.heddle("config reload").succeed()
	<-server.signal(syscall.SIGKILL).ended

	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, name := range []string{"state.db", "queues.yaml", "job.yaml", "ann.creds", "bob.creds"} {
		content, err := os.ReadFile(filepath.Join(home, name))
		must(t, err)
		entry, err := archive.Create(name)
		must(t, err)
		_, err = entry.Write(content)
		must(t, err)
	}
	must(t, archive.Close())
	writeFile(t, *newFixture, file.String())
}

func runFixtureApps(t *testing.T, address string, nodes *witness) {
	ctx := t.Context()
	ann, err := client.New(client.Options{Server: address, Insecure: true, User: "ann", Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(func() { ann.Close() })
	size, err := resource.ParseList("cpu=1")
	must(t, err)
	failOnce := map[string]string{failuresVariable: "x"}
	var id client.AppID
	for _, job := range []client.Job{
		{Name: "done", Queue: "batch", Tasks: []client.TaskGroup{{Count: 2, Resources: size, Duration: time.Millisecond}}},
		{Name: "broken", Queue: "batch", Tasks: []client.TaskGroup{{Resources: size, Duration: time.Millisecond, Env: failOnce}}},
		{Name: "gang", Queue: "lab", Gang: true, Tasks: []client.TaskGroup{{Count: 3, Resources: size}}},
		{Name: "retried", Queue: "batch", Tasks: []client.TaskGroup{
			{Name: "short", Resources: size, Duration: time.Millisecond, Env: failOnce, Retries: 1}, {Name: "long", Count: 2, Resources: size},
		}},
		{Name: "driven", Queue: "batch", Driven: true},
	} {
		admission, err := ann.Submit(ctx, job)
		must(t, err)
		id = admission.ID
	}
	driver, err := ann.Drive(ctx, id)
	must(t, err)
	must(t, driver.SetAsks(ctx, client.Ask{Name: "work", Total: 1, Resources: size, Simulated: true}))
	for {
		event, err := driver.Next(ctx)
		must(t, err)
		if grant, ok := event.(client.Grant); ok {
			must(t, driver.Launch(ctx, grant.Container, client.Process{Env: map[string]string{drivenVariable: "1"}}))
			break
		}
	}
	eventually(t, "6 containers running and 5 ended", func() bool {
		started, acknowledged := nodes.tally()
		return started == 11 && acknowledged == 5
	})
}
