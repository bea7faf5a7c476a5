package exporter

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// maxHolders bounds the series of credentials. Those that expire first are exported.
const maxHolders = 1000

// Life is when a credential or certificate is valid.
type Life struct{ Issued, Expires time.Time }

// Compare orders lives by their ends.
func (l Life) Compare(other Life) int { return l.Expires.Compare(other.Expires) }

// Holder is whom a credential speaks for, as labels have it.
type Holder struct{ Kind, Name string }

// CertificateUse says which of a server's certificates is meant.
type CertificateUse string

// The uses. All but the first are named after their flags.
const (
	OwnCertificate        CertificateUse = "own"
	OperatorCertificate   CertificateUse = "tls-cert"
	EtcdClientCertificate CertificateUse = "etcd-cert"
	EtcdCA                CertificateUse = "etcd-ca"
)

// Expiries are the things that stop working unless they are renewed.
type Expiries struct {
	Credentials  map[Holder]Life
	Certificates map[CertificateUse]Life
}

type lifeSeries struct{ issued, expires *prometheus.Desc }

func newLifeSeries(name, what string, labels ...string) lifeSeries {
	prefix := namespace + "_" + name
	return lifeSeries{
		issued:  prometheus.NewDesc(prefix+"_issued_timestamp_seconds", "When "+what+" was issued.", labels, nil),
		expires: prometheus.NewDesc(prefix+"_expiry_timestamp_seconds", "When "+what+" expires.", labels, nil),
	}
}

func (s lifeSeries) send(to chan<- prometheus.Metric, life Life, labels ...string) {
	to <- prometheus.MustNewConstMetric(s.issued, prometheus.GaugeValue, float64(life.Issued.Unix()), labels...)
	to <- prometheus.MustNewConstMetric(s.expires, prometheus.GaugeValue, float64(life.Expires.Unix()), labels...)
}

// NewExpiries returns a collector that calls read at each scrape.
func NewExpiries(read func() Expiries) prometheus.Collector {
	credentials := newLifeSeries("credential", "a holder's longest-lasting credential", "kind", "holder")
	certificates := newLifeSeries("certificate", "a certificate that this server uses", "use")
	return prometheus.CollectorFunc(func(to chan<- prometheus.Metric) {
		e := read()
		holders := slices.SortedFunc(maps.Keys(e.Credentials), func(a, b Holder) int {
			return cmp.Or(e.Credentials[a].Compare(e.Credentials[b]), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
		})
		for _, holder := range holders[:min(len(holders), maxHolders)] {
			credentials.send(to, e.Credentials[holder], holder.Kind, holder.Name)
		}
		for use, life := range e.Certificates {
			certificates.send(to, life, string(use))
		}
	})
}
