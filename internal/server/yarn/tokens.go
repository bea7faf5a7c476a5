package yarn

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/config"
	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/yarn/ipc"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// How long a user's token lasts.
const (
	DefaultTTL = 24 * time.Hour
	MaxTTL     = 30 * DefaultTTL
)

const (
	// attemptBytes is the end of every identifier, after its claims.
	attemptBytes = 4
	// maxClaimsBytes keeps an identifier, in base64, within the 4,096 bytes that DIGEST-MD5 has for an answer.
	maxClaimsBytes = 2800
)

// token is what an identifier says. It is to be believed once a client has shown the password.
type token struct {
	*hadooppb.Claims
	// attempt is 0 for a user's.
	attempt int32
}

func parseToken(identifier []byte) (*token, error) {
	t, split := &token{Claims: &hadooppb.Claims{}}, len(identifier)-attemptBytes
	if split < 0 || proto.Unmarshal(identifier[:split], t.Claims) != nil || t.Protocol == nil {
		return nil, errors.New("the token is of a kind that this server does not know")
	}
	t.attempt = int32(binary.BigEndian.Uint32(identifier[split:]))
	return t, nil
}

func claimsOf(protocol hadooppb.Protocol, c *auth.Credential) *hadooppb.Claims {
	return &hadooppb.Claims{
		Protocol: &protocol, User: &c.Name, Groups: wire.Strings[string](c.Groups), ClusterAdmin: &c.ClusterAdmin,
		Credential: new(string(c.ID)), CredentialIssuedMicros: new(c.Issued.UnixMicro()), CredentialExpires: new(c.Expires.UnixMilli()),
	}
}

// credential returns the one that the token was made from.
func (t *token) credential() *auth.Credential {
	return &auth.Credential{
		Identity: auth.Identity{
			Holder: auth.Holder{Kind: auth.User, Name: t.GetUser()}, Groups: wire.Strings[config.Group](t.GetGroups()), ClusterAdmin: t.GetClusterAdmin(),
		},
		ID: auth.ID(t.GetCredential()), Issued: time.UnixMicro(t.GetCredentialIssuedMicros()), Expires: time.UnixMilli(t.GetCredentialExpires()),
	}
}

func (t *token) caller() model.Caller { return t.credential().Caller() }

func (t *token) checkExpiry() error {
	if expires := time.UnixMilli(t.GetExpires()); !time.Now().Before(expires) {
		return ipc.InvalidToken.Errorf("the token expired at %s: get another with 'heddle yarn'", expires.UTC().Format(time.RFC3339))
	}
	return nil
}

// checkExpiryFor lets a token that has expired go on following the apps that it could have submitted.
// A driver on its user's machine stops when it cannot, however long its app is meant to run.
func (t *token) checkExpiryFor(app *model.AppStatus) error {
	if submitted := millis(app.Submitted); string(app.User) == t.GetUser() && t.GetIssued() <= submitted && submitted <= t.GetExpires() {
		return nil
	}
	return t.checkExpiry()
}

// tokens makes and checks tokens. A password follows from its identifier and a key, so there is no table.
type tokens struct {
	authority *auth.Authority
	insecure  bool
	key       []byte
}

func newTokens(authority *auth.Authority, insecure bool) tokens {
	if insecure { // Anyone can get these, so they must not outlast --insecure.
		return tokens{authority, insecure, authority.Key("YARN token of an insecure server")}
	}
	return tokens{authority, insecure, authority.Key("YARN token")}
}

// secret is what the tokens with some claims are made from.
func (ts tokens) secret(claims []byte) []byte {
	mac := hmac.New(sha256.New, ts.key)
	mac.Write(claims)
	return mac.Sum(nil)
}

func (ts tokens) password(identifier []byte) []byte {
	return launch.Password(ts.secret(identifier[:max(len(identifier)-attemptBytes, 0)]), identifier)
}

func encodeClaims(claims *hadooppb.Claims) []byte {
	encoded, _ := proto.Marshal(claims) // No field is required, and no text is checked.
	return encoded
}

func (ts tokens) issue(claims *hadooppb.Claims, attempt int32) *hadooppb.Token {
	encoded := encodeClaims(claims)
	return launch.Token(claims.GetProtocol(), encoded, ts.secret(encoded), attempt)
}

// masterClaims are like the credential of any master: they end with the app, or when all of its owner's
// credentials are revoked.
func (ts tokens) masterClaims(app *hadooppb.AppId, owner config.User) *hadooppb.Claims {
	credential := ts.authority.Sign(auth.Identity{Holder: auth.Holder{Kind: auth.App, Name: string(owner)}}, auth.MaxTTL, nil)
	claims := claimsOf(hadooppb.Protocol_PROTOCOL_MASTER, credential.Credential)
	claims.App = app
	return claims
}

// nodeToken returns the token with which the holder of a master's starts and stops its containers.
func (ts tokens) nodeToken(master *token) *hadooppb.Token {
	claims := proto.CloneOf(master.Claims)
	claims.Protocol = hadooppb.Protocol_PROTOCOL_CONTAINERS.Enum()
	return ts.issue(claims, master.attempt)
}

// check refuses a token whose credential has ended.
func (ts tokens) check(t *token) error {
	if ts.insecure {
		return nil
	}
	return ts.authority.Check(t.credential())
}

// CreateToken returns a token for the client protocol, which speaks for a user's credential.
func (g *Gateway) CreateToken(ctx context.Context, user *auth.Credential, ttl time.Duration) (*heddlev1.CreateYarnTokenResponse, error) {
	if ttl <= 0 || ttl > MaxTTL {
		return nil, wire.Invalid("ttl", "must be more than 0, and at most %d days", MaxTTL/DefaultTTL)
	}
	now := time.Now()
	expires := now.Add(ttl)
	if !g.options.Insecure && user.Expires.Before(expires) {
		expires = user.Expires
	}
	claims := claimsOf(hadooppb.Protocol_PROTOCOL_CLIENT, user)
	// Apps are dated by the manager's clock, which may be behind this one.
	t, err := g.leading()
	if err != nil {
		return nil, err
	}
	claims.Issued, claims.Expires = new(min(now.UnixMilli(), millis(t.manager.Now()))), new(expires.UnixMilli())
	if size := proto.Size(claims); size > maxClaimsBytes {
		return nil, model.Refuse(model.Conflict, "", "your name and %d groups take %d bytes, and a Hadoop token holds %d: use a credential with fewer groups",
			len(user.Groups), size, maxClaimsBytes)
	}
	token := g.tokens.issue(claims, 0)
	response := &heddlev1.CreateYarnTokenResponse{Identifier: token.GetIdentifier(), Password: token.GetPassword(), ExpireTime: timestamppb.New(expires)}
	for _, server := range g.options.Servers(ctx) {
		response.Servers = append(response.Servers, &heddlev1.YarnServer{Address: server.GetAddress(), HttpAddress: server.GetHttpAddress()})
	}
	return response, nil
}
