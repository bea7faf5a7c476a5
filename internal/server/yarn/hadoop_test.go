package yarn_test

import (
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/yarn/ipc"
)

const (
	clientProtocol     = "ApplicationClientProtocolPB"
	masterProtocol     = "ApplicationMasterProtocolPB"
	containersProtocol = "ContainerManagementProtocolPB"
)

// hadoop calls as Hadoop's own client does, but on a connection of its own each time.
type hadoop struct {
	t                 *testing.T
	address, protocol string
	token             *pb.Token
}

func exchange(conn net.Conn, id int32, reply proto.Message, messages ...proto.Message) error {
	if err := ipc.WriteFrame(conn, append([]proto.Message{&pb.CallHeader{CallId: &id}}, messages...)...); err != nil {
		return err
	}
	frame, err := ipc.ReadFrame(conn, 1<<20)
	var header pb.ReplyHeader
	if err := errors.Join(err, frame.Next(&header)); err != nil {
		return err
	}
	if header.GetStatus() != pb.ReplyStatus_REPLY_SUCCESS {
		return fmt.Errorf("%s: %s", header.GetExceptionClass(), header.GetMessage())
	}
	return frame.Next(reply)
}

func (h hadoop) authenticate(conn net.Conn) error {
	if _, err := io.WriteString(conn, ipc.Preamble); err != nil {
		return err
	}
	var step pb.Sasl
	if err := exchange(conn, ipc.SaslCallID, &step, &pb.Sasl{State: pb.SaslState_SASL_NEGOTIATE.Enum()}); err != nil {
		return err
	}
	nonce := regexp.MustCompile(`nonce="(.*?)"`).FindSubmatch(step.GetOffers()[0].GetChallenge())[1]
	user, password := base64.StdEncoding.EncodeToString(h.token.GetIdentifier()), base64.StdEncoding.EncodeToString(h.token.GetPassword())
	sum := func(format string, args ...any) [md5.Size]byte { return md5.Sum(fmt.Appendf(nil, format, args...)) }
	proof := sum("%x:%s:00000001:c:auth:%x", sum("%s:%s:c", sum("%s:default:%s", user, password), nonce), nonce, sum("AUTHENTICATE:/default"))
	digest := fmt.Appendf(nil, `username="%s",realm="default",nc=00000001,cnonce="c",digest-uri="/default",response=%x`, user, proof)
	return exchange(conn, ipc.SaslCallID, &step, &pb.Sasl{State: pb.SaslState_SASL_INITIATE.Enum(), Token: digest})
}

func (h hadoop) connect() (net.Conn, error) {
	conn, err := net.Dial("tcp", h.address)
	must(h.t, err)
	h.t.Cleanup(func() { _ = conn.Close() })
	return conn, h.authenticate(conn)
}

func (h hadoop) callOn(conn net.Conn, method string, request, reply proto.Message) error {
	return exchange(conn, 0, reply, &pb.MethodHeader{Method: &method, Protocol: new("org.apache.hadoop.yarn.api." + h.protocol)}, request)
}

func (h hadoop) try(method string, request, reply proto.Message) error {
	conn, err := h.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	return h.callOn(conn, method, request, reply)
}

// refuses checks that a call raises an exception with these words in its class or message.
func (h hadoop) refuses(method string, request proto.Message, words string) {
	h.t.Helper()
	wantError(h.t, h.try(method, request, &pb.Empty{}), words)
}

func call[Reply any, Pointer interface {
	*Reply
	proto.Message
}](h hadoop, method string, request proto.Message) Pointer {
	h.t.Helper()
	reply := Pointer(new(Reply))
	must(h.t, h.try(method, request, reply))
	return reply
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
