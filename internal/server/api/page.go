package api

import (
	"encoding/base64"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
)

const (
	defaultPageSize = 500
	maxPageSize     = 5000
	// maxPageBytes keeps a page under the 4 MiB that gRPC's clients accept by default.
	maxPageBytes = 3 << 20
)

// pageRequest is the request of any list.
type pageRequest interface {
	proto.Message
	GetPageSize() int32
	GetPageToken() string
}

// page collects the reply to a list. A token holds the key of the last item that was sent, so a
// list goes on in the right place whatever has come and gone meanwhile.
type page[T proto.Message] struct {
	// after is the key to go on after, or empty on the first page.
	after string
	items []T
	// next is the next page's token, once an item has not fitted.
	next string

	list        string
	size, bytes int
	last        string
}

func newPage[T proto.Message](request pageRequest) (*page[T], error) {
	p := &page[T]{list: string(proto.MessageName(request).Name()) + " ", size: min(int(request.GetPageSize()), maxPageSize)}
	switch {
	case p.size < 0:
		return nil, wire.Invalid("page_size", "is negative")
	case p.size == 0:
		p.size = defaultPageSize
	}
	if request.GetPageToken() == "" {
		return p, nil
	}
	token, err := base64.RawURLEncoding.DecodeString(request.GetPageToken())
	after, ours := strings.CutPrefix(string(token), p.list)
	if err != nil || !ours || after == "" {
		return nil, errPageToken()
	}
	p.after = after
	return p, nil
}

func errPageToken() error { return wire.Invalid("page_token", "did not come from this list") }

// add reports whether the item fitted. If not, the page is done.
func (p *page[T]) add(key string, item T) bool {
	p.bytes += proto.Size(item)
	if len(p.items) == p.size || len(p.items) > 0 && p.bytes > maxPageBytes {
		p.next = base64.RawURLEncoding.EncodeToString([]byte(p.list + p.last))
		return false
	}
	p.items, p.last = append(p.items, item), key
	return true
}
