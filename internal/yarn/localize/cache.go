package localize

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// An entry of the cache is a directory with these in it. The size is written last, and so says that
// the content is whole. Its date is that of the entry's latest use.
const (
	contentDir = "content"
	sizeFile   = "size"
	fetchLock  = "fetching"
)

// Cache is one user's resources on one node. Processes share it: each holds a shared lock on the
// entries that it uses, and only an entry that nobody holds is removed.
type Cache struct {
	dir   string
	limit int64
	open  Opener
	held  []*os.File
}

// OpenCache returns this user's cache in a directory that all users may write in. The caller closes
// it when the container has ended.
func OpenCache(parent string, limit int64, open Opener) (*Cache, error) {
	dir := filepath.Join(parent, strconv.Itoa(os.Getuid()))
	return &Cache{dir: dir, limit: limit, open: open}, MakeOwnDir(dir, 0o700)
}

// MakeOwnDir makes a directory unless it is there, and refuses one that someone else has put in its place.
func MakeOwnDir(dir string, mode fs.FileMode) error {
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if owner, _ := info.Sys().(*syscall.Stat_t); !info.IsDir() || int(owner.Uid) != os.Getuid() {
		return fmt.Errorf("%s is not a directory of this account's: have its owner, or root, remove it", dir)
	}
	return os.Chmod(dir, mode)
}

// Get returns the path of a resource, which stays until the cache is closed.
func (c *Cache) Get(ctx context.Context, r *Resource) (string, error) {
	entry := filepath.Join(c.dir, r.key())
	err := c.hold(entry)
	if err == nil {
		err = c.fill(ctx, entry, r)
	}
	if err != nil {
		return "", fmt.Errorf("fetch %s: %w", r.URL, err)
	}
	return filepath.Join(entry, contentDir, r.name()), nil
}

// Scratch returns a fresh directory, which stays until the cache is closed. If the process is killed
// first, the next Trim removes it.
func (c *Cache) Scratch() (string, error) {
	entry := filepath.Join(c.dir, "scratch-"+rand.Text())
	return entry, c.hold(entry)
}

func (c *Cache) hold(entry string) error {
	for {
		if err := os.MkdirAll(entry, 0o700); err != nil {
			return err
		}
		held, err := lock(entry, 0, syscall.LOCK_SH)
		if err == nil {
			c.held = append(c.held, held)
		}
		if !errors.Is(err, fs.ErrNotExist) { // Or else it was removed meanwhile.
			return err
		}
	}
}

// lock returns fs.ErrNotExist if the path has ceased to name what was locked.
func lock(path string, flags, how int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|flags, 0o600)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), how)
	locked, _ := file.Stat() // Without either, they are not the same.
	named, _ := os.Stat(path)
	if err == nil && os.SameFile(locked, named) {
		return file, nil
	}
	return nil, cmp.Or(err, file.Close(), fs.ErrNotExist)
}

func (c *Cache) fill(ctx context.Context, entry string, r *Resource) error {
	fetching, err := lock(filepath.Join(entry, fetchLock), os.O_CREATE, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer fetching.Close()
	size, content, now := filepath.Join(entry, sizeFile), filepath.Join(entry, contentDir), time.Now()
	if err := os.Chtimes(size, now, now); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := cmp.Or(os.RemoveAll(content), os.Mkdir(content, 0o700)); err != nil {
		return err
	}
	root, err := os.OpenRoot(content)
	if err != nil {
		return err
	}
	defer root.Close()
	into := &writer{root, &budget{ctx: ctx, limit: c.limit}}
	if err := r.fetch(c.open, into); err != nil {
		return cmp.Or(err, os.RemoveAll(content))
	}
	return os.WriteFile(size, strconv.AppendInt(nil, into.used, 10), 0o600)
}

// Trim removes the entries that were used longest ago, until the cache is within its limit or all that
// is left is in use.
func (c *Cache) Trim() error {
	type entry struct {
		path string
		size int64
		used time.Time
	}
	listed, err := os.ReadDir(c.dir)
	var entries []entry
	var total int64
	for _, name := range listed {
		e := entry{path: filepath.Join(c.dir, name.Name())}
		if info, err := os.Stat(filepath.Join(e.path, sizeFile)); err == nil {
			text, _ := os.ReadFile(filepath.Join(e.path, sizeFile)) // Another process may be removing it.
			e.size, _ = strconv.ParseInt(string(text), 10, 64)
			e.used = info.ModTime()
		}
		entries, total = append(entries, e), total+e.size
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.used.Compare(b.used) })
	for _, e := range entries {
		if total <= c.limit && !e.used.IsZero() { // Scratch, and what was never finished, go in any case.
			break
		}
		unused, busy := lock(e.path, 0, syscall.LOCK_EX|syscall.LOCK_NB)
		if busy != nil {
			continue
		}
		// The size goes first, so that an entry that is half removed is not taken for whole.
		err = cmp.Or(err, os.RemoveAll(filepath.Join(e.path, sizeFile)), os.RemoveAll(e.path), unused.Close())
		total -= e.size
	}
	return err
}

// Close lets go of the entries, and trims the cache.
func (c *Cache) Close() error {
	for _, held := range c.held {
		_ = held.Close() // Nothing was written to it.
	}
	c.held = nil
	return c.Trim()
}
