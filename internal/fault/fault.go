// Package fault gives errors a kind that survives every wire.
//
// Make an error with a kind's Errorf, and test for one with errors.Is: each Kind is itself an error, and
// those that io/fs also knows match its errors too.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"google.golang.org/grpc/codes"

	"github.com/gdfs/gdfs/proto/faultpb"
)

// Kind says what went wrong, for programs to act on. The numbers are stored and sent: only append.
type Kind uint32

// The kinds.
const (
	Other Kind = iota
	NotExist
	Exist
	Permission
	Invalid
	NotDirectory
	IsDirectory
	NotEmpty
	LeaseLost   // the file is no longer open for this writer
	Corrupt     // stored bytes fail their checksum
	Unavailable // nobody answered; the call may or may not have taken effect
	NotLeader   // ask another member
	NoRoom      // no datanode or node manager can take it
	Unsupported
	Superseded // the caller's attempt has been replaced, or its application has ended
	Busy       // the file is open for writing
	NameQuota
	SpaceQuota
	SafeMode  // an operator has made the file system read-only
	Forgotten // a repeated call has outlived the record of its first try, which may or may not have taken effect
)

var kinds = [...]struct {
	name  string
	text  string
	code  codes.Code
	alias error
}{
	Other:        {"other", "failed", codes.Unknown, nil},
	NotExist:     {"not_exist", "no such file or directory", codes.NotFound, fs.ErrNotExist},
	Exist:        {"exist", "file exists", codes.AlreadyExists, fs.ErrExist},
	Permission:   {"permission", "permission denied", codes.PermissionDenied, fs.ErrPermission},
	Invalid:      {"invalid", "invalid argument", codes.InvalidArgument, fs.ErrInvalid},
	NotDirectory: {"not_directory", "not a directory", codes.FailedPrecondition, nil},
	IsDirectory:  {"is_directory", "is a directory", codes.FailedPrecondition, nil},
	NotEmpty:     {"not_empty", "directory is not empty", codes.FailedPrecondition, nil},
	LeaseLost:    {"lease_lost", "the file is no longer open for writing", codes.Aborted, nil},
	Corrupt:      {"corrupt", "checksum mismatch", codes.DataLoss, nil},
	Unavailable:  {"unavailable", "unavailable", codes.Unavailable, nil},
	NotLeader:    {"not_leader", "not the leader", codes.Unavailable, nil},
	NoRoom:       {"no_room", "no room", codes.ResourceExhausted, nil},
	Unsupported:  {"unsupported", "not supported", codes.Unimplemented, errors.ErrUnsupported},
	Superseded:   {"superseded", "superseded", codes.Aborted, nil},
	Busy:         {"busy", "the file is being written", codes.FailedPrecondition, nil},
	NameQuota:    {"name_quota", "name quota exceeded", codes.ResourceExhausted, nil},
	SpaceQuota:   {"space_quota", "space quota exceeded", codes.ResourceExhausted, nil},
	SafeMode:     {"safe_mode", "the namenode is in safe mode", codes.FailedPrecondition, nil},
	Forgotten:    {"forgotten", "outcome unknown", codes.Aborted, nil},
}

func (k Kind) Error() string { return kinds[k].text }

// Name is the kind as a word, for metrics and the audit log.
func (k Kind) Name() string { return kinds[k].name }

// Is matches the standard library's error of the same meaning.
func (k Kind) Is(target error) bool { return target != nil && kinds[k].alias == target }

// Errorf returns an error of this kind whose text is the given one alone.
func (k Kind) Errorf(format string, args ...any) error {
	return &detailed{kind: k, text: fmt.Sprintf(format, args...)}
}

type detailed struct {
	kind   Kind
	text   string
	leader string
}

func (e *detailed) Error() string { return e.text }
func (e *detailed) Unwrap() error { return e.kind }

var errNoLeader = NotLeader.Errorf("it knows of no leader")

// Redirect returns a NotLeader error that names the leader's address, which may be empty.
func Redirect(leader string) error {
	if leader == "" {
		return errNoLeader
	}
	return &detailed{kind: NotLeader, text: "the leader is " + leader, leader: leader}
}

// IsRedirect reports whether this process has made err with Redirect, or another has named a leader in it.
func IsRedirect(err error) bool {
	return err != nil && (Leader(err) != "" || errors.Is(err, errNoLeader))
}

// Leader returns the address that a Redirect named.
func Leader(err error) string {
	if e, ok := errors.AsType[*detailed](err); ok {
		return e.leader
	}
	return ""
}

// KindOf returns the kind of err, or Other.
func KindOf(err error) Kind {
	kind, _ := errors.AsType[Kind](err)
	return kind
}

// Encode prepares err for a wire. It returns nil for nil.
func Encode(err error) *faultpb.Error {
	if err == nil {
		return nil
	}
	return &faultpb.Error{Kind: uint32(KindOf(err)), Message: err.Error(), Leader: Leader(err)}
}

// Decode undoes Encode. A kind from a later release becomes Other.
func Decode(e *faultpb.Error) error {
	if e == nil {
		return nil
	}
	kind := Other
	if e.Kind < uint32(len(kinds)) {
		kind = Kind(e.Kind)
	}
	return &detailed{kind: kind, text: e.Message, leader: e.Leader}
}

// UnlessAbsent drops an error that says no more than that nothing has a path, in the cluster or on a local disk.
func UnlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, NotDirectory) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}
