package dates

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"
	_ "time/tzdata" // A server in a container may have no zone files.
)

// Zone returns the time zone with an IANA name.
func Zone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("%.64q is not a time zone: use a name such as Europe/Paris, America/New_York or UTC", name)
	}
	return zone, nil
}

// LocalZone returns this machine's time zone under its IANA name, which time.Local does not give. It is
// UTC if the zone has no such name.
func LocalZone() *time.Location {
	link, _ := os.Readlink("/etc/localtime")
	name := strings.TrimPrefix(cmp.Or(os.Getenv("TZ"), link), ":")
	if _, inDatabase, isPath := strings.Cut(name, "zoneinfo/"); isPath {
		name = inDatabase
	}
	zone, _ := Zone(name)
	return cmp.Or(zone, time.UTC)
}

// StartOfDay returns the first instant of a day, which is not 00:00 where the clocks skip that.
func StartOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	start := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if start.Hour() > 12 {
		_, start = start.ZoneBounds()
	}
	return start
}
