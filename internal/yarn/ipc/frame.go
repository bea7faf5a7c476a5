// Package ipc is the server's side of Hadoop's RPC: its framing, and authentication by token. It knows
// none of the protocols that run over it.
package ipc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// The limits on one frame, before the client has authenticated and after.
const (
	maxStrangerFrame = 16 << 10
	maxFrame         = 4 << 20
)

var errMalformed = errors.New("the frame is malformed")

// Frame is what is left of one frame: messages, each after its length.
type Frame []byte

// ReadFrame reads a frame of up to limit bytes. It allocates only for those that arrive.
func ReadFrame(r io.Reader, limit uint32) (Frame, error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if length > limit {
		return nil, fmt.Errorf("%w: it has %d bytes, and the limit is %d", errMalformed, length, limit)
	}
	var frame bytes.Buffer
	_, err := io.CopyN(&frame, r, int64(length))
	return frame.Bytes(), err
}

// Next decodes the next message.
func (f *Frame) Next(into proto.Message) error {
	encoded, length := protowire.ConsumeBytes(*f)
	if length < 0 {
		return fmt.Errorf("%w: %w", errMalformed, protowire.ParseError(length))
	}
	*f = (*f)[length:]
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(encoded, into); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return nil
}

// WriteFrame sends messages as one frame.
func WriteFrame(w io.Writer, messages ...proto.Message) error {
	frame := make([]byte, 4)
	for _, message := range messages {
		encoded, err := proto.Marshal(message)
		if err != nil {
			return err
		}
		frame = protowire.AppendBytes(frame, encoded)
	}
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	_, err := w.Write(frame)
	return err
}
