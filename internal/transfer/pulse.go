package transfer

import (
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/proto/hadooppb"
)

// A datanode that owes an answer sends a zero byte now and then, if the request has asked for that. No answer starts so.
// It lets the other side give up quickly on one that is paused or cut off, and yet wait for one whose disk is busy.

const (
	pulseInterval = 500 * time.Millisecond

	// How long a datanode may be silent. A reader loses little by moving on; a writer loses a replica.
	readPatience  = 2 * time.Second
	writePatience = 5 * time.Second

	// stagger is added to Timeout for each datanode that is waited for, so that the one next to a stuck disk gives up first.
	stagger = 5 * time.Second
)

type pulse struct {
	sync.Mutex     // is held while anything is sent
	owed       int // answers
	timed      bool
}

// Owe has pulses sent until a Send, if the request wants them.
func (c *Conn) Owe(request *hadooppb.BaseHeader) {
	if !request.GetPulses() {
		return
	}
	c.pulse.Lock()
	defer c.pulse.Unlock()
	if c.pulse.owed++; !c.pulse.timed {
		c.pulse.timed = true
		time.AfterFunc(pulseInterval, c.beat)
	}
}

func (c *Conn) beat() {
	c.pulse.Lock()
	defer c.pulse.Unlock()
	if c.pulse.timed = c.pulse.owed > 0 && c.write([]byte{0}) == nil; c.pulse.timed {
		time.AfterFunc(pulseInterval, c.beat)
	}
}

// patience is what is left of one wait. It counts intervals and reads no clock, so that a pause of this process blames nobody.
type patience struct {
	maxSilence, maxTotal time.Duration
	silence, total       time.Duration
}

// newPatience is for the first of that many datanodes.
func newPatience(block *hadooppb.ExtendedBlock, maxSilence time.Duration, nodes int) patience {
	p := patience{maxSilence: maxSilence, maxTotal: Timeout + time.Duration(nodes)*stagger}
	if block.GetPool() != pool { // Apache's datanodes send no pulses
		p.maxSilence = p.maxTotal
	}
	return p
}

// count takes off one interval, which may have ended with a sign of life, and returns an error if that was the last.
func (p *patience) count(alive bool) error {
	if p.silence += pulseInterval; alive { // a pulse that is a little late belongs to the interval before it
		p.silence, p.total = 0, p.total+max(pulseInterval, p.silence-pulseInterval)
	}
	switch {
	case p.silence >= p.maxSilence:
		return tardy(fmt.Sprintf("it has been silent for %v", p.silence))
	case p.total >= p.maxTotal:
		return tardy(fmt.Sprintf("it has been stuck for %v", p.total))
	}
	return nil
}

// awaitAnswer is Receive for a message that pulses may precede.
func (c *Conn) awaitAnswer(message proto.Message, wait patience) error {
	for {
		err := c.Await(pulseInterval)
		switch {
		case err == nil:
			if first, _ := c.in.ReadByte(); first != 0 { // it is buffered
				_ = c.in.UnreadByte()
				c.deadline = time.Now().Add(wait.maxSilence)
				return c.Receive(message)
			}
		case !timedOut(err):
			return neverEOF(err)
		}
		if err := wait.count(err == nil); err != nil {
			return err
		}
	}
}

// hasHeardMore reports whether anything has arrived since the connection was last read. It leaves that to be read.
func (c *Conn) hasHeardMore() bool {
	had := c.in.Buffered()
	if c.SetReadDeadline(time.Now().Add(10*time.Millisecond)) == nil {
		_, _ = c.in.Peek(had + 1)
	}
	return c.in.Buffered() > had
}

// tardy is a time-out in plain words.
type tardy string

func (t tardy) Error() string { return string(t) }
func (tardy) Timeout() bool   { return true }

func timedOut(err error) bool {
	var timeout interface{ Timeout() bool }
	return errors.As(err, &timeout) && timeout.Timeout()
}

// plain says what the usual errors of a connection mean.
func plain(err error) error {
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return errDown
	case HungUp(err), errors.Is(err, net.ErrClosed):
		return errHungUp
	}
	return err
}

var (
	errDown   = errors.New("it is down")
	errHungUp = errors.New("it has hung up")
)

// HungUp reports whether err says no more than that the other side has closed the connection.
func HungUp(err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
