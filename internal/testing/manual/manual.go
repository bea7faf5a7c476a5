// Package manual reads the README and the other pages, for the tests that hold them to the product.
package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A Page is one Markdown file.
type Page struct {
	// Path is from the top of the repository.
	Path string
	// Prose is all that is outside the blocks.
	Prose    string
	Headings []string
	Blocks   []Block
}

// A Block is a fenced example.
type Block struct {
	// Heading is the last one before it.
	Heading, Language, Text string
	Line                    int
}

// Root returns the top of the repository.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("there is no go.mod above the working directory (%v)", err)
	return ""
}

// File returns the text of a file, given its path from the top of the repository.
func File(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Root(t), path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Glob returns the paths that match, from the top of the repository. There must be some.
func Glob(t testing.TB, pattern string) []string {
	t.Helper()
	paths, err := fs.Glob(os.DirFS(Root(t)), pattern)
	if len(paths) == 0 {
		t.Fatalf("no file matches %s (%v)", pattern, err)
	}
	return paths
}

// Pages returns the whole manual.
func Pages(t testing.TB) (pages []Page) {
	t.Helper()
	for _, path := range append(Glob(t, "docs/*.md"), "README.md", "deploy/README.md") {
		pages = append(pages, Read(t, path))
	}
	return pages
}

// Read returns one page.
func Read(t testing.TB, path string) Page {
	t.Helper()
	page, heading := Page{Path: path}, ""
	var open *Block
	for i, line := range strings.Split(File(t, path), "\n") {
		language, isFence := strings.CutPrefix(line, "```")
		switch {
		case isFence && open == nil:
			open = &Block{Heading: heading, Language: language, Line: i + 1}
		case isFence:
			page.Blocks, open = append(page.Blocks, *open), nil
		case open != nil:
			open.Text += line + "\n"
		default:
			page.Prose += line + "\n"
			if strings.HasPrefix(line, "#") {
				heading = strings.TrimLeft(line, "# ")
				page.Headings = append(page.Headings, heading)
			}
		}
	}
	if open != nil {
		t.Fatalf("%s:%d: the block is never closed", path, open.Line)
	}
	return page
}

// Spans returns the code that is set within the prose.
func (p Page) Spans() (spans []string) {
	for _, match := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(p.Prose, -1) {
		spans = append(spans, strings.Join(strings.Fields(match[1]), " "))
	}
	return spans
}
