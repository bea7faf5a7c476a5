package auth

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heddle-sched/heddle/internal/format/textfile"
	"github.com/heddle-sched/heddle/internal/rpc/credfile"
)

const certificateTTL = 90 * day

var hostName = regexp.MustCompile(`^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$`)

// TLSOptions say what certificates a server shows.
type TLSOptions struct {
	// Hosts are the names and IP addresses by which browsers and the like may know the server.
	Hosts []string
	// CertFile and KeyFile, if set, are the operator's own certificate.
	CertFile, KeyFile string
	Logger            *slog.Logger
}

// Certificates are those that a server shows.
type Certificates struct {
	own *ownCertificate
	// operator is nil unless the operator has given one.
	operator *operatorCertificate
}

// Certificates makes a server's own certificate, and reads the operator's.
func (a *Authority) Certificates(options TLSOptions) (*Certificates, error) {
	c := &Certificates{own: &ownCertificate{keys: a.keys, hosts: options.Hosts}}
	if _, err := c.own.current(); err != nil {
		return nil, fmt.Errorf("make the server's certificate: %w", err)
	}
	if options.CertFile != "" {
		c.operator = &operatorCertificate{TLSOptions: options}
		if err := c.operator.load(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// TLS returns a server's configuration. A client that asks for credfile.ServerName gets a
// certificate from the cluster's CA, so credential files work whatever becomes of the operator's
// certificate. Any other client gets the operator's, if there is one.
func (c *Certificates) TLS() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if c.operator == nil || strings.EqualFold(hello.ServerName, credfile.ServerName) {
				return c.own.current()
			}
			return c.operator.current(), nil
		},
	}
}

// Chains returns, in DER, what would be shown now. Either may be empty.
func (c *Certificates) Chains() (own, operator [][]byte) {
	if certificate, err := c.own.current(); err == nil {
		own = certificate.Certificate
	}
	if c.operator != nil {
		operator = c.operator.current().Certificate
	}
	return own, operator
}

// ownCertificate comes from the cluster's CA, and is made anew halfway through its life. Its key
// never leaves memory.
type ownCertificate struct {
	keys  *keys
	hosts []string

	mu          sync.Mutex
	certificate *tls.Certificate
	renewAt     time.Time
}

func (o *ownCertificate) current() (*tls.Certificate, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now().Round(0) // Certificates go by the wall clock, which runs on while a machine sleeps.
	if now.Before(o.renewAt) {
		return o.certificate, nil
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: credfile.ServerName},
		DNSNames:    []string{credfile.ServerName},
		NotBefore:   now.Add(-backdate),
		NotAfter:    now.Add(certificateTTL),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range slices.Compact(slices.Sorted(slices.Values(o.hosts))) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if hostName.MatchString(host) { // One odd name would spoil the whole certificate.
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, o.keys.ca, key.Public(), o.keys.caKey)
	if err != nil {
		return nil, err
	}
	o.certificate, o.renewAt = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, now.Add(certificateTTL/2)
	return o.certificate, nil
}

// operatorCertificate is the operator's, read again whenever its files change.
type operatorCertificate struct {
	TLSOptions

	mu          sync.Mutex
	certificate *tls.Certificate
	seen        [2]fs.FileInfo
	// complaint is the last fault that was logged.
	complaint string
}

// current keeps to the last good pair while a renewal has written one file and not yet the other.
func (b *operatorCertificate) current() *tls.Certificate {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.load(); err != nil && err.Error() != b.complaint {
		b.complaint = err.Error()
		b.Logger.Warn("keeping the last good certificate", "error", err)
	}
	return b.certificate
}

func (b *operatorCertificate) load() error {
	var now [2]fs.FileInfo
	changed := b.certificate == nil
	for i, path := range []string{b.CertFile, b.KeyFile} {
		var err error
		now[i], err = os.Stat(path)
		if err != nil {
			return fmt.Errorf("read the certificate and its key: %w", err)
		}
		changed = changed || credfile.Changed(b.seen[i], now[i])
	}
	if !changed {
		return nil
	}
	chain, chainErr := textfile.Read(b.CertFile)
	key, keyErr := textfile.Read(b.KeyFile)
	pair, err := tls.X509KeyPair(chain, key)
	err = cmp.Or(chainErr, keyErr, err)
	if err != nil {
		return fmt.Errorf("read the certificate %s and its key %s: %w", b.CertFile, b.KeyFile, err)
	}
	b.certificate, b.seen, b.complaint = &pair, now, ""
	if expires := pair.Leaf.NotAfter; time.Now().After(expires) {
		b.Logger.Warn("the certificate has expired", "path", b.CertFile, "expired", expires)
	} else {
		b.Logger.Info("read the certificate", "path", b.CertFile, "expires", expires)
	}
	return nil
}
