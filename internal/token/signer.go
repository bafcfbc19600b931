package token

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/tokenpb"
)

// Signer keeps a leader's keys for one kind of token, during one term.
type Signer struct {
	Credential *auth.Credential
	Lifetime   time.Duration             // the most that a token has, and how long a key signs
	Store      func(*tokenpb.Keys) error // replicates them; no key signs before that
	Changed    wake.Signal

	keys atomic.Pointer[tokenpb.Keys]
}

// Term is a leader's time in office.
type Term interface {
	Context() context.Context
	Go(duty func() error)
}

// Lead takes over the keys of the last leader, if any, and replaces them whenever that is due.
func (s *Signer) Lead(term Term, stored func() (*tokenpb.Keys, error)) error {
	keys, err := stored()
	if err != nil {
		return err
	}
	s.keys.Store(keys)
	if _, err := s.rotate(); err != nil {
		return err
	}
	term.Go(func() error { return s.keep(term.Context()) })
	return nil
}

func (s *Signer) keep(ctx context.Context) error {
	for {
		revoked, err := s.rotate()
		if err != nil {
			return err
		}
		select {
		case <-revoked:
		case <-time.After(s.Lifetime / 8):
		case <-ctx.Done():
			return nil
		}
	}
}

// Keys returns those that count now.
func (s *Signer) Keys() *tokenpb.Keys { return s.keys.Load() }

func (s *Signer) rotate() (revoked <-chan struct{}, err error) {
	nodes, revoked := s.Credential.RevokedNodes()
	if next := rotated(s.Keys(), nodes, time.Now(), s.Lifetime); next != nil {
		if err = s.Store(next); err == nil {
			s.keys.Store(next)
			s.Changed.Broadcast()
		}
	}
	return revoked, err
}

// rotated returns nil if keys will do. A key outlives the tokens that it has signed, unless a revoked node may know it.
func rotated(keys *tokenpb.Keys, revokedNodes []string, now time.Time, lifetime time.Duration) *tokenpb.Keys {
	old, purged, longAgo := keys.GetKeys(), slices.Clone(keys.GetPurgedFor()), now.Add(-lifetime).UnixMilli()
	for _, serial := range revokedNodes {
		if !slices.Contains(purged, serial) {
			old, purged = nil, append(purged, serial)
		}
	}
	if len(old) > 0 && latest(keys).Id > longAgo {
		return nil
	}
	for len(old) > 1 && old[1].Id <= longAgo {
		old = old[1:]
	}
	key := &tokenpb.Keys_Key{Id: max(now.UnixMilli(), latest(keys).GetId()+1), Secret: make([]byte, sha256.Size)}
	_, _ = rand.Read(key.Secret) // it never fails
	lasting := keys.GetLasting()
	if len(old) == 0 {
		lasting = []byte(rand.Text())
	}
	return &tokenpb.Keys{Keys: append(slices.Clip(old), key), PurgedFor: purged, Lasting: lasting}
}
