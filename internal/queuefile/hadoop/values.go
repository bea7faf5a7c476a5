package hadoop

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

// The bounds that a queue file puts on weights and multiples.
const (
	minFactor = 1e-6
	maxFactor = 1e9
)

// Each reader returns its fallback for a setting that is nil, and for one that it refuses.

func (j *journal) checkEncoding(s *setting) {
	if strings.ContainsRune(s.value, utf8.RuneError) {
		j.fail(s, yamldoc.Quote(s.value)+" holds bytes that are not UTF-8", "save the file as UTF-8")
	}
}

// parseNumber reads a number as Java does, which allows a letter for its type.
func parseNumber(text string) (float64, bool) {
	return yamldoc.ParseNumber(strings.TrimRight(strings.TrimSpace(text), "fFdD"))
}

func (j *journal) number(s *setting, fallback, low, high float64) float64 {
	if s == nil {
		return fallback
	}
	return j.numberIn(s, s.text(), fallback, low, high)
}

// numberIn reads text, which is all or part of a setting.
func (j *journal) numberIn(s *setting, text string, fallback, low, high float64) float64 {
	switch number, ok := parseNumber(text); {
	case !ok:
		j.fail(s, yamldoc.Quote(s.text())+" is not a number", "write one with a point for decimals, and no separator or unit")
	case number < low || number > high:
		j.fail(s, yamldoc.Quote(s.text())+" is out of range", fmt.Sprintf("write a number from %s to %s", decimal(low), decimal(high)))
	default:
		return tidy(number)
	}
	return fallback
}

// percent reads a number that stands for a percentage without saying so.
func (j *journal) percent(s *setting, fallback, low float64) config.Percent {
	if s == nil {
		return config.Percent(fallback)
	}
	text, signed := strings.CutSuffix(s.text(), "%")
	if signed {
		j.note(Repaired, s, "Hadoop takes no percent sign here")
	}
	return config.Percent(j.numberIn(s, text, fallback, low, 100))
}

func (j *journal) weight(s *setting, text string) float64 {
	weight := j.numberIn(s, text, 1, 0, maxFactor)
	if weight > 0 && weight < minFactor {
		j.note(Changed, s, "it is raised to the least weight that is not 0")
		return minFactor
	}
	return weight
}

func (j *journal) whole(s *setting, fallback, low int64) int64 {
	if s == nil {
		return fallback
	}
	number, err := strconv.ParseInt(s.text(), 10, 64)
	if strings.HasPrefix(strings.ToLower(s.text()), "0x") {
		number, err = strconv.ParseInt(s.text(), 0, 64)
	}
	if rough, ok := yamldoc.ParseNumber(s.text()); err != nil && ok && rough == math.Trunc(rough) && math.Abs(rough) <= math.MaxInt32 {
		j.note(Repaired, s, "Hadoop takes only digits here")
		number, err = int64(rough), nil
	}
	if err != nil || number < low {
		j.fail(s, yamldoc.Quote(s.text())+" is not a whole number in range", fmt.Sprintf("write one that is %d or more", low))
		return fallback
	}
	return number
}

// limit reads a count. A negative one is not set, and Java's largest is no limit.
func (j *journal) limit(s *setting) *int {
	if count := j.whole(s, -1, math.MinInt32); count >= 0 && count < math.MaxInt32 {
		return new(int(count))
	}
	return nil
}

// runningLimit reads a count of running apps, for which YARN has no value that means none.
func (j *journal) runningLimit(s *setting) *int {
	if j.whole(s, 0, math.MinInt32) < 0 {
		j.note(Changed, s, "it is taken to mean no limit, though YARN would start no app under it")
	}
	return j.limit(s)
}

// duration reads a count of units. It is not ok if that is negative, or too long ever to pass.
func (j *journal) duration(s *setting, unit time.Duration) (_ time.Duration, ok bool) {
	count := j.whole(s, -1, math.MinInt64)
	if count < 0 || count > math.MaxInt64/int64(unit) {
		return 0, false
	}
	return time.Duration(count) * unit, true
}

func (j *journal) boolean(s *setting, fallback bool) bool {
	switch strings.ToLower(s.text()) {
	case "true":
		return true
	case "false":
		return false
	}
	if s != nil {
		j.note(Dropped, s, "Hadoop knows only true and false, and takes this as %t", fallback)
	}
	return fallback
}

// masterShare reads the fraction of a queue that masters may hold.
func (j *journal) masterShare(s *setting, fallback config.Percent) config.Percent {
	fraction := j.number(s, float64(fallback)/100, -maxFactor, maxFactor)
	if fraction < 0 || fraction > 1 {
		j.note(Changed, s, "it is taken to mean no limit, and becomes the most there is: 100%% of the queue's share")
		return 100
	}
	return config.Percent(tidy(100 * fraction))
}

// tidy rounds away what arithmetic adds to a short decimal.
func tidy(number float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'e', 9, 64), 64)
	if math.Abs(rounded) < 1e-12 {
		return 0
	}
	return rounded
}

func decimal(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

var listSeparator = regexp.MustCompile(`[,\n]`)

// splitList reads a list as Hadoop does, and leaves out empty items.
func splitList(text string) (items []string) {
	for _, item := range listSeparator.Split(text, -1) {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

func segments(path config.Path) []string { return strings.Split(string(path), ".") }
