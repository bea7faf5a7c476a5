// Package state keeps the scheduler's state in the store: a Recorder turns what the core does into
// changes, and Open puts a core together again from what they left.
//
// A container is stored before its node hears of it, so usage is exact as soon as the records
// are loaded. Each record is small and changes by itself, so a commit costs what happened, whatever
// the size of the app. The records are described in state.proto.
package state

import (
	"strconv"

	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	clusterKey  store.Key = "cluster"
	appPrefix   store.Key = "app/"
	nodePrefix  store.Key = "node/"
	queuePrefix store.Key = "queue/"
)

// part is the kind of one of an app's records: the segment of its key after the app's number.
type part string

const (
	jobPart         part = "job"
	standingPart    part = "standing"
	askPart         part = "ask"
	progressPart    part = "progress"
	taskPart        part = "task"
	receiptPart     part = "receipt"
	restartPart     part = "restart"
	attemptsPart    part = "attempts"
	endedPart       part = "ended"
	failedPart      part = "failed"
	rendezvousPart  part = "rendezvous"
	hostPart        part = "host"
	annotationsPart part = "annotations"
	ticketPart      part = "ticket"
	finalPart       part = "final"
)

func appKey(id model.AppID, p part, numbers ...int32) store.Key {
	key := append(make([]byte, 0, 64), appPrefix...)
	key = append(append(strconv.AppendUint(key, uint64(id), 10), '/'), p...)
	for _, number := range numbers {
		key = strconv.AppendInt(append(key, '/'), int64(number), 10)
	}
	return store.Key(key)
}

func namedKey(id model.AppID, p part, name string) store.Key {
	return appKey(id, p) + "/" + store.Key(name)
}
