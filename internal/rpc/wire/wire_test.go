package wire

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// declaredWords reads the typed string constants of a package from its source, since a list
// kept here would miss the next one to be added.
func declaredWords(t *testing.T, directory string) map[string][]string {
	paths, _ := filepath.Glob(filepath.Join(directory, "*.go"))
	words := map[string][]string{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 {
				continue
			}
			kind, typed := spec.Type.(*ast.Ident)
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok && typed && literal.Kind == token.STRING {
				word, _ := strconv.Unquote(literal.Value)
				words[kind.Name] = append(words[kind.Name], word)
			}
		}
	}
	return words
}

func covers[Word ~string, Value protoEnum](t *testing.T, enum Enum[Word, Value], words []string) {
	t.Helper()
	if len(words) == 0 {
		t.Errorf("found no words for %T", Word(""))
	}
	for _, word := range words {
		if got := enum.Word(enum.Value(Word(word))); string(got) != word {
			t.Errorf("%T %q has no value in the API", got, word)
		}
	}
}

func TestEveryWordHasAValue(t *testing.T) {
	words := declaredWords(t, "../../../scheduler/model")
	covers(t, AppStates, words["AppState"])
	covers(t, ClaimRules, words["ClaimRule"])
	covers(t, NodeStates, words["NodeState"])
	covers(t, NodeVerdicts, words["NodeVerdict"])
	covers(t, Outcomes, words["Outcome"])
	covers(t, QueueStates, words["QueueState"])
	covers(t, Reasons, words["Reason"])
	covers(t, Policies, declaredWords(t, "../../../config")["Policy"])
	same(t, heddlev1.Reason_REASON_NEVER_FITS, Reasons.Value(model.NeverFits))
	same(t, config.Policy(""), Policies.Word(99))
}

func TestLeftOutIsNotZero(t *testing.T) {
	job, err := ParseJob(&heddlev1.Job{Tasks: []*heddlev1.TaskGroup{
		{},
		{Count: new(int32(0)), Process: &heddlev1.Process{Duration: durationpb.New(0)}},
	}})
	same(t, nil, err)
	same(t, []model.TaskGroup{{Count: 1}, {Process: model.Process{Duration: new(time.Duration(0))}}}, job.Tasks)

	app := ReadApp(App(&model.AppStatus{Submitted: 5}))
	same(t, false, app.HasStarted)
	same(t, model.Time(0), app.Ended)
}

func TestAHugeCountStaysHuge(t *testing.T) {
	m := Job(&model.Job{Tasks: []model.TaskGroup{{Count: 1<<32 + 1}}})
	same(t, int32(math.MaxInt32), m.GetTasks()[0].GetCount())
}

func TestResourceNamesIgnoreCase(t *testing.T) {
	list, err := ParseResources("resources", &heddlev1.Resources{CpuMillis: 500, Other: map[string]int64{"GPU": 2}})
	same(t, nil, err)
	same(t, resource.List{resource.CPU: 500, resource.GPU: 2}, list)
}

func TestMalformedJobsNameTheField(t *testing.T) {
	other := func(amounts map[string]int64) *heddlev1.Shape {
		return &heddlev1.Shape{Resources: &heddlev1.Resources{Other: amounts}}
	}
	for _, test := range []struct {
		group       *heddlev1.TaskGroup
		field, says string
	}{
		{&heddlev1.TaskGroup{Shape: other(map[string]int64{"vcores": 1})}, "resources.other", "cpu_millis"},
		{&heddlev1.TaskGroup{Shape: other(map[string]int64{"gpu": 1, "Gpu": 1})}, "resources.other", "twice"},
		{&heddlev1.TaskGroup{Shape: other(map[string]int64{"g p u": 1})}, "resources.other", "only letters"},
		{&heddlev1.TaskGroup{Timeout: durationpb.New(-1)}, "timeout", "negative"},
		{&heddlev1.TaskGroup{Process: &heddlev1.Process{Duration: &durationpb.Duration{Seconds: 1, Nanos: -1}}}, "duration", "not a valid"},
		{&heddlev1.TaskGroup{Process: &heddlev1.Process{Env: map[string]string{"A": strings.Repeat("a", protocol.MaxProcessBytes)}}}, "command", "limit is 1048576"},
	} {
		_, err := ParseJob(&heddlev1.Job{Tasks: []*heddlev1.TaskGroup{{}, test.group}})
		refusal, ok := errors.AsType[*model.Refusal](err)
		if !ok || refusal.Code != model.Invalid || refusal.Field != "tasks[1]."+test.field || !strings.Contains(refusal.Message, test.says) {
			t.Errorf("got %v, want a refusal of %s that says %q", err, test.field, test.says)
		}
	}
}

func TestRefusalsMakeTheRoundTrip(t *testing.T) {
	for code, want := range map[model.Code]codes.Code{
		model.Invalid:   codes.InvalidArgument,
		model.NotFound:  codes.NotFound,
		model.Denied:    codes.PermissionDenied,
		model.Conflict:  codes.FailedPrecondition,
		model.Exhausted: codes.ResourceExhausted,
	} {
		for _, field := range []string{"", "tasks[0].count"} {
			refusal := &model.Refusal{Code: code, Field: field, Message: "no"}
			same(t, want, Status(refusal).Code())
			read, _ := ReadStatus(Status(refusal).Err())
			same(t, refusal, read)
			read, _ = errors.AsType[*model.Refusal](ReadRefusal(sent(t, Refusal(refusal))))
			same(t, refusal, read)
		}
	}
	if refusal, ok := ReadStatus(errors.New("broken")); ok {
		t.Errorf("read a plain error as %v", refusal)
	}
}
