package token

import (
	"cmp"
	"encoding/base64"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/tokenpb"
)

// A token for web ports is signed by a credential, so any daemon can check it without a key or a call.
// It is an identifier, a dot, and a signature, both in the base64 of URLs.

const webPurpose = "web token"

// SignForWeb returns a claim as text.
func SignForWeb(credential *auth.Credential, claim *tokenpb.Claim) (string, error) {
	identifier, _ := proto.Marshal(claim) // it has no required field
	proof, err := credential.Sign(webPurpose, identifier)
	return base64.RawURLEncoding.EncodeToString(identifier) + "." + base64.RawURLEncoding.EncodeToString(proof), err
}

// OpenForWeb returns whom a token stands for. That peer expires with the credential that has signed, not with the token.
// A node may sign for any user, and a user for itself.
func OpenForWeb(credential *auth.Credential, purpose tokenpb.Claim_Purpose, text string) (p auth.Peer, err error) {
	first, second, _ := strings.Cut(text, ".")
	identifier, _ := base64.RawURLEncoding.DecodeString(first) // what is cut short fails the signature
	proof, _ := base64.RawURLEncoding.DecodeString(second)
	claim, err := Parse(identifier)
	if err != nil {
		return p, err
	}
	signer, err := credential.Signer(webPurpose, identifier, proof)
	if err != nil {
		return p, fault.Permission.Errorf("the token is refused: %v", err)
	}
	if err := signer.MayActAs(claim.User); err != nil {
		return p, err
	}
	if claim.Purpose != purpose || claim.User == "" {
		return p, fault.Permission.Errorf("the token is for something else")
	}
	if signer.Role == auth.User { // which may have said anything of itself
		claim.Serials, claim.IssuedNs = nil, signer.Issued.UnixNano()
	}
	claim.Serials = append(claim.Serials, signer.Serials...)
	if p, err = Holder(credential, claim); err == nil {
		p.Expires, p.Encrypted = signer.Expires, true
	}
	return p, err
}

// ForWeb returns a token of a credential's own user.
func ForWeb(credential *auth.Credential, purpose tokenpb.Claim_Purpose, lifetime time.Duration) (string, error) {
	self, user := credential.Self(), credential.User()
	if err := cmp.Or(credential.CheckTerm(), self.MayActAs(user)); err != nil {
		return "", err
	}
	claim := NewClaim(purpose, self, user, lifetime)
	claim.Serials = nil // the signature has them
	return SignForWeb(credential, claim)
}
