package auth

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/server/store"
)

const keysKey store.Key = "auth/keys"

const (
	tokenKeyBytes = 32
	// backdate lets a client whose clock is behind accept a new certificate.
	backdate = day
)

// OnceStore keeps the first value that is offered for a key, as a store.Store does.
type OnceStore interface {
	PutOnce(ctx context.Context, key store.Key, value []byte) ([]byte, error)
}

// keys are a cluster's secrets.
type keys struct {
	// cluster is a digest of the CA.
	cluster  string
	ca       *x509.Certificate
	caPEM    string
	caKey    *ecdsa.PrivateKey
	tokenKey []byte
}

// loadOrCreateKeys offers new keys, and returns those that stand. Of servers that start at once, one wins.
func loadOrCreateKeys(ctx context.Context, db OnceStore) (*keys, error) {
	offer, err := generateKeys()
	if err != nil {
		return nil, fmt.Errorf("make the cluster's keys: %w", err)
	}
	stored, err := db.PutOnce(ctx, keysKey, offer)
	if err != nil {
		return nil, fmt.Errorf("store the cluster's keys: %w", err)
	}
	k, err := decodeKeys(stored)
	if err != nil {
		return nil, &store.DamagedError{Keys: []store.Key{keysKey}, Cause: err}
	}
	return k, nil
}

func generateKeys() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Heddle CA " + randomHex(4)},
		NotBefore: time.Now().Add(-backdate),
		// RFC 5280's date for "never": every credential file holds the CA, and none could follow a new one.
		NotAfter:              time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
	}
	record := &storedv1.Keys{TokenKey: randomBytes(tokenKeyBytes)}
	record.CaCertificate, err = x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	record.CaKey, err = x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(record)
}

func decodeKeys(value []byte) (*keys, error) {
	var record storedv1.Keys
	if err := proto.Unmarshal(value, &record); err != nil {
		return nil, err
	}
	ca, err := x509.ParseCertificate(record.GetCaCertificate())
	if err != nil {
		return nil, err
	}
	caKey, err := x509.ParseECPrivateKey(record.GetCaKey())
	if err != nil {
		return nil, err
	}
	if len(record.GetTokenKey()) < tokenKeyBytes {
		return nil, errors.New("the signing key is too short")
	}
	digest := sha256.Sum256(ca.Raw)
	return &keys{
		cluster:  hex.EncodeToString(digest[:8]),
		ca:       ca,
		caPEM:    string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw})),
		caKey:    caKey,
		tokenKey: record.GetTokenKey(),
	}, nil
}

func randomBytes(count int) []byte {
	data := make([]byte, count)
	_, _ = rand.Read(data) // It never fails.
	return data
}

func randomHex(bytes int) string { return hex.EncodeToString(randomBytes(bytes)) }
