package model

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// maxIndex leaves room to count one past it.
const maxIndex = math.MaxInt32 - 1

// IndexRange is the indexes from First to Last, both included.
type IndexRange struct {
	First, Last int32
	// Position is how many indexes of its set come before it.
	Position int32
}

// Indexes is a set of task indexes, as rising ranges that do not touch. In a task group, nil stands
// for 0, 1, 2 and so on.
type Indexes []IndexRange

// NewIndexes sorts and joins ranges, which it takes over.
func NewIndexes(ranges ...IndexRange) (set Indexes) {
	slices.SortFunc(ranges, func(x, y IndexRange) int { return cmp.Compare(x.First, y.First) })
	for _, r := range ranges {
		if last := len(set) - 1; last >= 0 && r.First <= set[last].Last+1 {
			set[last].Last = max(set[last].Last, r.Last)
		} else {
			set = append(set, IndexRange{First: r.First, Last: r.Last, Position: int32(set.Len())})
		}
	}
	return set
}

// ParseIndexes reads a list such as "17,88,100-120". An index that is given twice counts once.
func ParseIndexes(text string) (Indexes, error) {
	var ranges []IndexRange
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 64)
		last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, 64)
		switch {
		case errors.Is(firstErr, strconv.ErrSyntax) || errors.Is(lastErr, strconv.ErrSyntax):
			return nil, fmt.Errorf("%.40q is not an index or a range; write them as in 17,88,100-120", item)
		case max(first, last) > maxIndex:
			return nil, fmt.Errorf("%.40q is past the highest index, %d", item, maxIndex)
		case first > last:
			return nil, fmt.Errorf("%.40q runs backwards", item)
		}
		ranges = append(ranges, IndexRange{First: int32(first), Last: int32(last)})
	}
	set := NewIndexes(ranges...)
	if set.Len() > MaxTasksPerApp {
		return nil, fmt.Errorf("there are %d, and a job may have %d tasks", set.Len(), MaxTasksPerApp)
	}
	return set, nil
}

func (s Indexes) String() string {
	var text []byte
	for i, r := range s {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(r.First), 10)
		if r.Last > r.First {
			text = strconv.AppendInt(append(text, '-'), int64(r.Last), 10)
		}
	}
	return string(text)
}

// Len returns how many indexes are listed.
func (s Indexes) Len() int {
	if len(s) == 0 {
		return 0
	}
	last := s[len(s)-1]
	return int(last.Position) + int(last.Last-last.First) + 1
}

// At returns the index that has so many before it.
func (s Indexes) At(position int32) int32 {
	if s == nil {
		return position
	}
	r := s[sort.Search(len(s), func(i int) bool { return s[i].Position > position })-1]
	return r.First + position - r.Position
}

// Position returns how many indexes are lower than one, and whether that one is in the set.
func (s Indexes) Position(index int32) (position int32, found bool) {
	if s == nil {
		return index, index >= 0
	}
	i := sort.Search(len(s), func(i int) bool { return s[i].Last >= index })
	if i == len(s) {
		return int32(s.Len()), false
	}
	return s[i].Position + max(index-s[i].First, 0), index >= s[i].First
}

// Between returns the ranges of the indexes from one position up to another.
func (s Indexes) Between(from, to int32) (ranges []IndexRange) {
	if from >= to {
		return nil
	}
	first, last := s.At(from), s.At(to-1)
	if s == nil {
		return []IndexRange{{First: first, Last: last}}
	}
	for _, r := range s {
		if r.Last >= first && r.First <= last {
			ranges = append(ranges, IndexRange{First: max(r.First, first), Last: min(r.Last, last)})
		}
	}
	return ranges
}

// Contains reports whether an index is in the set.
func (s Indexes) Contains(index int32) bool {
	_, found := s.Position(index)
	return found
}

// Without returns the listed indexes that other does not list. It is never nil.
func (s Indexes) Without(other Indexes) Indexes {
	rest := Indexes{}
	add := func(first, last int32) {
		if first <= last {
			rest = append(rest, IndexRange{First: first, Last: last, Position: int32(rest.Len())})
		}
	}
	for _, r := range s {
		for ; len(other) > 0 && other[0].First <= r.Last; other = other[1:] {
			add(r.First, other[0].First-1)
			r.First = max(r.First, other[0].Last+1)
			if other[0].Last > r.Last { // It may reach into the next.
				break
			}
		}
		add(r.First, r.Last)
	}
	return rest
}
