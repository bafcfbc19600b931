package hadooprpc

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/fault"
)

const (
	magic   = "hrpc"
	version = 9

	saslAuthentication = 0xdf // the last byte of the preamble, which is otherwise 0

	// The largest frames that are read. Decoded, a request of many empty messages takes over fifty times its size.
	maxRequest = 1 << 20
	maxReply   = 16 << 20

	smallFrame = 4 << 10
)

// The call ids of frames that are not calls.
const (
	noCall      = -1
	contextCall = -3
	pingCall    = -4
	saslCall    = -33
)

// frame is those messages of a frame that have not been taken yet.
type frame []byte

// readFrame takes memory as the bytes arrive, and not on the word of the length, unless that is small.
func readFrame(r io.Reader, limit int64) (frame, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return nil, err
	}
	length := int64(binary.BigEndian.Uint32(prefix[:]))
	if length > limit {
		return nil, fault.Invalid.Errorf("a frame has %d bytes, and the limit is %d", length, limit)
	}
	if length <= smallFrame {
		body := make(frame, length)
		_, err := io.ReadFull(r, body)
		return body, err
	}
	var body bytes.Buffer
	_, err := io.CopyN(&body, r, length)
	return body.Bytes(), err
}

// holdsFrame reports whether all of the next frame has arrived.
func holdsFrame(r *bufio.Reader) bool {
	arrived, _ := r.Peek(r.Buffered())
	return len(arrived) >= 4 && int64(binary.BigEndian.Uint32(arrived)) <= int64(len(arrived)-4)
}

// take decodes the next message.
func (f *frame) take(message proto.Message) error {
	encoded, size := protowire.ConsumeBytes(*f)
	if size < 0 {
		return fault.Invalid.Errorf("the frame ends before its %s does", proto.MessageName(message).Name())
	}
	*f = (*f)[size:]
	if err := proto.Unmarshal(encoded, message); err != nil {
		return fault.Invalid.Errorf("cannot read the frame's %s: %v", proto.MessageName(message).Name(), err)
	}
	return nil
}

func encodeFrame(messages ...proto.Message) (encoded []byte, err error) {
	encoded = make([]byte, 4, 256)
	for _, message := range messages {
		encoded = protowire.AppendVarint(encoded, uint64(proto.Size(message)))
		if encoded, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(encoded, message); err != nil {
			return nil, err
		}
	}
	binary.BigEndian.PutUint32(encoded, uint32(len(encoded)-4))
	return encoded, nil
}
