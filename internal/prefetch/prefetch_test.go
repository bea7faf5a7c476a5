package prefetch

import (
	"slices"
	"testing"
)

func TestABatchTakesWhatItHasRoomForAndChangesNothing(t *testing.T) {
	values := make([]int64, 100)
	for i := range values {
		values[i] = int64(i)
	}
	want := slices.Clone(values)
	var b Batch
	Value[int64](&b, nil)
	Items(&b, values[:0])
	if b.count != 0 {
		t.Fatalf("nothing was added as %d spans", b.count)
	}
	Head(&b, &values[99], 1<<20) // Far past the slice.
	for i := range values {
		Items(&b, values[i:])
	}
	if b.count != len(b.spans) || b.spans[2].size != 99*8 {
		t.Fatalf("the batch has %d spans, the third of %d bytes", b.count, b.spans[2].size)
	}
	if b.Fetch(); b.count != 0 || !slices.Equal(values, want) {
		t.Fatalf("after a fetch the batch has %d spans, and the values are %v", b.count, values)
	}
}
