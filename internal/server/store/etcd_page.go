package store

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// etcd bounds a page only in keys, and a row has from a few bytes to 1 MiB.
const (
	// pageBytes is what a page should have. It is large because etcd counts the rest of the range for each.
	pageBytes = 4 << 20
	// maxPageBytes is past what the client takes: it drops a longer reply on reading its length.
	maxPageBytes = 2 * pageBytes
	// safePageRows fit in a page whatever their size.
	safePageRows = 4
	pageGrowth   = 8
)

// pageSize works out how many rows to ask for from the size of those before.
type pageSize struct{ rows int }

// get reads one page. After one that was too slow, the next try asks for less.
func (s *pageSize) get(ctx context.Context, kv clientv3.KV, from string, options ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	page, err := kv.Get(ctx, from, append(options, clientv3.WithLimit(int64(s.rows)))...)
	switch {
	case status.Code(err) == codes.ResourceExhausted && s.rows > safePageRows:
		s.rows = safePageRows
		return s.get(ctx, kv, from, options...)
	case err != nil:
		s.rows = max(s.rows/pageGrowth, 1)
		return nil, err
	}
	bytes := 1
	for _, row := range page.Kvs {
		bytes += len(row.Key) + len(row.Value)
	}
	s.rows = max(min(s.rows*pageGrowth, len(page.Kvs)*pageBytes/bytes), 1)
	return page, nil
}
