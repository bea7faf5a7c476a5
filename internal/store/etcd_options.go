package store

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

const (
	// DefaultEtcdPrefix starts every key, unless EtcdOptions.Prefix is set.
	DefaultEtcdPrefix = "/heddle"
	// DefaultEtcdLease is the shortest lease that etcd grants with its default election timeout.
	DefaultEtcdLease = 2 * time.Second
)

// EtcdOptions say how to reach etcd, and how to use it.
type EtcdOptions struct {
	// Endpoints are host:port pairs or URLs.
	Endpoints []string
	// Prefix keeps one cluster's keys apart from others'.
	Prefix string
	// CAFile, CertFile and KeyFile hold PEM. Any of them, or an https endpoint, turns TLS on.
	CAFile, CertFile, KeyFile string
	User, Password            string
	// Lease is how long a silent leader keeps its place, in whole seconds.
	Lease time.Duration
	// KeepHistory leaves compaction, which affects every key in etcd, to its operator.
	KeepHistory bool
}

func (o EtcdOptions) prefix() string {
	return strings.TrimRight(cmp.Or(o.Prefix, DefaultEtcdPrefix), "/") + "/"
}

func (o EtcdOptions) clientConfig() (clientv3.Config, error) {
	if o.Lease < 0 || o.Lease%time.Second != 0 {
		return clientv3.Config{}, fmt.Errorf("the lease is %v, and must be a whole number of seconds", o.Lease)
	}
	if (o.User == "") != (o.Password == "") {
		return clientv3.Config{}, errors.New("a user and a password go together")
	}
	if slices.Contains(o.Endpoints, "") {
		return clientv3.Config{}, errors.New("an endpoint is empty")
	}
	secure, err := o.tlsConfig()
	// gRPC's own back-off would outlast the lease.
	reconnect := grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 250 * time.Millisecond},
		MinConnectTimeout: etcdPatience,
	}
	return clientv3.Config{
		Endpoints: o.Endpoints, TLS: secure, Username: o.User, Password: o.Password,
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 3 * time.Second,
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(reconnect)},
		Logger:      zap.NewNop(),
	}, err
}

func (o EtcdOptions) tlsConfig() (*tls.Config, error) {
	uses := func(scheme string) bool {
		return slices.ContainsFunc(o.Endpoints, func(e string) bool { return strings.HasPrefix(e, scheme) })
	}
	if o.CAFile == "" && o.CertFile == "" && o.KeyFile == "" && !uses("https://") {
		return nil, nil
	}
	if uses("http://") {
		return nil, errors.New("an http:// endpoint would not use TLS: write https://")
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.CAFile != "" {
		pem, err := os.ReadFile(o.CAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the CA: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(withoutBOM(pem)) {
			return nil, fmt.Errorf("%s holds no PEM certificate", o.CAFile)
		}
	}
	if (o.CertFile == "") != (o.KeyFile == "") {
		return nil, errors.New("a client certificate and its key go together")
	}
	if o.CertFile != "" {
		// Read for each connection, so that a renewed certificate needs no restart.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return o.certificate() }
		if _, err := o.certificate(); err != nil {
			return nil, err
		}
	}
	return config, nil
}

func (o EtcdOptions) certificate() (*tls.Certificate, error) {
	cert, certErr := os.ReadFile(o.CertFile)
	key, keyErr := os.ReadFile(o.KeyFile)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return nil, fmt.Errorf("reading the client certificate: %w", err)
	}
	pair, err := tls.X509KeyPair(withoutBOM(cert), withoutBOM(key))
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", o.CertFile, o.KeyFile, err)
	}
	return &pair, nil
}

func withoutBOM(text []byte) []byte { return []byte(strings.TrimPrefix(string(text), "\ufeff")) }
