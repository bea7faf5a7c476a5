package wire

import (
	"fmt"
	"io/fs"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// filled returns a value in which every field is set, and no two numbers or names are alike. A
// field that is added to a type and not to its conversion therefore fails its round trip.
func filled[T any]() *T {
	value := new(T)
	new(filler).fill(reflect.ValueOf(value).Elem())
	return value
}

type filler struct{ last int64 }

func (f *filler) next() int64 { f.last++; return f.last }

func (f *filler) special(of any) any {
	switch of.(type) {
	case resource.List:
		return resource.List{resource.CPU: resource.Quantity(f.next()), resource.Memory: resource.Quantity(f.next()), "gpu": resource.Quantity(f.next())}
	case model.Amounts:
		return model.Amounts{resource.CPU: float64(f.next()) + .5, resource.Memory: float64(f.next()), "gpu": float64(f.next()) + .25}
	case model.Figures:
		return model.Figures{float64(f.next()) + .5, float64(f.next()), float64(f.next())}
	case [resource.MaxKinds]resource.Name:
		return [resource.MaxKinds]resource.Name{resource.CPU, resource.Memory, resource.GPU}
	case model.Indexes:
		return model.NewIndexes(model.IndexRange{First: 3, Last: 5}, model.IndexRange{First: 9, Last: 9})
	case model.Integral:
		return model.IntegralOfSeconds(float64(f.next()) + .5)
	case config.Path:
		return config.Root.Child(fmt.Sprint("q", f.next()))
	}
	for _, word := range []any{
		model.AppRunning, model.BehindStrictHead, model.ByMinShare, model.NodeBackingOff, model.ReservedAway,
		model.ByCgroups, model.QueueDraining, model.TimedOut, model.Simulated, config.FIFO, model.StdinOptional, fs.FileMode(0o027),
	} {
		if reflect.TypeOf(word) == reflect.TypeOf(of) {
			return word
		}
	}
	return nil
}

func (f *filler) fill(v reflect.Value) {
	if special := f.special(v.Interface()); special != nil {
		v.Set(reflect.ValueOf(special))
		return
	}
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(f.next())
	case v.CanUint():
		v.SetUint(uint64(f.next()))
	case v.CanFloat():
		v.SetFloat(float64(f.next()) + .5)
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString(fmt.Sprint("text", f.next()))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		f.fill(v.Index(0))
		f.fill(v.Index(1))
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		f.fill(key)
		f.fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	default:
		for i := range v.NumField() {
			f.fill(v.Field(i))
		}
	}
}

// sent returns a message as it would arrive.
func sent[M proto.Message](t *testing.T, m M) M {
	t.Helper()
	data, err := proto.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	arrived := m.ProtoReflect().New().Interface()
	if err := proto.Unmarshal(data, arrived); err != nil {
		t.Fatal(err)
	}
	return arrived.(M)
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func replyTrip[T any, M proto.Message](write func(*T) M, read func(M) T) func(*testing.T) {
	return func(t *testing.T) { same(t, *filled[T](), read(sent(t, write(filled[T]())))) }
}

func requestTrip[T any, M proto.Message](write func(*T) M, parse func(M) (T, error)) func(*testing.T) {
	return func(t *testing.T) {
		got, err := parse(sent(t, write(filled[T]())))
		if err != nil {
			t.Fatal(err)
		}
		same(t, *filled[T](), got)
	}
}

func TestEveryFieldMakesTheRoundTrip(t *testing.T) {
	t.Run("app", replyTrip(App, ReadApp))
	t.Run("admission", replyTrip(Admission, ReadAdmission))
	t.Run("explanation", replyTrip(Explanation, ReadExplanation))
	t.Run("node", replyTrip(Node, ReadNode))
	t.Run("measurement", replyTrip(func(m *model.Measurement) *heddlev1.Measurement { return Measurement("", m) }, ReadMeasurement))
	t.Run("audit", replyTrip(Audit, ReadAudit))
	t.Run("changes", replyTrip(func(c *effective.Changes) *heddlev1.ConfigChanges { return Changes(c, 1<<30) }, ReadChanges))
	t.Run("node spec", requestTrip(NodeSpec, ParseNodeSpec))
	t.Run("reservation", requestTrip(Reservation, ParseReservation))
	t.Run("asks", requestTrip(setAsks, ParseAsks))
	t.Run("job", func(t *testing.T) {
		job := filled[model.Job]()
		for _, group := range []*model.TaskGroup{job.Master, &job.Tasks[0], &job.Tasks[1]} {
			group.NoReplace, group.Avoid = false, nil // Only an ask has these.
		}
		got, err := ParseJob(sent(t, Job(job)))
		same(t, nil, err)
		same(t, job, got)
	})
	t.Run("completion", func(t *testing.T) {
		wantID, wantExit := filled[model.ContainerID](), filled[model.Exit]()
		id, exit, err := ParseCompletion(sent(t, Completion(*wantID, wantExit)))
		same(t, nil, err)
		same(t, *wantID, id)
		same(t, *wantExit, exit)
	})
	t.Run("problems", func(t *testing.T) {
		want := *filled[config.Problems]()
		same(t, want, ReadProblems(sent(t, &heddlev1.ConfigRefusal{Problems: Problems(want)}).GetProblems()))
	})
	t.Run("totals", func(t *testing.T) {
		totals := filled[model.Totals]()
		queues := each(totals.Queues, func(q *model.QueueStatus) *heddlev1.Queue { return sent(t, Queue(totals, q)) })
		users := each(totals.Users, func(u *model.UserStatus) *heddlev1.UserUsage { return sent(t, User(totals, u)) })
		same(t, totals, ReadTotals(sent(t, Cluster(totals)), queues, users))
	})
}

func setAsks(asks *[]model.Ask) *heddlev1.SetAsks {
	return &heddlev1.SetAsks{Asks: each(*asks, func(ask *model.Ask) *heddlev1.Ask {
		return &heddlev1.Ask{
			Name: ask.Name, Total: int64(ask.Total), Shape: Shape(&ask.Shape), Workload: Workload(ask.Workload),
			NoReplace: ask.NoReplace, AvoidNodes: Strings[string](ask.Avoid),
		}
	})}
}
