// Package trace reads and writes job logs in the Standard Workload Format of the Parallel
// Workloads Archive, and turns their records into jobs.
package trace

import (
	"strconv"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Log is the jobs of one file.
type Log struct {
	// Jobs are in order of submission, and in the order of the file where that ties.
	Jobs []Job
	// Skipped counts the jobs whose size, submit time or run time is not known.
	Skipped int
}

// Job is one record of a log: a gang of 1-cpu tasks.
type Job struct {
	// Number is what the log calls the job. It need not be unique; Line is.
	Number int64
	Line   int
	// Submit runs from the log's first submission, whatever clock the file counts by.
	Submit  time.Duration
	Runtime time.Duration
	// Limit is the time that was asked for, or 0 if the log does not say.
	Limit       time.Duration
	Tasks       int
	User, Group int64
}

// Name returns the name of the job's app.
func (j *Job) Name() string { return "job-" + strconv.FormatInt(j.Number, 10) }

// Owner returns who submits the job.
func (j *Job) Owner() model.Caller {
	return model.Caller{
		User:   config.User("u" + strconv.FormatInt(j.User, 10)),
		Groups: []config.Group{config.Group("g" + strconv.FormatInt(j.Group, 10))},
	}
}

// Gang returns the job as it is submitted. An empty queue leaves it to the placement rules.
func (j *Job) Gang(queue string) *model.Job {
	return &model.Job{
		Name:  j.Name(),
		Queue: queue,
		Gang:  true,
		Tasks: []model.TaskGroup{{
			Count:   j.Tasks,
			Shape:   model.Shape{Resources: resource.List{resource.CPU: resource.Core}},
			Process: model.Process{Duration: new(j.Runtime)},
			Timeout: j.timeout(),
		}},
	}
}

// timeout lets a job that outran its limit in the log run to its logged end.
func (j *Job) timeout() time.Duration {
	if j.Limit == 0 {
		return 0
	}
	return max(j.Limit, j.Runtime+time.Nanosecond)
}
