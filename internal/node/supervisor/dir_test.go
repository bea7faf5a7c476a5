package supervisor

import (
	"os"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/scheduler/model"
)

func TestAnEndIsFoundWhereverItWasStored(t *testing.T) {
	const record, end, live = `{"container":"c-1-1"}`, `{"exit":{"outcome":"failed"}}`, `{"group":7}`
	for name, c := range map[string]struct {
		record, state, damage string
		ended                 bool
	}{
		"not yet":                   {record: record, state: live},
		"in the record":             {record: record + "\n" + end, state: live, ended: true},
		"by the first release":      {record: record + "\n", state: end + "\n", ended: true},
		"cut short":                 {record: record + "\n" + end[:9], state: live, damage: "task.json is damaged"},
		"cut short and tried again": {record: record + "\n" + end[:9] + "\n" + end, state: live, ended: true},
		"cut short and concluded":   {record: record + "\n" + end[:9], state: end, ended: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := Dir(t.TempDir())
			for file, text := range map[string]string{recordFile: c.record, stateFile: c.state} {
				if err := os.WriteFile(dir.Path(file), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			var read struct{ Container string }
			if err := dir.LoadRecord(&read); err != nil || read.Container != "c-1-1" {
				t.Errorf("the record is %+v, %v", read, err)
			}
			state, err := dir.State()
			if (err != nil) != (c.damage != "") || err != nil && !strings.Contains(err.Error(), c.damage) {
				t.Errorf("got the error %v, want %q", err, c.damage)
			}
			if c.ended && (state.Exit == nil || state.Exit.Outcome != model.Failed) || !c.ended && (state.Exit != nil || state.Group != 7) {
				t.Errorf("the state is %+v", state)
			}
		})
	}
}
