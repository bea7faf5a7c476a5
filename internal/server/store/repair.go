package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// ifLeaderless runs lead, and refuses to wait for a leader to go.
func ifLeaderless[T any](ctx context.Context, s *Store, lead func(context.Context, string) (T, error)) (won T, err error) {
	leader, err := s.backend.leader(ctx)
	if err != nil {
		return won, err
	}
	if leader != "" {
		return won, fmt.Errorf("%w: %q leads; stop every server first", ErrInUse, leader)
	}
	wait, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	won, err = lead(wait, "")
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("%w: stop every server first", ErrInUse)
	}
	return won, err
}

// LeadNow is Lead for a command. It refuses with ErrInUse if there is a leader.
func (s *Store) LeadNow(ctx context.Context) (*Term, error) { return ifLeaderless(ctx, s, s.Lead) }

// exclusively runs work as the one writer.
func (s *Store) exclusively(ctx context.Context, work func(writer, *image) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", s, err)
		}
	}()
	w, err := ifLeaderless(ctx, s, func(ctx context.Context, address string) (writer, error) {
		return s.backend.lead(ctx, address, nil)
	})
	if err != nil {
		return err
	}
	defer w.release()
	m, err := readImage(ctx, s.backend)
	if err != nil {
		return err
	}
	return work(w, m)
}

// SetAside takes records out of the state and keeps their bytes apart, and returns their names. A
// name is one that a DamagedError gave, a key, or a prefix of keys that ends in "/". If a name
// matches nothing, nothing is changed. It refuses with ErrInUse if there is a leader.
func (s *Store) SetAside(ctx context.Context, names []Key) (taken []Key, err error) {
	err = s.exclusively(ctx, func(w writer, m *image) error {
		if m.restoring {
			return errHalfRestored
		}
		r := repair{limits: s.backend.limits(), image: m, stamp: time.Now().UTC().Format("20060102T150405.000000Z")}
		if err := r.choose(names); err != nil {
			return err
		}
		if err := w.rebuild(ctx); err != nil {
			return err
		}
		// The copies first, so that nothing is lost wherever this stops.
		if err := r.limits.inBatches(ctx, w.write, r.copies); err != nil {
			return err
		}
		taken = slices.Sorted(maps.Keys(r.taken))
		return r.remove(ctx, w, s.backend)
	})
	return taken, err
}

// A repair is the plan of one SetAside.
type repair struct {
	limits limits
	image  *image
	stamp  string

	taken  map[Key]bool
	copies []op
	// rows are damaged. keys and once delete valid records, and valid write-once records.
	rows map[string]bool
	keys []Change
	once []op
}

func (r *repair) choose(names []Key) error {
	r.taken, r.rows = map[Key]bool{}, map[string]bool{}
	matched := map[Key]bool{}
	for _, name := range names {
		matched[name] = false
	}
	// named reports whether the row, or a prefix of it, is among the names.
	named := func(row string) (found bool) {
		name := nameOf(row)
		for end := 1; end <= len(name); end++ {
			if end == len(name) || name[end-1] == '/' {
				if _, asked := matched[name[:end]]; asked {
					matched[name[:end]], found = true, true
				}
			}
		}
		return found
	}
	for _, d := range r.image.damage {
		if named(d.row) {
			r.rows[d.row] = true
			r.keep(d.row, d.found)
		}
	}
	for key, value := range r.image.under("") {
		if row := recordSpace + string(key); named(row) && !r.rows[row] {
			r.keys = append(r.keys, Change{Key: key})
			r.keep(row, value)
		}
	}
	// A write-once record goes by its bare key too, but no prefix of keys takes it along.
	for _, kept := range r.image.kept {
		row := string(kept.Key)
		key, once := strings.CutPrefix(row, onceSpace)
		if _, asked := matched[Key(key)]; once && (named(row) || asked) {
			matched[Key(key)] = true
			r.once = append(r.once, rowSpan(row).delete())
			r.keep(row, kept.Value)
		}
	}
	for _, name := range names {
		if !matched[name] {
			return fmt.Errorf("there is no record %s, so nothing was set aside", ShellWord(string(name)))
		}
	}
	return nil
}

func (r *repair) keep(row string, found []byte) {
	name := nameOf(row)
	if !r.taken[name] && found != nil {
		aside := asideSpace + r.stamp + "/" + string(name)
		r.copies = r.limits.appendPut(r.copies, aside, seal(aside, found))
	}
	r.taken[name] = true
}

func (r *repair) remove(ctx context.Context, w writer, b backend) error {
	m := r.image
	// The rebuild may have dropped a damaged row already, in favour of a valid one of the same name.
	now, err := readImage(ctx, b)
	if err != nil {
		return err
	}
	deletes, puts := r.once, []op(nil)
	for _, d := range now.damage {
		if r.rows[d.row] && d.row != checkpointRow {
			deletes = append(deletes, rowSpan(d.row).delete())
		}
	}
	for i, e := range now.journal {
		// The journal has no gaps, so an empty entry stands in for a lost one.
		if row := journalRow(now.trimmed + 1 + uint64(i)); e == nil && r.rows[row] {
			puts = append(puts, op{row: row, value: seal(row, nil)})
		}
	}
	if len(r.keys) > 0 {
		row := journalRow(now.next())
		deletes = append(deletes, rowSpan(row).delete())
		e := encodeEntry(r.keys)
		puts = r.limits.appendPut(puts, row, seal(row, e))
	}
	for _, ops := range [][]op{deletes, puts} {
		if err := r.limits.inBatches(ctx, w.write, ops); err != nil {
			return err
		}
	}

	// Records that went missing stay reported until the checkpoint itself is named.
	if !r.rows[checkpointRow] && slices.ContainsFunc(m.damage, func(d damage) bool { return d.row == checkpointRow }) {
		return nil
	}
	left := slices.DeleteFunc(slices.Clone(now.records), func(rec record) bool {
		return rec.value == nil && r.rows[recordSpace+string(rec.key)]
	})
	return w.write(ctx, []op{mark{now.trimmed, uint64(len(left))}.put()})
}
