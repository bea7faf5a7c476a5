package reload

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/server/store"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// Registry is the store's write-once records, which take no leadership.
type Registry interface {
	PutOnce(ctx context.Context, key store.Key, value []byte) ([]byte, error)
}

// Introduce notes what the file holds, unless this server has been here before. A server calls it
// before it stands by, so that when it first leads it can tell whether its file was edited since.
func (o *Options) Introduce(ctx context.Context, registry Registry) error {
	if o.firstSeen != nil {
		return nil
	}
	o.awaitClosed(ctx)
	value, err := registry.PutOnce(ctx, o.seenKey(), o.seenRecord(o.read().content(), 0).Value)
	if err != nil {
		return err
	}
	seen := new(storedv1.ConfigFile)
	if err := decode(o.seenKey(), value, seen); err != nil {
		return err
	}
	o.firstSeen = seen
	return nil
}

// seenKey names this server's copy of the file. A store of its own has only the one, wherever it is.
func (o *Options) seenKey() store.Key {
	if !o.Shared {
		return "config/file/local"
	}
	return store.Key("config/file/" + o.Host + ":" + o.Path)
}

func (o *Options) seenRecord(seen content, version uint64) store.Change {
	return store.Change{Key: o.seenKey(), Value: encode(&storedv1.ConfigFile{Digest: seen.digest, Version: version})}
}

// Start has start make the target, and set it running, on the config that was last in force, since
// the stored apps are in the queues of that one. Then it applies the file, if that has been edited.
// With no stored config it starts on the file, and an error about that is a config.Problems.
func Start(ctx context.Context, options Options, records Records, start func(*config.Config) (Target, error)) (*Reloader, error) {
	r := &Reloader{Options: options, records: records}
	past, err := loadHistory(ctx, records)
	if err != nil {
		return nil, err
	}
	r.history.Store(&past)
	if len(past) == 0 {
		err = r.begin(ctx, start)
	} else {
		err = r.resume(ctx, start)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reloader) begin(ctx context.Context, start func(*config.Config) (Target, error)) (err error) {
	r.awaitClosed(ctx)
	first := r.read()
	first.parse(r.Path)
	if first.problems != nil {
		return first.problems
	}
	r.target, err = start(first.config)
	if err != nil {
		return problemsOf(r.Path, err)
	}
	next := r.draft(first.config, first.Data, r.fromFile(heddlev1.ConfigSource_CONFIG_SOURCE_START, ""), first.content())
	if err := r.records.Commit(ctx, next.record(nil)); err != nil {
		return err
	}
	r.adopt(next)
	r.decided = first
	r.publish(false, nil)
	return nil
}

func (r *Reloader) resume(ctx context.Context, start func(*config.Config) (Target, error)) (err error) {
	const source = heddlev1.ConfigSource_CONFIG_SOURCE_START
	r.inForce, err = config.Parse(r.current().GetText())
	if err != nil {
		return &store.DamagedError{Keys: []store.Key{versionKey(r.current())}, Cause: err}
	}
	last, err := r.lastSeen(ctx)
	if err != nil {
		return err
	}
	r.target, err = start(r.inForce)
	if err != nil {
		return err
	}
	r.handled = content{digest: last.GetDigest()}
	for _, version := range *r.history.Load() {
		if version.GetVersion().GetDigest() == last.GetDigest() {
			r.handled.data = version.GetText()
		}
	}
	r.awaitClosed(ctx)
	next := r.read()
	next.parse(r.Path)
	// Nobody vouches for the file here: whatever stopped the server may have stopped its writer too.
	switch {
	case next.problems != nil:
		err = r.refuse(next, source, next.problems)
	case r.isHandled(next) || r.isStale(next, last) || r.predatesConfig(next, last):
		err = r.skip(ctx, next, source)
		if err == nil {
			err = r.updateOwnFile(ctx, source)
		}
	case next.Open && r.looksPartial(next):
		err = r.refuse(next, source, stillOpen(r.Path))
	case r.cutShort(next) != nil:
		err = r.refuse(next, source, r.cutShort(next))
	default:
		err = r.decide(ctx, next, source, "")
	}
	if _, refused := errors.AsType[*RefusedError](err); refused {
		return nil // The log, the status and the metrics have it.
	}
	return err
}

func (r *Reloader) lastSeen(ctx context.Context) (*storedv1.ConfigFile, error) {
	seen := r.firstSeen
	err := r.records.Load(ctx, r.seenKey(), func(key store.Key, value []byte) error {
		if key != r.seenKey() {
			return nil
		}
		seen = new(storedv1.ConfigFile)
		return decode(key, value, seen)
	})
	return seen, err
}

// isStale reports whether a file that has changed since it was last seen has nothing to say all the
// same: nobody wrote it, or the cluster has had it from elsewhere meanwhile, and may have moved on.
func (r *Reloader) isStale(next *reading, last *storedv1.ConfigFile) bool {
	digest := next.content().digest
	return bytes.Equal(next.Data, r.Placeholder) || slices.ContainsFunc(*r.history.Load(), func(c *storedv1.Config) bool {
		return c.GetVersion().GetDigest() == digest && c.GetVersion().GetVersion() >= last.GetVersion()
	})
}

// predatesConfig reports whether an edit that this server did not see as the leader would undo a change
// that another server has made: one that came later, or that the server's own file never had.
func (r *Reloader) predatesConfig(next *reading, last *storedv1.ConfigFile) bool {
	current := r.current().GetVersion()
	if !r.Shared || last.GetVersion() == current.GetVersion() || last.GetDigest() == current.GetDigest() {
		return false
	}
	return r.Rewrite != nil || next.Changed.Before(current.GetApplyTime().AsTime())
}

func encode(m proto.Message) []byte {
	// Marshalling fails only for text that is not UTF-8, and all that comes from outside is clipped.
	value, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, m)
	if err != nil {
		panic(err)
	}
	return value
}

func decode(key store.Key, value []byte, into proto.Message) error {
	if err := proto.Unmarshal(value, into); err != nil {
		return &store.DamagedError{Keys: []store.Key{key}, Cause: err}
	}
	return nil
}
