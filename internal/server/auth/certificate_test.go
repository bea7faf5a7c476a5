package auth

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/credfile"
)

// shown returns the certificate that a client gets when it asks for a name.
func shown(config *tls.Config, name string) *x509.Certificate {
	return must(x509.ParseCertificate(must(config.GetCertificate(&tls.ClientHelloInfo{ServerName: name})).Certificate[0]))
}

func (f *fixture) vouchesFor(certificate *x509.Certificate, name string) error {
	_, err := certificate.Verify(x509.VerifyOptions{DNSName: name, Roots: f.Sign(ann, time.Hour, nil).File.TLS().RootCAs})
	return err
}

func TestTheServersCertificateNeverExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		config := must(f.Certificates(TLSOptions{Hosts: []string{"rm-1.example", "192.0.2.7", "Ann’s laptop", ""}})).TLS()
		for range 100 {
			for _, name := range []string{credfile.ServerName, "rm-1.example", "192.0.2.7"} {
				if err := f.vouchesFor(shown(config, name), name); err != nil {
					t.Fatal(err)
				}
			}
			time.Sleep(40 * day)
		}
	})
}

func TestAnOperatorsCertificateIsFollowedThroughARenewal(t *testing.T) {
	f, corporate, dir := newFixture(t), newFixture(t), t.TempDir()
	options := TLSOptions{CertFile: filepath.Join(dir, "crt"), KeyFile: filepath.Join(dir, "key"), Logger: slog.New(slog.DiscardHandler)}
	write := func(path, kind string, der []byte) {
		text := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
		asWindowsSavesIt := "\ufeff" + string(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
		if err := credfile.WriteSecret(path, asWindowsSavesIt); err != nil {
			t.Fatal(err)
		}
	}
	issue := func() (certificate, key []byte) {
		pair := must((&ownCertificate{keys: corporate.keys, hosts: []string{"rm.example"}}).current())
		return pair.Certificate[0], must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))
	}
	first, key := issue()
	write(options.CertFile, "CERTIFICATE", first)
	write(options.KeyFile, "PRIVATE KEY", key)
	config := must(f.Certificates(options)).TLS()
	expect := func(when string, want []byte) {
		t.Helper()
		if !bytes.Equal(shown(config, "rm.example").Raw, want) || !bytes.Equal(shown(config, "").Raw, want) {
			t.Errorf("%s, the wrong certificate is shown", when)
		}
		if err := f.vouchesFor(shown(config, credfile.ServerName), credfile.ServerName); err != nil {
			t.Errorf("%s, credential files do not work: %v", when, err)
		}
	}
	expect("at first", first)
	second, key := issue()
	write(options.CertFile, "CERTIFICATE", second)
	expect("halfway through", first)
	write(options.KeyFile, "PRIVATE KEY", key)
	expect("once renewed", second)
}
