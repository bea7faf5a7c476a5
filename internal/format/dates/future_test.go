package dates_test

import (
	"strings"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/internal/format/dates"
)

func TestParseFuture(t *testing.T) {
	paris, err := dates.Zone("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2026, 3, 27, 15, 30, 0, 0, paris) // A Friday. The clocks go forward on Sunday.
	for text, want := range map[string]string{
		"22:00":                     "2026-03-27T22:00:00+01:00",
		"9am":                       "2026-03-28T09:00:00+01:00",
		"15:00 utc":                 "2026-03-27T15:00:00Z",
		"Tomorrow at 6:30 pm":       "2026-03-28T18:30:00+01:00",
		"sat 06:00":                 "2026-03-28T06:00:00+01:00",
		"sat":                       "2026-03-28T00:00:00+01:00",
		"Sunday, 06:00":             "2026-03-29T06:00:00+02:00",
		"fri 15:00":                 "2026-04-03T15:00:00+02:00",
		"2nd Jan 8:00":              "2027-01-02T08:00:00+01:00",
		"29 Feb":                    "2028-02-29T00:00:00+01:00",
		"2026-04-01":                "2026-04-01T00:00:00+02:00",
		"2026-04-01T14:00:05Z":      "2026-04-01T14:00:05Z",
		"2026-04-01 14:00 -0500":    "2026-04-01T14:00:00-05:00",
		"1 Apr 2026 2pm Asia/Tokyo": "2026-04-01T14:00:00+09:00",
		"in 2h":                     "2026-03-27T17:30:00+01:00",
		"now+90m":                   "2026-03-27T17:00:00+01:00",
		"":                          "is not a time",
		"25:00":                     "is not a time",
		"30 Feb":                    "is not a time",
		"6:00 EST":                  "is not a time",
		"6:00 Europe/Pariss":        "is not a time zone",
		"03/04/2026 06:00":          "write the year first",
		"today 9:00":                "has passed: it is now 2026-03-27 15:30 CET",
	} {
		got, err := dates.ParseFuture(text, now)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && got.Format(time.RFC3339) != want {
			t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
		}
	}
}
