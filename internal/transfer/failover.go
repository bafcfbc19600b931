package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

// Failure is why one datanode could not serve.
type Failure struct {
	Node *fspb.Datanode
	Err  error
}

// Slow reports whether the datanode has only taken too long.
func (f Failure) Slow() bool { return timedOut(f.Err) }

// Failures is the error when every replica has failed. Its kind is Corrupt if all are damaged, and otherwise Unavailable.
type Failures []Failure

func (f Failures) Error() string {
	if len(f) == 0 {
		return "no running datanode has the block"
	}
	var causes []string
	for _, failure := range f {
		causes = append(causes, fmt.Sprintf("datanode %s: %v", failure.Node.Address, failure.Err))
	}
	return strings.Join(causes, "; ")
}

func (f Failures) Unwrap() error {
	if len(f) == 0 || slices.ContainsFunc(f, func(failure Failure) bool { return !errors.Is(failure.Err, fault.Corrupt) }) {
		return fault.Unavailable
	}
	return fault.Corrupt
}

func (f Failures) include(node *fspb.Datanode) bool {
	return slices.ContainsFunc(f, func(failure Failure) bool { return failure.Node.Id == node.Id })
}

// pace is how much a replica must yield within readPatience, or else the others are tried.
const pace = 1 << 20

// FailoverReader reads part of a block, verified, and moves to another replica when one fails or is slow.
// It succeeds if each chunk is sound on some replica. If all are slow, it goes round again with twice the patience.
type FailoverReader struct {
	// Nodes have the replicas, the preferred one first. It may be changed between reads.
	Nodes []*fspb.Datanode
	// Local, if set, says which nodes are on this host, and are asked for their replica's files.
	Local func(*fspb.Datanode) bool
	// Handles, if set, keeps those files for later readers.
	Handles *Handles
	// Persist, if set, is asked before each further round, with the failures of the last. Otherwise they end at Timeout.
	Persist func(Failures) bool

	ctx         context.Context
	dialer      *Dialer
	block       *fspb.Block
	offset, end int64
	reader      *BlockReader   // stands at offset, or is nil
	node        *fspb.Datanode // that it reads from
	opened      int64          // the offset at which reader began
	damaged     []*fspb.Datanode

	patience time.Duration
	waited   time.Duration // for this replica, since the offset was paced
	paced    int64

	// failures are those at this very offset, and the slow replicas of this round.
	// One that is damaged here may be the only sound one further on.
	failures Failures
}

// ReadAny reads length bytes at offset of a block that nodes have. The caller must close the reader.
func (d *Dialer) ReadAny(ctx context.Context, nodes []*fspb.Datanode, block *fspb.Block, offset, length int64) *FailoverReader {
	return &FailoverReader{Nodes: nodes, ctx: ctx, dialer: d, block: block, offset: offset, end: offset + length, patience: readPatience}
}

// Read fails with Failures once every node has failed at one offset. After that it tries only nodes that are new.
func (r *FailoverReader) Read(p []byte) (int, error) {
	for len(p) > 0 {
		if r.offset >= r.end {
			return 0, io.EOF
		}
		if err := context.Cause(r.ctx); err != nil {
			return 0, err
		}
		if r.reader == nil && !r.choose() {
			return 0, r.failures
		}
		n, err := r.readReplica(p)
		if n > 0 {
			r.offset, r.failures = r.offset+int64(n), slices.DeleteFunc(r.failures, func(f Failure) bool { return !f.Slow() })
			return n, nil
		}
		r.Handles.forget(keyOf(r.node, r.block)) // the datanode may have a mended one by the next try
		if r.Close(); r.ctx.Err() == nil && !r.onlyDisconnected(err) {
			r.fail(err)
		}
	}
	return 0, nil
}

// readReplica counts only its own waiting against the replica, not the time that the caller takes.
func (r *FailoverReader) readReplica(p []byte) (n int, err error) {
	if r.reader != nil && len(r.reader.pending) > 0 {
		return r.reader.Read(p)
	}
	// Once all have been found slow, any progress will do.
	if r.offset-r.paced >= pace || r.offset > r.paced && r.patience > readPatience {
		r.paced, r.waited = r.offset, 0
	}
	if r.waited >= r.patience {
		return 0, os.ErrDeadlineExceeded
	}
	began := time.Now()
	deadline := began.Add(r.patience - r.waited)
	if r.reader == nil {
		if r.reader, err = r.dialer.readBlock(r.ctx, r.node, r.block, r.offset, r.end-r.offset, r.Local != nil && r.Local(r.node), r.Handles, deadline); err != nil {
			return 0, err
		}
	}
	r.reader.setDeadline(deadline)
	n, err = r.reader.Read(p)
	r.waited += time.Since(began)
	return n, err
}

// onlyDisconnected reports whether the replica deserves a new connection, because the last one worked for a while.
// A datanode hangs up on a reader that pauses for long, and when it restarts.
func (r *FailoverReader) onlyDisconnected(err error) bool {
	return r.offset > r.opened && !errors.Is(err, fault.Corrupt) && !timedOut(err)
}

// choose picks the next node to try, and reports whether there is one.
func (r *FailoverReader) choose() bool {
	for _, node := range r.dialer.Slow.Last(r.Nodes) {
		if !r.failures.include(node) {
			r.node, r.opened, r.paced, r.waited = node, r.offset, r.offset, 0
			return true
		}
	}
	if !slices.ContainsFunc(r.failures, Failure.Slow) || r.Persist == nil && r.patience >= Timeout || r.Persist != nil && !r.Persist(r.failures) {
		return false
	}
	r.patience, r.failures = min(2*r.patience, Timeout), slices.DeleteFunc(r.failures, func(f Failure) bool { return !errors.Is(f.Err, fault.Corrupt) })
	return r.choose()
}

func (r *FailoverReader) fail(err error) {
	switch {
	case timedOut(err):
		err = tardy(fmt.Sprintf("it has sent little or nothing for %v", r.patience))
		r.dialer.Slow.Add(r.node, err)
	case errors.Is(err, fault.Corrupt) && !slices.ContainsFunc(r.damaged, func(n *fspb.Datanode) bool { return n.Id == r.node.Id }):
		r.damaged = append(r.damaged, r.node)
	}
	r.failures = append(r.failures, Failure{r.node, plain(err)})
}

// Damaged returns the nodes whose replicas have shown damage so far, in the order in which they did.
func (r *FailoverReader) Damaged() []*fspb.Datanode { return r.damaged }

// Close releases the replica that is being read.
func (r *FailoverReader) Close() {
	if r.reader != nil {
		r.reader.Close()
		r.reader = nil
	}
}
