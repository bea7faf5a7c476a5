package hadoop

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzWhateverImportsIsValid(f *testing.F) {
	files, _ := filepath.Glob("testdata/*.xml")
	for _, file := range files {
		f.Add(readFile(f, file))
	}
	f.Fuzz(func(t *testing.T, data []byte) { _, _ = checkedImport(t, data, nil) })
}

// Changing bytes seldom gives well-formed XML, so this draws whole settings.
func FuzzWhateverSettingsImportAreValid(f *testing.F) {
	for seed := range uint64(100) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		d := draw{rand.New(rand.NewPCG(seed, 0))}
		for _, xml := range []string{d.capacity(), fairXML(d.fairQueues(0) + d.fairTop())} {
			t.Log(xml)
			_, _ = checkedImport(t, []byte(xml), nil)
		}
	})
}

type draw struct{ *rand.Rand }

// one picks among choices that are divided by |.
func (d draw) one(choices string) string {
	all := strings.Split(choices, "|")
	return all[d.IntN(len(all))]
}

const (
	someACLs    = "*| |ana|ana,bo eng| ops|a*,null|* "
	someTargets = "a|b.%user|%user|root.%primary_group.%user|%secondary_group|%secondary_group.%user|default|root|a.new|%application|%default|%specified|a..b|%default.%user"
)

func (d draw) capacity() string {
	values := [][2]string{
		{"capacity", "0|10|33.3|2w|0w|[memory=1024,vcores=0]|[memory=10%,vcores=2w]|[]"}, {"maximum-capacity", "-1|0|50|[memory=1Gi,vcores=0]|[vcores=0]"},
		{"user-limit-factor", "-1|0|1e-9|2.5"}, {"minimum-user-limit-percent", "0|25|100"}, {"user-settings.a.b.weight", "0|2"},
		{"maximum-applications", "-1|0|99999999999"}, {"max-parallel-apps", "-1|0|3"}, {"maximum-am-resource-percent", "-1|0.07|5"},
		{"maximum-allocation", "vcores=0|memory-mb=512,gpu=0"}, {"maximum-application-lifetime", "-1|0|3600|3610"}, {"state", "RUNNING|stopped"},
		{"ordering-policy", "fair|fifo|utilization"}, {"acl_submit_applications", someACLs}, {"acl_administer_queue", someACLs},
		{"disable_preemption", "true|false"}, {"auto-create-child-queue.enabled", "true"}, {"auto-queue-creation-v2.enabled", "true"},
	}
	settings := []string{"root.queues=" + d.one("a,b|a,b,default"), "root.a.queues=" + d.one("|b|b,default"), "queue-mappings-override.enable=" + d.one("true|false")}
	for range d.IntN(25) {
		pair := values[d.IntN(len(values))]
		settings = append(settings, d.one("|root.|root.a.|root.b.|root.a.b.|root.default.|root.b.leaf-queue-template.|root.*.auto-queue-creation-v2.template.")+pair[0]+"="+d.one(pair[1]))
	}
	var rules []string
	for range d.IntN(5) {
		rules = append(rules, fmt.Sprintf(`{"type": %q, "matches": %q, "policy": %q, "customPlacement": %q, "value": %q, "create": %s, "fallbackResult": %q}`,
			d.one("user|group|application"), d.one("*|*|a|[b"), d.one("custom|custom|custom|specified|reject|defaultQueue|setDefaultQueue"),
			d.one(someTargets), d.one("a|b.%user|%specified"), d.one("true|false"), d.one("skip|skip|placeDefault|reject")))
	}
	return capacityXML(append(settings, "mapping-rule-format=json", `mapping-rule-json={"rules": [`+strings.Join(rules, ",")+"]}")...)
}

const someSizes = "0 mb,0 vcores|1024mb,0vcores|4096 mb, 2 vcores|30%|0%|70% cpu, 20% memory|vcores=150%|gpu=1"

func (d draw) elements(most int, values [][2]string) (xml string) {
	for range d.IntN(most) {
		pair := values[d.IntN(len(values))]
		xml += fmt.Sprintf("<%s>%s</%[1]s>\n", pair[0], d.one(pair[1]))
	}
	return xml
}

func (d draw) fairQueues(depth int) (xml string) {
	for range d.IntN(4 - depth) {
		xml += fmt.Sprintf("<queue name=%q type=%q>\n%s%s</queue>\n", d.one("a|b|default|root|no|a b"), d.one("leaf|leaf|parent"), d.elements(6, [][2]string{
			{"weight", "0|0.5|1e-9|"}, {"minResources", someSizes}, {"maxResources", someSizes}, {"maxChildResources", someSizes}, {"maxContainerAllocation", someSizes},
			{"maxRunningApps", "0|5"}, {"maxAMShare", "-1|0.3"}, {"schedulingPolicy", "fair|drf|fifo"}, {"aclSubmitApps", someACLs}, {"aclAdministerApps", someACLs},
			{"allowPreemptionFrom", "true|false"}, {"minSharePreemptionTimeout", "-1|5"}, {"fairSharePreemptionTimeout", "0|60"}, {"fairSharePreemptionThreshold", "0.3|7"},
		}), d.fairQueues(depth+1))
	}
	return xml
}

func (d draw) fairTop() string {
	rule := func(names, inner string) string {
		return fmt.Sprintf("<rule name=%q create=%q queue=%q>%s</rule>\n", d.one(names), d.one("true|false"), d.one("|a|a.b|new.er|root|a..b"), inner)
	}
	const parents = "specified|user|primaryGroup|secondaryGroupExistingQueue|default"
	var rules string
	for range d.IntN(4) {
		if d.IntN(3) == 0 {
			rules += rule("nestedUserQueue|primaryGroup|secondaryGroupExistingQueue", rule(parents, ""))
		} else {
			rules += rule(parents+"|reject", "")
		}
	}
	return "<queuePlacementPolicy>" + rules + "</queuePlacementPolicy>" + d.elements(4, [][2]string{
		{"queueMaxResourcesDefault", someSizes}, {"queueMaxAppsDefault", "3"}, {"defaultQueueSchedulingPolicy", "drf|fifo"}, {"defaultMinSharePreemptionTimeout", "9"},
	})
}
