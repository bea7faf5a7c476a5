package report

import (
	"flag"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/rivo/uniseg"
	"pgregory.net/rapid"

	"github.com/heddle-sched/heddle/resource"
)

var update = flag.Bool("update", false, "rewrite testdata with what the pages show now")

func shown(terminal Terminal, draw func(*Page)) string {
	var out strings.Builder
	page := Page{Terminal: terminal}
	draw(&page)
	_ = page.Print(&out) // A builder never fails.
	return out.String()
}

func TestPages(t *testing.T) {
	for file, terminal := range map[string]Terminal{"testdata/pipe.txt": {}, "testdata/80-columns.txt": {Width: 80}} {
		got, pages := "", samplePages("nightly-report")
		for _, name := range slices.Sorted(maps.Keys(pages)) {
			got += "-- " + name + " --\n" + shown(terminal, pages[name])
		}
		if *update {
			if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got; -update accepts it):\n%s", file, diff)
		}
	}
}

func TestPagesFitTheTerminal(t *testing.T) {
	for width := 80; width <= 140; width++ {
		for name, draw := range samplePages("a-rather-long-name-長い名前") {
			for line := range strings.Lines(shown(Terminal{Width: width}, draw)) {
				if uniseg.StringWidth(line) > width {
					t.Fatalf("%s is wider than %d columns: %s", name, width, line)
				}
			}
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	plain := samplePages("x")
	for name, draw := range samplePages("\x1b[2J\r\n\t\u009b\u202e\xff%s") {
		got := shown(Terminal{}, draw)
		if !strings.Contains(got, `\x1b[2J\r\n\t\u009b\u202e\xff%s`) || strings.ContainsAny(got, "\x1b\r\t\u009b\u202e") || !utf8.ValidString(got) {
			t.Errorf("%s does not escape: %q", name, got)
		}
		if want := strings.Count(shown(Terminal{}, plain[name]), "\n"); strings.Count(got, "\n") != want {
			t.Errorf("%s does not have %d lines:\n%s", name, want, got)
		}
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	styles := regexp.MustCompile("\x1b\\[[0-9]*m")
	for name, draw := range samplePages("x") {
		plain, coloured := shown(Terminal{Width: 80}, draw), shown(Terminal{Width: 80, Colour: true}, draw)
		if coloured == plain || styles.ReplaceAllString(coloured, "") != plain {
			t.Errorf("%s in colour:\n%q\nand without:\n%q", name, coloured, plain)
		}
	}
}

func TestColumnsAlignWhateverTheyHold(t *testing.T) {
	cell := rapid.StringOfN(rapid.SampledFrom([]rune("ab 語ｗ\t\x1b🙂")), 0, 30, -1)
	rapid.Check(t, func(t *rapid.T) {
		table := Table{Columns: []Column{{Title: "A", Shrink: 3}, {Title: "B", Right: true}, {Title: "|"}}}
		for _, text := range rapid.SliceOfN(cell, 1, 5).Draw(t, "cells") {
			table.Row(Join(Bold.Text(text), Plain.Text("e\u0301")), Plain.Text(text), Plain.Text("|"))
		}
		got := shown(Terminal{Width: rapid.IntRange(0, 100).Draw(t, "width")}, func(p *Page) { p.Table(&table) })
		lines := slices.Collect(strings.Lines(got))
		for _, line := range lines {
			if uniseg.StringWidth(line) != uniseg.StringWidth(lines[0]) {
				t.Fatalf("the last column is ragged:\n%s", got)
			}
		}
	})
}

func TestBar(t *testing.T) {
	for _, test := range []struct {
		load       load
		share, max float64
		want       string
	}{
		{load{}, 60, 100, "······│····"},
		{load{used: 30, pending: 50}, 60, 100, "■■■□□□│□□··"},
		{load{used: 60}, 60, 100, "■■■■■■│····"},
		{load{used: 0.001}, 60, 100, "■·····│····"},
		{load{used: 59.9}, 60, 100, "■■■■■·│····"},
		{load{used: 100, marked: 20}, 60, 100, "■■■■■■│■■××"},
		{load{used: 100, marked: 0.1}, 60, 100, "■■■■■■│■■■×"},
		{load{used: 70, marked: 30}, 60, 100, "■■■■××│×···"},
		{load{used: 10, pending: 1e12}, 20, 20, "■■■□□□│    "},
		{load{used: 50}, 0, 100, "      │■■··"},
		{load{used: 500}, 60, 100, "■■■■■■│■■■■"},
		{load{pending: 5}, 0, 0, "      │    "},
	} {
		got := shown(Terminal{}, func(p *Page) { p.Line(newSplitBar(11).draw(test.load, test.share, test.max), Plain.Text("]")) })
		if got != test.want+"]\n" {
			t.Errorf("%+v of %v, up to %v: got [%s want [%s]", test.load, test.share, test.max, got, test.want)
		}
	}
}

func TestWords(t *testing.T) {
	for _, pair := range [][2]string{
		{Amount(resource.CPU, 0.001), "0.001"},
		{Amount(resource.CPU, 100.0/3), "33.3"},
		{Amount(resource.CPU, 1234567), "1234567"},
		{Amount(resource.Memory, 0), "0"},
		{Amount(resource.Memory, 1.5*gib), "1.5Gi"},
		{Amount(resource.Memory, gib-1), "1Gi"},
		{Amount(resource.Memory, 1<<63), "8Ei"},
		{Duration(-time.Second), "0s"},
		{Duration(185 * time.Second), "3m05s"},
		{Duration(99 * time.Hour), "4d03h"},
		{Resources{resource.GPU: 1, resource.CPU: 0.5, resource.Memory: 0}.String(), "0.5 cpu, 1 gpu"},
		{Escape(`a\b "é" 👩‍🔬`), `a\b "é" 👩‍🔬`},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %s, want %s", pair[0], pair[1])
		}
	}
}

func TestScreen(t *testing.T) {
	show := func(terminal Terminal, frames ...string) string {
		var out strings.Builder
		screen := NewScreen(&out)
		for _, frame := range frames {
			page := &Page{Terminal: terminal}
			for line := range strings.SplitSeq(frame, "\n") {
				page.Line(Plain.Text(line))
			}
			if err := screen.Show(page); err != nil {
				t.Fatal(err)
			}
		}
		screen.Close()
		screen.Close()
		return out.String()
	}
	if got, want := show(Terminal{}, "a", "a", "b"), "a\n\nb\n"; got != want {
		t.Errorf("in a pipe: got %q, want %q", got, want)
	}
	got := show(Terminal{Width: 20, Height: 2}, "a", "a", strings.Repeat("b", 30)+"\nc\nd")
	want := enterScreen + cursorHome + "a" + clearLine + "\n" + clearBelow +
		cursorHome + strings.Repeat("b", 19) + "…\n… and 2 more lines" + clearLine + leaveScreen
	if got != want {
		t.Errorf("on a terminal:\n got %q\nwant %q", got, want)
	}
}
