package credfile

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func newFile(t *testing.T) *File {
	public, private, _ := ed25519.GenerateKey(nil)
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	if err != nil {
		t.Fatal(err)
	}
	return &File{Servers: []string{"a:1", "[::1]:2"}, CA: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), Token: "head.secret-_.seal"}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	file := newFile(t)
	text := file.Encode("ann")
	for _, saved := range []string{
		text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.TrimSpace(text),
		strings.ReplaceAll(text, "\n", " \t\n"), strings.Replace(text, "head.sec", "head.sec\n  ", 1),
	} {
		got, err := Parse([]byte(saved))
		if diff := cmp.Diff(file, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", saved, err, diff)
		}
	}
}

func TestADamagedFileIsExplainedWithoutItsToken(t *testing.T) {
	text := newFile(t).Encode("ann")
	for damaged, says := range map[string]string{
		"":                                       "empty",
		"head.secret.seal\n":                     "keys ca and token",
		strings.Split(text, "token:")[0]:         `"token" is missing`,
		strings.TrimSuffix(text, ".seal\n"):      "token: is not a token",
		strings.Replace(text, "-----END", "", 1): "ca: holds no PEM certificate",
	} {
		if _, err := Parse([]byte(damaged)); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestASourceFollowsOnlyItsOwnCluster(t *testing.T) {
	path, file := filepath.Join(t.TempDir(), "creds"), newFile(t)
	write := func(text string) {
		if err := WriteSecret(path, text); err != nil {
			t.Fatal(err)
		}
	}
	write(file.Encode(""))
	source, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	file.Token = "a.renewed.token"
	for _, text := range []string{file.Encode(""), "half a fi", newFile(t).Encode("")} {
		if write(text); source.Current().Token != file.Token {
			t.Errorf("after %q the token is %s", text, source.Current().Token)
		}
	}
}
