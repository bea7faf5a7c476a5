package watch

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func write(path, text string) error { return os.WriteFile(path, []byte(text), 0o644) }

// followed runs a watch, and returns a function that waits until it has led to the given content.
func followed(t *testing.T, path string) (await func(want string)) {
	file, changed, stopped := New(path), make(chan struct{}, 1), make(chan struct{})
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		defer close(stopped)
		file.Run(ctx, changed, func(err error) { t.Log("polling:", err) })
	}()
	t.Cleanup(func() { stop(); <-stopped; file.Close() })
	return func(want string) {
		t.Helper()
		for timeout := time.After(time.Minute); ; {
			select {
			case <-changed:
				if content, _ := file.Read(); string(content.Data) == want {
					return
				}
			case <-timeout:
				t.Fatalf("no signal led to %q", want)
			}
		}
	}
}

func TestFollowsEveryWayOfSaving(t *testing.T) {
	for name, save := range map[string]func(path, text string) []error{
		"in place": func(path, text string) []error { return []error{write(path, text)} },
		"in place, keeping size and time": func(path, text string) []error {
			return []error{write(path, text), os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0))}
		},
		"renamed over": func(path, text string) []error {
			return []error{write(path+".tmp", text), os.Rename(path+".tmp", path)}
		},
		"after a backup": func(path, text string) []error {
			return []error{os.Rename(path, path+"~"), write(path, text), os.Remove(path + "~")}
		},
		"deleted and made again": func(path, text string) []error { return []error{os.Remove(path), write(path, text)} },
		"with its directory": func(path, text string) []error {
			return []error{os.RemoveAll(filepath.Dir(path)), os.Mkdir(filepath.Dir(path), 0o755), write(path, text)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "queues.yaml")
			must(t, write(path, "v1"))
			await := followed(t, path)
			await("v1")
			for _, text := range []string{"v2", "v3"} { // The second shows that the watch survived.
				must(t, save(path, text)...)
				await(text)
			}
		})
	}
}

func TestFollowsAConfigMap(t *testing.T) {
	directory := t.TempDir()
	in := func(names ...string) string { return filepath.Join(directory, filepath.Join(names...)) }
	publish := func(version string) {
		must(t, os.Mkdir(in(".."+version), 0o755), write(in(".."+version, "queues.yaml"), version),
			os.Symlink(".."+version, in("..data_tmp")), os.Rename(in("..data_tmp"), in("..data")))
	}
	publish("v1")
	must(t, os.Symlink("..data/queues.yaml", in("queues.yaml")))
	await := followed(t, in("queues.yaml"))
	await("v1")
	publish("v2")
	must(t, os.RemoveAll(in("..v1")))
	await("v2")
	must(t, write(in("..v2", "queues.yaml"), "edited behind the link"))
	await("edited behind the link")
}

func TestReadRefusesAPipeWithoutWaiting(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o644))
	if _, err := New(path).Read(); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("got %v", err)
	}
}
