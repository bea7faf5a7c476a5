package explain

import (
	"fmt"
	"strings"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// Withholding is why work waits that asks for no room yet.
type Withholding struct {
	Reason model.Reason
	App    model.AppID
	// Group is empty if all of the app waits.
	Group string
	// Awaited has the first of the Count apps or groups that it comes after. AnyEnd says that not all
	// of them have to succeed. For MaxParallel, Count is the limit.
	Awaited []string
	Count   int
	AnyEnd  bool
	// Unmet is why it can never start, if it cannot.
	Unmet string
}

// Message gives the reason in words.
func (w *Withholding) Message() string {
	switch {
	case w.Unmet != "":
		return w.Unmet
	case w.Reason == model.Paused:
		return "it is paused, and gets no new containers"
	case w.Reason == model.MaxParallel:
		return fmt.Sprintf("%s runs at most %s at a time", w.Group, Count(w.Count, "task"))
	case w.Group != "":
		return fmt.Sprintf("%s waits for %s to succeed", w.Group, someOf(w.Awaited, w.Count))
	case w.AnyEnd:
		return fmt.Sprintf("it waits for %s to end", someOf(w.Awaited, w.Count))
	}
	return fmt.Sprintf("it waits for %s to succeed", someOf(w.Awaited, w.Count))
}

// Advice says what would let the work go on.
func (w *Withholding) Advice() string {
	switch {
	case w.Unmet != "":
		return "run that app again, and submit this one after the new one"
	case w.Reason == model.Paused:
		return "heddle resume " + w.App.String()
	case w.Reason == model.MaxParallel:
		return "wait for one of its tasks to end"
	}
	return "wait for " + someOf(w.Awaited, w.Count)
}

// Skipped says that groups, of which the first are named, never run.
func Skipped(first []string, count int, failed string) string {
	return fmt.Sprintf("%s cannot run, since the dependency %s has failed", someOf(first, count), failed)
}

func someOf(first []string, count int) string {
	if count > len(first) {
		return fmt.Sprintf("%s and %d more", strings.Join(first, ", "), count-len(first))
	}
	return strings.Join(first, ", ")
}
