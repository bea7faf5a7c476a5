package store

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

func wantDamage(t testing.TB, s *Store, want ...Key) {
	t.Helper()
	term := mustLead(t, s)
	defer term.Resign()
	_, checked := s.Check(t.Context())
	for _, err := range []error{
		checked,
		term.Load(t.Context(), "elsewhere/", func(Key, []byte) error { return errors.New("a damaged state was loaded") }),
		term.Commit(t.Context(), []Change{{"more", []byte("1")}}),
	} {
		if damage, ok := errors.AsType[*DamagedError](err); !ok || !slices.Equal(damage.Keys, want) {
			t.Fatalf("got the error %v, want damage to %q", err, want)
		}
	}
}

func setAside(t testing.TB, s *Store, names ...Key) []Key {
	t.Helper()
	taken, err := s.SetAside(t.Context(), names)
	check(t, err)
	return taken
}

// fill leaves a, b and c as records, and d, e and f in journal entries 2, 3 and 4.
func fill(t testing.TB, s *Store) model {
	t.Helper()
	all := model{"a": []byte("a"), "b": []byte("b"), "c": []byte("c")}
	term := mustLead(t, s)
	check(t, term.Commit(t.Context(), []Change{{"a", all["a"]}, {"b", all["b"]}, {"c", all["c"]}}))
	check(t, term.checkpoint())
	for _, key := range []Key{"d", "e", "f"} {
		all[key] = []byte(key)
		check(t, term.Commit(t.Context(), []Change{{key, all[key]}}))
	}
	abandon(term)
	return all
}

func TestDamageIsNamedAndCanBeSetAside(t *testing.T) {
	junk := []byte("junk that must be kept")
	cases := map[string]struct {
		harm  []op
		named []Key
		lost  []Key
	}{
		"two records":          {[]op{{row: "record/a", value: junk}, {row: "record/c", value: junk}}, []Key{"a", "c"}, []Key{"a", "c"}},
		"another key's value":  {[]op{{row: "record/a", value: seal("record/b", junk)}}, []Key{"a"}, []Key{"a"}},
		"a missing record":     {[]op{{row: "record/b"}}, []Key{"@checkpoint"}, []Key{"b"}},
		"an unprintable key":   {[]op{{row: "record/b"}, {row: "record/\x1b\xff", value: junk}}, []Key{"@record/%1B%FF"}, []Key{"b"}},
		"a row of no kind":     {[]op{{row: "record/b"}, {row: "recorc/b", value: junk}}, []Key{"@checkpoint", "@recorc/b"}, []Key{"b"}},
		"the first entry":      {[]op{{row: journalRow(2), value: junk}}, []Key{"@journal/0000000000000002"}, []Key{"d"}},
		"the last entry":       {[]op{{row: journalRow(4), value: junk}}, []Key{"@journal/0000000000000004"}, []Key{"f"}},
		"a missing entry":      {[]op{{row: journalRow(3)}}, []Key{"@journal/0000000000000003"}, []Key{"e"}},
		"the checkpoint":       {[]op{{row: checkpointRow, value: junk}}, []Key{"@checkpoint"}, nil},
		"a missing checkpoint": {[]op{{row: checkpointRow}}, []Key{"@checkpoint"}, nil},
		"a write-once record":  {[]op{{row: "once/auth/ca", value: junk}}, []Key{"@once/auth/ca"}, nil},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			onEachBackend(t, func(t *testing.T, options Options) {
				s := mustOpen(t, options)
				want := fill(t, s)
				tamper(t, s, c.harm...)
				wantDamage(t, s, c.named...)
				if len(c.named) > 1 {
					setAside(t, s, c.named[len(c.named)-1])
					wantDamage(t, s, c.named[0])
				}
				setAside(t, s, c.named[0])

				for _, key := range c.lost {
					delete(want, key)
				}
				term := mustLead(t, s)
				wantState(t, term, want)
				check(t, term.checkpoint())
				term.Resign()
				wantState(t, mustLead(t, s), want)
				if wrote := c.harm[len(c.harm)-1].value != nil; bytes.Contains(encodedBackup(t, s), junk) != wrote {
					t.Error("the damaged bytes were not kept")
				}
			})
		})
	}
}

func TestSoundRecordsCanBeSetAside(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		s := mustOpen(t, options)
		term := mustLead(t, s)
		check(t, term.Commit(t.Context(), []Change{{"app/1/job", []byte("1")}, {"app/12/job", []byte("2")}}))
		check(t, term.checkpoint())
		check(t, term.Commit(t.Context(), []Change{{"app/1/task/0", []byte("3")}, {"node/a", []byte("4")}}))
		_, err := s.SetAside(t.Context(), []Key{"node/a"})
		wantError(t, err, ErrInUse)
		abandon(term)

		_, err = s.SetAside(t.Context(), []Key{"app/12/job", "app/1"})
		wantMessage(t, err, "there is no record app/1, so nothing was set aside")
		if taken := setAside(t, s, "app/1/", "node/a"); !slices.Equal(taken, []Key{"app/1/job", "app/1/task/0", "node/a"}) {
			t.Errorf("set aside %q", taken)
		}
		wantState(t, mustLead(t, s), model{"app/12/job": []byte("2")})
		backup, err := s.Backup(t.Context())
		check(t, err)
		if kept := backup.Summary().SetAside; len(kept) != 3 || !strings.HasSuffix(kept[2], "/node/a") {
			t.Errorf("kept %q", kept)
		}
	})
}

func TestAWriteOnceRecordIsSetAsideOnlyByName(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		s := mustOpen(t, options)
		for _, name := range []Key{"auth/keys", "@once/auth/keys"} {
			stored, err := s.PutOnce(t.Context(), "auth/keys", []byte(name))
			if err != nil || Key(stored) != name {
				t.Fatalf("%q stored, %v", stored, err)
			}
			_, err = s.SetAside(t.Context(), []Key{"auth/"})
			wantMessage(t, err, "there is no record auth/")
			if taken := setAside(t, s, name); !slices.Equal(taken, []Key{"@once/auth/keys"}) {
				t.Errorf("set aside %q", taken)
			}
		}
	})
}

func TestTheCommandInAnErrorIsSafeToPaste(t *testing.T) {
	err := &DamagedError{Keys: []Key{"app/12/job", "node/it's; here", "node/\x1b[2J"}, Cause: errors.New("cannot be decoded")}
	wantMessage(t, err, `3 damaged records (cannot be decoded)`)
	wantMessage(t, err, `heddle state set-aside app/12/job 'node/it'\''s; here' '@record/node/%1B%5B2J'`)
}
