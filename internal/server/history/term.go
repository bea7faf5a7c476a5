package history

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/rpc/position"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/internal/server/store"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// keptTerms bounds the list of past terms. Positions from before those are taken on trust.
const keptTerms = 1000

// Term is the history as the leader knows it. It is safe for concurrent use.
type Term struct {
	db     *store.Store
	writer *store.Term
	past   *storedv1.History
	log    *slog.Logger
	// Refused nodes try again every second.
	logRefusal rate.Sometimes
}

// Begin checks the state, gives it a cluster id if it has none, and starts a term in an epoch of at least
// the given one. From then on the writer's commits have positions. It must come before any of them.
func Begin(ctx context.Context, db *store.Store, writer *store.Term, file *position.File, least model.Epoch, log *slog.Logger) (*Term, error) {
	last, err := state.LastTerm(ctx, writer)
	if err != nil {
		return nil, err
	}
	r, err := check(ctx, db, file)
	if err != nil {
		return nil, err
	}
	seen := file.Get()
	start := position.Position{
		// An empty state that was accepted keeps the id that the nodes know.
		Cluster:  cmp.Or(r.latest.Cluster, seen.Cluster, position.NewClusterID()),
		Epoch:    max(uint64(least), max(last.GetEpoch(), r.latest.Epoch, seen.Epoch)+1),
		Revision: r.latest.Revision,
	}
	if r.past.GetAccepted() {
		log.Warn("going on from a state that an operator accepted: tasks that it does not know will be killed")
	}
	past := r.pastBefore(start.Epoch, last)
	value, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, past)
	if err != nil {
		return nil, err
	}
	err = writer.Replace(ctx, store.Change{Key: termsKey, Value: value}, store.Change{Key: store.PositionKey, Value: start.Encode()}, store.Change{Key: missingKey})
	if err != nil {
		return nil, err
	}
	file.Set(start)
	writer.Track(start, file.Set)
	return &Term{db: db, writer: writer, past: past, log: log, logRefusal: rate.Sometimes{Interval: time.Minute}}, nil
}

// pastBefore returns the history with the latest term closed, given what that left in the cluster's record.
func (r *records) pastBefore(epoch uint64, last *storedv1.Cluster) *storedv1.History {
	switch {
	case r.past.GetAccepted():
		return &storedv1.History{AcceptedEpoch: epoch - 1}
	case r.past == nil || r.latest.Epoch == 0 || last.GetEpoch() > r.latest.Epoch:
		// The last server kept no history.
		return &storedv1.History{AcceptedEpoch: last.GetEpoch()}
	}
	closed := &storedv1.PastTerm{Epoch: r.latest.Epoch, Revision: r.latest.Revision}
	if last.GetEpoch() == r.latest.Epoch {
		closed.LastContainer = last.GetLastContainer()
	}
	past := &storedv1.History{AcceptedEpoch: r.past.GetAcceptedEpoch(), Terms: append(r.past.GetTerms(), closed)}
	if len(past.Terms) > keptTerms {
		past.AcceptedEpoch, past.Terms = past.Terms[0].GetEpoch(), past.Terms[1:]
	}
	return past
}

// CheckOthers refuses the state if a standby has done so since the term began.
func (t *Term) CheckOthers(ctx context.Context) error {
	r, err := read(ctx, t.db)
	if err == nil && !r.includes(r.missing) {
		return olderState(t.db, lacks("another server", r.missing))
	}
	return err
}

// Admit refuses a node whose tasks the state would wrongly kill or forget. If the state is older than what
// an awaited node has seen, the term ends too, since it would count that node as lost and run its tasks
// again. No other node can end it.
func (t *Term) Admit(ctx context.Context, node *heddlev1.Register, awaits func(context.Context, model.NodeID) (bool, error)) error {
	seen, err := position.FromProto(node.GetLastSeen())
	if err != nil {
		return wire.Invalid("last_seen", "%v", err)
	}
	r, name := &records{past: t.past, latest: t.writer.Position()}, model.NodeID(node.GetNode().GetName())
	var evidence string
	switch seen.Cluster {
	case "":
		container, found := r.firstUnknown(node)
		if !found {
			return nil
		}
		seen = position.Position{Cluster: r.latest.Cluster, Epoch: uint64(container.Epoch), Revision: math.MaxUint64}
		evidence = fmt.Sprintf("node %.253q has the container %s, which it never granted", name, container)
	case r.latest.Cluster:
		if r.includes(seen) {
			return nil
		}
		evidence = lacks(fmt.Sprintf("node %.253q", name), seen)
	default:
		return t.refuse(name, fmt.Sprintf("the node belongs to cluster %s, and this server's state is of cluster %s. Check the server's --state-dir, --etcd "+
			"and --etcd-prefix. To join this cluster on purpose, which kills the node's tasks, start the agent with --join-cluster %[2]s, "+
			"or a server that has --with-node with --node-join-cluster %[2]s", seen.Cluster, r.latest.Cluster))
	}
	awaited, err := awaits(ctx, name)
	if err != nil {
		return err
	}
	// A leader that is deposed, and so only seems to be behind, fails to write.
	if awaited && t.writer.Replace(ctx, store.Change{Key: missingKey, Value: seen.Encode()}) == nil {
		t.writer.Abort(olderState(t.db, evidence))
	}
	return t.refuse(name, fmt.Sprintf("the server's state is an older copy, or the wrong one: %s. Give the server the right state. To go on from "+
		"this one, which kills the tasks that it does not know, stop the servers and run 'heddle state accept' with their --state-dir or --etcd", evidence))
}

func (t *Term) refuse(name model.NodeID, why string) error {
	t.logRefusal.Do(func() {
		t.log.Error("refusing a node, and leaving its tasks alone", "node", protocol.Clip(string(name)), "cause", why)
	})
	return status.Error(codes.Aborted, why)
}

// firstUnknown finds a container that the state cannot have granted, for a node that states no position.
func (r *records) firstUnknown(node *heddlev1.Register) (model.ContainerID, bool) {
	var ids []string
	for _, running := range node.GetRunning() {
		ids = append(ids, running.GetContainerId())
	}
	for _, completed := range node.GetCompleted() {
		ids = append(ids, completed.GetContainerId())
	}
	for _, text := range ids {
		id, err := model.ParseContainerID(text) // The manager refuses what is malformed.
		epoch := uint64(id.Epoch)
		if err == nil && epoch > r.past.GetAcceptedEpoch() && epoch != r.latest.Epoch && id.Serial > r.pastTerm(epoch).GetLastContainer() {
			return id, true
		}
	}
	return model.ContainerID{}, false
}
