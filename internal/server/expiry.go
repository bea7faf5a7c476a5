package server

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/internal/format/textfile"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/metrics/exporter"
)

// expiries returns what will stop working unless it is renewed.
func (s *Server) expiries() (e exporter.Expiries) {
	if registry := s.credentials(); registry != nil {
		e.Credentials = credentialLives(registry.Records(), time.Now())
	}
	e.Certificates = map[exporter.CertificateUse]exporter.Life{}
	add := func(use exporter.CertificateUse, certificates [][]byte, pick func([]exporter.Life, func(a, b exporter.Life) int) exporter.Life) {
		if lives := certificateLives(certificates); len(lives) > 0 {
			e.Certificates[use] = pick(lives, exporter.Life.Compare)
		}
	}
	// A chain fails with the first of its certificates to expire, and a set of CAs with the last.
	if s.certificates != nil {
		own, brought := s.certificates.Chains()
		add(exporter.OwnCertificate, own, slices.MinFunc)
		add(exporter.OperatorCertificate, brought, slices.MinFunc)
	}
	add(exporter.EtcdClientCertificate, readCertificates(s.options.Etcd.CertFile), slices.MinFunc)
	add(exporter.EtcdCA, readCertificates(s.options.Etcd.CAFile), slices.MaxFunc)
	return e
}

// credentialLives returns that of each holder's valid credential that lasts longest, so that one
// which has been renewed does not count. Neither does a server's own, which it renews itself.
func credentialLives(records []auth.Record, now time.Time) map[exporter.Holder]exporter.Life {
	lives := map[exporter.Holder]exporter.Life{}
	for _, r := range records {
		holder := exporter.Holder{Kind: string(r.Kind), Name: r.Name}
		if r.Prefix {
			holder.Kind += "-prefix"
		}
		if r.Valid(now) && r.Issuer != "" && r.Expires.After(lives[holder].Expires) {
			lives[holder] = exporter.Life{Issued: r.Issued, Expires: r.Expires}
		}
	}
	return lives
}

func certificateLives(certificates [][]byte) (lives []exporter.Life) {
	for _, der := range certificates {
		if certificate, err := x509.ParseCertificate(der); err == nil {
			lives = append(lives, exporter.Life{Issued: certificate.NotBefore, Expires: certificate.NotAfter})
		}
	}
	return lives
}

// readCertificates returns the blocks of a PEM file. The store reports one that cannot be read.
func readCertificates(path string) (blocks [][]byte) {
	text, _ := textfile.Read(path)
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block.Bytes)
	}
	return blocks
}
