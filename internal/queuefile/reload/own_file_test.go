package reload

import (
	"testing"
	"testing/synctest"
)

// ownFile makes the file one that no --config names.
func (r *rig) ownFile() *rig {
	r.options.Rewrite = func(text []byte) error { r.save(string(text)); return nil }
	return r
}

func (r *rig) wantFile(want string) {
	r.t.Helper()
	if got := string(r.read().Data); got != want {
		r.t.Errorf("the file holds %q, want %q", got, want)
	}
}

func TestAServersOwnFileFollowsTheAPI(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, newMemory(), "", edition(1)).ownFile()
		r.lead()
		r.propose(textOf(edition(2)))
		r.wantFile(edition(2))
		r.expect(2, "in force")
		r.edit(edition(1))
		r.expect(1, "in force")

		const unfinished = "root: ["
		r.edit(unfinished)
		r.propose(textOf(edition(3)))
		r.restart()
		r.wantFile(unfinished)
	})
}

func TestAStandbysOwnFileUndoesNothing(t *testing.T) {
	for name, test := range map[string]struct{ saved, want, standing string }{
		"left behind":            {edition(1), edition(2), "in force"},
		"left behind and edited": {edition(9), edition(9), "superseded"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				leader := newRig(t, newMemory(), "a", edition(1)).ownFile()
				leader.lead()
				standby := newRig(t, leader.state, "b", edition(1)).ownFile()
				leader.propose(textOf(edition(2)))
				standby.edit(test.saved)
				leader.resign()
				standby.lead()
				standby.expect(2, test.standing)
				standby.wantFile(test.want)
			})
		})
	}
}
