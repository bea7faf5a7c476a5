package yamldoc

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

const durationRemedy = "write a duration such as 30s, 5m, 1h30m or 2d"

// Duration reads what ParseDuration does.
func (n Node) Duration(fallback time.Duration) time.Duration {
	text, ok := n.scalar("a duration", durationRemedy)
	if !ok {
		return fallback
	}
	duration, err := parseDuration(text)
	if err != nil {
		n.Fail(Quote(text)+" "+err.Error(), durationRemedy)
		return fallback
	}
	return duration
}

// ParseDuration reads a length of time that is not negative: 500ms, 30s, 1h30m, 1.5d, 10 min.
// A day is 24 hours. Only 0 may go without a unit.
func ParseDuration(text string) (time.Duration, error) {
	duration, err := parseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%s %w; %s", Quote(text), err, durationRemedy)
	}
	return duration, nil
}

var durationTerm = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)\p{Zs}*(\pL+)\p{Zs}*`)

func parseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	number, bare := ParseNumber(text)
	switch {
	case bare && number == 0:
		return 0, nil
	case strings.HasPrefix(text, "-"):
		return 0, errors.New("is negative")
	case bare:
		return 0, errors.New("needs a unit")
	case text == "" || len(text) > maxQuoted:
		return 0, errors.New("is not a duration")
	}
	var total time.Duration
	for text != "" {
		term := durationTerm.FindStringSubmatch(text)
		if term == nil {
			return 0, errors.New("is not a duration")
		}
		unit, times := durationUnit(term[2])
		if times == 0 {
			return 0, fmt.Errorf("has the unknown unit %s", Quote(term[2]))
		}
		part, err := time.ParseDuration(term[1] + unit)
		if err != nil || part > (math.MaxInt64-total)/times {
			return 0, errors.New("is too long")
		}
		total += part * times
		text = text[len(term[0]):]
	}
	return total, nil
}

// durationUnit returns a unit as a multiple of one that package time knows, or 0 times.
func durationUnit(word string) (unit string, times time.Duration) {
	if word == "M" { // As likely a month as a minute.
		return "", 0
	}
	word = strings.ToLower(word)
	switch word {
	case "ns", "us", "µs", "μs", "ms":
		return word, 1
	case "s", "sec", "secs", "second", "seconds":
		return "s", 1
	case "m", "min", "mins", "minute", "minutes":
		return "m", 1
	case "h", "hr", "hrs", "hour", "hours":
		return "h", 1
	case "d", "day", "days":
		return "h", 24
	case "w", "week", "weeks":
		return "h", 7 * 24
	}
	return "", 0
}
