package state

import (
	"errors"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// LoneTicket is the ticket of an app that has been forgotten, while its key is still to be honoured.
type LoneTicket struct {
	Ticket
	User config.User
	// Ended is when the app finished.
	Ended model.Time
}

func (t *LoneTicket) memory() int { return bytesPerLoneTicket + textCopies*len(t.Key) }

// KeepTicket has a finished app's ticket outlast it, without its warnings.
func (r *Recorder) KeepTicket(a *App) *LoneTicket {
	t := &LoneTicket{Ticket: *a.Ticket, User: a.Final.User, Ended: a.Final.Ended}
	t.Admission.Warnings = nil
	r.put(appKey(a.ID, ticketPart), &storedv1.LoneTicket{Ticket: ticket(&t.Ticket), User: string(t.User), EndTime: int64(t.Ended)})
	r.charge(t.User, t.memory())
	return t
}

// DropTicket forgets a lone ticket.
func (r *Recorder) DropTicket(t *LoneTicket) {
	r.delete(appKey(t.Admission.ID, ticketPart))
	r.charge(t.User, -t.memory())
}

func readLoneTicket(id model.AppID, value []byte) (*LoneTicket, error) {
	m, err := decode[storedv1.LoneTicket](value)
	if err != nil {
		return nil, err
	}
	if m.GetTicket().GetKey() == "" {
		return nil, errors.New("it has no idempotency key")
	}
	return &LoneTicket{Ticket: *readTicket(id, m.GetTicket()), User: config.User(m.GetUser()), Ended: model.Time(m.GetEndTime())}, nil
}
