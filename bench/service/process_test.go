//go:build linux

package service

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

// process is a running heddle that logs JSON.
type process struct {
	tb      testing.TB
	cmd     *exec.Cmd
	logPath string
	began   time.Time
	ended   chan struct{}
}

// logLine has the fields that the measures read.
type logLine struct {
	Time              time.Time
	Msg               string
	GRPC, HTTP, Pprof string
}

// startProcess passes on nothing of this process's environment but the Go runtime's settings.
func startProcess(tb testing.TB, args ...string) *process {
	home := tb.TempDir()
	p := &process{tb: tb, cmd: exec.Command(heddlePath, append(args, "-o", "json")...), logPath: filepath.Join(home, "log"), ended: make(chan struct{})}
	p.cmd.Env = []string{"HOME=" + home}
	for _, name := range []string{"GOGC", "GOMEMLIMIT", "GOMAXPROCS", "GODEBUG"} {
		if value, ok := os.LookupEnv(name); ok {
			p.cmd.Env = append(p.cmd.Env, name+"="+value)
		}
	}
	log, err := os.Create(p.logPath)
	must(tb, err)
	defer log.Close()
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p.began = time.Now()
	must(tb, p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // It ends by being killed, or with the reason in its log.
	}()
	tb.Cleanup(func() {
		if p.kill(); tb.Failed() {
			said := p.log()
			tb.Logf("heddle %s ended with:\n%s", args[0], said[max(0, len(said)-2000):])
		}
	})
	return p
}

// kill is kill -9.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have ended.
	<-p.ended
}

func (p *process) log() []byte {
	said, err := os.ReadFile(p.logPath)
	must(p.tb, err)
	return said
}

// await returns the first line of the log whose message begins so.
func (p *process) await(message string) (line logLine) {
	p.tb.Helper()
	for giveUp := time.Now().Add(waitTimeout); time.Now().Before(giveUp); {
		for text := range bytes.Lines(p.log()) {
			if json.Unmarshal(text, &line) == nil && strings.HasPrefix(line.Msg, message) {
				return line
			}
		}
		select {
		case <-p.ended:
			p.tb.Fatalf("heddle %s ended before it said %q", p.cmd.Args[1], message)
		case <-time.After(10 * time.Millisecond):
		}
	}
	p.tb.Fatalf("heddle %s never said %q", p.cmd.Args[1], message)
	return line
}

func (p *process) stat() procfs.ProcStat {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	must(p.tb, err)
	stat, err := proc.Stat()
	must(p.tb, err)
	return stat
}

func (p *process) threads() (ids []int) {
	threads, err := procfs.AllThreads(p.cmd.Process.Pid)
	must(p.tb, err)
	for _, thread := range threads {
		ids = append(ids, thread.PID)
	}
	return ids
}

// cpu returns the seconds used so far, in user and system mode, to a hundredth.
func (p *process) cpu() float64 { return p.stat().CPUTime() }

func (p *process) residentMiB() float64 { return float64(p.stat().ResidentMemory()) / (1 << 20) }

func (p *process) peakResidentMiB() float64 {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	must(p.tb, err)
	status, err := proc.NewStatus()
	must(p.tb, err)
	return float64(status.VmHWM) / (1 << 20)
}
