package usage

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/resource"
)

// A year of a large cluster has millions of rows, so they are not messages: a report sums them where
// they lie. SegmentHeader in usage.proto gives their form.

var errRow = errors.New("a row makes no sense")

// encode returns the segment of a table that is by queue and by user.
func (t *table) encode(renames uint64) []byte {
	header := put("a segment's header", &storedv1.SegmentHeader{
		Renames: renames, Queues: wire.Strings[string](t.queues.names), Kinds: wire.Strings[string](t.kinds.names),
	})
	segment := protowire.AppendBytes(nil, header.Value)
	keys := slices.SortedFunc(maps.Keys(t.cells), func(a, b rowKey) int { return cmp.Or(cmp.Compare(a.queue, b.queue), cmp.Compare(a.user, b.user)) })
	var body []byte
	for _, key := range keys {
		body = t.cells[key].append(body[:0])
		segment = binary.AppendUvarint(segment, uint64(key.queue))
		segment = protowire.AppendBytes(protowire.AppendString(segment, string(t.users.names[key.user])), body)
	}
	return segment
}

func (c *cell) append(row []byte) []byte {
	sums := 0
	for _, sum := range c.sums {
		if sum != 0 {
			sums++
		}
	}
	row = binary.AppendUvarint(row, uint64(sums))
	for slot, sum := range c.sums {
		if sum != 0 {
			row = protowire.AppendFixed64(binary.AppendUvarint(row, uint64(slot)), math.Float64bits(sum))
		}
	}
	for _, count := range []uint64{c.succeeded, c.failed, c.killed, uint64(len(c.waits.Buckets))} {
		row = binary.AppendUvarint(row, count)
	}
	if len(c.waits.Buckets) > 0 {
		row = protowire.AppendFixed64(row, math.Float64bits(c.waits.Seconds))
	}
	for _, b := range c.waits.Buckets {
		row = binary.AppendUvarint(binary.AppendUvarint(row, uint64(b.Number)), b.Count)
	}
	return row
}

// splitSegment returns a segment's header, with the paths that its queues have now, and its rows.
func (s *snapshot) splitSegment(segment []byte) (queues []config.Path, kinds []resource.Name, rows []byte, err error) {
	in, header := &rowReader{rest: segment}, &storedv1.SegmentHeader{}
	err = proto.Unmarshal(in.bytes(), header)
	queues = make([]config.Path, len(header.GetQueues()))
	for i, path := range header.GetQueues() {
		queues[i] = s.presentPath(config.Path(path), header.GetRenames())
	}
	return queues, wire.Strings[resource.Name](header.GetKinds()), in.rest, cmp.Or(in.err, err)
}

// addSegment adds all of a segment's rows that belong in the table.
func (t *table) addSegment(s *snapshot, segment []byte) error {
	paths, kinds, rows, err := s.splitSegment(segment)
	if err != nil {
		return err
	}
	queues := make([]int32, len(paths))
	for i, path := range paths {
		queues[i] = t.queueNumber(path)
	}
	var slots []int
	for _, name := range kinds {
		for m := range measures {
			slots = append(slots, int(t.kinds.number(name))*int(measures)+int(m))
		}
	}
	for in := (rowReader{rest: rows}); len(in.rest) > 0; {
		queue, user, body := in.number(), in.bytes(), rowReader{rest: in.bytes()}
		if in.err != nil || queue >= uint64(len(queues)) {
			return errRow
		}
		if c := t.cell(queues[queue], user); c != nil {
			c.addRow(&body, slots)
		}
		if body.err != nil {
			return body.err
		}
	}
	return nil
}

func (c *cell) addRow(in *rowReader, slots []int) {
	for sums := in.number(); sums > 0 && in.err == nil; sums-- {
		if slot, sum := in.number(), in.float(); slot < uint64(len(slots)) {
			c.addSum(slots[slot], sum)
		} else {
			in.fail()
		}
	}
	c.succeeded += in.number()
	c.failed += in.number()
	c.killed += in.number()
	buckets := in.number()
	if buckets > 0 {
		c.waits.Seconds += in.float()
	}
	for ; buckets > 0 && in.err == nil; buckets-- {
		c.waits.AddBucket(metrics.WaitBucket{Number: uint8(in.number()), Count: in.number()})
	}
}

// rowReader gives zeros once it has failed.
type rowReader struct {
	rest []byte
	err  error
}

func (r *rowReader) fail() { r.rest, r.err = nil, errRow }

func (r *rowReader) number() uint64 {
	value, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

func (r *rowReader) take(size uint64) (taken []byte) {
	if size > uint64(len(r.rest)) {
		r.fail()
		return nil
	}
	taken, r.rest = r.rest[:size], r.rest[size:]
	return taken
}

func (r *rowReader) bytes() []byte { return r.take(r.number()) }

func (r *rowReader) float() float64 {
	if bits := r.take(8); bits != nil {
		return math.Float64frombits(binary.LittleEndian.Uint64(bits))
	}
	return 0
}
