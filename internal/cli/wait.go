package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// mostWatched is how many apps are watched at once.
const mostWatched = 64

func newWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "wait ID...",
		Short:   "Wait for apps to finish",
		Long:    "Wait for apps to finish, and exit 0 only if all of them succeed. Ctrl-C leaves them running.",
		Example: "  heddle wait app-12 app-13",
		Args:    operands("ID..."),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ids, err := parseAppIDs(args)
		if err != nil {
			return err
		}
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			var said sync.Once
			manager.Retry = retry.Policy{Timeout: math.MaxInt64, OnOutage: func(cause error) {
				said.Do(func() { warn(cmd, "waiting for the manager: "+status.Convert(cause).Message()) })
			}}
			apps, err := awaitAll(ctx, manager, ids)
			if err != nil {
				return err
			}
			failed := slices.ContainsFunc(apps, func(app model.AppStatus) bool { return app.State != model.AppSucceeded })
			return out.verdict(cmd, !failed, appsJSON{report.NewApps(apps)}, func(page *report.Page) {
				for i := range apps {
					page.Progress(&apps[i])
				}
			})
		})
	}
	return cmd
}

// awaitAll watches several apps at once, so that one which ends early is not forgotten meanwhile.
func awaitAll(ctx context.Context, manager *remote.Manager, ids []model.AppID) ([]model.AppStatus, error) {
	apps := make([]model.AppStatus, len(ids))
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(mostWatched)
	for i, id := range ids {
		work.Go(func() error {
			_, err := manager.Await(ctx, id, func(app *model.AppStatus) { apps[i] = *app })
			if err != nil {
				return fmt.Errorf("cannot wait for %s: %w", id, err)
			}
			return nil
		})
	}
	return apps, work.Wait()
}

// parseAppIDs reads them all before any is acted on.
func parseAppIDs(texts []string) (ids []model.AppID, err error) {
	ids = make([]model.AppID, len(texts))
	for i, text := range texts {
		if ids[i], err = model.ParseAppID(text); err != nil {
			return nil, err
		}
	}
	return ids, nil
}
