// Package token lets a user show, without TLS, what a daemon has granted it over TLS.
//
// As in Hadoop, a token is an identifier, which says what is granted, and a password, which is its HMAC under a key that
// only daemons have. It names the credential that has asked for it, and ends when that does.
package token

import (
	"crypto/hmac"
	"crypto/sha256"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/tokenpb"
)

// maxIdentifier is room for a name and the serials of any container.
const maxIdentifier = 1024

// Token is an identifier, and then its password.
type Token []byte

// Hadoop parts the two. Those of an empty token are empty.
func (t Token) Hadoop(kind, service string) *hadooppb.Token {
	if len(t) == 0 {
		t, kind = Token{}, ""
	}
	cut := max(0, len(t)-sha256.Size)
	return &hadooppb.Token{Identifier: t[:cut:cut], Password: t[cut:], Kind: &kind, Service: &service}
}

// NewClaim is for a peer that goes by the name of user. It lasts no longer than the peer's credential.
func NewClaim(purpose tokenpb.Claim_Purpose, p auth.Peer, user string, lifetime time.Duration) *tokenpb.Claim {
	expires := time.Now().Add(lifetime)
	if !p.Expires.IsZero() && p.Expires.Before(expires) {
		expires = p.Expires
	}
	return &tokenpb.Claim{Purpose: purpose, User: user, ExpiresMs: expires.UnixMilli(), Serials: p.Serials, IssuedNs: p.Vouched().UnixNano()}
}

// Parse decodes an identifier, and believes none of it. Its errors, like all of this package, are of kind Permission.
func Parse(identifier []byte) (*tokenpb.Claim, error) {
	claim := new(tokenpb.Claim)
	if len(identifier) == 0 {
		return nil, fault.Permission.Errorf("this cluster asks for a token, and none was shown")
	}
	if len(identifier) > maxIdentifier || proto.Unmarshal(identifier, claim) != nil || claim.Purpose == tokenpb.Claim_NONE {
		return nil, fault.Permission.Errorf("the token is not one of gdfs")
	}
	return claim, nil
}

// Holder returns whom a genuine claim stands for, unless it has ended.
func Holder(credential *auth.Credential, claim *tokenpb.Claim) (auth.Peer, error) {
	p := auth.Peer{Role: auth.User, Name: claim.User, Serials: claim.Serials, Issued: time.Unix(0, claim.IssuedNs), Expires: time.UnixMilli(claim.ExpiresMs)}
	if time.Now().After(p.Expires) {
		return auth.Peer{}, fault.Permission.Errorf("the token of %q expired on %s UTC", p.Name, p.Expires.UTC().Format(time.DateTime))
	}
	if err := credential.CheckRevoked(p); err != nil {
		return auth.Peer{}, err
	}
	return p, nil
}

// Sign uses the latest of keys.
func Sign(keys *tokenpb.Keys, claim *tokenpb.Claim) Token {
	key := latest(keys)
	claim.Key = key.Id
	identifier, _ := proto.Marshal(claim) // it has no required field
	return append(identifier, password(key, identifier)...)
}

var errForeign = fault.Permission.Errorf("the token is another cluster's, or its key has been withdrawn")

// Password returns that of an identifier, which has parsed as claim.
func Password(keys *tokenpb.Keys, claim *tokenpb.Claim, identifier []byte) ([]byte, error) {
	i := slices.IndexFunc(keys.GetKeys(), func(key *tokenpb.Keys_Key) bool { return key.Id == claim.Key })
	if i < 0 {
		return nil, errForeign
	}
	return password(keys.Keys[i], identifier), nil
}

// Match compares passwords in constant time.
func Match(shown, password []byte) error {
	if !hmac.Equal(shown, password) {
		return errForeign
	}
	return nil
}

func password(key *tokenpb.Keys_Key, identifier []byte) []byte {
	mac := hmac.New(sha256.New, key.Secret)
	mac.Write(identifier)
	return mac.Sum(nil)
}

func latest(keys *tokenpb.Keys) *tokenpb.Keys_Key {
	if all := keys.GetKeys(); len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

// Ahead reports whether a claim's key would be a later one than any of keys.
func Ahead(keys *tokenpb.Keys, claim *tokenpb.Claim) bool { return claim.Key > latest(keys).GetId() }
