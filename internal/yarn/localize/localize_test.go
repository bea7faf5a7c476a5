package localize

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"
)

var modified = time.UnixMilli(1_700_000_000_123)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tarOf gives each regular file its name as content.
func tarOf(entries ...tar.Header) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, entry := range entries {
		if entry.Typeflag == 0 {
			entry.Size = int64(len(entry.Name))
		}
		must(0, archive.WriteHeader(&entry))
		must(archive.Write([]byte(entry.Name)[:entry.Size]))
	}
	return must(&out, archive.Close()).Bytes()
}

func zipOf(name, content string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	must(must(archive.Create(name)).Write([]byte(content)))
	return must(&out, archive.Close()).Bytes()
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	packer := gzip.NewWriter(&out)
	must(packer.Write(data))
	return must(&out, packer.Close()).Bytes()
}

func cacheOf(t *testing.T, parent string, files map[string][]byte) *Cache {
	source := fstest.MapFS{}
	for name, data := range files {
		source[name] = &fstest.MapFile{Data: data, ModTime: modified}
	}
	source["dir"] = &fstest.MapFile{Mode: fs.ModeDir, ModTime: modified}
	cache := must(OpenCache(parent, 1<<20, func(*url.URL) (fs.FS, error) { return source, nil }))
	t.Cleanup(func() { must(0, cache.Close()) })
	return cache
}

func archive(name string) *Resource {
	return &Resource{URL: &url.URL{Scheme: "hdfs", Path: "/" + name}, Modified: modified, Unpack: true}
}

func TestResourcesArriveWholeAndReadOnly(t *testing.T) {
	env := tarOf(tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "lib/a"},
		tar.Header{Name: "bin/python", Typeflag: tar.TypeSymlink, Linkname: "/usr/bin/python3"},
		tar.Header{Name: "bin/soft", Typeflag: tar.TypeSymlink, Linkname: "../lib/a"}, tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "lib/a"})
	cache := cacheOf(t, t.TempDir(), map[string][]byte{
		"a.tar": env, "a.TGZ": gzipped(env), "a.jar": zipOf("x/y", "lib/a"), "a.txt": []byte("lib/a"), "dir/sub/a": []byte("lib/a"),
	})
	for name, inside := range map[string]string{"a.tar": "hard", "a.TGZ": "bin/soft", "a.jar": "x/y", "a.txt": "", "dir": "sub/a"} {
		path := filepath.Join(must(cache.Get(t.Context(), archive(name))), inside)
		if got, mode := must(os.ReadFile(path)), must(os.Stat(path)).Mode(); string(got) != "lib/a" || mode != 0o500 {
			t.Errorf("%s has %q, with mode %v", path, got, mode)
		}
	}
}

func TestBadResourcesAreRefusedAndLeaveNothing(t *testing.T) {
	outside, parent := t.TempDir(), t.TempDir()
	cache := cacheOf(t, parent, map[string][]byte{
		"up.zip":       zipOf("../../../escaped", ""),
		"absolute.tar": tarOf(tar.Header{Name: outside + "/escaped"}),
		"soft.tar":     tarOf(tar.Header{Name: "out", Typeflag: tar.TypeSymlink, Linkname: outside}, tar.Header{Name: "out/escaped"}),
		"hard.tar":     tarOf(tar.Header{Name: "escaped", Typeflag: tar.TypeLink, Linkname: "../../fetching"}),
		"large.zip":    zipOf("escaped", strings.Repeat("0", 2<<20)),
		"changed.zip":  zipOf("escaped", ""),
	})
	for name, want := range map[string]string{
		"up.zip": "escapes", "absolute.tar": "escapes", "soft.tar": "escapes", "hard.tar": "escapes",
		"large.zip": "--yarn-cache-size of 1Mi", "changed.zip": "has changed", "absent.zip": "does not exist",
	} {
		r := archive(name)
		if name == "changed.zip" {
			r.Modified = modified.Add(time.Millisecond)
		}
		if _, err := cache.Get(t.Context(), r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", name, err, want)
		}
	}
	must(0, cache.Close())
	if left := slices.Concat(must(os.ReadDir(outside)), must(os.ReadDir(cache.dir))); len(left) > 0 {
		t.Errorf("these are left: %v", left)
	}
}

func TestTheCacheIsSharedAndKeepsWhatIsInUse(t *testing.T) {
	parent, large := t.TempDir(), make([]byte, 400<<10)
	files := map[string][]byte{"held": large, "old": large, "new": large}
	var paths [4]string
	var containers sync.WaitGroup
	for i := range paths {
		cache := cacheOf(t, parent, files)
		containers.Go(func() { paths[i] = must(cache.Get(t.Context(), archive("held"))) })
	}
	containers.Wait()
	brief := cacheOf(t, parent, files)
	old := must(brief.Get(t.Context(), archive("old")))
	must(0, os.Chtimes(filepath.Join(old, "..", "..", sizeFile), modified, time.Now().Add(-time.Minute)))
	must(0, os.Chtimes(filepath.Join(paths[0], "..", "..", sizeFile), modified, modified))
	must(brief.Get(t.Context(), archive("new")))
	must(0, brief.Close())

	withoutSource := cacheOf(t, parent, nil)
	for name, kept := range map[string]bool{"held": true, "old": false, "new": true} {
		if _, err := withoutSource.Get(t.Context(), archive(name)); (err == nil) != kept {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestAHostInAnHDFSURLMayBeANameService(t *testing.T) {
	sources := &Sources{User: "ann", ConfDir: t.TempDir()}
	must(0, os.WriteFile(filepath.Join(sources.ConfDir, "hdfs-site.xml"), []byte(`<configuration>
		<property><name>fs.defaultFS</name><value>hdfs://lake</value></property>
		<property><name>dfs.nameservices</name><value>lake</value></property>
		<property><name>dfs.ha.namenodes.lake</name><value>a,b</value></property>
		<property><name>dfs.namenode.rpc-address.lake.a</name><value>a:1</value></property>
		<property><name>dfs.namenode.rpc-address.lake.b</name><value>b:1</value></property></configuration>`), 0o600))
	for host, want := range map[string]string{"lake": "a:1 b:1", "": "a:1 b:1", "other": "other:8020", "other:9": "other:9"} {
		if got := must(sources.options(&url.URL{Host: host})); strings.Join(got.Addresses, " ") != want || got.User != "ann" {
			t.Errorf("%q leads to %v as %q", host, got.Addresses, got.User)
		}
	}
}

func FuzzUntar(f *testing.F) {
	f.Add(tarOf(tar.Header{Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."}, tar.Header{Name: "up/x"}))
	f.Fuzz(func(t *testing.T, data []byte) {
		path, err := cacheOf(t, t.TempDir(), map[string][]byte{"a.tar": data}).Get(t.Context(), archive("a.tar"))
		if err == nil && len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
			t.Error("something was written beside the archive's directory")
		}
	})
}

func TestScratchThatWasLeftIsRemovedAndOneInUseStays(t *testing.T) {
	parent := t.TempDir()
	running, killed := cacheOf(t, parent, nil), cacheOf(t, parent, nil)
	inUse, left := must(running.Scratch()), must(killed.Scratch())
	must(0, killed.held[0].Close()) // That is all that the system does for a process that is killed.
	must(0, cacheOf(t, parent, nil).Trim())
	for path, kept := range map[string]bool{inUse: true, left: false} {
		if _, err := os.Stat(path); (err == nil) != kept {
			t.Errorf("%s gave %v", path, err)
		}
	}
}
