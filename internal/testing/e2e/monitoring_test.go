package e2e

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/heddle-sched/heddle/internal/testing/manual"
)

// A query is PromQL from the monitoring kit or the manual, with the text that its result fills in.
type query struct{ source, expr, template string }

func grafanaQueries(t *testing.T) (queries []query) {
	t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	if err := json.Unmarshal([]byte(manual.File(t, "deploy/grafana/heddle.json")), &dashboard); err != nil {
		t.Fatal(err)
	}
	fill := strings.NewReplacer("$job", "heddle", "$queue", "root.research", "$__rate_interval", "1m").Replace
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, query{"panel " + panel.Title, fill(target.Expr), target.LegendFormat})
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			parts := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(variable.Query)
			queries = append(queries, query{"variable " + variable.Name, fill(parts[1]), "{{" + parts[2] + "}}"})
		}
	}
	return queries
}

func manualQueries(t *testing.T) (queries []query) {
	t.Helper()
	_, table, _ := strings.Cut(manual.File(t, "docs/metrics.md"), "## Queries")
	for _, row := range regexp.MustCompile("\\| (.*) \\| `(.*)` \\|").FindAllStringSubmatch(table, -1) {
		queries = append(queries, query{source: row[1], expr: row[2]})
	}
	if len(queries) == 0 {
		t.Fatal("docs/metrics.md has no queries")
	}
	return queries
}

type rule struct {
	Alert, Record, Expr string
	Annotations         map[string]string
}

func alertRules(t *testing.T) (rules []rule) {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	if err := yaml.Unmarshal([]byte(manual.File(t, "deploy/prometheus/alerts.yml")), &file); err != nil {
		t.Fatal(err)
	}
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// A catalogue has, for each metric, its labels' names and each name="value" that it has.
type catalogue map[string][]string

func (c catalogue) add(series string) {
	name, labels, _ := strings.Cut(series, "{")
	c[name] = append(c[name], "job", "instance")
	for _, label := range regexp.MustCompile(`(\w+)="[^"]*"`).FindAllStringSubmatch(labels, -1) {
		c[name] = append(c[name], label...)
	}
}

// unknown returns the metrics, labels and labels' values that a query names and no series has.
func (c catalogue) unknown(q query) (missing []string) {
	var known, wanted []string
	for _, made := range regexp.MustCompile(`"(\w+)", "\$1"`).FindAllStringSubmatch(q.expr, -1) {
		known = append(known, made[1]) // By label_replace.
	}
	const labelLists, strs, numbers, keywords = `\b(?:by|on|without|ignoring) \(([^)]*)\)`, `"[^"]*"`, `\d[\w.]*`, `\w+\(|(?:and|or|unless|sum|max|count) `
	tokens := regexp.MustCompile(strings.Join([]string{labelLists, strs, numbers, keywords, `([\w:]+)(\{[^}]*\})?`}, "|"))
	for _, token := range tokens.FindAllStringSubmatch(q.expr, -1) {
		wanted = append(wanted, strings.Fields(strings.ReplaceAll(token[1], ",", " "))...)
		name := token[2]
		if name != "" && c[name] == nil {
			missing = append(missing, name)
		}
		known = append(known, c[name]...)
		for _, matcher := range regexp.MustCompile(`(\w+)(=~|!~|!=|=)("[^"]*")`).FindAllStringSubmatch(token[3], -1) {
			label := matcher[1]
			if label != "job" && !strings.Contains(matcher[2], "~") {
				label += "=" + matcher[3]
			}
			if !slices.Contains(c[name], label) {
				missing = append(missing, name+"{"+label+"}")
			}
		}
	}
	for _, use := range regexp.MustCompile(`\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`).FindAllStringSubmatch(q.template, -1) {
		wanted = append(wanted, use[1])
	}
	return append(missing, slices.DeleteFunc(wanted, func(label string) bool { return slices.Contains(known, label) })...)
}

// startScrapedDemo returns the HTTP address of a demo that has work in root.research.
func startScrapedDemo(t *testing.T) (address string, m *monitor) {
	t.Helper()
	address = startDemo(t, t.TempDir()).expect(`http://([^/]+)/`)[0]
	m = &monitor{t: t, url: "http://" + address + "/metrics"}
	m.await(`heddle_queue_containers_allocated_total{queue="root.research"}`, 1)
	return address, m
}

func TestMonitoringNamesOnlyWhatIsExported(t *testing.T) {
	t.Parallel()
	_, demo := startScrapedDemo(t)
	exported := catalogue{}
	exported.add("up")
	secure := newSite(t) // The demo has no credentials and no certificates.
	secure.heddle("creds", "issue", "--user", "ann").succeed()
	for _, source := range []*monitor{demo, {t: t, url: "http://" + secure.server.expect(`http=(\S+) `)[0] + "/metrics"}} {
		for series := range source.scrape() {
			exported.add(series)
		}
	}

	queries := append(grafanaQueries(t), manualQueries(t)...)
	for _, rule := range alertRules(t) {
		queries = append(queries, query{rule.Alert + rule.Record, rule.Expr, rule.Annotations["summary"] + rule.Annotations["description"]})
		// A recorded series is named after the labels that it keeps.
		if level, _, recorded := strings.Cut(rule.Record, ":"); recorded {
			exported[rule.Record] = strings.Split(level, "_")
		}
	}
	for _, q := range queries {
		if missing := exported.unknown(q); len(missing) > 0 {
			t.Errorf("%s names %q, which the server does not export", q.source, missing)
		}
	}

	for _, wrong := range []query{
		{expr: `rate(hedle_leader[5m])`}, {expr: `heddle_leader{queue="root"}`}, {expr: `heddle_nodes{state="misspelt"}`},
		{expr: `sum by (user) (heddle_nodes)`}, {expr: `heddle_nodes`, template: `{{ $labels.node }}`},
	} {
		if len(exported.unknown(wrong)) != 1 {
			t.Errorf("in %+v, the check found %q", wrong, exported.unknown(wrong))
		}
	}
}

func TestEveryAlertIsTestedAndDescribed(t *testing.T) {
	t.Parallel()
	var file struct {
		Tests []struct {
			Checks []struct {
				Name   string      `yaml:"alertname"`
				Firing []yaml.Node `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}
	if err := yaml.Unmarshal([]byte(manual.File(t, "deploy/prometheus/alerts_test.yml")), &file); err != nil {
		t.Fatal(err)
	}
	fires := map[string]bool{}
	for _, test := range file.Tests {
		for _, check := range test.Checks {
			fires[check.Name] = fires[check.Name] || len(check.Firing) > 0
		}
	}
	described := manual.Read(t, "docs/operations.md").Spans()
	for _, rule := range alertRules(t) {
		if name := rule.Alert; name != "" && (!fires[name] || !slices.Contains(described, name)) {
			t.Errorf("%s needs a test that makes it fire, and a row in docs/operations.md", name)
		}
	}
}
