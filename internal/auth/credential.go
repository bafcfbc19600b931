package auth

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
)

// Credential is what a process shows, and by which it judges what others show. It is safe for concurrent use.
// Its file is read again when that has changed, so a renewal needs no restart.
type Credential struct {
	path     string
	revising wake.Signal // of the revocations

	mu       sync.Mutex
	material *material
	read     os.FileInfo // the file as it was then
	revoked  []Revocation
	conns    map[*secured]bool
}

type material struct {
	file      tls.Certificate // with the whole chain, the authority last
	authority *x509.CertPool
	self      Peer
}

// Load returns the credential that settings name, or nil if they name none.
func Load(settings conf.Settings) (*Credential, error) {
	if path := conf.Credential.Get(settings); path != "" {
		return Open(path)
	}
	return nil, nil
}

// OrLoad is Load, unless c is not nil. The clients inside a daemon share its credential, which knows who has been revoked.
func (c *Credential) OrLoad(settings conf.Settings) (*Credential, error) {
	if c != nil {
		return c, nil
	}
	return Load(settings)
}

// LoadOwn is Load for the settings that this process starts from.
func LoadOwn() (*Credential, error) {
	settings, err := conf.Load()
	if err != nil {
		return nil, err
	}
	return Load(settings)
}

// Open reads a credential's file. That may have expired: the cluster then says so.
func Open(path string) (*Credential, error) {
	c := &Credential{path: path, conns: map[*secured]bool{}}
	if err := c.refresh(); err != nil {
		return nil, fmt.Errorf("cannot use the credential %s: %w", path, err)
	}
	return c, nil
}

func (c *Credential) refresh() error {
	info, err := os.Stat(c.path)
	if err != nil || c.read != nil && os.SameFile(info, c.read) && info.ModTime().Equal(c.read.ModTime()) {
		return err
	}
	file, err := os.ReadFile(c.path)
	if err != nil {
		return err
	}
	fresh, err := parse(file)
	if err == nil {
		c.material, c.read = fresh, info
	}
	return err
}

func parse(file []byte) (m *material, err error) {
	m = &material{authority: x509.NewCertPool()}
	if file, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), file); err == nil {
		m.file, err = tls.X509KeyPair(file, file)
	}
	if err != nil || len(m.file.Certificate) < 2 {
		return nil, fault.Invalid.Errorf("it is not a whole credential, as `gdfs credentials issue` writes one")
	}
	chain := make([]*x509.Certificate, len(m.file.Certificate))
	for i, link := range m.file.Certificate {
		if chain[i], err = x509.ParseCertificate(link); err != nil {
			return nil, err
		}
	}
	m.authority.AddCert(chain[len(chain)-1])
	m.self, err = m.verify(chain, chain[0].NotAfter)
	return m, err
}

// current keeps what was read last while the file is missing or half written.
func (c *Credential) current() *material {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.refresh()
	return c.material
}

// Self is what others take this process for.
func (c *Credential) Self() Peer {
	if c == nil {
		return Owner
	}
	return c.current().self
}

// User returns the name under which this process acts: $HADOOP_USER_NAME, or the name in a user's credential, or the account's.
func (c *Credential) User() string {
	if self := c.Self(); self.Role == User {
		return cmp.Or(os.Getenv(conf.UserVariable), self.Name)
	}
	return conf.User()
}

// CheckServes returns an error unless daemons with this credential can be reached at host.
func (c *Credential) CheckServes(host string) error {
	if c == nil {
		return nil
	}
	m := c.current()
	switch {
	case m.self.Role != Node:
		return fault.Permission.Errorf("%s is the credential of the user %q, and a daemon needs a node's", c.path, m.self.Name)
	case !serves(m.file.Leaf, host):
		return fault.Permission.Errorf("%s is for %s, and not for %s; issue one that names both", c.path, m.self.Name, host)
	}
	return c.CheckTerm()
}

// CheckTerm returns an error if the credential has expired.
func (c *Credential) CheckTerm() error {
	if c == nil || time.Now().Before(c.Self().Expires) {
		return nil
	}
	return fault.Permission.Errorf("the credential %s has expired; replace it with one from `gdfs credentials renew`", c.path)
}

// serves takes any node for a loopback address, since no name can say more of that.
func serves(certificate *x509.Certificate, host string) bool {
	return net.ParseIP(host).IsLoopback() || certificate.VerifyHostname(host) == nil
}

// verify says whose a chain is. A node signs for containers without being an authority, which x509 would not follow.
func (m *material) verify(chain []*x509.Certificate, now time.Time) (Peer, error) {
	leaf, certified := chain[0], chain[0]
	p := Peer{Role: User, Name: leaf.Subject.CommonName, Issued: issuedAt(leaf), Expires: leaf.NotAfter, Encrypted: true}
	p.Serials = []string{leaf.SerialNumber.Text(16)}
	switch kindOf(leaf) {
	case userKind:
	case nodeKind:
		p.Role = Node
	case containerKind:
		if len(chain) < 2 || kindOf(chain[1]) != nodeKind || len(leaf.Subject.Locality) != 1 || leaf.NotAfter.After(chain[1].NotAfter) ||
			chain[1].CheckSignature(leaf.SignatureAlgorithm, leaf.RawTBSCertificate, leaf.Signature) != nil {
			return Peer{}, fault.Permission.Errorf("the credential of %q was not made by a node", p.Name)
		}
		certified = chain[1]
		p.Application, p.Serials = leaf.Subject.Locality[0], slices.Concat(p.Serials, []string{certified.SerialNumber.Text(16)}, leaf.Subject.StreetAddress)
	default:
		return Peer{}, fault.Permission.Errorf("the certificate of %q is not a credential of gdfs", p.Name)
	}
	options := x509.VerifyOptions{Roots: m.authority, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	switch _, err := certified.Verify(options); {
	case now.After(p.Expires):
		return Peer{}, fault.Permission.Errorf("the credential of %q expired on %s; ask the cluster's owner for another", p.Name, p.Expires.Format(time.DateTime))
	case now.Before(certified.NotBefore):
		return Peer{}, fault.Permission.Errorf("the credential of %q is not valid yet; check the clocks", p.Name)
	case err != nil:
		return Peer{}, fault.Permission.Errorf("the credential of %q belongs to another cluster, %q", p.Name, certified.Issuer.CommonName)
	}
	return p, nil
}

func kindOf(certificate *x509.Certificate) string {
	if units := certificate.Subject.OrganizationalUnit; len(units) == 1 {
		return units[0]
	}
	return ""
}
