package server

import "testing"

func TestTheHeapGrowsLessOnlyForWhatAppsTake(t *testing.T) {
	const bounds = 2000
	for name, c := range map[string]struct {
		live, apps int64
		want       int
	}{
		"at the start":                  {0, 0, 200},
		"with room to double":           {1000, 1000, 100},
		"with room up to the bounds":    {1250, 1250, 60},
		"at the bounds":                 {2000, 2000, 25},
		"after apps have come at once":  {1900, 4000, 25},
		"a large cluster":               {8000, 0, 100},
		"a large cluster at the bounds": {8000, 2000, 80},
	} {
		if got := gcPercent(c.live, c.apps, bounds); got != c.want {
			t.Errorf("%s: GOGC is %d, want %d", name, got, c.want)
		}
	}
}
