package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
)

// These tests run the real programs, one at a time, since each keeps two cores busy.

const counted = "answer: [('shed', 4), ('warp', 8), ('weft', 8)]"

var countJob = []string{"--num-executors", "2", "--files", "words.txt", "--archives", "more.zip#more", "count.py"}

func TestYarnSparkGivesTheRightAnswer(t *testing.T) {
	for i, home := range sparkHomes(t) {
		t.Run(filepath.Base(filepath.Dir(home)), func(t *testing.T) {
			s := newYarnSite(t, home)
			s.startNodes("127.0.0.2", "127.0.0.3")
			metrics := &monitor{t: t, url: "http://" + s.web + "/metrics"}
			allocated := func() float64 { return metrics.scrape()[`heddle_queue_allocated_containers{queue="root.default"}`] }
			for app, mode := range []string{"client", "cluster"} {
				command := s.sparkSubmit(append([]string{"--deploy-mode", mode}, countJob...)...)
				if i == 0 && mode == "cluster" { // Once, Spark brings its own jars, as it does by default.
					command = slices.Delete(command, 3, 5)
				}
				submit := s.yarn(command)
				submit.during("a master and two executors", func() bool { return allocated() == 3 })
				output := submit.ends(0).stdout.String()
				eventually(t, "an empty queue", func() bool { return allocated() == 0 })
				logs := s.heddle("logs", "--follow", fmt.Sprint(app+1)).succeed()
				if mode == "cluster" {
					output = logs.stdout.String()
				}
				wantText(t, output, counted)
				wantText(t, logs.stderr.String(), "on host 127.0.0.") // An executor says where it starts.
				s.wantApp(fmt.Sprint(app+1), "succeeded", 0)
			}
			s.heddle("audit").succeed()
		})
	}
}

func TestYarnRefusesWrongTokens(t *testing.T) {
	s := newYarnSite(t, sparkHomes(t)[0])
	s.startNodes("127.0.0.2", "127.0.0.3")
	s.heddle("creds", "issue", "--user", "ann", "--out", "ann.creds").succeed()
	s.heddle("yarn", "setup", "ann", "--credentials", "ann.creds").succeed()
	asAnn := func(setting string, command []string) *process {
		return s.java(append([]string{"sh", "-c", `. ann/env.sh; ` + setting + `; exec "$@"`, "sh"}, command...)...)
	}
	list := s.hadoopCLI("ApplicationCLI", "application", "-list")
	asAnn(":", list).ends(0)
	asAnn("unset HADOOP_TOKEN_FILE_LOCATION", s.sparkSubmit("--deploy-mode", "cluster", "count.py")).ends(1).expect("Heddle needs a token")

	// A running app's token, under the kind and service of ann's, is offered in place of hers.
	s.yarn(s.sparkSubmit("--deploy-mode", "cluster", "--num-executors", "1", "wait.py", s.home)).
		during("a master", func() bool { return s.borrowMasterToken("ann/tokens", "borrowed") })
	asAnn("HADOOP_TOKEN_FILE_LOCATION=$PWD/borrowed", list).ends(1).expect("good only for ApplicationMasterProtocolPB")

	s.heddle("creds", "revoke", "--user", "ann").succeed()
	asAnn(":", list).ends(1).expect(`of user "ann" was revoked`)
}

// startWaiting runs a job whose three executors fill the cluster until finish is called.
func (s *yarnSite) startWaiting(flags ...string) *process {
	submit := s.yarn(s.sparkSubmit(append(flags,
		"--conf", "spark.dynamicAllocation.enabled=true", "--conf", "spark.dynamicAllocation.shuffleTracking.enabled=true",
		"--conf", "spark.task.maxFailures=1", "wait.py", s.home)...))
	s.awaitExecutors(submit, 3)
	return submit
}

// awaitExecutors waits until so many have started a task since the job began.
func (s *yarnSite) awaitExecutors(submit *process, count int) {
	s.t.Helper()
	submit.during(fmt.Sprint(count, " executors"), func() bool {
		started, _ := filepath.Glob(s.path("started-*"))
		return len(started) >= count
	})
}

// preempt takes two executors for the other queue's guarantee, until release is called.
func (s *yarnSite) preempt() {
	claimant := s.run("echo claimed; "+untilReleased, "--queue", "prod", "-n", "2")
	claimant.expect(`\[0\] claimed`)
	claimant.expect(`\[1\] claimed`)
}

func TestYarnSparkOutlastsPreemptionAndACrash(t *testing.T) {
	s := newYarnSite(t, sparkHomes(t)[0])
	s.startNodes("127.0.0.2", "127.0.0.3")
	submit := s.startWaiting("--conf", "spark.ui.enabled=true", "--conf", "spark.ui.port=0")

	app := s.firstApp()
	wantText(t, s.get(app.Annotations.URL), "Spark Jobs", `href="/proxy/`+app.Annotations.Alias+`/stages/"`)
	wantText(t, s.get("http://"+s.web+"/ws/v1/cluster/metrics"), `"allocatedMB":3584`, `"containersAllocated":4`, `"totalMB":8192`)
	for command, want := range map[string][]string{
		"ApplicationCLI application -list":                            {app.Annotations.Alias + " wait SPARK", "root.default RUNNING UNDEFINED 10% " + app.Annotations.URL},
		"ApplicationCLI application -status " + app.Annotations.Alias: {"State : RUNNING", "Heddle knows it as app-1"},
		"NodeCLI -list -showDetails":                                  {"Total Nodes:2", "127.0.0.3:", "Allocated Resources : <memory:1792, vCores:2>"},
		"QueueCLI -status default":                                    {"State : RUNNING Capacity : 50.00% Current Capacity : 87.50% Maximum Capacity : 100.00%"},
	} {
		words := strings.Fields(command)
		wantText(t, s.yarn(s.hadoopCLI(words[0], words[1:]...)).ends(0).stdout.String(), want...)
	}

	s.preempt()
	s.server.crash()
	s.startServer()
	s.yarn(s.hadoopCLI("ApplicationCLI", "application", "-kill", "application_0_0002")).ends(0)
	s.awaitExecutors(submit, 5)
	s.write("finish", "")
	wantText(t, submit.ends(0).stdout.String(), "answer: 14")
	eventually(t, "the app's end", func() bool { return s.firstApp().State != "running" })
	s.wantApp("1", "succeeded", 2)
	s.wantApp("2", "killed", 0)
	s.heddle("audit").succeed()
}

func TestYarnSparkOutlastsAFailoverAndADrain(t *testing.T) {
	spark := sparkHomes(t)[0]
	etcd := etcdtest.Start(t).Endpoint
	s := newYarnSite(t, spark, "--etcd", etcd)
	s.server.expect("msg=leading")
	standby := s.heddle("server", "--etcd", etcd, "--state-dir", "standby", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--yarn-listen", "127.0.0.1:0")
	address := standby.expect(`grpc=(\S+) `)[0]
	eventually(t, "an admin credential with both servers", func() bool {
		file, _ := os.ReadFile(s.path(".local/state/heddle/admin.creds"))
		return strings.Contains(string(file), address)
	})
	s.startNodes("127.0.0.2", "127.0.0.3")
	submit := s.startWaiting("--deploy-mode", "cluster", "--conf", "spark.decommission.enabled=true")

	s.preempt()
	s.server.crash()
	standby.expect("msg=leading")
	s.release()
	s.awaitExecutors(submit, 5)

	s.heddle("drain", "n1").succeed()
	s.heddle("logs", "--follow", "1").expect("Decommission executors")
	s.write("finish", "")
	submit.ends(0)
	s.heddle("logs", "1").expect("answer: 14")
	if app := s.firstApp(); app.State != "succeeded" || len(app.Restarts) > 0 {
		t.Errorf("the app is %+v", app)
	}
}

func TestYarnSparkShowsTheUserTheirFailure(t *testing.T) {
	s := newYarnSite(t, sparkHomes(t)[0])
	s.startNodes("127.0.0.2", "127.0.0.3")
	submit := s.yarn(s.sparkSubmit("--deploy-mode", "cluster", "--num-executors", "1", "fail.py")).ends(1)
	wantText(t, submit.stderr.String(), "in load_the_ledger", "ValueError: the ledger is empty", "heddle logs app-1")
	if app := s.firstApp(); app.State != "failed" || len(app.Restarts) != 1 || app.Restarts[0].Group != "master" {
		t.Errorf("the app is %+v, and should have failed after two attempts", app)
	}
}

func TestYarnSparkRunsAsItsUser(t *testing.T) {
	spark := sparkHomes(t)[0]
	nobody, err := user.Lookup("nobody")
	if err != nil || os.Geteuid() != 0 {
		t.Skip("this needs root, and the account nobody")
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	s := newYarnSite(t, spark)
	s.startNodes("127.0.0.2", "127.0.0.3")
	s.heddle("creds", "issue", "--user", "nobody", "--out", "nobody.creds").succeed()
	must(t, os.Chown(s.path("nobody.creds"), uid, gid))
	s.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	s.yarn(s.sparkSubmit(append([]string{"--deploy-mode", "cluster"}, countJob...)...), "--credentials", "nobody.creds").ends(0)
	wantText(t, s.heddle("logs", "1").succeed().stdout.String(), counted, "accounts: nobody nobody")
}

func TestYarnFlinkFinishesInApplicationMode(t *testing.T) {
	spark, flink := sparkHomes(t)[0], os.Getenv("HEDDLE_FLINK_HOME")
	if flink == "" {
		t.Skip("Flink is not here: 'make test-yarn' installs it and runs this test, or name it in HEDDLE_FLINK_HOME")
	}
	s := newYarnSite(t, spark)
	for _, command := range [][]string{{"javac", "-proc:none", "-cp", flink + "/lib/*", "Sum.java"}, {"jar", "cfe", "sum.jar", "Sum", "Sum.class"}} {
		build := exec.Command(command[0], command[1:]...)
		build.Dir = s.home
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command[0], err, output)
		}
	}
	// Flink brings no Hadoop of its own, so the site says where the nodes have one.
	hadoop, err := filepath.Glob(spark + "/jars/hadoop-client-*.jar")
	must(t, err)
	must(t, os.Mkdir(s.path("site"), 0o755))
	s.write("site/yarn-site.xml", `<configuration><property><name>yarn.application.classpath</name>
		<value>$HADOOP_CONF_DIR,`+strings.Join(hadoop, ",")+`</value></property></configuration>`)
	must(t, os.Mkdir(s.path("flink"), 0o755))
	s.write("flink/config.yaml", `
jobmanager: {bind-host: 127.0.0.1, memory.process.size: 1g}
taskmanager: {bind-host: 127.0.0.1, host: 127.0.0.1, memory.process.size: 1200m}
rest: {bind-address: 127.0.0.1}
yarn.staging-directory: file://`+s.path("tmp")+`
env.java.opts.all: --add-opens=java.base/java.util=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED
`)
	s.startNodes("127.0.0.1", "127.0.0.1", "--env", "HADOOP_CONF_DIR="+s.path("site"))
	submit := s.java("HADOOP_CONF_DIR="+s.path("site"), "FLINK_CONF_DIR="+s.path("flink"), "FLINK_LIB_DIR="+flink+"/lib", heddlePath, "yarn", "--", "sh", "-c",
		`exec java -cp "$FLINK_LIB_DIR/*:$HADOOP_CONF_DIR:$0" org.apache.flink.client.cli.CliFrontend run-application -t yarn-application sum.jar`, strings.Join(hadoop, ":"))
	submit.ends(0)
	s.heddle("logs", "--follow", "1").ends(0).expect(`sum> 5050\n`)
	s.wantApp("1", "succeeded", 0)
}
