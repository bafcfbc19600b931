package resourcemanager

import (
	"cmp"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// maxSerials keeps containers' credentials and tokens small. An application that a container submits has two more than that container's.
const maxSerials = 16

// vouch ties a new application to its submitter's credential. The caller holds the lock, so endRevoked cannot miss it.
func (l *leader) vouch(record *yarnpb.Application, submitter auth.Peer) error {
	record.Serials, record.Purges = slices.Compact(slices.Sorted(slices.Values(submitter.Serials))), l.purges()
	if len(record.Serials) > maxSerials {
		return fault.Permission.Errorf("too many applications have submitted one another in a row; submit this one with a user's own credential")
	}
	record.VouchedMs = submitter.Vouched().UnixMilli()
	return l.checkSubmitterStands(record)
}

func (l *leader) purges() int32 { return int32(len(l.signer.Keys().GetPurgedFor())) }

func (l *leader) checkSubmitterStands(record *yarnpb.Application) error {
	if l.Credential.CheckRevoked(yarn.Submitter(record.Submission.User, record)) != nil {
		return fault.Permission.Errorf("the credential with which %s was submitted has been revoked", record.Submission.Application)
	}
	return nil
}

// checkSecretKept fails if a node has been revoked since the submission, since any node can read what a resource manager stores.
func (l *leader) checkSecretKept(record *yarnpb.Application) error {
	if l.purges() > record.Purges {
		return fault.Permission.Errorf("a node has been revoked that may know the tokens of %s, so those are withdrawn; submit it again", record.Submission.Application)
	}
	return nil
}

// checkMasterTokens says why the tokens of an application's masters no longer count. A master may linger after its verdict.
func (l *leader) checkMasterTokens(record *yarnpb.Application) error {
	if record.Final != yarnpb.State_STATE_UNKNOWN && time.Since(time.UnixMilli(record.FinishedMs)) > maxLinger {
		return fault.Permission.Errorf("%s has ended", record.Submission.Application)
	}
	return cmp.Or(l.checkSubmitterStands(record), l.checkSecretKept(record))
}

// nodeTokenKey returns what the passwords of masters for a node follow from, or nil in an open cluster.
// A master gets such a token only with a container, so the key outlasts restarts and failovers.
func (l *leader) nodeTokenKey(address string) []byte {
	if l.Credential == nil {
		return nil
	}
	return yarn.Password(l.signer.Keys().Lasting, address)
}

// followRevocations ends what derives from a credential when that is revoked, also if that was before this term.
func (l *leader) followRevocations() error {
	for l.Credential != nil {
		_, revised := l.Credential.RevokedNodes()
		rotated := l.signer.Changed.Next()
		l.endRevoked()
		select {
		case <-revised:
		case <-rotated:
		case <-l.term.Context().Done():
			return nil
		}
	}
	return nil
}

func (l *leader) endRevoked() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, app := range l.running {
		err := l.checkSubmitterStands(app.record)
		if err == nil && app.record.Submission.HadoopMaster { // other masters show a credential, and carry on
			err = l.checkSecretKept(app.record)
		}
		if err != nil {
			app.events.Push(event{verdict: &verdict{state: yarnpb.State_FAILED, status: &yarnpb.Status{Diagnostics: err.Error()}}})
		}
	}
	for _, n := range l.nodes {
		if n.link != nil {
			n.link.tokenKey = l.nodeTokenKey(n.Address)
			n.order(&yarnpb.NodeOrder{TokenKey: n.link.tokenKey})
		}
	}
}
