package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// rankCommand makes the test program a member of a gang.
const rankCommand = "act-as-rank"

// actAsRank has every rank tell rank 0 who it is, and rank 0 print that.
func actAsRank() int {
	address := net.JoinHostPort(os.Getenv("HEDDLE_RANK0_ADDR"), os.Getenv("HEDDLE_RANK0_PORT"))
	me := os.ExpandEnv("$HEDDLE_RANK $HEDDLE_LOCAL_RANK $HEDDLE_NODE $HEDDLE_GANG_HOSTS")
	for os.Getenv("HEDDLE_RANK") != "0" {
		if conn, err := net.Dial("tcp", address); err == nil {
			fmt.Fprint(conn, me)
			return 0
		}
		time.Sleep(10 * time.Millisecond)
	}
	listener, err := net.Listen("tcp", address)
	size, _ := strconv.Atoi(os.Getenv("HEDDLE_GANG_SIZE"))
	ranks := []string{me}
	for err == nil && len(ranks) < size {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			who, _ := io.ReadAll(conn)
			ranks = append(ranks, string(who))
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	slices.Sort(ranks)
	fmt.Println(strings.Join(ranks, "\n"))
	return 0
}

// startTwoAgents gives the site nodes n1 and n2, each with room for so many tasks of the default size.
func (s *site) startTwoAgents(tasks int) {
	s.t.Helper()
	for _, name := range []string{"n1", "n2"} {
		s.launchAgent(name, "--address", "127.0.0.1", "--resources", fmt.Sprintf("cpu=%d,memory=%[1]dGi", tasks)).expect("node registered")
	}
}

func TestFourRanksOnTwoAgentsMeet(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startTwoAgents(4)
	program, err := os.Executable()
	must(t, err)
	gang := s.heddle("run", "--gang", "-n", "4", "--tasks-per-node", "2", "--", program, rankCommand).succeed()
	first := gang.expect(`^\[0\] 0 0 (n\d) `)[0]
	second := map[string]string{"n1": "n2", "n2": "n1"}[first]
	gang.wantStdout(fmt.Sprintf("[0] 0 0 %s %s\n[0] 1 1 %[1]s %[2]s\n[0] 2 0 %[3]s %[2]s\n[0] 3 1 %[3]s %[2]s\n", first, first+","+second, second))
}
