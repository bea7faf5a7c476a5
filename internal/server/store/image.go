package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// An image is everything in a back end at one moment, checked.
type image struct {
	contents
	// kept holds the write-once and set-aside values, keyed by row.
	kept []Change
	// torn says that a commit was cut short after the journal's last entry.
	torn      bool
	restoring bool
	damage    []damage
}

// A damage is a row that is invalid, or missing where one must be.
type damage struct {
	row   string
	found []byte
	cause error
}

// An item is a row together with its pieces.
type item struct {
	row    string
	sealed []byte
	long   bool
	// headless says that there are pieces and no row.
	headless bool
}

// readImage reads every row, since damage to a row's name can move it anywhere.
func readImage(ctx context.Context, b rowReader) (*image, error) {
	for tries := 1; ; tries++ {
		if m, err := readImageOnce(ctx, b); tries == 3 || !errors.Is(err, errOvertaken) {
			return m, err
		}
	}
}

func readImageOnce(ctx context.Context, b rowReader) (*image, error) {
	var items []item
	err := b.read(ctx, span{}, func(row string, value []byte) error {
		row, _, piece := strings.Cut(row, "\x00")
		if last := len(items) - 1; piece && last >= 0 && items[last].row == row {
			items[last].sealed, items[last].long = append(items[last].sealed, value...), true
		} else {
			items = append(items, item{row: row, sealed: bytes.Clone(value), long: piece, headless: piece})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	byRow := func(a, b item) int { return strings.Compare(a.row, b.row) }
	if !slices.IsSortedFunc(items, byRow) {
		slices.SortStableFunc(items, byRow)
	}
	// Since Open, etcd may have lost its data, or a newer version may have led.
	i, found := slices.BinarySearchFunc(items, item{row: formatRow}, byRow)
	if !found {
		return nil, fmt.Errorf("%w, though there was when it was opened", ErrNoState)
	}
	if err := checkFormat(string(items[i].sealed)); err != nil {
		return nil, err
	}
	return assemble(slices.Delete(items, i, i+1)), nil
}

func assemble(items []item) *image {
	m := &image{}
	m.records = make([]record, 0, len(items))
	var marked mark
	var journal, invalid []item
	markLost := false
	for _, it := range items {
		value, valid := unseal(it.row, it.sealed)
		var cause error
		switch {
		case strings.HasPrefix(it.row, recordSpace):
			m.records = append(m.records, record{Key(it.row[len(recordSpace):]), value, it.long})
			if !valid {
				invalid = append(invalid, it)
			}
		case strings.HasPrefix(it.row, journalSpace):
			journal = append(journal, it)
		case !valid:
			cause = errChecksum
		case it.row == checkpointRow:
			marked, cause = decodeMark(value)
		case it.row == restoringRow:
			m.restoring = true
		case strings.HasPrefix(it.row, onceSpace), strings.HasPrefix(it.row, asideSpace):
			m.kept = append(m.kept, Change{Key(it.row), value})
		default:
			cause = errors.New("a row is of no known kind")
		}
		if cause != nil {
			m.damage = append(m.damage, damage{it.row, it.sealed, cause})
			markLost = markLost || it.row == checkpointRow
		}
	}
	m.trimmed = marked.trimmed
	m.addJournal(journal, markLost || marked == mark{})
	m.addInvalid(invalid)
	if held := uint64(len(m.records)); !markLost && held != marked.records {
		cause := fmt.Errorf("the checkpoint counts %d records, and there are %d", marked.records, held)
		m.damage = append(m.damage, damage{row: checkpointRow, cause: cause})
	}
	return m
}

// addJournal takes the entries in order. An empty entry stands in for a damaged or missing one.
func (m *image) addJournal(items []item, unmarked bool) {
	entries := map[uint64]entry{}
	damaged := map[string]bool{}
	var headless []item
	for _, it := range items {
		sequence, err := strconv.ParseUint(it.row[len(journalSpace):], 10, 64)
		value, valid := unseal(it.row, it.sealed)
		switch {
		case it.headless:
			headless = append(headless, it)
			continue
		case !valid:
			err = errChecksum
		case err == nil && sequence <= m.trimmed:
			err = errors.New("a journal entry is older than the checkpoint")
		case err == nil:
			err = entry(value).each(func(_, _ []byte) {})
		}
		if err != nil {
			m.damage, damaged[it.row] = append(m.damage, damage{it.row, it.sealed, err}), true
			continue
		}
		entries[sequence] = value
	}
	for i, sequence := range slices.Sorted(maps.Keys(entries)) {
		if i == 0 && unmarked && sequence > 1 && !damaged[journalRow(1)] {
			// Without the mark, nothing says how much was folded before this entry.
			m.trimmed = sequence - 1
			m.damage = append(m.damage, damage{row: checkpointRow, cause: errors.New("the journal's start is missing")})
		}
		for m.next() < sequence {
			if row := journalRow(m.next()); !damaged[row] {
				m.damage = append(m.damage, damage{row: row, cause: errors.New("a journal entry is missing")})
			}
			m.journal = append(m.journal, nil)
		}
		m.journal = append(m.journal, entries[sequence])
	}
	for damaged[journalRow(m.next())] {
		m.journal = append(m.journal, nil)
	}
	for _, it := range headless {
		if it.row == journalRow(m.next()) {
			m.torn = true
		} else {
			m.damage = append(m.damage, damage{it.row, it.sealed, errors.New("a journal entry is missing")})
		}
	}
}

// addInvalid counts invalid records as damage, except where the journal overrides them: a
// checkpoint that is cut short leaves a long value half written.
func (m *image) addInvalid(items []item) {
	if len(items) == 0 {
		return
	}
	overridden := map[string]bool{}
	for _, change := range m.fold(nil, "") {
		overridden[recordSpace+string(change.Key)] = true
	}
	for _, it := range items {
		if !overridden[it.row] || !it.long {
			m.damage = append(m.damage, damage{it.row, it.sealed, errChecksum})
		}
	}
}

// damaged returns a *DamagedError that names all of the damage, or nil.
func (m *image) damaged() error {
	if len(m.damage) == 0 {
		return nil
	}
	var keys []Key
	var causes []string
	for _, d := range m.damage {
		keys = append(keys, nameOf(d.row))
		if !slices.Contains(causes, d.cause.Error()) {
			causes = append(causes, d.cause.Error())
		}
	}
	slices.Sort(keys)
	return &DamagedError{Keys: slices.Compact(keys), Cause: errors.New(strings.Join(causes, "; "))}
}
