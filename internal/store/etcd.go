package store

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

const etcdPatience = 10 * time.Second

func openEtcd(_ context.Context, o EtcdOptions, _ *slog.Logger) (backend, error) {
	if _, err := o.clientConfig(); err != nil {
		return nil, err
	}
	return nil, errors.New("etcd is not supported, so nothing is kept under " + o.prefix())
}
