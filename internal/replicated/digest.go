package replicated

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// Members are compared through an entry of the log. Each that applies it sets its state aside, which copies nothing,
// and hashes that while applies go on. So all hash the state at one index, however busy the group is.

const keptDigests = 8

type digest struct {
	index uint64
	done  chan struct{}
	sum   []byte
	err   error
}

type digests struct {
	mu     sync.Mutex
	latest []*digest
}

func (d *digests) add(added *digest) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.latest = append(d.latest[max(0, len(d.latest)+1-keptDigests):], added)
}

// find returns nil if there is none of that index.
func (d *digests) find(index uint64) *digest {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := slices.IndexFunc(d.latest, func(kept *digest) bool { return kept.index == index }); i >= 0 {
		return d.latest[i]
	}
	return nil
}

// startDigest applies the entry that asks for one.
func (s *store) startDigest(applying *Tx, index uint64) {
	base, err := s.db.read()
	if err != nil {
		applying.Fail(err)
		return
	}
	tx := &Tx{store: &store{active: s.active.Copy(), frozen: s.frozen}, base: base}
	d := &digest{index: index, done: make(chan struct{})}
	s.digests.add(d)
	go func() { // closing the database waits for it
		defer close(d.done)
		defer tx.release()
		hash := sha256.New()
		var pair []byte
		for key, value := range tx.Scan("", "") {
			if s.open.Err() != nil {
				d.err = fault.Unavailable.Errorf("it is stopping")
				return
			}
			pair = append(binary.AppendUvarint(pair[:0], uint64(len(key))), key...)
			pair = append(binary.AppendUvarint(pair, uint64(len(value))), value...)
			hash.Write(pair)
		}
		if d.sum, d.err = hash.Sum(nil), tx.damage; d.err != nil {
			s.disk.fail(d.err)
		}
	}()
}

func (m memberService) Digest(ctx context.Context, r *raftpb.DigestRequest) (*raftpb.DigestReply, error) {
	g, index := m.g, r.Index
	if index == 0 {
		term, err := g.Leading(ctx)
		if err != nil {
			return nil, err
		}
		logged, err := term.propose(&raftpb.Proposal{Change: &raftpb.Proposal_Digest{Digest: true}})
		if err != nil {
			return nil, err
		}
		index = binary.BigEndian.Uint64(logged)
	}
	for applied := uint64(0); applied < index; {
		if err := g.View(func(tx *Tx) error { applied = tx.store.applied; return nil }); err != nil {
			return nil, err
		}
		if applied < index && !wake.Sleep(ctx, 5*time.Millisecond) {
			return nil, fault.Unavailable.Errorf("it has applied only %d of %d entries", applied, index)
		}
	}
	d := g.store.digests.find(index)
	if d == nil {
		return nil, fault.NotExist.Errorf("it has no digest at index %d, having restarted or taken a snapshot since", index)
	}
	select {
	case <-d.done:
		return &raftpb.DigestReply{Index: index, Sum: d.sum}, d.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// CompareMembers has the members at some addresses, of which one must lead, hash their state at one index.
// It tries until all have answered or ctx ends. The error has kind Corrupt if they differ, or one has met damage.
func CompareMembers(ctx context.Context, credential *auth.Credential, addresses []string) (agreed *raftpb.DigestReply, err error) {
	p := peers{credential: credential}
	defer p.close()
	for try := 0; ; try++ {
		if agreed, err = p.digest(ctx, addresses[try%len(addresses)], 0); err == nil {
			err = p.compare(ctx, addresses, agreed)
		}
		if err == nil || fault.KindOf(err) == fault.Corrupt || !wake.Sleep(ctx, 10*time.Millisecond) {
			return agreed, err
		}
	}
}

func (p *peers) compare(ctx context.Context, addresses []string, leaders *raftpb.DigestReply) error {
	for _, address := range addresses {
		its, err := p.digest(ctx, address, leaders.Index)
		if err != nil {
			return err
		}
		if !bytes.Equal(its.Sum, leaders.Sum) {
			return fault.Corrupt.Errorf("at index %d the state of %s has digest %x, and the leader's %x", its.Index, address, its.Sum, leaders.Sum)
		}
	}
	return nil
}

func (p *peers) digest(ctx context.Context, address string, index uint64) (*raftpb.DigestReply, error) {
	member, err := p.client(address)
	if err != nil {
		return nil, err
	}
	reply, err := member.Digest(ctx, &raftpb.DigestRequest{Index: index})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, fault.FromGRPC(err))
	}
	return reply, nil
}
