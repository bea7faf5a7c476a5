package client

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// maxAcknowledged keeps an acknowledgement far within the size of a message.
const maxAcknowledged = 10_000

// request is a message that is sent on every stream until the manager replies to it.
type request struct {
	message *heddlev1.DriveAppRequest
	// streams counts those that it has been sent on.
	streams int
	// answer has room for the one answer. It is nil for the driver's own requests.
	answer chan error
}

// outbox holds what a driver has to say.
type outbox struct {
	// waiting has the requests with no reply yet, oldest first. The present stream has had the
	// first sent of them.
	waiting  []*request
	sent     int
	sequence uint64
	// handled has the completions that are yet to be put in an acknowledgement.
	handled []string
	// asks are as the manager last accepted them.
	asks map[string]*heddlev1.Ask
}

func (o *outbox) number(message *heddlev1.DriveAppRequest) *request {
	o.sequence++
	message.Sequence = o.sequence
	return &request{message: message}
}

func (o *outbox) add(message *heddlev1.DriveAppRequest) *request {
	r := o.number(message)
	o.waiting = append(o.waiting, r)
	return r
}

// withdraw drops a request that the manager cannot have heard. One that it may have is seen through.
func (o *outbox) withdraw(r *request) {
	if r.streams == 0 {
		o.waiting = slices.DeleteFunc(o.waiting, func(other *request) bool { return other == r })
	}
}

// rewind prepares for a new stream: first the totals that stand, and then all that is unanswered.
func (o *outbox) rewind() {
	o.waiting = slices.DeleteFunc(o.waiting, func(r *request) bool { return r.answer == nil && r.message.GetSetAsks() != nil })
	// A total that is being changed is left out: the old one might bring back what was withdrawn.
	stated := maps.Clone(o.asks)
	for _, r := range o.waiting {
		if r.streams > 0 {
			for _, ask := range r.message.GetSetAsks().GetAsks() {
				delete(stated, ask.GetName())
			}
		}
	}
	var restated []*request
	for _, name := range slices.Sorted(maps.Keys(stated)) {
		asks := &heddlev1.SetAsks{Asks: []*heddlev1.Ask{stated[name]}}
		restated = append(restated, o.number(&heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_SetAsks{SetAsks: asks}}))
	}
	o.waiting, o.sent = append(restated, o.waiting...), 0
}

// take returns what the present stream has not had.
func (o *outbox) take() []*heddlev1.DriveAppRequest {
	for ids := range slices.Chunk(o.handled, maxAcknowledged) {
		o.add(&heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Acknowledge{Acknowledge: &heddlev1.Acknowledge{ContainerIds: ids}}})
	}
	o.handled = nil
	var messages []*heddlev1.DriveAppRequest
	for _, r := range o.waiting[o.sent:] {
		r.streams++
		messages = append(messages, r.message)
	}
	o.sent = len(o.waiting)
	return messages
}

// removeAnswered removes and returns the request that a reply answers, or nil. Replies come in order.
func (o *outbox) removeAnswered(reply *heddlev1.Reply) *request {
	if o.sent == 0 || o.waiting[0].message.GetSequence() != reply.GetSequence() {
		return nil
	}
	r := o.waiting[0]
	o.waiting[0], o.waiting, o.sent = nil, o.waiting[1:], o.sent-1
	if reply.GetRefusal() == nil {
		for _, ask := range r.message.GetSetAsks().GetAsks() {
			o.accept(ask)
		}
	}
	return r
}

func (o *outbox) accept(ask *heddlev1.Ask) {
	if first := o.asks[ask.GetName()]; first != nil && ask.GetShape().GetResources() == nil {
		total := ask.GetTotal()
		ask = proto.CloneOf(first)
		ask.Total = total
	}
	o.asks[ask.GetName()] = ask
}
