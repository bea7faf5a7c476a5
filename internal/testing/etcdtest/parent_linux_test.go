package etcdtest

import (
	"context"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"
)

func TestEtcdOutlivesTheThreadThatStartedIt(t *testing.T) {
	var s *Server
	var err error
	thread := make(chan int)
	var start func()
	start = func() {
		runtime.LockOSThread() // The thread ends with this goroutine, unless it is the main one.
		if syscall.Gettid() == os.Getpid() {
			go start()
			return
		}
		s, err = Run()
		thread <- syscall.Gettid()
	}
	go start()
	task := "/proc/self/task/" + strconv.Itoa(<-thread)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for exists(task) {
		time.Sleep(time.Millisecond)
	}
	ctx, cancel := context.WithTimeout(t.Context(), startTimeout)
	defer cancel()
	if (Cluster{s}).Leader(ctx) == nil {
		t.Error("etcd does not answer")
	}
}
