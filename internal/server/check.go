package server

import (
	"context"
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
	return store.JoinDamage(err, auth.CheckRecords(ctx, records))
}
