package hadoop

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/sim"
)

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// mustImport also checks what holds for every import.
func mustImport(t *testing.T, data []byte, site *File) *Result {
	t.Helper()
	result, err := checkedImport(t, data, site)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// checkedImport fails the test if a file that was read without fault gives a queue file that is
// not valid, or that means anything but what was read, or that lacks a note.
func checkedImport(t *testing.T, data []byte, site *File) (*Result, error) {
	t.Helper()
	im := newImporter("in.xml")
	scheduler := im.read(File{"in.xml", data}, site)
	if len(im.problems) > 0 {
		return nil, im.sortedProblems()
	}
	result, err := im.result(scheduler)
	if err != nil {
		t.Fatal(err)
	}
	if diff := difference(im.cfg, result.Config); diff != "" {
		t.Fatalf("the file does not say what was read:\n%s\n%s", diff, result.Text)
	}
	for _, note := range result.Notes {
		if !strings.Contains(result.Text, fmt.Sprintf("# %s: %s (", note.Fate, note.subject())) {
			t.Fatalf("no comment for %v in\n%s", note, result.Text)
		}
	}
	return result, nil
}

func difference(a, b *config.Config) string {
	return cmp.Diff(a, b, cmpopts.EquateEmpty(),
		cmpopts.IgnoreFields(config.Queue{}, "Line"), cmpopts.IgnoreFields(config.Rule{}, "Line"), cmpopts.IgnoreFields(config.Config{}, "Kinds"))
}

// capacityXML writes KEY=VALUE as properties, the first on line 2. Keys get the usual prefix, and XML is left as it is.
func capacityXML(settings ...string) string {
	lines := []string{"<configuration>"}
	for _, s := range settings {
		if key, value, _ := strings.Cut(s, "="); !strings.HasPrefix(s, "<") {
			if !strings.HasPrefix(key, "yarn.") {
				key = capacityPrefix + key
			}
			s = "<property><name>" + key + "</name><value>" + value + "</value></property>"
		}
		lines = append(lines, s)
	}
	return strings.Join(append(lines, "</configuration>"), "\n")
}

// oneLeaf is a file with the leaf root.a, whose further settings start on line 4.
func oneLeaf(settings ...string) string {
	return capacityXML(append([]string{"root.queues=a", "root.a.capacity=100"}, settings...)...)
}

func fairXML(body string) string { return "<allocations>\n" + body + "\n</allocations>" }

// A scenario NAME.TOPIC.yaml runs on what NAME.xml imports to.
func TestImportedFilesBehaveAsTheXMLSaid(t *testing.T) {
	scenarios, _ := filepath.Glob("testdata/scenarios/*.yaml")
	if len(scenarios) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, path := range scenarios {
		t.Run(filepath.Base(path), func(t *testing.T) {
			name, _, _ := strings.Cut(filepath.Base(path), ".")
			var site *File
			if name == "fair-plain" {
				site = &File{"yarn-site.xml", readFile(t, "testdata/yarn-site.xml")}
			}
			imported := mustImport(t, readFile(t, "testdata/"+name+".xml"), site)
			for _, warning := range imported.Config.Warnings() {
				if strings.HasPrefix(warning.Field, "placement") {
					t.Error(warning)
				}
			}
			runScenario(t, imported, readFile(t, path))
		})
	}
}

func runScenario(t *testing.T, imported *Result, text []byte) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "scenario.yaml")
	if err := errors.Join(os.WriteFile(path, text, 0o600), os.WriteFile(filepath.Join(dir, "queues.yaml"), []byte(imported.Text), 0o600)); err != nil {
		t.Fatal(err)
	}
	scenario, err := sim.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	result, err := scenario.Test(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, failure := range result.Failures {
		t.Error(failure)
	}
}

func TestHowAFileIsSavedMakesNoDifference(t *testing.T) {
	encode := func(e encoding.Encoding, label string) func(string) string {
		return func(text string) string {
			encoded, err := e.NewEncoder().String(strings.Replace(text, "UTF-8", label, 1))
			if err != nil {
				t.Fatal(err)
			}
			return encoded
		}
	}
	for _, name := range []string{"capacity-teams", "fair-teams"} {
		clean := string(readFile(t, "testdata/"+name+".xml"))
		want := mustImport(t, []byte(clean), nil)
		// The decoder counts no lines in such a file, so only the notes differ.
		if diff := difference(want.Config, mustImport(t, []byte(strings.ReplaceAll(clean, "\n", "\r")), nil).Config); diff != "" {
			t.Errorf("%s, CR: %s", name, diff)
		}
		for way, save := range map[string]func(string) string{
			"CRLF":                 strings.NewReplacer("\n", "\r\n").Replace,
			"padded names":         strings.NewReplacer("<name>", "<name> \t", "</name>", " </name>", `<queue name="`, `<queue name=" `).Replace,
			"CDATA":                strings.NewReplacer("<value>", "<value><![CDATA[", "</value>", "]]></value>").Replace,
			"XML 1.1":              strings.NewReplacer(`"1.0"`, `"1.1"`).Replace,
			"UTF-8 with a mark":    encode(unicode.UTF8BOM, "UTF-8"),
			"UTF-16":               encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16"),
			"UTF-16 saved as such": encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "UTF-8"),
			"Latin-1 saved again":  encode(unicode.UTF8BOM, "ISO-8859-1"),
			"Latin-1":              encode(charmap.ISO8859_1, "ISO-8859-1"),
			"a stray byte":         strings.NewReplacer("<!-- ", "<!-- \x92").Replace,
		} {
			if diff := cmp.Diff(want.Text, mustImport(t, []byte(save(clean)), nil).Text); diff != "" {
				t.Errorf("%s, %s: %s", name, way, diff)
			}
		}
	}
}

func TestSettings(t *testing.T) {
	const property = `<property name="yarn.scheduler.capacity.root.a.`
	for name, c := range map[string]struct {
		xml string
		// has and lacks are about the output without its comments, and note is part of one note.
		has, lacks, note string
	}{
		"defaults":           {xml: oneLeaf(), has: "maxPriority: 0 maxMasterShare: 10% queues: a: guarantee: 100% maxApps: 10000 users: {max: 1x}", note: "user-limit-factor: kept"},
		"last value wins":    {xml: oneLeaf("root.a.max-parallel-apps=1", "root.a.max-parallel-apps=2"), has: "maxRunningApps: 2", note: `line 4: yarn.scheduler.capacity.root.a.max-parallel-apps = "1": dropped`},
		"final":              {xml: oneLeaf(property+`max-parallel-apps" value="1" final="true"/>`, "root.a.max-parallel-apps=2"), has: "maxRunningApps: 1", note: "line 4 is final"},
		"empty value":        {xml: oneLeaf("root.a.max-parallel-apps=1", "root.a.max-parallel-apps="), has: "maxRunningApps: 1", note: "does not replace"},
		"variables":          {xml: oneLeaf("yarn.n=${yarn.m}2", "yarn.m=4", "root.a.max-parallel-apps=${yarn.n}"), has: "maxRunningApps: 42"},
		"environment":        {xml: oneLeaf("root.a.max-parallel-apps=${env.PATH:-7}"), has: "maxRunningApps: 7", note: "environment is not read"},
		"entity":             {xml: `<!DOCTYPE configuration [<!ENTITY n "9">]>` + oneLeaf("root.a.max-parallel-apps=&n;"), has: "maxRunningApps: 9"},
		"include":            {xml: oneLeaf(`<xi:include href="more.xml"/>`), note: `include = "more.xml": dropped: includes are never fetched`},
		"no top element":     {xml: strings.NewReplacer("<configuration>", "", "</configuration>", "").Replace(oneLeaf()), has: "guarantee: 100%", note: "repaired"},
		"unknown key":        {xml: oneLeaf("root.a.user-limit-facter=2"), note: "did you mean user-limit-factor?"},
		"secret":             {xml: oneLeaf("yarn.db.password=hunter2"), note: "yarn.db.password: dropped"},
		"obsolete key":       {xml: oneLeaf("root.a.acl_submit_jobs=ana"), lacks: "acl", note: "obsolete"},
		"undeclared queue":   {xml: oneLeaf("root.b.capacity=5"), note: `"b" is not among the queues of root`},
		"leaf key on parent": {xml: oneLeaf("root.user-limit-factor=5"), has: "max: 1x", note: "leaves alone"},
		"open root":          {xml: oneLeaf("root.a.acl_submit_applications=ana"), lacks: "acl", note: "keeps nobody out"},
		"wildcard admin":     {xml: oneLeaf("root.a.acl_administer_queue=ana *"), lacks: "acl", note: `"ana *": dropped: a wildcard admin`},
		"space in a list":    {xml: oneLeaf("root.acl_submit_applications=ana, bo"), has: "{users: [ana], groups: [bo]}", note: "first space"},
		"names stay text":    {xml: oneLeaf("root.acl_submit_applications=null,007,#a,no"), has: `["#a", "007", "no", "null"]`},
		"under 100":          {xml: oneLeaf("root.a.capacity=90"), has: "guarantee: 90% maxApps: 9000", note: "total 90%"},
		"no capacity":        {xml: oneLeaf("root.queues=a,b"), has: "b: guarantee: 0% maxApps: 0", note: "refuses every app"},
		"only a label":       {xml: oneLeaf("root.queues=a,b", "root.b.accessible-node-labels.x.capacity=50"), has: "maxApps: 5000", note: "labels only select"},
		"no max but a label's": {
			xml: oneLeaf("root.a.maximum-capacity=0", "root.a.accessible-node-labels=x", "root.a.accessible-node-labels.x.maximum-capacity=40"),
			has: "max: 40%", note: `"0": changed: YARN runs this queue on labelled nodes alone`,
		},
		"a template with only a label": {
			xml:   oneLeaf("root.a.auto-create-child-queue.enabled=true", "root.a.leaf-queue-template.maximum-capacity=0", "root.a.leaf-queue-template.accessible-node-labels.x.capacity=50"),
			lacks: "max: 0%", note: "labelled nodes alone",
		},
		"a max of 0":           {xml: oneLeaf("root.a.maximum-capacity=0"), has: "max: 0%", note: `"0": kept`},
		"a max beside a label": {xml: oneLeaf("root.a.maximum-capacity=10", "root.a.accessible-node-labels=x"), has: "max: 10%", note: "counts labelled ones too"},
		"units":                {xml: oneLeaf("root.a.capacity=[memory=1G,vcores=0,yarn.io/gpu=2]"), has: "guarantee: {memory: 953Mi, gpu: 2}", note: "the 0 for cpu"},
		"vector of weights":    {xml: oneLeaf("root.a.capacity=[memory=3w,vcores=3w]"), has: "weight: 3"},
		"user limits":          {xml: oneLeaf("minimum-user-limit-percent=25", "root.user-settings.a.b.weight=2"), has: "users: {minShare: 25%, max: 1x}", note: "2500 unfinished apps"},
		"apps in all":          {xml: oneLeaf("maximum-applications=100", "root.a.maximum-applications=500"), has: "root: maxApps: 100 "},
		"apps in all leaves":   {xml: oneLeaf("root.a.auto-queue-creation-v2.enabled=true"), has: "root: maxApps: 10000 "},
		"apps within all":      {xml: oneLeaf("maximum-applications=100"), has: "maxApps: 100", lacks: "root: maxApps"},
		"running under stop":   {xml: oneLeaf("root.state=stopped", "root.a.state=RUNNING"), has: "root: state: stopped", note: "repaired"},
		"odd queue name":       {xml: capacityXML("root.queues=a b", "root.a b.capacity=100"), has: "a_x20_b: guarantee: 100%", note: "renamed"},
		"template by *": {
			xml: oneLeaf("root.a.auto-queue-creation-v2.enabled=true", "root.*.auto-queue-creation-v2.template.capacity=2w"),
			has: "template: weight: 2 maxApps: 10000 maxMasterShare: 100%", lacks: "1x",
		},
		"nested default": {xml: oneLeaf("root.a.queues=default", "root.a.default.capacity=100"), has: "{queue: root.a.default}"},
		"app mapping":    {xml: oneLeaf("yarn.scheduler.queue-placement-rules.app-name=etl:a"), has: "{app: etl, queue: root.a}"},
		"mapping by name": {
			xml: oneLeaf("root.queues=a,default", "queue-mappings=u:%user:%user", "queue-mappings-override.enable=true"),
			has: `placement: - {queue: "root.{user}"} - {queue: root.default}`,
		},

		"zero minimum":      {xml: fairXML(`<queue name="a"><minResources>0 mb,0 vcores</minResources></queue>`), lacks: "guarantee"},
		"zero vcores":       {xml: fairXML(`<queue name="a"><maxResources>0vcores 2048MB</maxResources></queue>`), has: "max: {memory: 2Gi}", note: "0 vcores"},
		"no-break space":    {xml: fairXML("<queue name='a'><maxResources>2048\u00a0mb,\u00a01 vcores</maxResources></queue>"), has: "max: {cpu: 1, memory: 2Gi}"},
		"second space":      {xml: fairXML(`<queue name="root"><aclSubmitApps>ana eng ops</aclSubmitApps></queue>`), has: `groups: ["eng ops"]`, note: "as one name"},
		"minimum over":      {xml: fairXML(`<queue name="a"><minResources>2048mb,1vcores</minResources><maxResources>1024mb,2vcores</maxResources></queue>`), has: "max: {cpu: 2, memory: 2Gi}", note: "raises"},
		"written twice":     {xml: fairXML(`<pool name="a"><weight>2</weight></pool><queue name="a"><weight>3</weight></queue>`), has: "weight: 3", note: `weight = "2": dropped`},
		"beside root":       {xml: fairXML(`<queue name="root"/><queue name="a"/>`), has: "a: {}", note: "beside root"},
		"policy is own":     {xml: fairXML(`<defaultQueueSchedulingPolicy>FIFO</defaultQueueSchedulingPolicy><queue name="a"><queue name="b"/></queue>`), has: "b: policy: fifo", note: "repaired"},
		"default on root":   {xml: fairXML(`<queueMaxAppsDefault>5</queueMaxAppsDefault>`), has: "root: policy: fair maxRunningApps: 5", note: "root included"},
		"unknown element":   {xml: fairXML(`<queue name="a"><maxRuningApps>2</maxRuningApps></queue>`), note: "did you mean maxRunningApps?"},
		"unknown attribute": {xml: fairXML(`<queue name="a" weight="2"/>`), lacks: "weight", note: "attribute of <queue>"},
		"one user's limit":  {xml: fairXML(`<user name="ana"><maxRunningApps>2</maxRunningApps></user>`), note: "user ana"},
		"unreachable rule":  {xml: fairXML(`<queuePlacementPolicy><rule name="user"/><rule name="reject"/></queuePlacementPolicy>`), lacks: "reject", note: "never be reached"},
		"no creation": {
			xml: fairXML(`<queue name="a"/><queuePlacementPolicy><rule name="user" create="false"/><rule name="default"/></queuePlacementPolicy>`),
			has: "placement: - {user: a, queue: root.a} - {queue: root.default}",
		},
		"text that ends a comment": {xml: fairXML("<x>a&#10;root: {}&#13;&#x85;&#x2028;&#xFEFF;&#x9B;b</x>"), note: `a\nroot: {}\r\u0085\u2028\ufeff\u009bb`},
	} {
		t.Run(name, func(t *testing.T) {
			result := mustImport(t, []byte(c.xml), nil)
			var words []string
			for line := range strings.Lines(result.Text) {
				if !strings.HasPrefix(strings.TrimSpace(line), "#") {
					words = append(words, strings.Fields(line)...)
				}
			}
			if got := strings.Join(words, " "); !strings.Contains(got, c.has) || c.lacks != "" && strings.Contains(got, c.lacks) {
				t.Errorf("got %s\nwant %q and no %q", got, c.has, c.lacks)
			}
			if !slices.ContainsFunc(result.Notes, func(n Note) bool { return strings.Contains(n.String(), c.note) }) {
				t.Errorf("no note has %q:\n%s", c.note, result.Text)
			}
			for _, warning := range result.Config.Warnings() {
				if strings.HasPrefix(warning.Field, "placement") {
					t.Error(warning)
				}
			}
		})
	}
}

// Taking any one line out of a file either changes the result, or takes a note with it.
func TestNoSettingGoesSilently(t *testing.T) {
	for _, name := range []string{"capacity-teams", "capacity-rules", "fair-teams", "fair-plain"} {
		lines := strings.Split(string(readFile(t, "testdata/"+name+".xml")), "\n")
		whole := mustImport(t, []byte(strings.Join(lines, "\n")), nil)
		for i, line := range lines {
			// These say what YARN and Heddle both do anyway.
			if !strings.Contains(line, "</") || strings.Contains(line, ">0 mb, 0 vcores<") || strings.Contains(line, ">1.0</fairShare") {
				continue
			}
			without, err := Import(File{"in.xml", []byte(strings.Join(slices.Replace(slices.Clone(lines), i, i+1, ""), "\n"))}, nil)
			if err == nil && without.Text == whole.Text {
				t.Errorf("%s: nothing comes of line %d: %s", name, i+1, line)
			}
		}
	}
}

func TestSite(t *testing.T) {
	site := capacityXML("yarn.scheduler.minimum-allocation-mb=512", "yarn.scheduler.maximum-allocation-vcores=2",
		"yarn.resource-types.vcores.maximum-allocation=16", "yarn.nodemanager.address=x", "maximum-applications=50")
	result := mustImport(t, []byte(oneLeaf()), &File{"site.xml", []byte(site)})
	for _, want := range []string{
		"min: {cpu: 1, memory: 512Mi}\n  step: {cpu: 1, memory: 512Mi}\n  max: {cpu: 16, memory: 8Gi}", "maxApps: 50",
		`maximum-allocation-vcores = "2" (site.xml, line 3)`, "1 in all, such as yarn.nodemanager.address", "was not enforcing ACLs",
	} {
		if !strings.Contains(result.Text, want) {
			t.Errorf("no %q in\n%s", want, result.Text)
		}
	}
}

func TestPreemptionThatIsNewWithinALeafIsNoted(t *testing.T) {
	const on, fair = "yarn.resourcemanager.scheduler.monitor.enable=true", "root.a.ordering-policy=fair"
	const within = monitorPrefix + "intra-queue-preemption.enabled=true"
	for xml, want := range map[string]bool{
		oneLeaf(on, fair): true,
		oneLeaf(on, "minimum-user-limit-percent=25"):                                       true,
		oneLeaf(on, fair, within, "root.a.intra-queue-preemption.disable_preemption=true"): true,
		oneLeaf(on, fair, within):                                                          false,
		oneLeaf(on, fair, "root.a.disable_preemption=true"):                                false,
		oneLeaf(on):   false,
		oneLeaf(fair): false,
	} {
		notes := mustImport(t, []byte(xml), nil).Notes
		if got := strings.Contains(fmt.Sprint(notes), "preempt one another"); got != want {
			t.Errorf("noted: %t, for\n%s", got, xml)
		}
	}
}

func TestRefusals(t *testing.T) {
	many := func(format string, count int) string {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(items, "")
	}
	for want, xml := range map[string]string{
		`line 1: "root: {}" is not key=value`:              "root: {}",
		"line 1: the file is empty":                        " \n",
		"line 2: the JSON is not well formed":              "[\n,]",
		"the JSON holds no properties":                     `{"scheduler": {"schedulerInfo": {"type": "capacityScheduler"}}}`,
		`line 2: the key "a.b" is repeated`:                "{\"a.b\": 1,\n\"a.b\": 2}",
		"is UTF-16 with no byte-order mark":                "<\x00a\x00/\x00>\x00",
		"in the encoding that it declares":                 `<?xml version="1.0" encoding="UTF-16"?><allocations/>`,
		"holds bytes that are not UTF-8":                   capacityPrefix + "root.queues=jos\xe9",
		"line 1: project: this is not the file":            "<project/>",
		"line 3: the XML is not well formed":               fairXML("<queue name='a'>"),
		"line 1: this is a Hadoop 1 file":                  `<configuration><property name="mapred.capacity-scheduler.queue.default.capacity" value="100"/></configuration>`,
		"includes are never fetched":                       capacityXML(`<xi:include href="queues.xml"/>`),
		"line 4: the XML is not well formed: invalid char": `<!DOCTYPE c [<!ENTITY e SYSTEM "other.xml">]>` + oneLeaf("root.a.state=&e;"),
		"entity &b;":                     `<!DOCTYPE c [<!ENTITY a "x"><!ENTITY b "&a;&a;">]>` + oneLeaf("root.a.state=&b;"),
		"with its entities":              `<!DOCTYPE c [<!ENTITY a "` + strings.Repeat("x", 5000) + `">]>` + fairXML(strings.Repeat("&a;", 5000)),
		"larger than 16 MiB":             strings.Repeat(" ", maxSize+1),
		"more than 100 levels":           strings.Repeat("<a>", 200),
		"more than 32 levels":            fairXML(strings.Repeat("<queue name='a'>", 33) + strings.Repeat("</queue>", 33)),
		"more than 20000 queues":         capacityXML("root.queues=" + many("q%d,", maxQueues)),
		"the rules come to more than":    oneLeaf("queue-mappings=" + many("u:u%d:a,", 5000)),
		"more than 8 kinds":              oneLeaf("root.a.capacity=[" + many("k%d=1,", 6) + "]"),
		`unsupported charset: "klingon"`: `<?xml version="1.0" encoding="klingon"?><allocations/>`,
		"line 4: the XML is not well formed: invalid UTF-8; save the file": oneLeaf("root.acl_submit_applications=jos\xe9"),
		"total 120% (a 100 on line 3, b 20 on line 5)":                     oneLeaf("root.queues=a,b", "root.b.capacity=20"),
		`line 4: yarn.scheduler.capacity.root.a.capacity: `:                oneLeaf("root.a.capacity=12,5"),
		`"PAUSED" is not a state`:                                          oneLeaf("root.a.state=PAUSED"),
		`the variable "size" is not set`:                                   oneLeaf("root.a.capacity=${size}"),
		"go round in a circle":                                             oneLeaf("yarn.a=${yarn.a}", "root.a.state=${yarn.a}"),
		`"x:ana:a" is not a mapping`:                                       oneLeaf("queue-mappings=x:ana:a"),
		"line 2 of the JSON":                                               oneLeaf("mapping-rule-format=json", "mapping-rule-json={\n,}"),
		`rule 1: unknown field "polcy"`:                                    oneLeaf("mapping-rule-format=json", `mapping-rule-json={"rules": [{"polcy": "user"}]}`),
		`line 2: queue: the name "a.b" holds a dot`:                        fairXML(`<queue name="a.b"/>`),
		`line 2: maxResources: "1,024 mb, 2 vcores" is not`:                fairXML(`<queue name="a"><maxResources>1,024 mb, 2 vcores</maxResources></queue>`),
		`line 2: rule: "lottery" is not a rule`:                            fairXML(`<queuePlacementPolicy><rule name="lottery"/></queuePlacementPolicy>`),

		"administer_queue: the lists and rules come to": capacityXML("root.queues="+many("q%d,", 100),
			"root.*.auto-queue-creation-v2.template.acl_administer_queue="+strings.Repeat(",", 50_000),
			many(`<property name="`+capacityPrefix+`root.q%d.auto-queue-creation-v2.enabled" value="true"/>`, 100)),
		"applications: the lists and rules come to": capacityXML("root.queues="+many("q%d,", 1000),
			"root.acl_submit_applications="+strings.Repeat("a", 100_000),
			many(`<property name="`+capacityPrefix+`root.q%d.acl_submit_applications" value="bo"/>`, 1000)),
	} {
		if _, err := Import(File{"in.xml", []byte(xml)}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.300v, want %q", err, want)
		}
	}
}
