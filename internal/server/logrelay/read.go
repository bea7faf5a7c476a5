package logrelay

import (
	"context"
	"errors"
	"io"
	"iter"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-sched/heddle/internal/rpc/logs"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// nodeTimeout is how long a read that is otherwise done waits for a node. It covers the restart of
	// an agent, and the nodes' return after that of a manager.
	nodeTimeout = 10 * time.Second
	// retryPause keeps a node whose answers break from being asked without end.
	retryPause = 100 * time.Millisecond
)

var errSilent = errors.New("its agent cannot be reached")

// Sources say where an app has run commands so far.
type Sources struct {
	Submitted model.Time
	Nodes     []model.NodeID
	Finished  bool
}

// Read sends an app's output to a reader who may have it. Sources yields the app's sources now, and
// after each change up to the one that finishes it, or until its context ends.
func (r *Relay) Read(ctx context.Context, request *heddlev1.ReadLogsRequest, sources func(context.Context) iter.Seq2[Sources, error],
	send func(*heddlev1.ReadLogsResponse) error,
) error {
	group, ctx := errgroup.WithContext(ctx)
	rd := &read{relay: r, request: request, send: send, began: time.Now(), closing: make(chan struct{})}
	rd.resumed = map[model.NodeID][]*heddlev1.LogPosition{}
	for _, position := range request.GetPositions() {
		node := model.NodeID(position.GetNode())
		rd.resumed[node] = append(rd.resumed[node], position)
	}
	group.Go(func() error {
		asked := map[model.NodeID]bool{}
		accepted := sync.OnceValue(func() error { return send(&heddlev1.ReadLogsResponse{}) })
		for now, err := range sources(ctx) {
			if err == nil {
				err = accepted()
			}
			if err != nil {
				return err
			}
			if !request.GetFollow() {
				return rd.inTurn(ctx, now)
			}
			for _, node := range now.Nodes {
				if !asked[node] {
					asked[node] = true
					group.Go(func() error { return rd.pump(ctx, node, now.Submitted, time.Now()) })
				}
			}
			if now.Finished {
				break
			}
		}
		close(rd.closing)
		return nil
	})
	return group.Wait()
}

// read is one reader's stream.
type read struct {
	relay   *Relay
	request *heddlev1.ReadLogsRequest
	// resumed has the request's positions, so that each node is sent only its own.
	resumed map[model.NodeID][]*heddlev1.LogPosition
	began   time.Time
	// closing is closed once no more tasks will start that the reader wants.
	closing chan struct{}

	mu   sync.Mutex
	send func(*heddlev1.ReadLogsResponse) error
}

// inTurn reads one node after another, which keeps each task's output together.
func (rd *read) inTurn(ctx context.Context, sources Sources) error {
	close(rd.closing)
	for _, node := range sources.Nodes {
		if err := rd.pump(ctx, node, sources.Submitted, rd.began); err != nil {
			return err
		}
	}
	return nil
}

// pump passes on one node's part, asking again for the rest whenever its answer breaks. It returns
// an error only if the reader has gone.
func (rd *read) pump(ctx context.Context, node model.NodeID, submitted model.Time, awaitedSince time.Time) error {
	positions := logs.NewPositions(rd.resumed[node])
	for {
		request := &heddlev1.ReadLogsRequest{
			AppId: rd.request.GetAppId(), Follow: rd.request.GetFollow(), Group: rd.request.GetGroup(), Index: rd.request.Index,
			Positions: positions.List(), Pace: rd.request.GetPace(),
		}
		readID, answered, hangUp := rd.relay.reads.open(node)
		question := &heddlev1.WatchLogReadsResponse{ReadId: readID, Request: request, AppSubmitTime: wire.Time(submitted)}
		answer, err := rd.ask(ctx, node, question, answered, awaitedSince)
		complete := false
		if answer != nil {
			complete, err = rd.pass(ctx, node, answer, hangUp, positions)
			awaitedSince = time.Now()
		} else {
			hangUp()
		}
		if errors.Is(err, errSilent) {
			return rd.sendProblem(node, err.Error())
		} else if complete || err != nil {
			return err
		}
		if !sleep.For(ctx, retryPause) {
			return ctx.Err()
		}
	}
}

// ask returns a node's answer, or nothing if the node left before it gave one. While the app runs,
// it waits for as long as that takes.
func (rd *read) ask(ctx context.Context, node model.NodeID, question *heddlev1.WatchLogReadsResponse, answered <-chan Answer,
	awaitedSince time.Time,
) (Answer, error) {
	var (
		reads   chan<- *heddlev1.WatchLogReadsResponse
		gone    <-chan struct{}
		giveUp  <-chan time.Time
		closing = rd.closing
	)
	l, arrived := rd.relay.find(node)
	if l != nil {
		reads, gone, awaitedSince = l.reads, l.gone.Done(), time.Now()
	}
	for {
		select {
		case reads <- question:
			reads = nil
		case answer := <-answered:
			return answer, nil
		case <-arrived:
			return nil, nil
		case <-gone:
			return nil, nil
		case <-closing:
			closing, giveUp = nil, time.After(time.Until(awaitedSince.Add(nodeTimeout)))
		case <-giveUp:
			return nil, errSilent
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// pass copies an answer to the reader, hangs up, and reports whether the node had sent all.
func (rd *read) pass(ctx context.Context, node model.NodeID, answer Answer, hangUp func(), positions logs.Positions) (complete bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer hangUp() // This ends the node's stream, and so a Recv that waits on it.
		select {
		case <-rd.closing:
			_ = answer.Send(&heddlev1.SendLogsResponse{AppFinished: true}) // If the stream has broken, Recv says so.
			<-ctx.Done()
		case <-ctx.Done():
		}
	}()
	for {
		message, broken := answer.Recv()
		switch {
		case broken != nil:
			return errors.Is(broken, io.EOF), ctx.Err()
		case message.GetEntry() != nil:
			positions.Advance(string(node), message.GetEntry())
			err = rd.tell(&heddlev1.ReadLogsResponse{Node: string(node), Event: &heddlev1.ReadLogsResponse_Entry{Entry: message.GetEntry()}})
		case message.GetProblem() != "":
			err = rd.sendProblem(node, message.GetProblem())
		}
		if err != nil {
			return false, err
		}
	}
}

func (rd *read) sendProblem(node model.NodeID, problem string) error {
	return rd.tell(&heddlev1.ReadLogsResponse{Node: string(node), Event: &heddlev1.ReadLogsResponse_Problem{Problem: protocol.Clip(problem)}})
}

func (rd *read) tell(response *heddlev1.ReadLogsResponse) error {
	rd.mu.Lock()
	defer rd.mu.Unlock()
	return rd.send(response)
}
