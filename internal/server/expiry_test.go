package server_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/internal/server"
)

func TestExpiriesAreExported(t *testing.T) {
	secureInVirtualTime(t, func(t *testing.T, c *secureCluster) {
		const day = 24 * time.Hour
		series := func(name string, life time.Duration) string {
			return fmt.Sprint("heddle_", name, " ", float64(time.Now().Add(life).Unix()))
		}
		want := []string{
			series(`certificate_expiry_timestamp_seconds{use="own"}`, 90*day),
			series(`credential_expiry_timestamp_seconds{holder="ann",kind="user"}`, 30*day),
			series(`credential_expiry_timestamp_seconds{holder="n1",kind="node"}`, 2*day),
		}
		c.issue(lasting(day, forUser("ann")))
		c.issue(lasting(30*day, forUser("ann")))
		c.issue(lasting(2*day, forNode("n1")))
		c.revoke(c.issue(forNode("n1")))
		c.issue(lasting(time.Second, forReader("gone")))
		pass(time.Second)
		scrape := c.newBrowser().sees("metrics", 200, `heddle_credential_issued_timestamp_seconds{holder="ann",kind="user"}`)
		equal(t, "the series", want, regexp.MustCompile(`(?m)^heddle_\w+_expiry_.*`).FindAllString(scrape, -1))
	})
}

func TestAnOperatorsChainExpiresWithItsFirstCertificate(t *testing.T) {
	dir, soon := t.TempDir(), time.Now().Add(time.Hour)
	public, private, err := ed25519.GenerateKey(rand.Reader)
	ok(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	ok(t, err)
	text := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	for _, expires := range []time.Time{soon.Add(time.Hour), soon} {
		template := &x509.Certificate{NotBefore: time.Now(), NotAfter: expires}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
		ok(t, err)
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	path := filepath.Join(dir, "rm.pem")
	ok(t, os.WriteFile(path, text, 0o600))

	response, err := http.Get(startOnLoopback(t, server.Options{StateDir: dir, TLSCert: path, TLSKey: path}).DashboardURL() + "metrics")
	ok(t, err)
	defer response.Body.Close()
	scrape, err := io.ReadAll(response.Body)
	ok(t, err)
	if want := fmt.Sprintln(`heddle_certificate_expiry_timestamp_seconds{use="tls-cert"}`, float64(soon.Unix())); !strings.Contains(string(scrape), want) {
		t.Errorf("the scrape lacks %s", want)
	}
}
