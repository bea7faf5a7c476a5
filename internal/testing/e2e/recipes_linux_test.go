package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-sched/heddle/internal/testing/manual"
)

// cook types the commands of a recipe. The last one takes the shell's place, and gets more words.
func (s *site) cook(heading, more string) *process {
	s.t.Helper()
	blocks := manual.Read(s.t, "docs/recipes.md").Blocks
	script := blocks[slices.IndexFunc(blocks, func(b manual.Block) bool { return b.Heading == heading })].Script()
	statements := manual.Statements(s.t, script)
	last := statements[len(statements)-1].Text
	script = fmt.Sprintf("set -e; export PATH=%q HEDDLE_SERVER=%s\n%s", filepath.Dir(heddlePath)+":"+os.Getenv("PATH"), s.address,
		strings.Replace(script, last, "exec "+last+" "+more, 1))
	command := append(slices.Clone(s.via), "/bin/sh", "-c", script)
	return startProgram(s.t, s.home, command[0], command[1:]...)
}

const snakefile = `
rule total:
    input: expand("{n}.txt", n=[1, 2])
    output: "total.txt"
    shell: "cat {input} > {output}"
rule part:
    output: "{n,[0-9]}.txt"
    shell: "echo {wildcards.n} on $HEDDLE_NODE > {output}"
rule endless:
    output: "never.txt"
    shell: "touch begun; sleep 600"
`

func TestTheRecipeForSnakemake(t *testing.T) {
	if version, _ := exec.Command(needProgram(t, "snakemake"), "--version").Output(); !strings.HasPrefix(string(version), "7.") {
		t.Skipf("the recipe is for Snakemake 7, and this is %s", version)
	}
	withWorkflow := func(t *testing.T) *site {
		t.Parallel()
		s := newOneMachineSite(t)
		writeFile(t, filepath.Join(s.home, "Snakefile"), snakefile)
		return s
	}
	t.Parallel()
	t.Run("a workflow", func(t *testing.T) {
		s := withWorkflow(t)
		s.cook("Snakemake", "total").succeed()
		s.wantFile("total.txt", "1 on n1\n2 on n1\n")
	})
	t.Run("a job that Heddle kills", func(t *testing.T) {
		s := withWorkflow(t)
		workflow := s.cook("Snakemake", "endless")
		workflow.expect("external jobid 'app-1'")
		s.heddle("kill", "app-1").succeed()
		workflow.exitsWith(1).expect("Error in rule endless")
	})
	t.Run("an interrupt", func(t *testing.T) {
		s := withWorkflow(t)
		workflow := s.cook("Snakemake", "endless")
		eventually(t, "the job's start", func() bool { _, err := os.Stat(filepath.Join(s.home, "begun")); return err == nil })
		workflow.signal(syscall.SIGINT).exitsWith(1)
		s.wantApp("app-1", "killed", 0)
	})
}

// MPICH listens on every interface, so this has a network of its own.
func TestTheRecipeForMPI(t *testing.T) {
	needProgram(t, "mpicc.mpich")
	t.Parallel()
	s := &site{t: t, home: t.TempDir(), serverArgs: []string{"server", "--http", "127.0.0.1:0"}, address: "127.0.0.1:0", via: newNamespace(t).enter()}
	must(t, os.Symlink(filepath.Join(manual.Root(t), "examples"), filepath.Join(s.home, "examples")))
	s.startServer()
	s.startTwoAgents(4)
	job := s.cook("MPI", "").succeed()
	first, second := job.expect(`rank 0 of 4 on (n\d): the sum is 6`)[0], job.expect(`rank 2 of 4 on (n\d): the sum is 6`)[0]
	job.expect("rank 1 of 4 on " + first + ": the sum is 6")
	job.expect("rank 3 of 4 on " + second + ": the sum is 6")
	if first == second {
		t.Errorf("all the ranks ran on %s", first)
	}
}
