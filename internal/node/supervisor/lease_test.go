package supervisor

import "testing"

func TestRenewals(t *testing.T) {
	held, local := Lease{From: 100, Length: 50}, Lease{From: 100, Length: 50, Local: true}
	news := Lease{From: 120, Length: 10}
	for name, c := range map[string]struct {
		before Lease
		kind   RenewalKind
		now    Instant
		want   Lease
	}{
		"a grant may shorten":                     {held, Granted, 125, news},
		"a grant follows an end":                  {held, Granted, 999, news},
		"no leader counts from when it was asked": {held, NoLeader, 149, Lease{From: 120, Length: 50}},
		"no leader comes too late":                {held, NoLeader, 150, held},
		"no leader never shortens":                {Lease{From: 130, Length: 50}, NoLeader, 140, Lease{From: 130, Length: 50}},
		"a local lease is detached":               {local, Detached, 999, news},
		"no other is":                             {held, Detached, 125, held},
		"an unknown kind does nothing":            {held, "later", 125, held},
	} {
		if got := c.before.Renewed(Renewal{Kind: c.kind, Lease: news}, c.now); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
	if local.HasEnded(999) || (Lease{}).HasEnded(999) || held.HasEnded(149) || !held.HasEnded(150) {
		t.Error("only a lease with a length, from another process, ends, and it does so after that length")
	}
}
