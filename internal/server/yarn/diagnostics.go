package yarn

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/server/logrelay"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// tailBytes of each of a master's streams have room for a stack trace.
	tailBytes = 8 << 10
	// tailTimeout is as long as a report waits for the master's node.
	tailTimeout = 10 * time.Second
)

// privateDiagnostics returns what the master of an app that has finished said, and if it failed, the end
// of what it wrote. They are for those who may read the app's logs.
func (c *call) privateDiagnostics(app *model.AppStatus, record *hadooppb.AppRecord) string {
	sources, err := c.manager.LogSources(c.ctx, c.token.caller(), app.ID)
	if err != nil {
		return ""
	}
	var text strings.Builder
	if record.GetDiagnostics() != "" {
		fmt.Fprintf(&text, "\n%s", record.GetDiagnostics())
	}
	if app.State != model.AppFailed || record.GetUnmanaged() {
		return text.String()
	}
	tails := c.masterTails(app, sources.Nodes)
	for _, stream := range []heddlev1.LogStream{heddlev1.LogStream_LOG_STREAM_STDERR, heddlev1.LogStream_LOG_STREAM_STDOUT} {
		if tail := bytes.TrimSpace(tails[stream]); len(tail) > 0 {
			fmt.Fprintf(&text, "\nThe end of the master's %s:\n%s", strings.ToLower(strings.TrimPrefix(stream.String(), "LOG_STREAM_")), tail)
		}
	}
	fmt.Fprintf(&text, "\nFor all of its output: heddle logs %s", app.ID)
	return strings.ToValidUTF8(text.String(), "")
}

// masterTails returns the last whole lines of the master's last attempt, or nothing if they cannot be had in time.
func (t *term) masterTails(app *model.AppStatus, nodes []model.NodeID) map[heddlev1.LogStream][]byte {
	ctx, cancel := context.WithTimeout(t.ctx, tailTimeout)
	defer cancel()
	request := &heddlev1.ReadLogsRequest{AppId: app.ID.String(), Group: masterGroup, Follow: true} // To follow is to ask all nodes at once.
	for _, restart := range app.Restarts {
		request.Positions = append(request.Positions, &heddlev1.LogPosition{ContainerId: restart.Container.String(), Node: string(restart.Node), Ended: true})
	}
	sources := func(context.Context) iter.Seq2[logrelay.Sources, error] {
		return func(yield func(logrelay.Sources, error) bool) {
			yield(logrelay.Sources{Submitted: app.Submitted, Nodes: nodes, Finished: true}, nil)
		}
	}
	tails, whole := map[heddlev1.LogStream][]byte{}, false
	_ = t.logs.Read(ctx, request, sources, func(response *heddlev1.ReadLogsResponse) error { // Without the end, there is no tail.
		entry := response.GetEntry()
		if entry == nil || entry.GetAttempt()+1 != attemptOf(app) {
			return nil
		}
		stream := entry.GetChunk().GetStream()
		tails[stream] = lastLines(append(tails[stream], entry.GetChunk().GetData()...))
		if entry.GetEnd() != nil {
			whole = true
			cancel()
		}
		return nil
	})
	if !whole {
		return nil
	}
	return tails
}

func lastLines(text []byte) []byte {
	if len(text) <= tailBytes {
		return text
	}
	text = text[len(text)-tailBytes:]
	if _, rest, found := bytes.Cut(text, []byte("\n")); found && len(rest) > 0 {
		return rest
	}
	return text
}
