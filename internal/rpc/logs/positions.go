// Package logs reads an app's output through a manager, across breaks in the connection.
package logs

import (
	"google.golang.org/protobuf/proto"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// Positions say, by container, how much has been read. Each end of a stream keeps them, so that
// after a break it can ask for exactly the rest.
type Positions map[string]*heddlev1.LogPosition

// NewPositions copies those of a request.
func NewPositions(list []*heddlev1.LogPosition) Positions {
	positions := make(Positions, len(list))
	for _, position := range list {
		positions[position.GetContainerId()] = proto.CloneOf(position)
	}
	return positions
}

// List copies them for a request.
func (p Positions) List() []*heddlev1.LogPosition {
	list := make([]*heddlev1.LogPosition, 0, len(p))
	for _, position := range p {
		list = append(list, proto.CloneOf(position))
	}
	return list
}

// Advance moves past a node's entry, and returns how many bytes were dropped before it.
func (p Positions) Advance(node string, entry *heddlev1.LogEntry) (dropped int64) {
	id, chunk := entry.GetContainerId(), entry.GetChunk()
	if entry.GetEnd() != nil {
		p[id] = &heddlev1.LogPosition{Node: node, ContainerId: id, Ended: true}
	}
	if chunk == nil {
		return 0
	}
	if p[id] == nil {
		p[id] = &heddlev1.LogPosition{Node: node, ContainerId: id}
	}
	offset := &p[id].StdoutOffset
	if chunk.GetStream() == heddlev1.LogStream_LOG_STREAM_STDERR {
		offset = &p[id].StderrOffset
	}
	dropped, *offset = chunk.GetOffset()-*offset, chunk.GetOffset()+int64(len(chunk.GetData()))
	return dropped
}

// Offset returns a position's offset in one stream. A nil position is the start.
func Offset(position *heddlev1.LogPosition, stream heddlev1.LogStream) int64 {
	if stream == heddlev1.LogStream_LOG_STREAM_STDERR {
		return position.GetStderrOffset()
	}
	return position.GetStdoutOffset()
}
