package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestTheYarnCommandSetsUpItsProgramAndEndsAsThatDoes(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t, "--yarn-listen", "127.0.0.1:0")
	gateway := s.server.expect(`yarn=(\S+) pages=`)[0]
	s.heddle("nodes", "-o", "json").succeed().expect(`"heddle/yarn-address": ?"127.0.0.1:\d+"`)
	must(t, os.Mkdir(filepath.Join(s.home, "site"), 0o700))
	writeFile(t, filepath.Join(s.home, "site", "core-site.xml"), "the site's own\n")
	s.via = []string{"env", "HADOOP_CONF_DIR=site", "PATH=" + os.Getenv("PATH")}

	const look = `cat "$HADOOP_CONF_DIR"/core-site.xml "$HADOOP_CONF_DIR"/yarn-site.xml; head -c 4 "$HADOOP_TOKEN_FILE_LOCATION"; echo " $HADOOP_TOKEN_FILE_LOCATION"`
	want := `(?s)^the site's own\n.*yarn.resourcemanager.address</name><value>` + gateway + `<.*HDTS (.*)\n`
	tokens := s.heddle("yarn", "sh", "-c", look+"; exit 3").exitsWith(3).expect(want)[0]
	if _, err := os.Stat(tokens); err == nil {
		t.Errorf("%s has outlived the command", tokens)
	}
	waiting := s.heddle("yarn", "--", "sh", "-c", `trap 'exit 9' TERM; echo ready; `+untilReleased)
	waiting.expect("ready")
	waiting.signal(syscall.SIGTERM).exitsWith(9)

	for range 2 {
		s.heddle("yarn", "setup", "ann's files", "--ttl", "7d").succeed().expect("The token lasts until")
	}
	startProgram(t, s.home, "sh", "-c", `. "./ann's files/env.sh"; `+look).succeed().expect(want)
	s.heddle("yarn", "--ttl", "31d", "--", "true").exitsWith(1).expect("at most 30 days")
	s.heddle("node", "--yarn-listen", ":0").exitsWith(2).expect("--allow-unencrypted-yarn")

	newSite(t).heddle("yarn", "--", "true").exitsWith(1).expect("start it with --yarn-listen")
}
