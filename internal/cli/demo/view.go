package demo

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// frame is the cluster at one moment.
type frame struct {
	elapsed time.Duration
	totals  *model.Totals
	live    []model.AppStatus
	file    *heddlev1.ConfigStatus
	refusal string
}

// view redraws one screen on a terminal. Anywhere else it writes a log: the instructions once,
// each reload as it happens, and the tree every few seconds.
type view struct {
	out                         io.Writer
	screen                      *report.Screen
	limit                       time.Duration
	program, address, dashboard string
	queuePath, jobPath          string

	// These are what the log has covered so far.
	nextTree time.Duration
	lastRead model.Time
}

func newView(options *Options, c *cluster) *view {
	return &view{
		out: options.Out, screen: report.NewScreen(options.Out), limit: options.For,
		program: shellWord(cmp.Or(options.Program, "heddle")),
		address: c.server.Addr(), dashboard: "http://" + c.server.HTTPAddr() + "/",
		queuePath: c.queuePath, jobPath: c.jobPath,
	}
}

func (v *view) close() { v.screen.Close() }

func (v *view) show(now *frame) error {
	page := report.NewPage(v.out)
	if page.Interactive() {
		v.drawScreen(page, now)
		return v.screen.Show(page)
	}
	v.drawLog(page, now)
	return page.Print(v.out)
}

// drawScreen keeps the instructions on the same lines whatever comes and goes above them, so
// that they can be selected and copied.
func (v *view) drawScreen(page *report.Page, now *frame) {
	const linesForNews = 2
	clock := report.Duration(now.elapsed.Truncate(time.Second))
	if v.limit > 0 {
		clock += " of " + report.Duration(v.limit)
	}
	page.Line(report.Bold.Text("Heddle demo"), report.Faint.Textf("   %s   Ctrl-C stops it   Dashboard: ", clock), report.Accent.Text(v.dashboard))

	tree, news, help := &report.Page{Terminal: page.Terminal}, &report.Page{Terminal: page.Terminal}, &report.Page{Terminal: page.Terminal}
	tree.QueuesIn(now.totals, resource.CPU)
	drawReload(news, now.file, now.totals.At)
	if now.refusal != "" {
		news.Hanging(nil, report.Notice.Text(now.refusal))
	}
	v.drawHelp(help, now)

	// Besides its rows, the tree has five lines around them and one to spare for a note.
	room := page.Height - page.Len() - help.Len()
	treeLines := min(len(now.totals.Queues)+6, room-min(news.Len(), linesForNews))
	newsLines := min(room-treeLines, 3*linesForNews)
	page.Append(tree, treeLines)
	page.Append(news, newsLines)
	page.Append(help, help.Len())
}

func (v *view) drawLog(page *report.Page, now *frame) {
	const treeInterval = 5 * time.Second
	if v.nextTree == 0 {
		page.Linef("Heddle demo: a manager at %s, with its dashboard at %s", v.address, v.dashboard)
		v.drawHelp(page, now)
		v.nextTree, v.lastRead = treeInterval/2, wire.ReadTime(now.file.GetCurrent().GetApplyTime())
	}
	if read := lastRead(now.file); read != v.lastRead {
		v.lastRead = read
		page.Line()
		drawReload(page, now.file, 0)
	}
	if now.elapsed >= v.nextTree {
		v.nextTree = now.elapsed + treeInterval
		page.Line()
		page.Linef("After %s:", report.Duration(now.elapsed))
		page.QueuesIn(now.totals, resource.CPU)
		if now.refusal != "" {
			page.Linef("%s", now.refusal)
		}
	}
}

// lastRead is when the queue file came into the state that it is in.
func lastRead(file *heddlev1.ConfigStatus) model.Time {
	if file.GetRefused() {
		return wire.ReadTime(file.GetLastRefusal().GetRefuseTime())
	}
	return wire.ReadTime(file.GetCurrent().GetApplyTime())
}

// drawReload says what came of the latest edit, and how long ago unless now is 0. Until there is
// an edit, it says what to watch for.
func drawReload(page *report.Page, file *heddlev1.ConfigStatus, now model.Time) {
	ago := ""
	if now != 0 {
		ago = " " + report.Duration(now.Sub(lastRead(file)).Truncate(time.Second)) + " ago"
	}
	current := file.GetCurrent()
	switch {
	case file.GetRefused():
		problems := wire.ReadProblems(file.GetLastRefusal().GetProblems())
		page.Line(report.Bad.Text("Your edit was refused"+ago), report.Plain.Textf("; version %d stays in force.", current.GetVersion()))
		for i := range problems {
			problems[i].File = ""
		}
		page.Problems(report.Plain.Text("  "), problems)
	case current.GetSource() != heddlev1.ConfigSource_CONFIG_SOURCE_START:
		page.Line(report.Good.Text("Your edit was applied"+ago), report.Plain.Textf(", as version %d.", current.GetVersion()))
		page.Changes(new(wire.ReadChanges(current.GetChanges())))
		page.Warnings(current.GetWarnings())
	case file.GetLastRefusal() != nil:
		page.Line(report.Good.Text("The queue file is good again"), report.Plain.Text(", and as it was at the start."))
	default:
		page.Hanging(nil, report.Faint.Text("Research borrows whatever is idle. Whenever prod gets busy, enough of "+
			"research's tasks are marked, and then preempted, to give prod its share back. "+
			"In training, short jobs use the GPUs that wait for the next large one."))
	}
}

func (v *view) drawHelp(page *report.Page, now *frame) {
	command := func(format string, args ...any) report.Text { return report.Accent.Textf("  "+format, args...) }
	page.Line(report.Plain.Text("Edit and save "), report.Accent.Text(v.queuePath), report.Plain.Text(", or in another terminal:"))
	if v.address == dial.DefaultServer {
		page.Line(command("export HEDDLE_INSECURE=1"))
	} else {
		page.Line(command("export HEDDLE_INSECURE=1 HEDDLE_SERVER=%s", shellWord(v.address)))
	}
	page.Line(command("%s why %s", v.program, longestWaiting(now.live)))
	page.Line(command("%s apps --state pending,running", v.program))
	page.Line(command("%s submit --wait %s", v.program, shellWord(v.jobPath)))
}

// longestWaiting picks the oldest app with work that waits, which is the first until it is freed.
func longestWaiting(live []model.AppStatus) model.AppID {
	if i := slices.IndexFunc(live, func(app model.AppStatus) bool { return app.Pending > 0 }); i >= 0 {
		return live[i].ID
	}
	return 1
}

// shellWord quotes text if a shell would read it as anything but one plain word.
func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@%+,"
	if strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
