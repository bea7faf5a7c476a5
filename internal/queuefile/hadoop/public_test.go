package hadoop

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/testing/publicdata"
)

// TestPublicFiles imports files from Hadoop and from other projects, which are not kept here.
func TestPublicFiles(t *testing.T) {
	folder := publicdata.Folder(t, "hadoop-conf")
	for name, want := range map[string]string{
		"capacity-hadoop-stock-default":          "default 100",
		"capacity-hadoop-sls":                    "sls_queue_1 25; sls_queue_2 25; sls_queue_3 50",
		"capacity-hadoop-router-reservable":      "default 50; decided 40; target 10",
		"capacity-hadoop-fs2cs-pass":             "default 100",
		"capacity-hadoop-fs2cs-fail":             "default.* 100",
		"capacity-submarine-absolute-gpu":        "default; dev",
		"capacity-yarn-docker-gpu-labels":        "gpu4 50; gpu1 50",
		"capacity-dynoyarn-user-limits":          "default 50; marathon 50",
		"capacity-sequenceiq-duplicate-key-crlf": "default 10; highPriority 70; lowPriority 20",
		"capacity-hadmin-lowercase-state":        "a 50; b 50",
		"fair-hadoop-fs2cs-conversion":           "default; users.john; users.joe; admins.alice; admins.bob; misc.a; misc.b",
		"fair-hadoop-unreachable-rule":           "default; users.joe; users.alice",
		"fair-hadoop-sls":                        "sls_queue_1; sls_queue_2; sls_queue_3",
		"fair-hadoop-doc-example":                "sample_queue.sample_sub_queue; sample_queue.sample_reservable_queue; secondary_group_queue.*",
		"fair-mrv1-doc-pool":                     "sample_pool",
		"fair-impala-extensions":                 "queueA; queueB; queueC; queueD",
		"fair-personal-fifo-default":             "dmp; charm; default",
	} {
		if got := ends(mustImport(t, readFile(t, filepath.Join(folder, name+".xml")), nil).Config); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}

	if _, err := Import(File{"old.xml", readFile(t, filepath.Join(folder, "capacity-ambari-mrv1.xml"))}, nil); err == nil || !strings.Contains(err.Error(), "Hadoop 1") {
		t.Errorf("the Hadoop 1 file: got %v", err)
	}

	runScenario(t, mustImport(t, readFile(t, filepath.Join(folder, "fair-impala-extensions.xml")), nil), []byte(`
config: queues.yaml
nodes: [{name: n, resources: {cpu: 8, memory: 8Gi}}]
steps:
  - at: 0s
    submit: [{name: no-vcores, queue: queueC, tasks: &tasks [{count: 9, resources: {cpu: 1, memory: 256Mi}}]}]
    expect: {apps: {no-vcores: {running: 4}}}
  - {at: 0s, submit: [{name: in-group, groups: [root], queue: queueB, tasks: *tasks}]}
  - {at: 0s, submit: [{name: stranger, user: root, queue: queueB, tasks: *tasks}], refused: may not submit}
  - {at: 0s, submit: [{name: no-queue, tasks: *tasks}], refused: rejects}
`))
}

// ends lists the queues without children, with .* after a parent, and a guarantee that is a percentage.
func ends(cfg *config.Config) string {
	var all []string
	for queue := range cfg.Queues() {
		if len(queue.Children) > 0 {
			continue
		}
		end := strings.TrimPrefix(string(queue.Path), "root.")
		if !queue.IsLeaf() {
			end += ".*"
		}
		if percent := queue.Guarantee.All; percent != nil {
			end += fmt.Sprint(" ", *percent)
		}
		all = append(all, end)
	}
	return strings.Join(all, "; ")
}
