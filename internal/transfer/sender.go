package transfer

import (
	"errors"
	"io"

	"github.com/gdfs/gdfs/proto/hadooppb"
)

// maxCopied is the most data that is cheaper to copy, and to send in one call with all around it, than to send from its file.
const maxCopied = 64 << 10

// needsStatus reports whether a read ends with a word from the reader. Hadoop's do, and nobody has a use for it.
func needsStatus(request *hadooppb.ReadBlock) bool {
	return request.Header.GetClient() != ClientName || request.Header.Base.Block.GetPool() != pool
}

// SendReplica answers a read request. Unless it is little or encrypted, the data goes from the page cache to the socket without a copy.
func (c *Conn) SendReplica(r *Replica, request *hadooppb.ReadBlock) error {
	at, end, err := r.span(request.GetOffset(), request.GetLength())
	if err == nil {
		// Only the reply can name damage. Later the connection just breaks, and the reader asks again from there.
		err = r.Reaches(min(end, at+PacketSize))
	}
	if err != nil {
		return errors.Join(err, c.Send(Reply(err)))
	}
	reply := Reply(nil)
	reply.ReadStart = &hadooppb.ReadStart{Checksum: checksumKind(), Offset: new(uint64(at))}
	encoded, err := delimited(nil, reply)
	if err == nil {
		err = c.sendPackets(encoded, r, at, end, request.Caching.GetDropBehind())
	}
	if err != nil || !needsStatus(request) {
		return err
	}
	return c.Receive(new(hadooppb.ReadStatus))
}

// sendPackets sends reply, and then the replica from at to end.
func (c *Conn) sendPackets(reply []byte, r *Replica, at, end int64, dropBehind bool) (err error) {
	trail, buf := r.follow(at, dropBehind), GetBuffer()
	defer trail.End()
	defer PutBuffer(buf)
	p, unsent := Packet{Offset: at}, [][]byte{reply}
	for ; p.Offset < end; p.Sequence++ {
		length := min(end-p.Offset, PacketSize)
		if p.Sums, err = r.readSums(buf[PacketSize:], p.Offset, int(length)); err != nil {
			return err
		}
		unsent = append(unsent, p.head(int(length)), p.Sums)
		if c.encrypted == nil && length > maxCopied {
			unsent, err = unsent[:0], c.sendFrom(r, p.Offset, length, unsent)
		} else if err = readAt(r.Data, buf[:length], r.DataOffset+p.Offset); err == nil {
			if unsent = append(unsent, buf[:length]); p.Offset+length < end {
				unsent, err = unsent[:0], c.write(unsent...)
			}
		}
		if err != nil {
			return err
		}
		if p.Offset += length; r.Sent != nil {
			r.Sent.Add(length)
		}
		trail.Pass(r.DataOffset + p.Offset)
	}
	last := Packet{Offset: end, Sequence: p.Sequence, Last: true}
	return c.write(append(unsent, last.head(0))...)
}

// sendFrom sends some parts, and then length bytes of the replica.
func (c *Conn) sendFrom(r *Replica, offset, length int64, parts [][]byte) error {
	_, err := r.Data.Seek(r.DataOffset+offset, io.SeekStart)
	if err == nil {
		err = c.write(parts...)
	}
	if err == nil {
		_, err = io.CopyN(c.Conn, r.Data, length)
	}
	return err
}
