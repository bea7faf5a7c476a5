package hadoop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/config"
)

func TestEveryFormOfTheSameKeysGivesTheSameQueues(t *testing.T) {
	want := mustImport(t, []byte(capacityXML("root.queues=a,b", "root.a.capacity=70", "root.b.capacity=30")), nil).Config
	if got := ends(want); got != "a 70; b 30" {
		t.Fatalf("got %s", got)
	}
	emr, rest := string(readFile(t, "testdata/emr-classification.json")), string(readFile(t, "testdata/scheduler-conf-rest.json"))
	ambari := string(readFile(t, "testdata/ambari.properties"))
	keys := strings.ReplaceAll(`{"@queues": "a,b", "@a.capacity": 70, "@b.capacity": 30.0}`, "@", capacityPrefix+"root.")
	for name, text := range map[string]string{
		"EMR":              emr,
		"EMR, a cluster":   `{"Cluster": {"Name": "etl", "Status": {"State": "WAITING"}, "Configurations": ` + emr + `}}`,
		"EMR, lower case":  `[{"classification": "spark", "properties": {"a.b": "c"}}, {"classification": "capacity-scheduler", "properties": ` + keys + `}]`,
		"REST":             rest,
		"REST, /conf":      strings.NewReplacer(`"property"`, `"properties"`, `"name"`, `"isFinal": false, "key"`).Replace(rest),
		"Ambari":           ambari,
		"Ambari, typed":    "\ufeff# queues\r\n\r\n" + strings.NewReplacer("=", " = ", "\n", "\r\n  ").Replace(ambari),
		"Ambari's API":     `{"href": "x", "items": [{"type": "capacity-scheduler", "properties": ` + keys + `}]}`,
		"Ambari blueprint": `{"configurations": [{"capacity-scheduler": {"properties_attributes": {}, "properties": ` + keys + `}}]}`,
		"keys alone":       keys,
	} {
		if diff := difference(want, mustImport(t, []byte(text), nil).Config); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestASpaceAfterTheEqualsSignStartsTheGroups(t *testing.T) {
	for line, want := range map[string]config.Access{
		"= eng":      {Groups: []config.Group{"eng"}},
		`=" eng"`:    {Groups: []config.Group{"eng"}},
		"=ana":       {Users: []config.User{"ana"}},
		" = ana eng": {Users: []config.User{"ana"}, Groups: []config.Group{"eng"}},
	} {
		text := fmt.Appendf(readFile(t, "testdata/ambari.properties"), "%sroot.acl_submit_applications%s\n", capacityPrefix, line)
		if diff := cmp.Diff(&want, mustImport(t, text, nil).Config.Root.ACL.Submit); diff != "" {
			t.Errorf("%q: %s", line, diff)
		}
	}
}

// EMR's classification holds only what was changed, so a key that it lacks need not have YARN's default.
func TestAYarnSiteClassificationIsReadAndAnyOtherIsLeftOut(t *testing.T) {
	result := mustImport(t, []byte(strings.Replace(string(readFile(t, "testdata/emr-classification.json")), "[", `[
{"Classification": "yarn-site", "Properties": {"yarn.resourcemanager.scheduler.monitor.enable": "true", "yarn.nodemanager.key": "hunter2"}},
{"Classification": "hive-site", "Properties": {"javax.jdo.option.ConnectionURL": "hunter2"}},`, 1)), nil)
	if cfg := result.Config; !cfg.Preemption.Enabled || len(cfg.Allocation.Max) > 0 ||
		strings.Contains(result.Text, "hunter2") || !strings.Contains(result.Text, "dropped: hive-site (line 3)") {
		t.Errorf("got\n%s", result.Text)
	}
}

func TestPreemptionIsOnOnlyIfTheMonitorRunsItsPolicy(t *testing.T) {
	const on, policies = "yarn.resourcemanager.scheduler.monitor.enable=true", "yarn.resourcemanager.scheduler.monitor.policies="
	const preempt = "org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.ProportionalCapacityPreemptionPolicy"
	const other = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueueManagementDynamicEditPolicy"
	for xml, want := range map[string]bool{
		oneLeaf(on):                               true,
		oneLeaf(on, policies+preempt):             true,
		oneLeaf(on, policies+other+",\n"+preempt): true,
		oneLeaf(on, policies+other):               false,
		oneLeaf(policies + preempt):               false,
	} {
		if got := mustImport(t, []byte(xml), nil).Config.Preemption.Enabled; got != want {
			t.Errorf("preemption is on: %t, for\n%s", got, xml)
		}
	}
}

func TestPriorityIsCappedAsInYARN(t *testing.T) {
	site := &File{"site.xml", []byte(capacityXML("yarn.cluster.max-application-priority=10"))}
	for _, xml := range []string{oneLeaf(), fairXML(`<queue name="a"/>`)} {
		for site, want := range map[*File]int32{nil: 0, site: 10} {
			result := mustImport(t, []byte(xml), site)
			if got := result.Config.Root.Children[0].MaxPriority; got == nil || *got != want || !strings.Contains(fmt.Sprint(result.Notes), "Heddle refuses") {
				t.Errorf("want a cap of %d, and a note, in\n%s", want, result.Text)
			}
		}
	}
}
