package yamldoc

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/resource"
)

// checkReader reads each text as a key's value, and wants the value given or the words given.
func checkReader[T any](t *testing.T, read func(Node) T, good map[string]T, bad map[string]string) {
	t.Helper()
	value := func(text string) Node { return mustParse(t, "key: "+text).Fields("key").Get("key") }
	for text, want := range good {
		node := value(text)
		if got := read(node); !cmp.Equal(got, want) || node.Err() != nil {
			t.Errorf("%s: got %v, %v; want %v", text, got, node.Err(), want)
		}
	}
	for text, says := range bad {
		node := value(text)
		read(node)
		if err := node.Err(); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v; want one problem that says %q", text, err, says)
		}
	}
}

func TestDuration(t *testing.T) {
	checkReader(t, func(n Node) time.Duration { return n.Duration(7) }, map[string]time.Duration{
		"30s": 30 * time.Second, "2h": 2 * time.Hour, "1d": 24 * time.Hour, "1h30m": 90 * time.Minute,
		"1d 12h": 36 * time.Hour, "1.5d": 36 * time.Hour, "1w": 168 * time.Hour, "10 min": 10 * time.Minute,
		"30S": 30 * time.Second, "500ms": 500 * time.Millisecond, "0": 0, "0s": 0, "null": 7, "~": 7,
	}, map[string]string{
		"30": "needs a unit", "1h30": "not a duration", "-1s": "negative", "1M": `unknown unit "M"`, "1y": "unknown unit",
		"1:30": "not a duration", "200000d": "too long", "106000d106000d": "too long", "": "missing", `""`: "not a duration",
		"[1s]": "found a list",
	})
	if got, err := ParseDuration("2d"); got != 48*time.Hour || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := ParseDuration("2"); err == nil || !strings.HasPrefix(err.Error(), `"2" needs a unit`) {
		t.Errorf("got %v", err)
	}
}

func TestPercent(t *testing.T) {
	checkReader(t, func(n Node) float64 { return n.Percent(7) },
		map[string]float64{"60%": 60, "60 %": 60, "60\u00a0%": 60, `"33.3%"`: 33.3, ".5%": 0.5, "100%": 100, "0": 0, "null": 7},
		map[string]string{
			"60": "no percent sign", "0.6": "no percent sign", "101%": "out of range", "-1%": "out of range",
			"60,5%": "comma", "NaN%": "not a percentage", "60%%": "not a percentage",
		})
}

func TestBool(t *testing.T) {
	checkReader(t, func(n Node) bool { return n.Bool(false) }, map[string]bool{"true": true, "Yes": true, "ON": true, `"true"`: true}, nil)
	checkReader(t, func(n Node) bool { return n.Bool(true) },
		map[string]bool{"False": false, "no": false, "off": false, "~": true},
		map[string]string{"maybe": "neither true nor false", "1": "neither", "": "missing"})
}

func TestNumbers(t *testing.T) {
	checkReader(t, func(n Node) int { return n.Int(7, -5, 5000) },
		map[string]int{"12": 12, "-5": -5, "+3": 3, "010": 10, "1_000": 1000, "1e3": 1000, "2.0": 2, `" 4 "`: 4},
		map[string]string{"2.5": "not a whole number", "5001": "from -5 to 5000", "1,000": "comma", "0x10": "not a whole", "1e999": "not a whole"})
	checkReader(t, func(n Node) float64 { return n.Number(7, 0, 10) },
		map[string]float64{"0.5": 0.5, "2": 2, "null": 7},
		map[string]string{".nan": "not a number", "Inf": "not a number", "-1": "from 0 to 10"})
}

func TestEnum(t *testing.T) {
	checkReader(t, func(n Node) string { return Enum(n, "none", "fair", "fifo") },
		map[string]string{"fair": "fair", "Fair": "fair", "FIFO": "fifo", "null": "none"},
		map[string]string{"fiar": `did you mean "fair"?`, "random": "one of fair, fifo"})
}

func TestText(t *testing.T) {
	checkReader(t, func(n Node) string { return n.Text("none") },
		map[string]string{"1.10": "1.10", "no": "no", "2024-01-02": "2024-01-02", `""`: "", `"null"`: "null", "null": "none"},
		map[string]string{"": "missing", "{a}": "found a mapping"})
	checkReader(t, func(n Node) string { name, _ := n.Name(); return name },
		map[string]string{`" a "`: "a", "007": "007", "~": ""},
		map[string]string{`" "`: "empty", "": "missing", "[a]": "found a list"})
	checkReader(t, Node.Strings,
		map[string][]string{"[a, 1, no, null]": {"a", "1", "no", "null"}, "a": {"a"}, `["cn=a,dc=b"]`: {"cn=a,dc=b"}, "": nil},
		map[string]string{"a, b": "put brackets", `[a, ""]`: "key[1]: the name is empty", "[[a]]": "found a list", "{a: b}": "found a mapping"})
	checkReader(t, Node.StringMap,
		map[string]map[string]string{"{a: 010, b: yes, c: , d: ~}": {"a": "010", "b": "yes", "c": "", "d": "~"}, "{}": nil},
		map[string]string{"{a:b}": "space after the colon", "{a=b}": "space after the colon", "[a=b]": "found a list", "{a: [b]}": "key.a"})
}

func TestResources(t *testing.T) {
	checkReader(t, Node.Resources, map[string]resource.List{
		"{vcores: 0.5, Memory: 4 GB, gpu: 0}": {"cpu": 500, "memory": 4 << 30, "gpu": 0},
		"{gpu: 9223372036854775807}":          {"gpu": 1<<63 - 1},
		"{cpu: null}":                         nil,
	}, map[string]string{
		"{memory: 512}":       `key.memory: "512" needs a unit; write a size`,
		"{cpu: -1}":           `key.cpu: "-1" is negative; write cores`,
		"{cpu: 1, vcores: 1}": "cpu is already given",
		"{mem: 4Gi}":          `did you mean "memory"?`,
		"{cpu:4}":             "space after each colon",
		"{cpu: }":             "missing",
		"cpu=4":               "{cpu: 4, memory: 8Gi}",
	})
}

func TestNearest(t *testing.T) {
	keys := []string{"queues", "guarantee", "max", "maxApps", "maxRunningApps", "acl"}
	for word, want := range map[string]string{
		"gaurantee": "guarantee", "guaranteed": "guarantee", "queue": "queues", "Max": "max", "maximum": "max",
		"max_apps": "maxApps", "max-running-apps": "maxRunningApps", "acls": "acl", "a": "", "colour": "", "": "",
	} {
		if got, _ := Nearest(word, keys); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
	for name, want := range map[resource.Name]resource.Name{
		"gpus": "gpu", "cpus": "cpu", "cpi": "cpu", "memroy": "memory", "ram": "memory", "gpu": "", "tpu": "", "fpga": "", "vgpu": "",
	} {
		if got, _ := NearestKind(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
