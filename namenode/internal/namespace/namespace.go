// Package namespace is the file system's tree and block records, as a deterministic state machine.
//
// Nothing is held in the heap. The keys, with integers as 8 big-endian bytes, are:
//
//	c                  Counters
//	i inode            Inode
//	e parent name      the child's inode id, and 1 if it is a directory or else 0
//	f inode offset     the id of the file's block that starts there
//	b block            BlockRecord
//	u inode            the sums of the directory's tree, less the directory itself
//	l inode            the client that has the file open, or nothing if it waits to be recovered
//	g inode            the inode is deleted, and waits to be freed; for a directory, the name up to which it has been
//	t last             first: a range of the sequence that an earlier term issued
//	x block            when the block was freed, in Unix milliseconds; kept for a day
//	d id               DatanodeRecord
//	s                  nothing: safe mode is on
//	r serial / user    Revocation
//	k name             the Keys that sign one kind of token
//
// Every permission is checked here, so all front doors refuse alike.
package namespace

import (
	"encoding/binary"

	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/proto/fspb"
)

const (
	countersKey      = "c"
	inodePrefix      = "i"
	entryPrefix      = "e"
	extentPrefix     = "f"
	blockPrefix      = "b"
	usagePrefix      = "u"
	leasePrefix      = "l"
	garbagePrefix    = "g"
	termPrefix       = "t"
	freedPrefix      = "x"
	datanodePrefix   = "d"
	safeModeKey      = "s"
	revocationPrefix = "r"
	keysPrefix       = "k"

	rootID = 1
)

func encodeID(id uint64) []byte { return binary.BigEndian.AppendUint64(make([]byte, 0, 9), id) }

func decodeID[T string | []byte](b T) uint64 { return binary.BigEndian.Uint64([]byte(b[:8])) }

func key(prefix string, id uint64) string {
	var encoded [8]byte
	binary.BigEndian.PutUint64(encoded[:], id)
	return prefix + string(encoded[:])
}

// Tree is the namespace as one caller sees it during one read or command.
type Tree struct {
	tx     *replicated.Tx
	caller *fspb.Caller
}

// Open returns the tree in tx. The namenode's own reads, which check no permission, may pass a nil caller.
func Open(tx *replicated.Tx, caller *fspb.Caller) Tree { return Tree{tx, caller} }

// Apply is the replicated.Machine. It takes an fspb.Command that has passed Check, and returns an fspb.Result.
func Apply(tx *replicated.Tx, encoded []byte) ([]byte, error) {
	var command fspb.Command
	if !tx.Decode(encoded, &command) {
		return nil, nil
	}
	t, result := Open(tx, command.Caller), new(fspb.Result)
	err := t.checkSafeMode(&command)
	if err != nil {
		return nil, err
	}
	switch c := command.Change.(type) {
	case *fspb.Command_BeginTerm:
		t.beginTerm(c.BeginTerm)
	case *fspb.Command_FreeGarbage:
		t.freeGarbage(result)
	case *fspb.Command_Mkdir:
		err = t.mkdir(c.Mkdir, result)
	case *fspb.Command_Create:
		err = t.create(c.Create, result)
	case *fspb.Command_AddBlock:
		err = t.addBlock(c.AddBlock, result)
	case *fspb.Command_Complete:
		err = t.complete(c.Complete, result)
	case *fspb.Command_Abandon:
		err = t.abandon(c.Abandon, result)
	case *fspb.Command_Append:
		err = t.append(c.Append, result)
	case *fspb.Command_UpdateBlock:
		err = t.updateBlock(c.UpdateBlock, result)
	case *fspb.Command_NewStamp:
		err = t.newStamp(c.NewStamp, result)
	case *fspb.Command_Recover:
		err = t.revoke(c.Recover, result)
	case *fspb.Command_BeginRecovery:
		t.beginRecovery(c.BeginRecovery, result)
	case *fspb.Command_EndRecovery:
		err = t.endRecovery(c.EndRecovery, result)
	case *fspb.Command_Truncate:
		err = t.truncate(c.Truncate, result)
	case *fspb.Command_Concat:
		err = t.concat(c.Concat, result)
	case *fspb.Command_Rename:
		err = t.rename(c.Rename, command.Survey, result)
	case *fspb.Command_Delete:
		err = t.delete(c.Delete, command.Survey, result)
	case *fspb.Command_SetAttributes:
		err = t.setAttributes(c.SetAttributes, result)
	case *fspb.Command_SetSafeMode:
		t.setSafeMode(c.SetSafeMode)
	case *fspb.Command_SetDatanode:
		t.setDatanode(c.SetDatanode)
	case *fspb.Command_ForgetDatanode:
		t.forgetDatanode(c.ForgetDatanode)
	case *fspb.Command_ForgetFreed:
		t.forgetFreed(c.ForgetFreed)
	case *fspb.Command_Revoke:
		err = t.addRevocation(c.Revoke)
	case *fspb.Command_SetKeys:
		tx.Store(keysPrefix+c.SetKeys.Name, c.SetKeys.Keys)
	default:
		tx.Fail(replicated.ErrUnknownCommand)
	}
	if err != nil {
		return nil, err
	}
	return tx.Encode(result), nil
}
