// Package model holds the values that go into and come out of the scheduler: ids, jobs, statuses,
// events and refusals. It has no behaviour to speak of, so that clients can share it without
// linking the scheduler.
package model
