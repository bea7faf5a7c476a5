package auth

import (
	"errors"
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// maxTokenBytes bounds the work that a stranger's token can cause.
const maxTokenBytes = 32 << 10

// The reasons for which a caller is not let in.
var (
	ErrMissing = errors.New(`this server needs a credential: send its token as "authorization: Bearer TOKEN"`)
	ErrDamaged = errors.New("the credential's token is damaged: copy the file again, whole, or ask a cluster admin for a new one")
	ErrForeign = errors.New("the credential was issued by another cluster, or by this one before its state was replaced")
	ErrExpired = errors.New("expired")
	ErrRevoked = errors.New("was revoked")
)

const askAgain = "a cluster admin can issue another with 'heddle creds issue'"

func expired(c *Credential) error {
	return fmt.Errorf("%s %w at %s; %s", c, ErrExpired, c.Expires.UTC().Format(time.RFC3339), askAgain)
}

func revoked(c *Credential) error { return fmt.Errorf("%s %w; %s", c, ErrRevoked, askAgain) }

// claims are a token's content. The issuer is the cluster's id.
type claims struct {
	jwt.RegisteredClaims
	Kind         Kind           `json:"kind"`
	Prefix       bool           `json:"prefix,omitempty"`
	Groups       []config.Group `json:"groups,omitempty"`
	ClusterAdmin bool           `json:"admin,omitempty"`
	App          model.AppID    `json:"app,omitempty"`
	// IssuedMicros stands in for iat, whose whole seconds could not tell a credential issued just
	// before a revocation from its replacement.
	IssuedMicros int64 `json:"issued"`
}

func (c *claims) credential() *Credential {
	return &Credential{
		Identity: Identity{Holder{c.Kind, c.Subject, c.Prefix}, c.Groups, c.ClusterAdmin, c.App},
		ID:       ID(c.ID),
		Issued:   time.UnixMicro(c.IssuedMicros),
		Expires:  c.ExpiresAt.Time,
	}
}

func (k *keys) claimsOf(c *Credential) claims {
	return claims{
		RegisteredClaims: jwt.RegisteredClaims{ID: string(c.ID), Issuer: k.cluster, Subject: c.Name, ExpiresAt: jwt.NewNumericDate(c.Expires)},
		Kind:             c.Kind,
		Prefix:           c.Prefix,
		Groups:           c.Groups,
		ClusterAdmin:     c.ClusterAdmin,
		App:              c.App,
		IssuedMicros:     c.Issued.UnixMicro(),
	}
}

func (k *keys) sign(c *Credential) string { return signClaims(new(k.claimsOf(c)), k.tokenKey) }

// signClaims uses HMAC, which is cheap to check. Only servers check tokens, and they all may issue them.
func signClaims(said jwt.Claims, key []byte) string {
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, said).SignedString(key) // It fails only for a key of the wrong type.
	return token
}

// readClaims checks a token's signature, and leaves its times to the caller.
func readClaims(token string, into jwt.Claims, key []byte) error {
	_, err := jwt.ParseWithClaims(token, into, func(*jwt.Token) (any, error) { return key, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithStrictDecoding(), jwt.WithoutClaimsValidation())
	return err
}

// open returns what a token says if this cluster signed it, whether or not it has expired.
func (k *keys) open(token string) (*Credential, error) {
	switch {
	case token == "":
		return nil, ErrMissing
	case len(token) > maxTokenBytes:
		return nil, ErrDamaged
	}
	var said claims
	err := readClaims(token, &said, k.tokenKey)
	switch {
	case errors.Is(err, jwt.ErrTokenSignatureInvalid) && said.Issuer != "" && said.Issuer != k.cluster:
		return nil, ErrForeign
	case err != nil || said.ExpiresAt == nil:
		return nil, ErrDamaged
	}
	return said.credential(), nil
}

// Inspect returns what a token says of itself, for its holder to read. It verifies nothing.
func Inspect(token string) (*Credential, error) {
	var said claims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &said); err != nil || said.ExpiresAt == nil {
		return nil, ErrDamaged
	}
	return said.credential(), nil
}
