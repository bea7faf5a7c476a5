package dates_test

import (
	"strings"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/internal/format/dates"
)

func at(t *testing.T, zone string) time.Time {
	t.Helper()
	location, err := dates.Zone(zone)
	if err != nil {
		t.Fatal(err)
	}
	return time.Date(2026, time.March, 31, 10, 30, 0, 0, location)
}

func TestADateStandsForItsWholeDayMonthOrYear(t *testing.T) {
	const layout = "2006-01-02 15:04"
	now := at(t, "Europe/Paris")
	for want, texts := range map[string][]string{
		"2026-03-01 00:00 to 2026-03-02 00:00": {
			"2026-03-01", "2026-3-1", "2026/03/01", "20260301", " 1 mar 2026 ", "March 1st, 2026", "1 March", "２０２６-０３-０１", "2026–03–01", "1\u00a0Mar\u00a02026",
		},
		"2026-03-30 00:00 to 2026-03-31 00:00": {"yesterday", "Yesterday"},
		"2024-02-29 00:00 to 2024-03-01 00:00": {"29 Feb"},
		"2026-02-01 00:00 to 2026-03-01 00:00": {"2026-02", "Feb 2026", "february", "last month", "last-month"},
		"2025-08-01 00:00 to 2025-09-01 00:00": {"August"},
		"2026-03-23 00:00 to 2026-03-30 00:00": {"last week"},
		"2025-01-01 00:00 to 2026-01-01 00:00": {"2025", "last year"},
		"2026-03-01 14:00 to 2026-03-01 14:00": {
			"2026-03-01 14:00", "2026-03-01T14:00:00", "2026-03-01t13:00:00.000z", "2026-03-01 13:00 UTC", "2026-03-01T08:00-05:00", "1 Mar 2026 2pm",
		},
		"2026-03-30 10:30 to 2026-03-30 10:30": {"1d", "24h", "1 day ago"},
		"2026-02-28 10:30 to 2026-02-28 10:30": {"1mo", "1 month ago"},
		"2025-03-31 10:30 to 2025-03-31 10:30": {"1y", "12 months"},
	} {
		for _, text := range texts {
			span, err := dates.Parse(text, now)
			if got := span.Start.In(now.Location()).Format(layout) + " to " + span.End.In(now.Location()).Format(layout); err != nil || got != want {
				t.Errorf("%q is %s, %v; want %s", text, got, err, want)
			}
		}
	}
}

func TestWhatIsNoDateOrCouldBeTwoIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"03/04/2026": "day or the month first", "3.4.26": "day or the month first", "2026-02-30": "is not a date", "": "is not a date",
		"30": "is not a date", "3M": "is not a date", "-3d": "is not a date", strings.Repeat("9", 1e6): "is not a date",
	} {
		if _, err := dates.Parse(text, at(t, "UTC")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gives %v; want %q", text, err, want)
		}
	}
}

func TestADayWithNoMidnightStartsWhenTheClocksChange(t *testing.T) {
	span, err := dates.Parse("2025-09-07", at(t, "America/Santiago"))
	if got := span.Start.Format(time.RFC3339); err != nil || got != "2025-09-07T01:00:00-03:00" {
		t.Errorf("it starts at %s, %v", got, err)
	}
}

func TestTheLocalZoneHasItsName(t *testing.T) {
	for value, want := range map[string]string{"Asia/Tokyo": "Asia/Tokyo", ":/usr/share/zoneinfo/Asia/Tokyo": "Asia/Tokyo", "XYZ-3": "UTC"} {
		t.Setenv("TZ", value)
		if got := dates.LocalZone().String(); got != want {
			t.Errorf("TZ=%s gives %s; want %s", value, got, want)
		}
	}
}
