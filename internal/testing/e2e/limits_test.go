package e2e

import (
	"regexp"
	"testing"

	"github.com/heddle-sched/heddle/internal/testing/manual"
)

func TestTheNodesUnitLiftsSystemdsLimits(t *testing.T) {
	t.Parallel()
	unit := manual.File(t, "deploy/systemd/heddle-node.service")
	for _, line := range []string{`LimitNOFILE=\d{6,}:\d{6,}`, `LimitMEMLOCK=infinity`, `Delegate=yes`} {
		if !regexp.MustCompile(`(?m)^` + line + `$`).MatchString(unit) {
			t.Errorf("the unit has no line like %s", line)
		}
	}
}

// Go raises its own soft limit, and the task is three Go processes away from whoever set it.
func TestATaskHasTheLimitsThatItsAgentWasStartedWith(t *testing.T) {
	t.Parallel()
	s := &site{t: t, home: t.TempDir()}
	startProgram(t, s.home, "/bin/sh", "-c",
		`ulimit -n 900 && ulimit -Sn 600 && exec "$0" server --with-node --node-resources cpu=4,memory=8Gi --listen 127.0.0.1:0 --http 127.0.0.1:0`,
		heddlePath).expect("node registered")
	s.run("ulimit -Sn; ulimit -Hn").succeed().wantStdout("600\n900\n")
}
