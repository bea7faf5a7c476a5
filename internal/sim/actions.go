package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/format/jobfile"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// verb is one of the things that a step can do. Its error is the step's refusal.
type verb struct {
	key string
	do  func(r *run, argument yamldoc.Node) error
}

func verbs() []verb {
	return []verb{
		{"submit", (*run).submitJobs},
		{"reload", (*run).reload},
		{"kill", (*run).kill},
		{"killTasks", (*run).killTasks},
		{"update", (*run).update},
		{"pause", pausing(true)},
		{"resume", pausing(false)},
		{"move", (*run).move},
		{"fail", (*run).fail},
		{"addNodes", (*run).addNodeList},
		{"loseNode", onNode((*run).loseNode)},
		{"drain", (*run).drain},
		{"undrain", onNode(func(r *run, id model.NodeID) error { return r.core.Undrain(id) })},
		{"reserve", (*run).reserve},
	}
}

// operator takes every action but submit.
func operator() model.Caller { return model.Caller{User: "admin", ClusterAdmin: true} }

// submitJobs admits each job that it can, as so many submissions would.
func (r *run) submitJobs(list yamldoc.Node) error {
	items := list.Items()
	if len(items) == 0 && list.Err() == nil {
		list.Fail("there are no jobs to submit", "list at least one")
	}
	refusals := []error{list.Err()}
	for i, item := range items {
		err := r.submitJob(item)
		if err == nil {
			continue
		}
		r.refused++
		if len(items) > 1 {
			err = fmt.Errorf("job %d of %d: %w", i+1, len(items), err)
		}
		refusals = append(refusals, err)
	}
	return errors.Join(refusals...)
}

func (r *run) submitJob(item yamldoc.Node) error {
	job, owner, err := jobfile.FromNodeAmong(item, r.readApp)
	if err != nil {
		return err
	}
	r.users[owner.User] = true
	if _, taken := r.ids[job.Name]; taken {
		return fmt.Errorf("name: there is already an app %q, and names are unique in a scenario", job.Name)
	}
	id, err := r.submit(owner, job, r.endedBefore(job)...)
	if err == nil {
		r.ids[appKey(job.Name, id)] = id
	}
	return err
}

func (r *run) reload(source yamldoc.Node) error {
	cfg, err := readConfig(source)
	if err == nil {
		_, err = r.core.Reload(cfg)
	}
	return err
}

// kill leaves an app that has finished as it is, as a manager does.
func (r *run) kill(name yamldoc.Node) error {
	id := r.readApp(name)
	if err := name.Err(); err != nil || r.tally.live[id] == nil {
		return err
	}
	return r.core.Kill(operator(), id, "killed by the scenario")
}

func (r *run) move(argument yamldoc.Node) error {
	fields := argument.Fields("app", "queue")
	id, queue := r.readLiveApp(fields.Require("app")), fields.Require("queue").Text("")
	if err := argument.Err(); err != nil {
		return err
	}
	_, err := r.core.Move(operator(), id, queue)
	return err
}

// fail ends the app's oldest running tasks with an exit status of 1.
func (r *run) fail(argument yamldoc.Node) error {
	fields := argument.Fields("app", "count")
	id, count := r.readLiveApp(fields.Require("app")), fields.Get("count").Int(1, 1, model.MaxTasksPerApp)
	if err := argument.Err(); err != nil {
		return err
	}
	running := r.core.AppContainers(id)
	if count > len(running) {
		return fmt.Errorf("count: %d cannot fail, because the app has %s", count, report.Count(len(running), "running task"))
	}
	slices.SortFunc(running, func(a, b model.ContainerStatus) int { return cmp.Compare(a.ID.Serial, b.ID.Serial) })
	for _, task := range running[:count] {
		r.core.Complete(task.Node, task.ID, model.Exit{Outcome: model.Failed, Code: 1, Message: "failed by the scenario"})
	}
	return nil
}

func (r *run) addNodeList(list yamldoc.Node) error {
	groups := readNodes(list)
	if len(groups) == 0 && list.Err() == nil {
		list.Fail("there are no nodes to add", "list at least one")
	}
	if err := list.Err(); err != nil {
		return err
	}
	for _, group := range groups {
		if err := r.addGroup(group); err != nil {
			return err
		}
	}
	return nil
}

func onNode(do func(*run, model.NodeID) error) func(*run, yamldoc.Node) error {
	return func(r *run, name yamldoc.Node) error {
		id := model.NodeID(name.Text(""))
		if err := name.Err(); err != nil {
			return err
		}
		return do(r, id)
	}
}

func (r *run) drain(argument yamldoc.Node) error {
	name := argument
	var drain model.Drain
	if !argument.IsScalar() {
		fields := argument.Fields("node", "deadline", "at", "reason")
		name, drain.At, drain.Reason = fields.Require("node"), model.Time(fields.Get("at").Duration(0)), fields.Get("reason").Text("")
		if given := fields.Get("deadline"); given.IsSet() {
			drain.Deadline = new(given.Duration(0))
		}
	}
	return onNode(func(r *run, id model.NodeID) error { return r.core.Drain(id, drain) })(r, name)
}

func (r *run) reserve(argument yamldoc.Node) error {
	fields := argument.Fields("node", "resources", "from", "to")
	reservation := model.Reservation{
		Node:      model.NodeID(fields.Require("node").Text("")),
		Resources: fields.Require("resources").Resources(),
		From:      readOwners(fields.Get("from")),
		To:        readOwners(fields.Get("to")),
	}
	if err := argument.Err(); err != nil {
		return err
	}
	return r.core.Reserve(operator(), reservation)
}

func readOwners(list yamldoc.Node) []config.Path {
	var owners []config.Path
	for _, name := range list.Strings() {
		owners = append(owners, config.Rooted(name))
	}
	return owners
}

// readApp returns 0 only once a problem is noted.
func (r *run) readApp(name yamldoc.Node) model.AppID {
	text := name.Text("")
	if r.ids[text] == 0 && name.Err() == nil {
		exists(name, "app", text, maps.Keys(r.ids))
	}
	return r.ids[text]
}

func (r *run) readLiveApp(name yamldoc.Node) model.AppID {
	id := r.readApp(name)
	if id != 0 && r.tally.live[id] == nil {
		name.Fail("the app "+yamldoc.Quote(name.Text(""))+" has finished", "")
	}
	return id
}
