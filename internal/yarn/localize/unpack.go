package localize

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

type unpacker func(archive fs.File, size int64, into *writer) error

// unpackerFor goes by the suffix, as YARN does. It returns nil for one that is not known.
func unpackerFor(name string) unpacker {
	switch name = strings.ToLower(name); {
	case strings.HasSuffix(name, ".zip"), strings.HasSuffix(name, ".jar"):
		return unzip
	case strings.HasSuffix(name, ".tar.gz"), strings.HasSuffix(name, ".tgz"):
		return func(archive fs.File, _ int64, into *writer) error {
			plain, err := gzip.NewReader(archive)
			if err != nil {
				return err
			}
			return untar(plain, into)
		}
	case strings.HasSuffix(name, ".tar"):
		return func(archive fs.File, _ int64, into *writer) error { return untar(archive, into) }
	}
	return nil
}

// unzip reads from a copy, since a zip file is read out of order, which is slow over a network.
func unzip(archive fs.File, size int64, into *writer) error {
	local, isLocal := archive.(*os.File)
	if !isLocal {
		var err error
		local, err = os.CreateTemp(into.root.Name(), "")
		if err != nil {
			return err
		}
		defer local.Close()
		if err := os.Remove(local.Name()); err != nil {
			return err
		}
		if _, err := io.Copy(io.MultiWriter(&budget{ctx: into.ctx, limit: into.limit}, local), archive); err != nil {
			return err
		}
	}
	entries, err := zip.NewReader(local, size)
	if err != nil {
		return err
	}
	for _, entry := range entries.File {
		if err := unzipEntry(entry, into); err != nil {
			return fmt.Errorf("unpack %q: %w", entry.Name, err)
		}
	}
	return nil
}

func unzipEntry(entry *zip.File, into *writer) error {
	name := path.Clean(entry.Name)
	if entry.FileInfo().IsDir() {
		return into.dir(name)
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return into.file(name, content, entry.Modified)
}

func untar(archive io.Reader, into *writer) error {
	entries := tar.NewReader(archive)
	for {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := untarEntry(entry, entries, into); err != nil {
			return fmt.Errorf("unpack %q: %w", entry.Name, err)
		}
	}
}

// untarEntry lets a link point anywhere, as those of a packed virtual environment do. Nothing is
// written through one that leaves the directory.
func untarEntry(entry *tar.Header, content io.Reader, into *writer) error {
	name := path.Clean(entry.Name)
	link := func(create func(target, name string) error) error {
		if err := into.prepare(name); err != nil {
			return err
		}
		return create(entry.Linkname, name)
	}
	switch entry.Typeflag {
	case tar.TypeDir:
		return into.dir(name)
	case tar.TypeReg, tar.TypeGNUSparse:
		return into.file(name, content, entry.ModTime)
	case tar.TypeSymlink:
		return link(into.root.Symlink)
	case tar.TypeLink:
		return link(into.root.Link)
	default: // Devices, pipes, and notes about the whole archive.
		return nil
	}
}
