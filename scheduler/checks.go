package scheduler

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// An executor under these is likely to be a slip of the unit.
const (
	tinyExecutorCPU    = resource.Core / 100
	tinyExecutorMemory = 32 * resource.MiB
)

// request is a task group, or a driven app's ask, on its way through the checks.
type request struct {
	// list and index say where it was given. A master has no index.
	list  string
	index int
	// group is a shallow copy of what was given, so that its resources can be rounded.
	group           *model.TaskGroup
	workload        model.Workload
	managed, master bool
	size, executor  vector
}

const noIndex = -1

func (r *request) field() string {
	if r.index == noIndex {
		return r.list
	}
	return fmt.Sprintf("%s[%d]", r.list, r.index)
}

// blame completes the field of a refusal. Checks name only the part within the request, such as
// ".name", so that one which passes builds no text.
func (r *request) blame(err error) error {
	if refusal, refused := errors.AsType[*model.Refusal](err); refused {
		refusal.Field = r.field() + refusal.Field
	}
	return err
}

// checkEach runs each check on all the requests before the next, so that the error reported is
// always the most basic one.
func checkEach(requests []*request, checks ...func(*request) error) error {
	for _, check := range checks {
		for _, r := range requests {
			if err := check(r); err != nil {
				return r.blame(err)
			}
		}
	}
	return nil
}

// checkForm runs the checks that do not depend on the queue: identifiers, uniqueness, the
// executor, and whether the resources are valid.
func (s *Scheduler) checkForm(requests []*request) error {
	named := map[string]*request{}
	unique := func(r *request) error {
		if earlier, taken := named[r.group.Name]; taken && r.group.Name != "" {
			return model.Refuse(model.Invalid, ".name", "%q is already the name of %s", r.group.Name, earlier.field())
		}
		named[r.group.Name] = r
		return nil
	}
	executor := func(r *request) (err error) {
		r.executor, err = s.checkAmounts(r.group.Executor, ".executor")
		return err
	}
	resources := func(r *request) (err error) {
		r.size, err = s.checkAmounts(r.group.Resources, ".resources")
		return err
	}
	if err := checkEach(requests, checkIdentifiers, unique, checkSettings, executor, resources); err != nil {
		return err
	}
	_, err := s.checkTotal(requests)
	return err
}

func checkText(text, field string) error {
	switch {
	case len(text) > model.MaxTextLength:
		return model.Refuse(model.Invalid, field, "is %d bytes long, and the limit is %d", len(text), model.MaxTextLength)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return model.Refuse(model.Invalid, field, "%q is not text", text)
	}
	return nil
}

func checkName[T ~string](name T, field string) error {
	if name == "" {
		return model.Refuse(model.Invalid, field, "must not be empty")
	}
	return checkText(string(name), field)
}

func checkNames[T ~string](names []T, most int, field string) error {
	if len(names) > most {
		return model.Refuse(model.Invalid, field, "has %d entries, and the limit is %d", len(names), most)
	}
	for _, name := range names {
		if err := checkName(name, field); err != nil {
			return err
		}
	}
	return nil
}

func checkLabels(labels model.Labels, field string) error {
	if len(labels) == 0 {
		return nil
	}
	keys := slices.Sorted(maps.Keys(labels))
	err := checkNames(keys, model.MaxLabels, field)
	for i := 0; err == nil && i < len(keys); i++ {
		err = checkText(labels[keys[i]], field+"."+keys[i])
	}
	return err
}

func firstError(errs ...error) error {
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

func checkIdentifiers(r *request) error {
	return firstError(
		checkText(r.group.Name, ".name"),
		checkLabels(r.group.Selector, ".selector"),
		checkNames(r.group.Prefer.Nodes, model.MaxPreferred, ".prefer.nodes"),
		checkNames(r.group.Prefer.Racks, model.MaxPreferred, ".prefer.racks"),
	)
}

func checkSettings(r *request) error {
	g := r.group
	switch {
	case !r.managed && g.Count < 0:
		return model.Refuse(model.Invalid, ".total", "must not be negative")
	case r.managed && g.Count < 1:
		return model.Refuse(model.Invalid, ".count", "must be at least 1")
	case r.master && g.Count != 1:
		return model.Refuse(model.Invalid, ".count", "an app has one master")
	case g.Retries < 0:
		return model.Refuse(model.Invalid, ".retries", "must not be negative")
	case g.Timeout < 0:
		return model.Refuse(model.Invalid, ".timeout", "must not be negative")
	}
	return checkProcess(&g.Process, r.master, "")
}

func checkProcess(p *model.Process, master bool, field string) error {
	hasNUL := func(text string) bool { return strings.ContainsRune(text, 0) }
	switch {
	case p.Duration != nil && len(p.Command) > 0:
		return model.Refuse(model.Invalid, field+".duration", "is for simulated tasks, so it cannot go with a command; to bound a command, use timeout")
	case p.Duration != nil && *p.Duration < 0:
		return model.Refuse(model.Invalid, field+".duration", "must not be negative")
	case len(p.Command) > 0 && p.Command[0] == "":
		return model.Refuse(model.Invalid, field+".command", "must start with the name of a program")
	case slices.ContainsFunc(p.Command, hasNUL):
		return model.Refuse(model.Invalid, field+".command", "holds a NUL character")
	case hasNUL(p.Workdir):
		return model.Refuse(model.Invalid, field+".workdir", "holds a NUL character")
	}
	for i, argument := range p.Command {
		if len(argument) > model.MaxArgumentLength {
			return model.Refuse(model.Invalid, field+".command", "argument %d is %d bytes long, and Linux allows %d: pass it in a file",
				i, len(argument), model.MaxArgumentLength)
		}
	}
	return checkEnvironment(p.Env, master, field+".env")
}

func checkEnvironment(env map[string]string, master bool, field string) error {
	if len(env) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		switch length := len(name) + len("=") + len(env[name]); {
		case name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(env[name], 0):
			return model.Refuse(model.Invalid, field, "%.64q cannot be set as an environment variable", name)
		case model.SetByNode(name) || master && model.SetForMaster(name):
			return model.Refuse(model.Invalid, field, "the node sets %s itself: leave it out, or use another name", name)
		case length > model.MaxArgumentLength:
			return model.Refuse(model.Invalid, field, "%.64q is %d bytes long with its value, and Linux allows %d: pass it in a file",
				name, length, model.MaxArgumentLength)
		}
	}
	return nil
}

// checkAmounts converts a list that names only known kinds, and nothing negative.
func (s *Scheduler) checkAmounts(list resource.List, field string) (vector, error) {
	if v, plain := s.kinds.plainVector(list); plain {
		return v, nil
	}
	for _, name := range list.Names() {
		switch {
		case !s.kinds.knows(name):
			return vector{}, model.Refuse(model.Invalid, field, "no node and no queue has a resource called %.64q; the known ones are %s", name, &s.kinds)
		case list[name] < 0:
			return vector{}, model.Refuse(model.Invalid, field+"."+string(name), "must not be negative")
		}
	}
	return s.kinds.vector(list), nil
}

// checkTotal adds up count x size, and refuses what is too large for the ledger.
func (s *Scheduler) checkTotal(requests []*request) (total vector, err error) {
	tasks := 0
	for _, r := range requests {
		if r.group.Count > model.MaxTasksPerApp-tasks {
			return total, model.Refuse(model.Invalid, r.field()+".count", "an app may have at most %d tasks", model.MaxTasksPerApp)
		}
		tasks += r.group.Count
		for i, each := range []*vector{&r.executor, &r.size} {
			if each.IsZero() {
				continue
			}
			kind, ok := total.CheckedAdd(each, max(r.group.Count, 1))
			if ok {
				kind = slices.IndexFunc(total[:], func(q resource.Quantity) bool { return q > maxPerApp })
			}
			if kind >= 0 {
				field := fmt.Sprintf("%s.%s.%s", r.field(), []string{"executor", "resources"}[i], s.kinds[kind])
				return total, model.Refuse(model.Invalid, field, "count x size overflows: an app may ask for at most %s", spell(s.kinds[kind], maxPerApp))
			}
		}
	}
	return total, nil
}

// checkUsage runs the checks on what a queue allows, and rounds the sizes that pass.
func (s *Scheduler) checkUsage(requests []*request, leaf *config.Queue) error {
	err := checkEach(requests, func(r *request) error {
		if r.size.IsZero() {
			return model.Refuse(model.Invalid, ".resources", "asks for nothing: give an amount, such as {cpu: 1, memory: 1Gi}")
		}
		if err := s.checkSize(&r.size, leaf, ".resources"); err != nil {
			return err
		}
		given := r.size
		if s.roundUp(&r.size, leaf); r.size != given || len(r.group.Resources) != kindsOf(&given).count() {
			r.group.Resources = s.kinds.list(&r.size)
		}
		return nil
	})
	if err != nil {
		return err
	}
	total, err := s.checkTotal(requests)
	return firstError(err, s.checkLedger(total))
}

func (s *Scheduler) checkLedger(added vector) error {
	for k := range added {
		if added[k] > 0 && added[k] > maxInLedger-s.root.books.Pending[k] {
			return model.Refuse(model.Exhausted, "", "the total of pending %s would overflow", s.kinds[k])
		}
	}
	return nil
}

func (s *Scheduler) checkSize(size *vector, leaf *config.Queue, field string) error {
	if len(leaf.MaxContainer)+len(s.config.Allocation.Max) == 0 {
		return nil
	}
	for k, name := range s.kinds {
		if most, set := leaf.MaxContainer[name]; set && size[k] > most {
			return model.Refuse(model.Invalid, field+"."+string(name), "%s is over the maxContainer of %s, which is %s",
				spell(name, size[k]), leaf.Path, spell(name, most))
		}
		if most, set := s.config.Allocation.Max[name]; set && size[k] > most {
			return model.Refuse(model.Invalid, field+"."+string(name), "%s is over allocation.max, which is %s", spell(name, size[k]), spell(name, most))
		}
	}
	return nil
}

// roundUp raises a size to allocation.min and to a whole number of steps, but never past a max. It
// gives no GPU, or any other kind but cpu and memory, to a task that asked for none.
func (s *Scheduler) roundUp(size *vector, leaf *config.Queue) {
	allocation := &s.config.Allocation
	for k, name := range s.kinds {
		if size[k] == 0 && k != cpuKind && k != memoryKind {
			continue
		}
		size[k] = max(size[k], min(allocation.Min[name], maxInLedger))
		if step := min(allocation.Step[name], maxInLedger); step > 0 {
			size[k] = (size[k] + step - 1) / step * step
		}
	}
	for _, most := range []resource.List{allocation.Max, leaf.MaxContainer} {
		if len(most) > 0 {
			size.LowerTo(new(s.kinds.limit(most)))
		}
	}
}

func (r *request) tinyExecutor() bool {
	cpu, memory := r.executor[cpuKind], r.executor[memoryKind]
	return cpu > 0 && cpu < tinyExecutorCPU || memory > 0 && memory < tinyExecutorMemory
}

func checkNode(spec *model.NodeSpec) error {
	if err := firstError(checkName(spec.ID, "name"), checkText(string(spec.Rack), "rack"), checkLabels(spec.Labels, "labels")); err != nil {
		return err
	}
	if spec.Workload&model.AnyWorkload == 0 {
		return model.Refuse(model.Invalid, "workload", "a node must take commands, simulated tasks or both")
	}
	if len(spec.Resources) > resource.MaxKinds {
		return model.Refuse(model.Invalid, "resources", "names %d kinds, and the limit is %d", len(spec.Resources), resource.MaxKinds)
	}
	empty := true
	for _, name := range spec.Resources.Names() {
		parsed, err := resource.ParseName(string(name))
		switch quantity := spec.Resources[name]; {
		case err != nil:
			return model.Refuse(model.Invalid, "resources", "%v", err)
		case parsed != name:
			return model.Refuse(model.Invalid, "resources", "%.64q must be written %q", name, parsed)
		case quantity < 0 || quantity > maxPerNode:
			return model.Refuse(model.Invalid, "resources."+string(name), "must be between 0 and %s", spell(name, maxPerNode))
		case quantity > 0:
			empty = false
		}
	}
	if empty {
		return model.Refuse(model.Invalid, "resources", "a node must offer something, such as cpu=4,memory=8Gi")
	}
	return nil
}

func sameTraits(a, b *model.NodeSpec) bool {
	return a.Rack == b.Rack && a.Workload == b.Workload && maps.Equal(a.Labels, b.Labels)
}

func checkPriority(priority int32, leaf *config.Queue) error {
	if most := leaf.MaxPriority; most != nil && priority > *most {
		return model.Refuse(model.Invalid, "priority", "%d is over the maxPriority of %s, which is %d", priority, leaf.Path, *most)
	}
	return nil
}
