package wire

import (
	"github.com/heddle-sched/heddle/config"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// App converts an app's status.
func App(app *model.AppStatus) *heddlev1.App {
	m := &heddlev1.App{
		Id:         AppID(app.ID),
		Name:       app.Name,
		User:       string(app.User),
		Queue:      string(app.Queue),
		Priority:   app.Priority,
		Gang:       app.Gang,
		Driven:     app.Driven,
		Paused:     app.Paused,
		State:      AppStates.Value(app.State),
		Reason:     Reasons.Value(app.Reason),
		Message:    app.Message,
		ExitCode:   app.ExitCode,
		SubmitTime: Time(app.Submitted),
		EndTime:    Time(app.Ended),
		Tasks:      taskCounts(&app.TaskCounts),
		Allocated:  Amounts(app.Resources.Allocated),
		Pending:    Amounts(app.Resources.Pending),
		Marked:     Amounts(app.Resources.Marked),
		Nodes:      make(map[string]int64, len(app.Nodes)),
		Groups:     each(app.Groups, groupStatus),
		Receipts:   each(app.Receipts, Receipt),
		Restarts:   each(app.Restarts, Restart),

		Annotations:    app.Annotations,
		EstimatedStart: startEstimate(app.Start),
	}
	if app.HasStarted {
		m.StartTime = Time(app.Started)
	}
	for node, tasks := range app.Nodes {
		m.Nodes[string(node)] = int64(tasks)
	}
	return m
}

// ReadApp is the inverse of App.
func ReadApp(m *heddlev1.App) model.AppStatus {
	app := model.AppStatus{
		ID:         readAppID(m.GetId()),
		Name:       m.GetName(),
		User:       config.User(m.GetUser()),
		Queue:      config.Path(m.GetQueue()),
		Priority:   m.GetPriority(),
		Gang:       m.GetGang(),
		Driven:     m.GetDriven(),
		Paused:     m.GetPaused(),
		State:      AppStates.Word(m.GetState()),
		Reason:     Reasons.Word(m.GetReason()),
		Message:    m.GetMessage(),
		ExitCode:   m.GetExitCode(),
		Submitted:  ReadTime(m.GetSubmitTime()),
		Started:    ReadTime(m.GetStartTime()),
		Ended:      ReadTime(m.GetEndTime()),
		HasStarted: m.GetStartTime() != nil,
		TaskCounts: readTaskCounts(m.GetTasks()),
		Nodes:      make(map[model.NodeID]int, len(m.GetNodes())),
		Groups:     readEach(m.GetGroups(), readGroupStatus),
		Receipts:   readEach(m.GetReceipts(), ReadReceipt),
		Restarts:   readEach(m.GetRestarts(), ReadRestart),

		Annotations: m.GetAnnotations(),
		Start:       readStartEstimate(m.GetEstimatedStart()),
	}
	app.Resources.Allocated = ReadAmounts(m.GetAllocated())
	app.Resources.Pending = ReadAmounts(m.GetPending())
	app.Resources.Marked = ReadAmounts(m.GetMarked())
	for node, tasks := range m.GetNodes() {
		app.Nodes[model.NodeID(node)] = int(tasks)
	}
	return app
}

func taskCounts(c *model.TaskCounts) *heddlev1.TaskCounts {
	return &heddlev1.TaskCounts{
		Pending:   int64(c.Pending),
		Running:   int64(c.Running),
		Marked:    int64(c.Marked),
		Succeeded: int64(c.Succeeded),
		Failed:    int64(c.Failed),
		Preempted: int64(c.Preempted),
	}
}

func readTaskCounts(m *heddlev1.TaskCounts) model.TaskCounts {
	return model.TaskCounts{
		Pending:   int(m.GetPending()),
		Running:   int(m.GetRunning()),
		Marked:    int(m.GetMarked()),
		Succeeded: int(m.GetSucceeded()),
		Failed:    int(m.GetFailed()),
		Preempted: int(m.GetPreempted()),
	}
}

func groupStatus(g *model.GroupStatus) *heddlev1.GroupStatus {
	return &heddlev1.GroupStatus{
		Name:         g.Name,
		Count:        int64(g.Count),
		Spent:        int64(g.Spent),
		ListsIndexes: g.ListsIndexes,
		Resources:    Amounts(g.Resources),
		Tasks:        taskCounts(&g.TaskCounts),
		Measured:     MeasuredUse(g.Measured),
	}
}

func readGroupStatus(m *heddlev1.GroupStatus) model.GroupStatus {
	return model.GroupStatus{
		Name:         m.GetName(),
		Count:        int(m.GetCount()),
		Spent:        int(m.GetSpent()),
		ListsIndexes: m.GetListsIndexes(),
		Resources:    ReadAmounts(m.GetResources()),
		TaskCounts:   readTaskCounts(m.GetTasks()),
		Measured:     ReadMeasuredUse(m.GetMeasured()),
	}
}

// Restart converts the end of an attempt.
func Restart(r *model.Restart) *heddlev1.Restart {
	return &heddlev1.Restart{
		Number: int64(r.Number), Group: r.Group, Index: r.Index, Attempt: r.Attempt, Node: string(r.Node),
		End: Completion(r.Container, &r.Exit), EndTime: Time(r.Ended),
	}
}

// ReadRestart is the inverse of Restart.
func ReadRestart(m *heddlev1.Restart) model.Restart {
	end := m.GetEnd()
	container, _ := model.ParseContainerID(end.GetContainerId()) // The rest is of use without it.
	return model.Restart{
		Number: int(m.GetNumber()), Group: m.GetGroup(), Index: m.GetIndex(), Attempt: m.GetAttempt(),
		Container: container, Node: model.NodeID(m.GetNode()), Ended: ReadTime(m.GetEndTime()),
		Exit: model.Exit{Outcome: Outcomes.Word(end.GetOutcome()), Code: end.GetExitCode(), Message: end.GetMessage()},
	}
}

// Receipt converts the account of a preemption.
func Receipt(r *model.Receipt) *heddlev1.Receipt {
	return &heddlev1.Receipt{
		ContainerId: r.Container.String(),
		Node:        string(r.Node),
		Rule:        ClaimRules.Value(r.Rule),
		Victim:      party(&r.Victim),
		Claimant:    party(&r.Claimant),
		Resources:   Amounts(r.Resources),
		MarkTime:    Time(r.Marked),
		KillTime:    Time(r.Killed),
		LostSeconds: Amounts(r.LostSeconds),
	}
}

// ReadReceipt is the inverse of Receipt.
func ReadReceipt(m *heddlev1.Receipt) model.Receipt {
	container, _ := model.ParseContainerID(m.GetContainerId()) // The rest is of use without it.
	return model.Receipt{
		Container:   container,
		Node:        model.NodeID(m.GetNode()),
		Rule:        ClaimRules.Word(m.GetRule()),
		Victim:      readParty(m.GetVictim()),
		Claimant:    readParty(m.GetClaimant()),
		Resources:   ReadAmounts(m.GetResources()),
		Marked:      ReadTime(m.GetMarkTime()),
		Killed:      ReadTime(m.GetKillTime()),
		LostSeconds: ReadAmounts(m.GetLostSeconds()),
	}
}

func party(p *model.Party) *heddlev1.Party {
	return &heddlev1.Party{
		AppId:    AppID(p.App),
		User:     string(p.User),
		Queue:    string(p.Queue),
		Priority: p.Priority,
		Held:     Amounts(p.Held),
		Entitled: Amounts(p.Entitled),
	}
}

func readParty(m *heddlev1.Party) model.Party {
	return model.Party{
		App:      readAppID(m.GetAppId()),
		User:     config.User(m.GetUser()),
		Queue:    config.Path(m.GetQueue()),
		Priority: m.GetPriority(),
		Held:     ReadAmounts(m.GetHeld()),
		Entitled: ReadAmounts(m.GetEntitled()),
	}
}

// Admission makes the answer to a submission.
func Admission(a *model.Admission) *heddlev1.SubmitAppResponse {
	return &heddlev1.SubmitAppResponse{AppId: AppID(a.ID), Queue: string(a.Queue), Warnings: a.Warnings}
}

// ReadAdmission is the inverse of Admission.
func ReadAdmission(m *heddlev1.SubmitAppResponse) model.Admission {
	return model.Admission{ID: readAppID(m.GetAppId()), Queue: config.Path(m.GetQueue()), Warnings: m.GetWarnings()}
}
