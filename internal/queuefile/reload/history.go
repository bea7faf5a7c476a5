package reload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/store"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// The bounds on the history. The version in force and the one before are kept whatever their size.
const (
	keptVersions = 100
	keptBytes    = 32 << 20
	// keptSettingBytes bounds the settings that one version spells out.
	keptSettingBytes = 256 << 10
)

const versionPrefix = "config/version/"

// history has the oldest version first. It is never changed, only replaced.
type history []*storedv1.Config

func versionKey(c *storedv1.Config) store.Key {
	return store.Key(fmt.Sprintf("%s%010d", versionPrefix, c.GetVersion().GetVersion()))
}

// InForce returns the stored config that a term would start on, or nil if there is none.
func InForce(ctx context.Context, records store.Reader) (*config.Config, error) {
	past, err := loadHistory(ctx, records)
	if err != nil || len(past) == 0 {
		return nil, err
	}
	last := past[len(past)-1]
	cfg, err := config.Parse(last.GetText())
	if err != nil {
		return nil, &store.DamagedError{Keys: []store.Key{versionKey(last)}, Cause: err}
	}
	return cfg, nil
}

// TextInForce returns the text of that config, or nil if there is none.
func TextInForce(ctx context.Context, records store.Reader) ([]byte, error) {
	past, err := loadHistory(ctx, records)
	if err != nil || len(past) == 0 {
		return nil, err
	}
	return past[len(past)-1].GetText(), nil
}

func loadHistory(ctx context.Context, records store.Reader) (h history, err error) {
	err = records.Load(ctx, versionPrefix, func(key store.Key, value []byte) error {
		c := new(storedv1.Config)
		if err := decode(key, value, c); err != nil {
			return err
		}
		if versionKey(c) != key || digestOf(c.GetText()) != c.GetVersion().GetDigest() {
			return &store.DamagedError{Keys: []store.Key{key}, Cause: errors.New("it does not match its number or its digest")}
		}
		h = append(h, c)
		return nil
	})
	return h, err
}

// expired returns how many of the oldest versions are past the bounds.
func (h history) expired() int {
	size := 0
	for i, c := range slices.Backward(h) {
		size += proto.Size(c)
		if kept := len(h) - i; kept > 2 && (kept > keptVersions || size > keptBytes) {
			return i + 1
		}
	}
	return 0
}

// find returns the place of a version.
func (h history) find(version uint64) (int, error) {
	i, found := slices.BinarySearchFunc(h, version, func(c *storedv1.Config, version uint64) int {
		return cmp.Compare(c.GetVersion().GetVersion(), version)
	})
	if !found {
		return 0, &model.Refusal{Code: model.NotFound, Message: fmt.Sprintf("there is no version %d: the history runs from %d to %d",
			version, h[0].GetVersion().GetVersion(), h[len(h)-1].GetVersion().GetVersion())}
	}
	return i, nil
}

// History returns the versions that are kept, oldest first. They must not be changed.
func (r *Reloader) History() []*storedv1.Config { return *r.history.Load() }

// Version returns one of them, or for 0 the one in force.
func (r *Reloader) Version(version uint64) (*storedv1.Config, error) {
	if version == 0 {
		return r.current(), nil
	}
	h := *r.history.Load()
	i, err := h.find(version)
	if err != nil {
		return nil, err
	}
	return h[i], nil
}

// current returns nil only until the first config is adopted.
func (r *Reloader) current() *storedv1.Config {
	if h := *r.history.Load(); len(h) > 0 {
		return h[len(h)-1]
	}
	return nil
}

// draft is a version on its way into force. All that takes time is done before the loop sees it.
type draft struct {
	config  *config.Config
	version *heddlev1.ConfigVersion
	summary string
	history history
	handled content
	// alsoStored is stored along with the version.
	alsoStored []store.Change
}

// draft completes a version that says where it came from. Handled is the content of the file
// that will have been dealt with.
func (r *Reloader) draft(cfg *config.Config, text []byte, version *heddlev1.ConfigVersion, handled content) *draft {
	d := &draft{config: cfg, version: version, handled: handled}
	version.Version = r.current().GetVersion().GetVersion() + 1
	version.Digest, version.ApplyTime = digestOf(text), timestamppb.Now()
	for _, warning := range cfg.Warnings() {
		version.Warnings = append(version.Warnings, protocol.Clip(warning.String()))
	}
	if r.inForce != nil {
		changes := effective.Diff(r.inForce, cfg)
		d.summary, version.Changes = changes.String(), wire.Changes(&changes, keptSettingBytes)
	}
	all := slices.Concat(*r.history.Load(), history{{Version: version, Text: text}})
	expired := all.expired()
	for _, c := range all[:expired] {
		d.alsoStored = append(d.alsoStored, store.Change{Key: versionKey(c)})
	}
	d.history = slices.Clone(all[expired:])
	d.alsoStored = append(d.alsoStored, r.seenRecord(handled, version.GetVersion()))
	return d
}

// record returns what to store, once the target has added its warnings.
func (d *draft) record(warnings []string) []store.Change {
	d.version.Warnings = append(d.version.Warnings, warnings...)
	latest := d.history[len(d.history)-1]
	return append(d.alsoStored, store.Change{Key: versionKey(latest), Value: encode(latest)})
}

// apply puts a config in force and in the history, or does neither.
func (r *Reloader) apply(ctx context.Context, cfg *config.Config, text []byte, origin *heddlev1.ConfigVersion, handled content) error {
	next := r.draft(cfg, text, origin, handled)
	// Once it is asked, the target may apply the config, so the answer must be heard.
	if _, err := r.target.Reload(context.WithoutCancel(ctx), cfg, next.record); err != nil {
		return err
	}
	r.adopt(next)
	return nil
}

func (r *Reloader) adopt(d *draft) {
	r.inForce, r.handled = d.config, d.handled
	r.history.Store(new(d.history))
	v := d.version
	log := r.Logger.With("path", v.GetFile(), "version", v.GetVersion(), "source", sourceName(v.GetSource()))
	if v.GetUser() != "" {
		log = log.With("user", v.GetUser(), "host", v.GetHost())
	}
	if d.summary != "" {
		log = log.With("changes", d.summary)
	}
	log.Info("queue file applied")
	for _, warning := range v.GetWarnings() {
		r.Logger.Warn("queue file warning", "warning", warning)
	}
}
