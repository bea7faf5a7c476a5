// Package localize brings the files that a container needs to its node, and keeps them for the next.
// It runs in the container's own process, and so has the rights of the app's owner and no others.
package localize

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"time"

	"github.com/heddle-sched/heddle/resource"
)

// Resource is a file or a directory, as it was when its app was submitted.
type Resource struct {
	URL      *url.URL
	Modified time.Time
	// Unpack is for an archive. One whose name has no known suffix is only copied.
	Unpack bool
}

func (r *Resource) key() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %t %s", r.Modified.UnixMilli(), r.Unpack, r.URL))
	return hex.EncodeToString(sum[:16])
}

// Opener returns the file system that a URL is in, whose names are its paths without the first slash.
type Opener func(*url.URL) (fs.FS, error)

// fetch puts the resource in an empty directory, under the name that its URL has.
func (r *Resource) fetch(open Opener, into *writer) error {
	source, err := open(r.URL)
	if err != nil {
		return err
	}
	name := path.Clean("/" + r.URL.Path)[1:]
	info, err := fs.Stat(source, name)
	switch {
	case err != nil:
		return err
	case info.ModTime().UnixMilli() != r.Modified.UnixMilli():
		return fmt.Errorf("it has changed since the app was submitted: it is dated %s, and was %s",
			info.ModTime().UTC().Format(time.RFC3339Nano), r.Modified.UTC().Format(time.RFC3339Nano))
	case !r.Unpack || info.IsDir() || unpackerFor(name) == nil:
		return copyTree(source, name, r.name(), into)
	}
	file, err := source.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := into.root.Mkdir(r.name(), 0o700); err != nil {
		return err
	}
	inner, err := into.root.OpenRoot(r.name())
	if err != nil {
		return err
	}
	defer inner.Close()
	return unpackerFor(name)(file, info.Size(), &writer{inner, into.budget})
}

func (r *Resource) name() string { return path.Base(path.Clean("/" + r.URL.Path)) }

// copyTree follows links, as Hadoop does. A loop of them ends at the system's limit on links in a path.
func copyTree(source fs.FS, from, to string, into *writer) error {
	info, err := fs.Stat(source, from)
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := source.Open(from)
		if err != nil {
			return err
		}
		defer file.Close()
		return into.file(to, file, info.ModTime())
	}
	entries, err := fs.ReadDir(source, from)
	if err == nil {
		err = into.dir(to)
	}
	for i := 0; err == nil && i < len(entries); i++ {
		err = copyTree(source, path.Join(from, entries[i].Name()), path.Join(to, entries[i].Name()), into)
	}
	return err
}

// blockSize is the least that any entry counts for, so that a million empty files are not free.
const blockSize = 4096

// budget is how much a resource has written, and may.
type budget struct {
	ctx         context.Context
	used, limit int64
}

func (b *budget) spend(size int64) error {
	b.used += size
	if b.used > b.limit {
		return fmt.Errorf("it is larger than the node's --yarn-cache-size of %s", resource.FormatQuantity(resource.Memory, resource.Quantity(b.limit)))
	}
	return b.ctx.Err()
}

func (b *budget) Write(data []byte) (int, error) { return len(data), b.spend(int64(len(data))) }

// writer makes entries within one directory, whatever their names and the links among them say.
type writer struct {
	root *os.Root
	*budget
}

func (w *writer) dir(name string) error {
	if err := w.spend(blockSize); err != nil {
		return err
	}
	return w.root.MkdirAll(name, 0o700)
}

// prepare makes way for an entry. Of two with one name in an archive, the later stands.
func (w *writer) prepare(name string) error {
	if err := w.dir(path.Dir(name)); err != nil {
		return err
	}
	if err := w.root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// file makes one that cannot be written, since containers share it, and can be run, as in YARN.
func (w *writer) file(name string, content io.Reader, modified time.Time) error {
	if err := w.prepare(name); err != nil {
		return err
	}
	file, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.MultiWriter(w.budget, file), content)
	return cmp.Or(err, file.Close(), w.root.Chtimes(name, modified, modified))
}
