package store

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/heddle-sched/heddle/internal/format/textfile"
)

const (
	// DefaultEtcdPrefix starts every key, unless EtcdOptions.Prefix is set.
	DefaultEtcdPrefix = "/heddle"
	// DefaultEtcdLease is the shortest lease that etcd grants with its default election timeout.
	DefaultEtcdLease = 2 * time.Second

	// maxEtcdPrefix keeps the largest transaction within etcd's limit on a request.
	maxEtcdPrefix = 200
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

// Check finds what is wrong with the options, without reading a file or reaching etcd.
func (o EtcdOptions) Check() error {
	for _, endpoint := range o.Endpoints {
		host, port, err := net.SplitHostPort(addressOf(endpoint))
		if _, notNumber := strconv.ParseUint(port, 10, 16); err != nil || notNumber != nil || host == "" {
			return fmt.Errorf("%q is not an endpoint: write HOST:PORT, as in https://etcd-1:2379", endpoint)
		}
		if o.secure() && strings.HasPrefix(endpoint, "http://") {
			return fmt.Errorf("%s would not use TLS: write https://", endpoint)
		}
	}
	switch {
	case len(o.Prefix) > maxEtcdPrefix:
		return fmt.Errorf("the prefix has %d bytes, and the limit is %d", len(o.Prefix), maxEtcdPrefix)
	case o.Lease < 0 || o.Lease%time.Second != 0:
		return fmt.Errorf("the lease is %v, and must be a whole number of seconds", o.Lease)
	case (o.User == "") != (o.Password == ""):
		return errors.New("a user and a password go together")
	case (o.CertFile == "") != (o.KeyFile == ""):
		return errors.New("a client certificate and its key go together")
	}
	return nil
}

func addressOf(endpoint string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(endpoint, "http://"), "https://"), "/")
}

func (o EtcdOptions) secure() bool {
	return o.CAFile != "" || o.CertFile != "" ||
		slices.ContainsFunc(o.Endpoints, func(endpoint string) bool { return strings.HasPrefix(endpoint, "https://") })
}

func (o EtcdOptions) clientConfig() (clientv3.Config, error) {
	if err := o.Check(); err != nil {
		return clientv3.Config{}, err
	}
	secure, err := o.tlsConfig()
	// gRPC's own back-off would outlast the lease.
	reconnect := grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 250 * time.Millisecond},
		MinConnectTimeout: etcdTimeout,
	}
	return clientv3.Config{
		Endpoints: o.Endpoints, TLS: secure, Username: o.User, Password: o.Password,
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 3 * time.Second,
		DialOptions:        []grpc.DialOption{grpc.WithConnectParams(reconnect)},
		MaxCallRecvMsgSize: maxPageBytes,
		Logger:             zap.NewNop(),
	}, err
}

func (o EtcdOptions) tlsConfig() (*tls.Config, error) {
	if !o.secure() {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.CAFile != "" {
		pem, err := textfile.Read(o.CAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the CA: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", o.CAFile)
		}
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
	cert, certErr := textfile.Read(o.CertFile)
	key, keyErr := textfile.Read(o.KeyFile)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return nil, fmt.Errorf("reading the client certificate: %w", err)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", o.CertFile, o.KeyFile, err)
	}
	return &pair, nil
}
