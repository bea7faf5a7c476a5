package e2e

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/yarn/hadoopconf"
)

// javaTimeout bounds the waits for Java's programs, which take a while on a busy machine.
const javaTimeout = 5 * time.Minute

// quickJava starts sooner, and runs slower.
const quickJava = "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

const yarnQueues = `
root: {queues: {default: {guarantee: 50%}, prod: {guarantee: 50%}}}
preemption: {enabled: true, after: 100ms, grace: 1s}`

// sparkHomes returns the installations to test, the newest first.
func sparkHomes(t *testing.T) []string {
	homes := filepath.SplitList(os.Getenv("HEDDLE_SPARK_HOMES"))
	if len(homes) == 0 {
		t.Skip("Spark is not here: 'make test-yarn' installs it and runs this test, or name it in HEDDLE_SPARK_HOMES")
	}
	return homes
}

// yarnSite is a site whose server speaks YARN's protocols, and whose two nodes have two cores each.
type yarnSite struct {
	*site
	spark string
	// web is the address of the first server's HTTP port.
	web string
	// account, if set, is the one that Java's programs are started as.
	account *syscall.Credential
}

func newYarnSite(t *testing.T, spark string, flags ...string) *yarnSite {
	t.Helper()
	queueFile := filepath.Join(t.TempDir(), "queues.yaml")
	writeFile(t, queueFile, yarnQueues)
	s := &yarnSite{site: newSite(t, append([]string{"--config", queueFile, "--yarn-listen", "127.0.0.1:0"}, flags...)...), spark: spark}
	// A server that is started again must be where its apps know it.
	s.web = s.server.expect(`http=(\S+) `)[0]
	gateway := s.server.expect(`yarn=(\S+) pages=127.0.0.1:(\d+)`)
	s.serverArgs = append(s.serverArgs, "--http", s.web, "--yarn-listen", gateway[0], "--yarn-ui-port", gateway[1])

	// Other accounts must reach the program, the nodes' directories and the job's files.
	for _, dir := range []string{filepath.Dir(heddlePath), filepath.Dir(s.home), s.home} {
		must(t, os.Chmod(dir, 0o755))
	}
	must(t, os.CopyFS(s.home, os.DirFS(filepath.Join("testdata", "yarn"))))
	var archive bytes.Buffer
	packer := zip.NewWriter(&archive)
	entry, err := packer.Create("inner/words.txt")
	must(t, err)
	_, err = io.WriteString(entry, "weft shed\n")
	must(t, err)
	must(t, packer.Close())
	s.write("more.zip", archive.String())
	s.write("words.txt", "warp weft warp\n")
	s.write("spark-defaults.conf", `
spark.yarn.appMasterEnv.SPARK_LOCAL_IP 127.0.0.1
spark.yarn.stagingDir file://`+s.path("tmp")+`
spark.yarn.report.interval 300ms
spark.yarn.scheduler.heartbeat.interval-ms 500ms
spark.driver.memory 512m
spark.executor.memory 512m
spark.ui.enabled false
`)
	must(t, os.Mkdir(s.path("tmp"), 0o700))
	must(t, os.Chmod(s.path("tmp"), 0o777|os.ModeSticky))
	return s
}

func (s *yarnSite) path(name string) string { return filepath.Join(s.home, name) }

func (s *yarnSite) write(name, content string) {
	must(s.t, os.WriteFile(s.path(name), []byte(content), 0o644))
}

// startNodes starts one on each of two hosts. Tasks outlive their agents, so what a test leaves is killed.
func (s *yarnSite) startNodes(first, second string, flags ...string) {
	for i, host := range []string{first, second} {
		s.launchAgent(fmt.Sprint("n", i+1), append([]string{"--yarn-listen", host + ":0", "--resources", "cpu=2,memory=4Gi", "--env", quickJava}, flags...)...).
			expect("node registered")
	}
	s.t.Cleanup(func() {
		for id := 1; s.try("kill", fmt.Sprint(id)); id++ {
			s.try("logs", "--follow", fmt.Sprint(id)) // It ends when the app's processes have.
		}
	})
}

// try runs a command that may fail, even once the test has ended.
func (s *yarnSite) try(args ...string) bool {
	cmd := exec.Command(heddlePath, args...)
	cmd.Env = []string{"HOME=" + s.home}
	return cmd.Run() == nil
}

// java runs a program whose every address is on loopback.
func (s *yarnSite) java(words ...string) *process {
	s.t.Helper()
	cmd := exec.Command("env", slices.Concat([]string{
		"PATH=/usr/local/bin:/usr/bin:/bin", "SPARK_HOME=" + s.spark, "SPARK_CONF_DIR=" + s.home, "SPARK_LOCAL_IP=127.0.0.1", "TMPDIR=" + s.path("tmp"),
		quickJava + " -Djava.io.tmpdir=" + s.path("tmp"),
	}, words)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.account, Setpgid: true}
	p := startCommand(s.t, s.home, cmd)
	s.t.Cleanup(func() {
		if !p.hasEnded() {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may just have ended.
		}
	})
	return p
}

// sparkSubmit returns the command, with Spark's jars taken to be on the nodes already.
func (s *yarnSite) sparkSubmit(args ...string) []string {
	return append([]string{s.spark + "/bin/spark-submit", "--master", "yarn", "--conf", "spark.yarn.jars=local:" + s.spark + "/jars/*"}, args...)
}

// hadoopCLI returns what Hadoop's script "yarn" would run.
func (s *yarnSite) hadoopCLI(class string, args ...string) []string {
	return append([]string{"sh", "-c", `exec java -cp "$HADOOP_CONF_DIR:$SPARK_HOME/jars/*" "$@"`, "yarn", "org.apache.hadoop.yarn.client.cli." + class}, args...)
}

func (s *yarnSite) yarn(command []string, flags ...string) *process {
	s.t.Helper()
	return s.java(slices.Concat([]string{heddlePath, "yarn"}, flags, []string{"--"}, command)...)
}

// ends waits for one of Java's programs to end with a status.
func (p *process) ends(status int) *process {
	p.t.Helper()
	within(p.t, javaTimeout, "the end of the program", p.hasEnded)
	return p.exitsWith(status)
}

// during waits for something that a program is to bring about before it ends.
func (p *process) during(what string, holds func() bool) {
	p.t.Helper()
	within(p.t, javaTimeout, what, func() bool {
		ended := p.hasEnded()
		if holds() {
			return true
		} else if ended {
			p.t.Fatalf("the program ended before %s", what)
		}
		time.Sleep(100 * time.Millisecond)
		return false
	})
}

// get fetches a page as the admin, wherever it leads on this host.
func (s *yarnSite) get(url string) string {
	s.t.Helper()
	admin, err := credfile.Load(s.path(filepath.Join(".local", "state", "heddle", credfile.AdminName)))
	must(s.t, err)
	request, err := http.NewRequest(http.MethodGet, url, nil)
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+admin.Token)
	reply, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		s.t.Fatalf("%s gave %s, %v: %s", url, reply.Status, err, body)
	}
	return string(body)
}

type yarnApp struct {
	State       string
	Preempted   int
	Restarts    []struct{ Group string }
	Annotations struct{ Alias, URL string }
}

func (s *yarnSite) firstApp() (app yarnApp) {
	s.t.Helper()
	s.heddle("app", "1", "-o", "json").succeed().decode(&app)
	return app
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("%q is missing from:\n%s", part, text[max(len(text)-4000, 0):])
		}
	}
}

// borrowMasterToken writes a file in which a running master's token passes for a user's, if there is one.
func (s *yarnSite) borrowMasterToken(from, to string) bool {
	read := func(path string) *hadoopconf.Tokens {
		content, _ := os.ReadFile(path) // One that is not whole yet has no token.
		tokens, _ := hadoopconf.ParseTokens(content)
		return cmp.Or(tokens, &hadoopconf.Tokens{})
	}
	files, _ := filepath.Glob(s.path("heddle-yarn-cache/*/*/container_tokens"))
	for _, file := range files {
		if master := read(file).Find(hadoopconf.MasterToken); master != nil {
			tokens := read(s.path(from))
			user := tokens.Find(hadoopconf.UserToken)
			user.Identifier, user.Password = master.GetIdentifier(), master.GetPassword()
			s.write(to, string(tokens.Encode()))
			return true
		}
	}
	return false
}
