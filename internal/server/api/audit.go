package api

import (
	"encoding/json"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/auth/auditlog"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// isAction reports whether the call uses an admin's powers.
func (c *call) isAction() bool {
	proxied, ok := c.request.(interface{ GetOnBehalfOf() *heddlev1.Principal })
	return c.rule.audit == always || c.owner != "" || ok && proxied.GetOnBehalfOf() != nil
}

// recordSuccess notes an admin action that went through. A stream does so at its first reply.
func (c *call) recordSuccess(reply any) {
	if c.recorded.Swap(true) {
		return
	}
	// Anyone may kill an app that has finished, which changes nothing.
	if kill, ok := reply.(*heddlev1.KillAppResponse); ok && kill.GetAlreadyFinished() {
		return
	}
	switch {
	case c.isAction():
		entry := c.entry(auditlog.OK)
		entry.Reply = summary(reply)
		c.Audit.Record(entry)
	case c.rule.admits == ownNode && c.who.Kind != auth.Node && c.Authority != nil:
		// An admin stands in for a node, and with nm-sim for thousands.
		c.Audit.RecordRepetitive(c.entry(auditlog.OK))
	}
}

// recordEnd notes how the call ended, if that is for the audit log. err has its status.
func (c *call) recordEnd(reply any, err error) {
	var outcome auditlog.Outcome
	switch code := status.Code(err); {
	case code == codes.OK:
		c.recordSuccess(reply)
		return
	case code == codes.Unauthenticated:
		outcome = auditlog.Unauthenticated
	case code == codes.PermissionDenied:
		outcome = auditlog.Denied
	case c.isAction() && !c.recorded.Load():
		outcome = auditlog.Failed
	default:
		return
	}
	entry := c.entry(outcome)
	entry.Error = status.Convert(err).Message()
	c.Audit.RecordRepetitive(entry)
}

func (c *call) entry(outcome auditlog.Outcome) auditlog.Entry {
	entry := auditlog.Entry{
		Action:  strings.TrimPrefix(c.method, "/"),
		Outcome: outcome,
		Caller:  c.who.Audited(),
		Peer:    c.peer,
		Owner:   string(c.owner),
	}
	if outcome == auditlog.Unauthenticated {
		return entry // What a stranger sends is not worth the work of reading.
	}
	switch request := c.request.(type) {
	case *heddlev1.ConnectNodeRequest:
		entry.Request, _ = json.Marshal(map[string]string{"node": nodeNamed(request)}) // Strings always encode.
	case *heddlev1.DriveAppRequest:
		entry.Request = summary(request.GetAttach())
	default:
		entry.Request = summary(request)
	}
	return entry
}

// summary returns the fields of a message that say what was acted on. They are picked by name, so
// that a field which holds a command, an environment or a token is left out without anyone's care.
func summary(value any) json.RawMessage {
	message, ok := value.(proto.Message)
	if !ok || !message.ProtoReflect().IsValid() {
		return nil
	}
	picked := pick(message.ProtoReflect()).Interface()
	if proto.Size(picked) == 0 {
		return nil
	}
	data, _ := protojson.Marshal(picked) // A value out of range leaves the entry without details.
	return data
}

func pick(message protoreflect.Message) protoreflect.Message {
	picked := message.New()
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch field.Name() {
		case "app_id", "group", "index", "indexes", "priority", "timeout", "paused",
			"queue", "on_behalf_of", "deadline", "drain_time", "resources", "from", "to", "base_version", "changed",
			"id", "holder", "groups", "cluster_admin", "ttl", "credential":
			picked.Set(field, value)
		case "node", "version": // Each also names a message, which is long.
			if field.Message() == nil {
				picked.Set(field, value)
			}
		case "current":
			if field.Message() != nil && field.Cardinality() != protoreflect.Repeated {
				picked.Set(field, protoreflect.ValueOfMessage(pick(value.Message())))
			}
		}
		return true
	})
	return picked
}
