package store

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"iter"
	"slices"
	"sort"
	"strings"
)

// An entry is the changes of one commit. Each is the key's length, the key, the value's length plus
// one (0 for a deletion) and the value. Lengths are varints.
type entry []byte

func encodeEntry(changes []Change) entry {
	size := checksumSize
	for _, c := range changes {
		size += len(c.Key) + len(c.Value) + 4
	}
	e := make(entry, 0, size)
	for _, c := range changes {
		e = e.append(c.Key, c.Value)
	}
	return e
}

func (e entry) append(key Key, value []byte) entry {
	e = append(binary.AppendUvarint(e, uint64(len(key))), key...)
	if value == nil {
		return append(e, 0)
	}
	return append(binary.AppendUvarint(e, uint64(len(value))+1), value...)
}

// each visits the changes in order. Keys and values are parts of the entry.
func (e entry) each(visit func(key, value []byte)) error {
	for rest := []byte(e); len(rest) > 0; {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size >= uint64(len(rest)-n) {
			return errors.New("a key is cut short")
		}
		key := rest[n : n+int(size)]
		rest = rest[n+int(size):]
		size, n = binary.Uvarint(rest)
		if n <= 0 || size > uint64(len(rest)-n)+1 {
			return errors.New("a value is cut short")
		}
		rest = rest[n:]
		var value []byte
		if size > 0 {
			value, rest = rest[:size-1:size-1], rest[size-1:]
		}
		visit(key, value)
	}
	return nil
}

// bytesPerKey is about how much a busy journal has for each different key.
const bytesPerKey = 160

// fold returns the journal's last change to each key under the prefix, in key order. It leaves out
// the keys that change again in the later entries, and most deletions of keys that have no record.
func (c contents) fold(later []entry, prefix Key) []Change {
	expected := 0
	if prefix == "" {
		for _, e := range c.journal {
			expected += len(e) / bytesPerKey
		}
	}
	changes, places := make([]Change, 0, expected), make(map[Key]int32, expected)
	for _, e := range c.journal {
		// An entry was either encoded here or checked when it was read.
		_ = e.each(func(key, value []byte) {
			if len(key) < len(prefix) || Key(key[:len(prefix)]) != prefix {
				return
			}
			if place, seen := places[Key(key)]; seen {
				changes[place].Value = value
			} else {
				changes = append(changes, Change{Key(key), value})
				places[changes[len(changes)-1].Key] = int32(len(changes) - 1)
			}
		})
	}
	for _, e := range later {
		_ = e.each(func(key, _ []byte) {
			if place, seen := places[Key(key)]; seen {
				changes[place].Key = "" // It is left out below.
			}
		})
	}
	recorded := newKeyFilter(withPrefix(c.records, prefix, func(r record) Key { return r.key }))
	changes = slices.DeleteFunc(changes, func(change Change) bool {
		return change.Key == "" || change.Value == nil && !recorded.mayHave(change.Key)
	})
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(string(a.Key), string(b.Key)) })
	return changes
}

// keyFilter is a Bloom filter with one hash. It stays in the cache, where a search of the records would not.
type keyFilter struct {
	seed  maphash.Seed
	words []uint64
}

func newKeyFilter(records []record) keyFilter {
	const keysPerWord = 4
	f := keyFilter{maphash.MakeSeed(), make([]uint64, len(records)/keysPerWord+1)}
	for i := range records {
		word, bit := f.place(records[i].key)
		*word |= bit
	}
	return f
}

func (f keyFilter) place(key Key) (word *uint64, bit uint64) {
	hash := maphash.String(f.seed, string(key))
	return &f.words[hash/64%uint64(len(f.words))], 1 << (hash % 64)
}

func (f keyFilter) mayHave(key Key) bool {
	word, bit := f.place(key)
	return *word&bit != 0
}

// A record is what the back end holds for a key.
type record struct {
	key Key
	// value is nil if the rows do not make a valid value.
	value []byte
	// long says that there may be pieces.
	long bool
}

// join pairs each key's record with its change, in key order. Either may be nil.
func join(records []record, changes []Change) iter.Seq2[*record, *Change] {
	return func(yield func(*record, *Change) bool) {
		for len(records) > 0 || len(changes) > 0 {
			var r *record
			var c *Change
			if len(records) > 0 && (len(changes) == 0 || records[0].key <= changes[0].Key) {
				r, records = &records[0], records[1:]
			}
			if len(changes) > 0 && (r == nil || r.key == changes[0].Key) {
				c, changes = &changes[0], changes[1:]
			}
			if !yield(r, c) {
				return
			}
		}
	}
}

// contents is the state as the back end holds it: records, and the journal that overrides them.
// Elements are never changed in place, so a copy is a snapshot.
type contents struct {
	trimmed uint64
	records []record // in key order
	journal []entry  // numbered from trimmed+1
	// folded, unless it is nil, is the fold of the whole journal. It spares the many loads at the
	// start of a term a pass over the journal each.
	folded []Change
}

func (c contents) next() uint64 { return c.trimmed + uint64(len(c.journal)) + 1 }

// under yields the present value of each key under the prefix, in key order.
func (c contents) under(prefix Key) iter.Seq2[Key, []byte] {
	return func(yield func(Key, []byte) bool) {
		changes := withPrefix(c.folded, prefix, func(change Change) Key { return change.Key })
		if c.folded == nil {
			changes = c.fold(nil, prefix)
		}
		for r, change := range join(withPrefix(c.records, prefix, func(r record) Key { return r.key }), changes) {
			var now Change
			if change != nil {
				now = *change
			} else {
				now = Change{r.key, r.value}
			}
			if now.Value != nil && !yield(now.Key, now.Value) {
				return
			}
		}
	}
}

func (c contents) load(prefix Key, each func(Key, []byte) error) error {
	for key, value := range c.under(prefix) {
		if err := each(key, value); err != nil {
			return err
		}
	}
	return nil
}

// withPrefix takes items that are in key order.
func withPrefix[T any](items []T, prefix Key, key func(T) Key) []T {
	items = items[sort.Search(len(items), func(i int) bool { return key(items[i]) >= prefix }):]
	return items[:sort.Search(len(items), func(i int) bool { return !strings.HasPrefix(string(key(items[i])), string(prefix)) })]
}
