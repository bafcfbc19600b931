package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
)

// A certificate's subject has its kind as the organizational unit, its name as the common name, and a container's
// application as the locality, with its submitter's serials as the streets. Its serial number is the time of issue in nanoseconds, and then 8 random bytes.
// It is odd for a node alone, so that a revocation tells whether keys may have leaked.
const (
	nodeKind      = "node"
	userKind      = "user"
	containerKind = "container"
)

const (
	// ClockSkew is how far certificates are dated back, for hosts whose clocks are behind.
	ClockSkew = 24 * time.Hour

	authorityLife = 100 * 365 * 24 * time.Hour
)

// Authority issues a cluster's credentials. Daemons never need it.
type Authority struct{ own tls.Certificate }

// NewAuthority returns the file of a new cluster's authority.
func NewAuthority() ([]byte, error) {
	now := time.Now()
	template := newTemplate(pkix.Name{CommonName: "gdfs cluster " + rand.Text()[:10]}, now, now.Add(authorityLife))
	template.IsCA, template.MaxPathLenZero, template.KeyUsage = true, true, x509.KeyUsageCertSign
	return issue(template, nil)
}

// ParseAuthority undoes NewAuthority.
func ParseAuthority(file []byte) (*Authority, error) {
	own, err := tls.X509KeyPair(file, file)
	if err != nil || !own.Leaf.IsCA {
		return nil, fault.Invalid.Errorf("it is not the authority of a cluster")
	}
	return &Authority{own}, nil
}

// IssueNode returns the file of a credential for daemons that are reached under those names or addresses. A name may start with "*.".
func (a *Authority) IssueNode(hosts []string, until time.Time) ([]byte, error) {
	if len(hosts) == 0 {
		return nil, fault.Invalid.Errorf("a node's credential must name its host")
	}
	template := newTemplate(pkix.Name{OrganizationalUnit: []string{nodeKind}, CommonName: hosts[0]}, time.Now(), until)
	template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	// For browsers, which reach a published or forwarded port.
	template.DNSNames, template.IPAddresses = append(template.DNSNames, "localhost"), append(template.IPAddresses, net.IPv4(127, 0, 0, 1))
	return issue(template, &a.own)
}

// IssueUser returns the file of a user's credential.
func (a *Authority) IssueUser(name string, until time.Time) ([]byte, error) {
	return issue(newTemplate(pkix.Name{OrganizationalUnit: []string{userKind}, CommonName: name}, time.Now(), until), &a.own)
}

// IssueContainer returns the file of a credential by which an application's containers act as its user. This one must be a node's.
// It has the submitter's serials and counts as issued when the submitter's was, so whatever revokes that ends it too.
func (c *Credential) IssueContainer(submitter Peer, application string, until time.Time) ([]byte, error) {
	node := c.current()
	if until.After(node.self.Expires) {
		until = node.self.Expires
	}
	subject := pkix.Name{
		OrganizationalUnit: []string{containerKind}, CommonName: submitter.Name, Locality: []string{application}, StreetAddress: submitter.Serials,
	}
	return issue(newTemplate(subject, submitter.Issued, until), &node.file)
}

func newTemplate(subject pkix.Name, issued, until time.Time) *x509.Certificate {
	serial := append(binary.BigEndian.AppendUint64(nil, uint64(issued.UnixNano())), make([]byte, 8)...)
	_, _ = rand.Read(serial[8:]) // it never fails
	if serial[15] &^= 1; slices.Contains(subject.OrganizationalUnit, nodeKind) {
		serial[15] |= 1
	}
	return &x509.Certificate{
		Subject: subject, SerialNumber: new(big.Int).SetBytes(serial), NotBefore: issued.Add(-ClockSkew), NotAfter: until,
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
}

func issuedAt(certificate *x509.Certificate) time.Time {
	return time.Unix(0, new(big.Int).Rsh(certificate.SerialNumber, 64).Int64())
}

// issue returns, in PEM, a new key, its certificate, and the issuer's up to the authority's. Without an issuer it signs itself.
func issue(template *x509.Certificate, issuer *tls.Certificate) ([]byte, error) {
	if template.Subject.CommonName == "" {
		return nil, fault.Invalid.Errorf("a credential needs a name")
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // browsers take no Ed25519
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		template.ExtKeyUsage, issuer = nil, &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey.(crypto.Signer))
	if err != nil {
		return nil, fmt.Errorf("cannot make a credential for %q: %w", template.Subject.CommonName, err)
	}
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	file := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})
	for _, link := range append([][]byte{certificate}, issuer.Certificate...) {
		file = append(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: link})...)
	}
	return file, err
}
