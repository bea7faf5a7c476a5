package supervisor

import (
	"encoding/binary"
	"errors"
	"os"
)

// maxLosses is how many runs of lost output are remembered for a stream, and how many files it may
// have, since each loss ends one.
const maxLosses = 64

// Losses are the latest parts of a stream that could not be written, oldest first. Those that are
// not in use come first, and are empty.
type Losses [maxLosses]struct{ From, To int64 }

// End returns the offset at which the last loss ends.
func (l *Losses) End() int64 { return l[maxLosses-1].To }

// Within returns how many of the bytes between two offsets were lost.
func (l *Losses) Within(from, to int64) (count int64) {
	for _, loss := range l {
		count += max(min(loss.To, to)-max(loss.From, from), 0)
	}
	return count
}

func (l *Losses) add(from, to int64) {
	last := &l[maxLosses-1]
	if last.To != from {
		copy(l[:], l[1:])
		last.From = from
	}
	last.To = to
}

func (d Dir) lossFile(stream Stream) string { return d.Path("lost-" + stream.String()) }

// Losses returns those of a stream. With no record to read, none are known.
func (d Dir) Losses(stream Stream) *Losses {
	losses := new(Losses)
	if data, err := os.ReadFile(d.lossFile(stream)); err == nil {
		_, _ = binary.Decode(data, binary.BigEndian, losses) // A short record leaves them empty.
	}
	return losses
}

// reserveLosses sets room aside for the record, while there is some. It changes none that is there.
func (d Dir) reserveLosses(stream Stream) {
	if file, err := os.OpenFile(d.lossFile(stream), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600); err == nil {
		// With no room, a loss is recorded once there is some. To append spares one that has come meanwhile.
		_, _ = binary.Write(file, binary.BigEndian, new(Losses)), file.Close()
	}
}

// storeLosses writes a record of one size in place, so that only the first time takes room.
func (d Dir) storeLosses(stream Stream, losses *Losses) error {
	file, err := os.OpenFile(d.lossFile(stream), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(binary.Write(file, binary.BigEndian, losses), file.Close())
}

// Piece is a run of a stream's bytes.
type Piece struct {
	Offset int64
	Data   []byte
	// Unwritten is how much of the gap before it is a loss. The rest was past the limit.
	Unwritten int64
}

// ReadPieces is ReadOutput that accounts for the gaps. A loss at the end is a piece with no data.
func (d Dir) ReadPieces(stream Stream, from int64, buffer []byte, each func(Piece) error) error {
	pass := func(offset int64, data []byte) error {
		piece := Piece{Offset: offset, Data: data}
		if offset > from {
			piece.Unwritten = d.Losses(stream).Within(from, offset)
		}
		from = offset + int64(len(data))
		return each(piece)
	}
	// This comes first, so that all that was stored before the loss is read.
	end := d.Losses(stream).End()
	if err := d.ReadOutput(stream, from, buffer, pass); err != nil {
		return err
	}
	// This comes last, since the output may be removed while it is read.
	if err := d.checkNotRemoved(stream); err != nil || end <= from {
		return err
	}
	return pass(end, nil)
}
