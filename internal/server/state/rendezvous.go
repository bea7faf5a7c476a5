package state

import storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"

// Rendezvous is where the members of a gang find its rank 0. The zero value is none.
type Rendezvous struct {
	Address string
	Port    uint16
}

// SetRendezvous records that of a gang's latest placement.
func (r *Recorder) SetRendezvous(a *App, at Rendezvous) {
	a.Rendezvous = at
	r.keep(a, appKey(a.ID, rendezvousPart), &storedv1.Rendezvous{Address: at.Address, Port: uint32(at.Port)})
}

func readRendezvous(value []byte) (Rendezvous, error) {
	m, err := decode[storedv1.Rendezvous](value)
	return Rendezvous{Address: m.GetAddress(), Port: uint16(m.GetPort())}, err
}
