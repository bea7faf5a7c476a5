package model

import "github.com/heddle-sched/heddle/config"

// History is the decayed usage of a queue among its siblings, or of a user in a leaf, and its effect.
type History struct {
	// DecayedSeconds are resource-seconds, of which each counts half as much after a half-life.
	DecayedSeconds Figures
	HistoryEffect
}

// HistoryEffect compares a queue or a user with those beside it that have apps.
type HistoryEffect struct {
	// Used is its fraction of their decayed usage, and Part its fraction of their weights.
	Used, Part float64
	// Factor multiplies its weight. It is 1 unless it has used more than its part.
	Factor float64
}

// HistoryPenalty is a queue, or a user in it, whose work comes later because of its history.
type HistoryPenalty struct {
	Queue config.Path
	User  config.User
	HistoryEffect
}
