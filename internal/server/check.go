package server

import (
	"context"
	"errors"
	"time"

	"github.com/heddle-sched/heddle/internal/queuefile/reload"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// CheckState reads records as the start of a term would, and changes nothing. A *store.DamagedError
// names those that would stop it, though their checksums are right.
func CheckState(ctx context.Context, records *store.Backup) error {
	cfg, err := reload.InForce(ctx, records)
	// Apps make sense only in their queues.
	if cfg != nil {
		_, err = state.Open(ctx, records, cfg, scheduler.Options{GrantExpiry: DefaultExpiry}, model.Time(time.Now().UnixNano()))
	}
	credentialsErr := auth.CheckRecords(ctx, records)
	first, isDamage := errors.AsType[*store.DamagedError](err)
	if second, also := errors.AsType[*store.DamagedError](credentialsErr); isDamage && also {
		return &store.DamagedError{Keys: append(first.Keys, second.Keys...), Cause: first.Cause}
	}
	return errors.Join(err, credentialsErr)
}
