package ipc

import (
	"bytes"
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
)

// The figures are those of the example in section 4 of RFC 2831.
func TestDigestsAgreeWithTheStandard(t *testing.T) {
	d := parseDigest([]byte(`charset=utf-8,username="chris",realm="elwood.innosoft.com",nonce="OA6MG9tEQGm2hh",nc=00000001,` +
		`cnonce="OA6MHXh6VqTrRk",digest-uri="imap/elwood.innosoft.com",qop=auth`))
	for method, want := range map[string]string{"AUTHENTICATE": "d388dad90d4bbd760a152321f2143af7", "": "ea40f60335c427b5527b84dbabcdfffd"} {
		if got := d.proof("OA6MG9tEQGm2hh", "secret", method); got != want {
			t.Errorf("for %q got %s, want %s", method, got, want)
		}
	}
}

// recording is a client that has said all that it will.
type recording struct {
	net.Conn
	in  *bytes.Reader
	out bytes.Buffer
}

func (r *recording) Read(data []byte) (int, error)    { return r.in.Read(data) }
func (r *recording) Write(data []byte) (int, error)   { return r.out.Write(data) }
func (r *recording) Close() error                     { return nil }
func (r *recording) SetReadDeadline(time.Time) error  { return nil }
func (r *recording) SetWriteDeadline(time.Time) error { return nil }

type lockedDoor struct{ t *testing.T }

func (lockedDoor) Password([]byte) []byte { return []byte("secret") }

func (d lockedDoor) Accept([]byte) (Handler, error) {
	d.t.Error("a client got in that cannot have seen the nonce")
	return nil, errors.New("locked")
}

func frameOf(id int32, messages ...proto.Message) string {
	var frame strings.Builder
	_ = WriteFrame(&frame, append([]proto.Message{&hadooppb.CallHeader{CallId: &id}}, messages...)...)
	return frame.String()
}

var (
	negotiate = frameOf(SaslCallID, &hadooppb.Sasl{State: hadooppb.SaslState_SASL_NEGOTIATE.Enum()})
	initiate  = frameOf(SaslCallID, &hadooppb.Sasl{State: hadooppb.SaslState_SASL_INITIATE.Enum(), Token: []byte(`username="YQ==",response=00`)})
	call      = frameOf(0, &hadooppb.MethodHeader{Method: new("allocate")}, &hadooppb.Empty{})
	strangers = map[string]string{
		"GET / HTTP/1.1\r\n":                  "nothing else",
		"hrpc\x09\x00\x00" + call:             "needs a token",
		Preamble + call:                       "authentication must come first",
		Preamble + initiate:                   "authentication must come first",
		Preamble + negotiate + call:           "authentication must come first",
		Preamble + negotiate + initiate:       "damaged",
		Preamble + "\x7f\xff\xff\xff":         "the limit is 16384",
		Preamble + "\x00\x00\x00\x02\x09\x01": "malformed",
	}
)

func TestStrangersAreToldWhyTheyAreRefused(t *testing.T) {
	for said, want := range strangers {
		client := &recording{in: bytes.NewReader([]byte(said))}
		err := Serve(t.Context(), client, lockedDoor{t})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(client.out.String(), want) {
			t.Errorf("%q got %v, and was sent %q; want %q", said, err, client.out.String(), want)
		}
	}
}

func FuzzServe(f *testing.F) {
	for said := range strangers {
		f.Add([]byte(said))
	}
	f.Fuzz(func(t *testing.T, said []byte) {
		_ = Serve(context.Background(), &recording{in: bytes.NewReader(said)}, lockedDoor{t})
	})
}
