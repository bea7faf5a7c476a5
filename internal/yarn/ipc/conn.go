package ipc

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"time"

	"google.golang.org/protobuf/proto"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
)

// Preamble opens a connection that will authenticate: a mark, the version, a class of service, and SASL.
const Preamble = "hrpc\x09\x00\xdf"

const version = 9

// The ids that frames other than calls have.
const (
	SaslCallID    = -33
	ContextCallID = -3
)

const (
	// handshakeTimeout is how long a stranger may hold a connection.
	handshakeTimeout = 30 * time.Second
	// idleTimeout is far longer than clients leave an unused connection open.
	idleTimeout  = 5 * time.Minute
	writeTimeout = time.Minute
)

// Call is one request.
type Call struct {
	Protocol, Method string
	// Body has the request's message.
	Body Frame
}

// Handler answers the calls of a client that has authenticated. They come one at a time.
type Handler func(context.Context, *Call) (proto.Message, error)

// Authenticator decides who may connect.
type Authenticator interface {
	// Password returns the one that goes with a token's identifier, whoever made that up.
	Password(identifier []byte) []byte
	// Accept is for a client that knows the password. An error turns it away all the same.
	Accept(identifier []byte) (Handler, error)
}

type conn struct {
	net.Conn
	in *bufio.Reader
	// header is that of the latest frame.
	header *hadooppb.CallHeader
}

// Serve speaks with one client until either is done, and closes the connection. It returns an
// *Exception if it turned the client away, and otherwise nil.
func Serve(ctx context.Context, client net.Conn, door Authenticator) error {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	c := &conn{Conn: client, in: bufio.NewReader(client), header: &hadooppb.CallHeader{}}
	handle, err := c.authenticate(door)
	for err == nil {
		err = c.answer(ctx, handle)
	}
	code := hadooppb.ErrorCode_FATAL_UNAUTHORIZED
	if errors.Is(err, errMalformed) {
		code, err = hadooppb.ErrorCode_FATAL_INVALID_HEADER, IOException.Errorf("%v", err)
	}
	if _, refused := errors.AsType[*Exception](err); !refused {
		return nil // The client has gone.
	}
	if c.fail(hadooppb.ReplyStatus_REPLY_FATAL, code, err) == nil {
		// To close with input unread would reset the connection, and the client might lose the reason.
		_ = c.SetReadDeadline(time.Now().Add(time.Second))
		_, _ = io.CopyN(io.Discard, c.in, maxFrame)
	}
	return err
}

func (c *conn) authenticate(door Authenticator) (Handler, error) {
	if err := c.SetReadDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return nil, err
	}
	preamble := make([]byte, len(Preamble))
	if _, err := io.ReadFull(c.in, preamble); err != nil {
		return nil, err
	}
	if string(preamble[:5]) != Preamble[:5] {
		return nil, IOException.Errorf("this port speaks version %d of Hadoop's RPC, and nothing else", version)
	}
	if preamble[6] != Preamble[6] {
		return nil, AccessDenied.Errorf("Heddle needs a token: run the command as 'heddle yarn -- COMMAND', or see 'heddle yarn setup'")
	}
	if _, err := c.readSasl(hadooppb.SaslState_SASL_NEGOTIATE); err != nil {
		return nil, err
	}
	nonce := newNonce()
	offer := &hadooppb.SaslOffer{Method: new("TOKEN"), Mechanism: new("DIGEST-MD5"), Protocol: new(""), ServerId: new(realm), Challenge: nonce.challenge()}
	if err := c.reply(&hadooppb.Sasl{State: hadooppb.SaslState_SASL_NEGOTIATE.Enum(), Offers: []*hadooppb.SaslOffer{offer}}); err != nil {
		return nil, err
	}
	response, err := c.readSasl(hadooppb.SaslState_SASL_INITIATE)
	if err != nil {
		return nil, err
	}
	digest := parseDigest(response)
	identifier, err := digest.identifier()
	if err != nil {
		return nil, InvalidToken.Errorf("%v", err)
	}
	proof, err := digest.verify(nonce, door.Password(identifier))
	if err != nil {
		return nil, InvalidToken.Errorf("%v", err)
	}
	handle, err := door.Accept(identifier)
	if err != nil {
		return nil, InvalidToken.Errorf("%v", err)
	}
	return handle, c.reply(&hadooppb.Sasl{State: hadooppb.SaslState_SASL_SUCCESS.Enum(), Token: proof})
}

func (c *conn) readSasl(want hadooppb.SaslState) ([]byte, error) {
	frame, err := c.read(maxStrangerFrame)
	if err != nil {
		return nil, err
	}
	var step hadooppb.Sasl
	if c.header.GetCallId() != SaslCallID || frame.Next(&step) != nil || step.GetState() != want {
		return nil, AccessDenied.Errorf("authentication must come first, and its next step is %s", want)
	}
	return step.GetToken(), nil
}

func (c *conn) read(limit uint32) (Frame, error) {
	frame, err := ReadFrame(c.in, limit)
	if err != nil {
		return nil, err
	}
	return frame, frame.Next(c.header)
}

func (c *conn) answer(ctx context.Context, handle Handler) error {
	if err := c.SetReadDeadline(time.Now().Add(idleTimeout)); err != nil {
		return err
	}
	frame, err := c.read(maxFrame)
	if err != nil || c.header.GetCallId() < 0 { // A ping, or the context, whose user name proves nothing.
		return err
	}
	var method hadooppb.MethodHeader
	if err := frame.Next(&method); err != nil {
		return err
	}
	response, err := handle(ctx, &Call{Protocol: method.GetProtocol(), Method: method.GetMethod(), Body: frame})
	switch {
	case ctx.Err() != nil:
		return ctx.Err() // With no answer, the client tries again.
	case err != nil:
		return c.fail(hadooppb.ReplyStatus_REPLY_ERROR, hadooppb.ErrorCode_ERROR_APPLICATION, err)
	}
	return c.reply(response)
}

func (c *conn) reply(body proto.Message) error {
	return c.write(c.replyHeader(hadooppb.ReplyStatus_REPLY_SUCCESS), body)
}

func (c *conn) fail(status hadooppb.ReplyStatus, code hadooppb.ErrorCode, cause error) error {
	class := IOException
	if exception, ok := errors.AsType[*Exception](cause); ok {
		class = exception.Class
	}
	header := c.replyHeader(status)
	header.Code, header.ExceptionClass, header.Message = &code, new(string(class)), new(cause.Error())
	return c.write(header)
}

func (c *conn) replyHeader(status hadooppb.ReplyStatus) *hadooppb.ReplyHeader {
	id := int32(-1) // It is nobody's, for a client that has sent no frame.
	if c.header.CallId != nil {
		id = c.header.GetCallId()
	}
	return &hadooppb.ReplyHeader{
		CallId: new(uint32(id)), Status: &status, Version: new(uint32(version)), ClientId: c.header.GetClientId(), RetryCount: c.header.RetryCount,
	}
}

func (c *conn) write(messages ...proto.Message) error {
	if err := c.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	return WriteFrame(c, messages...)
}
