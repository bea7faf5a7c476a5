package hadoopconf

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
)

// twoTokens has a token for HDFS, a user's with a long identifier, one secret, and padding.
var twoTokens = "HDTS\x00\x02" + "\x01a\x01i\x01p\x04HDFS\x02nn" +
	"\x01b\x8e\x01\x2c" + strings.Repeat("i", 300) + "\x01p\x13RM_DELEGATION_TOKEN\x00" + "\x01\x01s\x02xy" + "\x00\x00"

func TestATokenIsRemovedAndTheRestKept(t *testing.T) {
	tokens, err := ParseTokens([]byte(twoTokens))
	if err != nil || string(tokens.Encode())+"\x00\x00" != twoTokens {
		t.Fatalf("got %v, %v", tokens, err)
	}
	encoded, _ := proto.Marshal(&tokens.file)
	for _, file := range [][]byte{[]byte(twoTokens), protowire.AppendBytes([]byte("HDTS\x01"), encoded)} {
		tokens, err := ParseTokens(file)
		if err != nil {
			t.Fatal(err)
		}
		tokens.Remove(UserToken)
		if got, want := string(tokens.Encode()), "HDTS\x00\x01\x01a\x01i\x01p\x04HDFS\x02nn\x01\x01s\x02xy"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if _, err := ParseTokens([]byte(twoTokens[:40])); err == nil {
		t.Error("a file that is cut short was read")
	}
}

func FuzzParseTokens(f *testing.F) {
	f.Add([]byte(twoTokens))
	f.Add([]byte("HDTS\x01\x02\x0a\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		tokens, err := ParseTokens(data)
		if err != nil {
			return
		}
		again, err := ParseTokens(tokens.Encode())
		if err != nil || !bytes.Equal(again.Encode(), tokens.Encode()) {
			t.Errorf("what was written reads as %v, %v", again, err)
		}
	})
}

func TestTheSitesSettingsAreKeptAndItsFilesLeftAlone(t *testing.T) {
	site, first, second := t.TempDir(), t.TempDir(), t.TempDir()
	for _, name := range []string{"core-site.xml", yarnSite} {
		if err := os.WriteFile(filepath.Join(site, name), []byte("the site's "+name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	servers := []*hadooppb.Server{{Address: new("rm1:1"), HttpAddress: new("rm1:2")}, {Address: new("rm2:1"), HttpAddress: new("rm2:2")}}
	if err := Write(site, site, servers); err == nil {
		t.Error("the site's own file was replaced")
	}
	for _, step := range [][2]string{{first, site}, {first, first}, {second, first}} {
		if err := Write(step[0], step[1], servers); err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]string{
			"core-site.xml": "the site's core-site.xml",
			includedSite:    "the site's yarn-site.xml",
			yarnSite:        "<value>heddle1,heddle2</value><final>true</final></property>\n  <xi:include",
		} {
			if got, err := os.ReadFile(filepath.Join(step[0], name)); !strings.Contains(string(got), want) {
				t.Errorf("%s has %q, %v; want %q", name, got, err, want)
			}
		}
	}
}
