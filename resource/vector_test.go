package resource

import (
	"math"
	"testing"
)

func TestVectorArithmetic(t *testing.T) {
	const last = MaxKinds - 1
	for name, c := range map[string]struct {
		apply func(v, other *Vector)
		want  Vector
	}{
		"Add":            {(*Vector).Add, Vector{7, 5, last: 10}},
		"Sub":            {(*Vector).Sub, Vector{3, -3, last: 8}},
		"AddTimes":       {func(v, other *Vector) { v.AddTimes(other, 3) }, Vector{11, 13, last: 12}},
		"AddTimes, less": {func(v, other *Vector) { v.AddTimes(other, -2) }, Vector{1, -7, last: 7}},
		"LowerTo":        {(*Vector).LowerTo, Vector{2, 1, last: 1}},
		"RaiseTo":        {(*Vector).RaiseTo, Vector{5, 4, last: 9}},
	} {
		v := Vector{5, 1, last: 9}
		if c.apply(&v, &Vector{2, 4, last: 1}); v != c.want {
			t.Errorf("%s: got %v, want %v", name, v, c.want)
		}
	}
}

func TestFitsNeedsEveryKind(t *testing.T) {
	var room Vector
	if !room.IsZero() || !room.Fits(&room) {
		t.Error("nothing should be zero, and fit in nothing")
	}
	for k := range MaxKinds {
		var v Vector
		if v[k] = 1; v.IsZero() || v.Fits(&room) || !room.Fits(&v) {
			t.Errorf("kind %d is ignored", k)
		}
	}
}

func TestCheckedAdd(t *testing.T) {
	for _, c := range []struct {
		start, other Vector
		count        int
		want         Vector
		kind         int
		ok           bool
	}{
		{Vector{1, 2}, Vector{3, 4}, 2, Vector{7, 10}, 0, true},
		{Vector{1}, Vector{math.MaxInt64 - 1}, 1, Vector{math.MaxInt64}, 0, true},
		{Vector{1}, Vector{math.MaxInt64}, 0, Vector{1}, 0, true},
		{Vector{1, 1}, Vector{1, math.MaxInt64}, 1, Vector{1, 1}, 1, false},
		{Vector{}, Vector{1, 1, 1 << 62}, 2, Vector{}, 2, false},
		{Vector{}, Vector{1 << 62}, 4, Vector{}, 0, false}, // The product wraps to exactly 0.
	} {
		v := c.start
		if kind, ok := v.CheckedAdd(&c.other, c.count); v != c.want || kind != c.kind || ok != c.ok {
			t.Errorf("%v + %v x %d: got %v, %d, %v", c.start, c.other, c.count, v, kind, ok)
		}
	}
}
