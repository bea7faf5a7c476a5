package cli

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-sched/heddle/internal/testing/manual"
)

const referencePage = "docs/commands.md"

var updateReference = flag.Bool("update", false, "rewrite "+referencePage+" from the commands")

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	want := commandReference(newRoot())
	if *updateReference {
		if err := os.WriteFile(filepath.Join(manual.Root(t), referencePage), []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if manual.File(t, referencePage) != want {
		t.Errorf("%s is out of date: run 'make generate', or this test with -update", referencePage)
	}
}

// commandReference returns the help of every command as one Markdown page.
func commandReference(root *cobra.Command) string {
	common := &cobra.Command{}
	addConnectionFlags(common)
	addOutputFlag(common)

	var index, entries strings.Builder
	for _, group := range append(root.Groups(), &cobra.Group{Title: "Other"}) {
		title := strings.TrimSuffix(group.Title, ":")
		for _, top := range root.Commands() {
			if top.GroupID != group.ID {
				continue
			}
			fmt.Fprintf(&index, "| %s | [`%s`](#heddle-%[2]s) | %s |\n", title, top.Name(), escapeMarkdown(top.Short))
			title = ""
			for _, cmd := range everyCommand(top) {
				entries.WriteString(referenceEntry(cmd, common.Flags()))
			}
		}
	}
	return "<!-- Generated from the commands' help by 'make generate'. Do not edit. -->\n\n" +
		"# Command reference\n\n" +
		"Every command and flag, as `heddle COMMAND --help` gives them. [Using the command line](cli.md) explains their output,\n" +
		"exit status and JSON.\n\n" +
		"| Group | Command | What it does |\n|---|---|---|\n" + index.String() +
		"\n## Common flags\n\nEach command below says which of these it takes.\n" +
		fenced("text", common.Flags().FlagUsagesWrapped(referenceWidth)) + entries.String()
}

const referenceWidth = 120

func referenceEntry(cmd *cobra.Command, common *pflag.FlagSet) string {
	about := cmd.Long
	if about == "" {
		about = cmd.Short + "."
	}
	entry := fmt.Sprintf("\n## %s\n\n%s\n", cmd.CommandPath(), escapeMarkdown(about))

	own, shared := pflag.NewFlagSet("", pflag.ContinueOnError), []string{}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		// A name alone is not enough: to 'creds issue', --user is not the caller.
		if same := common.Lookup(f.Name); same != nil && same.Usage == f.Usage {
			shared = append(shared, "`--"+f.Name+"`")
		} else {
			own.AddFlag(f)
		}
	})
	if cmd.Use != cmd.Name() || !cmd.HasSubCommands() || own.HasAvailableFlags() {
		entry += fenced("text", "Usage: "+cmd.UseLine()+"\n\n"+own.FlagUsagesWrapped(referenceWidth))
	}
	if len(shared) > 0 {
		entry += "\n[Common flags](#common-flags): " + strings.Join(shared, ", ") + ".\n"
	}
	if cmd.HasSubCommands() {
		entry += "\n"
	}
	for _, child := range cmd.Commands() {
		anchor := strings.ReplaceAll(child.CommandPath(), " ", "-")
		entry += fmt.Sprintf("- [`%s`](#%s): %s\n", child.Name(), anchor, escapeMarkdown(child.Short))
	}
	if cmd.HasExample() {
		entry += fenced("sh", strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n"))
	}
	return entry
}

func fenced(language, text string) string {
	return "\n```" + language + "\n" + strings.TrimRight(text, "\n") + "\n```\n"
}

func escapeMarkdown(text string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "$", `\$`, "|", `\|`, "`", "\\`").Replace(text)
}
