package cli

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-sched/heddle/internal/testing/manual"
)

func findCommand(args []string) (cmd *cobra.Command, rest []string, err error) {
	root := newRoot()
	root.InitDefaultCompletionCmd()
	if cmd, rest, err = root.Find(args); err != nil {
		return nil, nil, err
	}
	cmd.InitDefaultHelpFlag()
	// A word in capitals stands for any command.
	if cmd.HasSubCommands() && len(rest) > 0 && regexp.MustCompile(`^[a-z]`).MatchString(rest[0]) {
		return nil, nil, unknownCommand(cmd, rest[0])
	}
	return cmd, rest, nil
}

// checkCommandLine does all that cobra does before it runs a command.
func checkCommandLine(args []string) error {
	cmd, rest, err := findCommand(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

// checkMention is for a command in a sentence, which may lack its arguments and its flags' values.
func checkMention(args []string) error {
	cmd, rest, err := findCommand(args)
	for _, word := range rest {
		if word == "--" {
			break
		}
		if name, isFlag := strings.CutPrefix(word, "--"); isFlag && cmd.Flags().Lookup(strings.Split(name, "=")[0]) == nil {
			return fmt.Errorf("unknown flag %s", word)
		}
	}
	return err
}

func checkScript(t *testing.T, where, script string) (checked int) {
	t.Helper()
	for _, statement := range manual.Statements(t, script) {
		for _, words := range statement.Commands {
			if len(words) > 3 && words[0] == "sudo" && words[1] == "-u" {
				words = words[3:]
			}
			if len(words) == 0 || path.Base(words[0]) != "heddle" {
				continue
			}
			if err := checkCommandLine(words[1:]); err != nil {
				t.Errorf("%s: %s: %v", where, statement.Text, err)
			}
			checked++
		}
	}
	return checked
}

func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, everyCommand(child)...)
	}
	return all
}

func TestWrongCommandLinesAreCaught(t *testing.T) {
	for _, line := range []string{"queus", "config aply f", "queues --wach", "why", "why 1 2", "drain n --deadline soon"} {
		if checkCommandLine(strings.Fields(line)) == nil {
			t.Errorf("heddle %s passed", line)
		}
	}
	for _, line := range []string{"config aply", "queues --wach"} {
		if checkMention(strings.Fields(line)) == nil {
			t.Errorf("a mention of heddle %s passed", line)
		}
	}
}

func TestTheManualsCommandsExist(t *testing.T) {
	checked := 0
	for _, page := range manual.Pages(t) {
		for _, block := range page.Blocks {
			checked += checkScript(t, fmt.Sprintf("%s:%d", page.Path, block.Line), block.Script())
		}
		for _, span := range page.Spans() {
			if words := strings.Fields(span); len(words) > 1 && words[0] == "heddle" {
				if err := checkMention(words[1:]); err != nil {
					t.Errorf("%s: %s: %v", page.Path, span, err)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("the manual has no commands")
	}
}

func TestTheHelpsExamplesExist(t *testing.T) {
	for _, cmd := range everyCommand(newRoot()) {
		checkScript(t, cmd.CommandPath(), cmd.Example)
	}
}

func TestTheDeployedCommandsExist(t *testing.T) {
	for _, file := range manual.Glob(t, "deploy/systemd/*.service") {
		unit := manual.File(t, file)
		command := regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(unit)[1]
		if example := regexp.MustCompile(`FLAGS=(.*)`).FindStringSubmatch(unit); example != nil {
			command = strings.Replace(command, "$FLAGS", example[1], 1)
		}
		holdsOnlyACgroup := strings.HasSuffix(file, "heddle-tasks.service")
		if checkScript(t, file, command) != 1 && !holdsOnlyACgroup {
			t.Errorf("%s does not run heddle", file)
		}
	}

	var args []string
	_, command, _ := strings.Cut(manual.File(t, "deploy/Dockerfile"), "\nCMD ")
	if err := json.Unmarshal([]byte(command), &args); err != nil {
		t.Fatal(err)
	}
	if err := checkCommandLine(args); err != nil {
		t.Errorf("the Dockerfile: %v", err)
	}
}

func TestTheManualsServerFlagsExist(t *testing.T) {
	flags := newServerCommand().Flags()
	const page = "docs/operations.md"
	for _, row := range regexp.MustCompile("(?m)^\\| `--[^|]*").FindAllString(manual.File(t, page), -1) {
		for _, flag := range regexp.MustCompile(`--([a-z-]+)`).FindAllStringSubmatch(row, -1) {
			if flags.Lookup(flag[1]) == nil {
				t.Errorf("%s describes %s, which the server does not have", page, flag[0])
			}
		}
	}
}

func TestTheManualHasEveryServerFlag(t *testing.T) {
	agent := addAgentFlags(&cobra.Command{}, "node-").flags
	newServerCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		page, name := "docs/operations.md", "--"+flag.Name
		if strings.HasPrefix(flag.Name, "etcd-") {
			page = "docs/durability.md"
		} else if agent.Lookup(flag.Name) != nil {
			page, name = "docs/nodes.md", "--"+strings.TrimPrefix(flag.Name, "node-")
		}
		if !slices.ContainsFunc(manual.Read(t, page).Spans(), func(span string) bool { return strings.Split(span, " ")[0] == name }) {
			t.Errorf("%s does not describe %s", page, name)
		}
	})
}
