package trace

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// field is a column of a record, counted from 1 as the format's definition does.
type field int

const (
	jobNumber           field = 1
	submitTime          field = 2
	runTime             field = 4
	processorsAllocated field = 5
	processorsRequested field = 8
	timeRequested       field = 9
	status              field = 11
	userNumber          field = 12
	groupNumber         field = 13

	fieldCount = 18
)

const (
	// maxSeconds leaves room to add a run time to a submit time in a time.Duration.
	maxSeconds = 4.5e9
	// maxWhole is where a float64 stops holding every whole number.
	maxWhole = 1 << 53
)

func (f field) String() string {
	names := [fieldCount]string{
		"job number", "submit time", "wait time", "run time", "processors allocated", "cpu time",
		"memory used", "processors requested", "time requested", "memory requested", "status", "user",
		"group", "executable", "queue", "partition", "preceding job", "think time",
	}
	return fmt.Sprintf("field %d (%s)", int(f), names[f-1])
}

// record is one line's fields. It keeps the first fault that its methods meet.
type record struct {
	text   []string
	values [fieldCount]float64
	err    error
}

// parseRecord reads the fields of a line. What the log does not know is negative. A partial record
// is one run of a job that was checkpointed or swapped out.
func parseRecord(fields []string) (job Job, partial bool, err error) {
	if len(fields) < fieldCount {
		return Job{}, false, fmt.Errorf("a job is %d numbers with white space between them, but %.60q has %d",
			fieldCount, strings.Join(fields, " "), len(fields))
	}
	r := record{text: fields}
	for f := field(1); f <= fieldCount; f++ {
		r.parse(f)
	}
	job = Job{
		Number:  r.whole(jobNumber, maxWhole),
		Submit:  r.seconds(submitTime),
		Runtime: r.seconds(runTime),
		Limit:   max(r.seconds(timeRequested), 0),
		Tasks:   int(r.whole(processorsAllocated, math.MaxInt32)),
		User:    r.whole(userNumber, maxWhole),
		Group:   r.whole(groupNumber, maxWhole),
	}
	if job.Tasks <= 0 {
		job.Tasks = int(r.whole(processorsRequested, math.MaxInt32))
	}
	return job, r.values[status-1] >= 2 && r.values[status-1] <= 4, r.err
}

func (r *record) parse(f field) {
	value, err := strconv.ParseFloat(r.text[f-1], 64)
	switch {
	case strings.Contains(r.text[f-1], ","):
		r.fail(f, "has a comma: write decimals with a point, and no thousands separator")
	case err != nil || math.IsNaN(value) || math.IsInf(value, 0):
		r.fail(f, "is not a number: write -1 for what is not known")
	default:
		r.values[f-1] = value
	}
}

func (r *record) whole(f field, limit float64) int64 {
	switch value := r.values[f-1]; {
	case value != math.Trunc(value):
		r.fail(f, "is not a whole number")
	case math.Abs(value) > limit:
		r.fail(f, "is too large")
	default:
		return int64(value)
	}
	return 0
}

// seconds rounds to a microsecond, which a float64 still tells apart in a Unix time, so that
// times that are equal in decimals are equal here. A time that is not known is negative.
func (r *record) seconds(f field) time.Duration {
	switch value := r.values[f-1]; {
	case value > maxSeconds:
		r.fail(f, "is too large for a time in seconds")
	case value >= 0:
		return time.Duration(math.Round(value*1e6)) * time.Microsecond
	}
	return -1
}

func (r *record) fail(f field, problem string) {
	if r.err == nil {
		r.err = fmt.Errorf("%s: %.40q %s", f, r.text[f-1], problem)
	}
}
