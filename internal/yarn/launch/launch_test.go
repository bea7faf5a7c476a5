package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/scheduler/model"
)

var testApp = &hadooppb.AppId{ClusterTimestamp: new(int64(1000)), Id: new(int32(7))}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runMaster runs the second attempt of a master.
func runMaster(t *testing.T, context *hadooppb.LaunchContext) (code int, stdout, stderr string) {
	t.Helper()
	process, err := Process(&hadooppb.Launch{
		Context: context, Container: ContainerID(testApp, 0, model.ContainerID{}), User: new("ann"), MasterSecret: []byte("secret"),
		Servers: []*hadooppb.Server{{Address: new("127.0.0.1:1")}},
	})
	check(t, err)
	task := Task{Dir: t.TempDir(), Environ: []string{
		"PATH=" + os.Getenv("PATH"), "HEDDLE_CONTAINER_ID=c-1003-12", "HEDDLE_TASK_ATTEMPT=1", "HEDDLE_CREDENTIALS=file",
	}}
	node := &Node{Address: "node1:45", CacheDir: t.TempDir(), CacheSize: 1 << 20}
	for _, env := range []map[string]string{node.Environment(), process.Env} {
		for name, value := range env {
			task.Environ = append(task.Environ, name+"="+value)
		}
	}
	output := func() *os.File {
		file, err := os.CreateTemp(t.TempDir(), "")
		check(t, err)
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
	out, errs := output(), output()
	task.Stdout, task.Stderr = out, errs
	code = Run(t.Context(), task)
	if left, _ := filepath.Glob(filepath.Join(node.CacheDir, "*", "*", tokenFile)); len(left) > 0 {
		t.Error("the tokens outlived the container")
	}
	read := func(file *os.File) string {
		content, err := os.ReadFile(file.Name())
		check(t, err)
		return string(content)
	}
	return code, read(out), read(errs)
}

func variables(pairs ...string) (all []*hadooppb.Variable) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		all = append(all, &hadooppb.Variable{Name: &name, Value: &value})
	}
	return all
}

func fileResource(link, path string, modified int64) *hadooppb.NamedLocalResource {
	return &hadooppb.NamedLocalResource{Link: &link, Resource: &hadooppb.LocalResource{
		Url: &hadooppb.Url{Scheme: new("file"), Path: &path}, Modified: &modified, Type: hadooppb.LocalResourceType_RESOURCE_FILE.Enum(),
	}}
}

func TestAContainerGetsItsFilesAndVariablesAndItsLogsAreForwarded(t *testing.T) {
	data := filepath.Join(t.TempDir(), "data")
	check(t, os.WriteFile(data, []byte("content\n"), 0o600))
	info, err := os.Stat(data)
	check(t, err)
	code, stdout, stderr := runMaster(t, &hadooppb.LaunchContext{
		Resources:   []*hadooppb.NamedLocalResource{fileResource("lib/link", data, info.ModTime().UnixMilli())},
		Environment: variables("FIRST={{SECOND}}<CPS>$FIRST:x", "SECOND=${NM_HOST}", "USER=root", "LONG="+strings.Repeat("x", specChunk)),
		Command: []string{
			`echo $FIRST $CONTAINER_ID {{USER}} ${#LONG} '\$kept \"quoted\"' $HEDDLE_CREDENTIALS$HEDDLE_YARN_SPEC_0`, "1> <LOG_DIR>/stdout;",
			"cat lib/link > <LOG_DIR>/a.log; grep -ac YARN_AM_RM_TOKEN $HADOOP_TOKEN_FILE_LOCATION >> <LOG_DIR>/a.log;",
			"mv <LOG_DIR>/a.log <LOG_DIR>/a.log.1; kill -USR1 \\$\\$",
		},
	})
	want := `node1::x container_e03_1000_0007_02_000012 ann 102400 $kept "quoted"` + "\n"
	if code <= 128 || stdout != want || stderr != "content\n1\n" {
		t.Errorf("got status %d, with\n%s\nand\n%s", code, stdout, stderr)
	}
}

func TestAFileThatCannotBeFetchedIsNamed(t *testing.T) {
	code, _, stderr := runMaster(t, &hadooppb.LaunchContext{
		Resources: []*hadooppb.NamedLocalResource{fileResource("link", "/absent/file", 0)}, Command: []string{"true"},
	})
	if code != codeCannotRun || !strings.Contains(stderr, "fetch file:///absent/file") {
		t.Errorf("got status %d, with %s", code, stderr)
	}
}

func TestWhatNoNodeCouldLaunchIsRefused(t *testing.T) {
	onS3 := fileResource("a", "/a", 0)
	onS3.Resource.Url.Scheme = new("s3a")
	for want, context := range map[string]*hadooppb.LaunchContext{
		"within the container's directory": {Resources: []*hadooppb.NamedLocalResource{fileResource("../a", "/a", 0)}},
		"s3a://, which is not supported":   {Resources: []*hadooppb.NamedLocalResource{onS3}},
		"name of an environment variable":  {Environment: variables("A;B=1")},
	} {
		context.Command = []string{"true"}
		if err := Check(context); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
