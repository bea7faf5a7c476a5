package e2e

import (
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

func (s *site) wantFile(name, want string) {
	s.t.Helper()
	if got := s.read(name); got != want {
		s.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func TestOutputGoesToFilesAndToTheLogs(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	const failsOnce = `printf "out $HEDDLE_TASK_ATTEMPT"; echo err $HEDDLE_TASK_ATTEMPT >&2; [ $HEDDLE_TASK_ATTEMPT = 1 ]`
	id := s.submit(failsOnce, "--indexes", "3,7", "--retries", "1", "--stdout", "logs/{app}/{index}.out", "--stderr", "{index}.{attempt}.err")
	s.heddle("wait", id).succeed()
	s.wantFile("logs/app-1/7.out", "out 0\n--- heddle: attempt 1 of task 7 of app-1, on n1 ---\nout 1")
	s.wantFile("3.0.err", "err 0\n")
	s.wantFile("3.1.err", "err 1\n")
	s.heddle("logs", id, "--task", "3", "--attempt", "1").succeed().wantStdout("out 1")

	writeFile(t, filepath.Join(s.home, "both"), "from an earlier job\n")
	s.run(`echo a; until [ "$(cat both)" = a ]; do sleep 0.02; done; echo b >&2`, "--stdout", "both", "--stderr", "both").succeed().wantStdout("a\n")
	s.wantFile("both", "a\nb\n")

	s.run("touch ran", "--stdout", "both/under").exitsWith(126).expect("cannot write its output: .*both/under: not a directory")
	if _, err := os.Stat(filepath.Join(s.home, "ran")); err == nil {
		t.Error("a command ran although its output had nowhere to go")
	}
	s.run("true", "-n", "2", "--stdout", "all").exitsWith(1).expect("put {index} in the path")
	s.run("true", "--stdout", "{job}").exitsWith(1).expect("{job} stands for nothing")
}

func TestOutputFilesHaveOnlyTheUsersRights(t *testing.T) {
	nobody, err := user.Lookup("nobody")
	if os.Geteuid() != 0 || err != nil {
		t.Skip("it takes root, and an account called nobody")
	}
	t.Parallel()
	s := newOneMachineSite(t, "--node-unknown-users-as", "nobody")
	shared := filepath.Join(s.home, "shared")
	must(t, os.Mkdir(shared, 0o700))
	for dir, mode := range map[string]os.FileMode{filepath.Dir(s.home): 0o711, s.home: 0o711, shared: 0o777} {
		must(t, os.Chmod(dir, mode))
	}
	writeFile(t, filepath.Join(shared, "roots"), "kept")
	s.heddle("creds", "issue", "--user", "ann", "--out", "ann.creds").succeed()

	s.shell(`umask 002; "$0" run --credentials ann.creds --stdout shared/new/out -- echo hello`).succeed()
	s.wantFile("shared/new/out", "hello\n")
	for name, want := range map[string]os.FileMode{"new": 0o775, "new/out": 0o664} {
		info, err := os.Stat(filepath.Join(shared, name))
		must(t, err)
		if uid := strconv.Itoa(int(info.Sys().(*syscall.Stat_t).Uid)); uid != nobody.Uid || info.Mode().Perm() != want {
			t.Errorf("%s belongs to %s with mode %v, want %s and %v", name, uid, info.Mode(), nobody.Uid, want)
		}
	}
	s.run("echo hello", "--credentials", "ann.creds", "--stdout", "shared/roots").exitsWith(126).expect("permission denied")
	s.wantFile("shared/roots", "kept")
}
