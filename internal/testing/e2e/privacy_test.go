package e2e

import (
	"strings"
	"testing"
)

func TestACommandThatCannotStartIsQuotedOnlyInItsLogs(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	s.heddle("run", "--name", "plain", "secret-program").exitsWith(127)
	s.heddle("logs", "1").expect(`command "secret-program" not found`)
	var app struct{ Message string }
	s.heddle("app", "1", "-o", "json").succeed().decode(&app)
	if _, cause, _ := strings.Cut(app.Message, "127: "); cause != "its command could not be started, and its logs say why" {
		t.Errorf("everyone is told %q", app.Message)
	}
}
