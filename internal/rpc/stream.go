package rpc

import (
	"context"
	"errors"
	"io"
	"iter"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
)

// Duplex runs both directions of a stream: it passes each message from recv to handle, and beside that runs send,
// whose context ends with the stream. It returns the first error, and by then neither handle nor send is running.
// The caller must then close the stream, by returning from its handler or cancelling its context.
func Duplex[T any](ctx context.Context, recv func() (T, error), handle func(T) error, send func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var handling sync.Mutex
	go func() {
		for ctx.Err() == nil {
			message, err := recv()
			handling.Lock()
			if err == nil && ctx.Err() == nil {
				err = handle(message)
			}
			handling.Unlock()
			if errors.Is(err, io.EOF) {
				err = fault.Unavailable.Errorf("the other side has ended the session")
			}
			if err != nil {
				stop(err)
			}
		}
	}()
	// A failed Send says only io.EOF. Recv has the cause.
	if err := send(ctx); err != nil && !errors.Is(err, io.EOF) {
		stop(err)
	}
	<-ctx.Done()
	handling.Lock()
	defer handling.Unlock()
	return fault.FromGRPC(context.Cause(ctx))
}

// Drain returns a sending direction for Duplex that passes whatever has been queued to send.
func Drain[T any](queue *wake.Queue[T], send func([]T) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for {
			items := queue.Gather(ctx)
			if items == nil {
				return nil
			}
			if err := send(items); err != nil {
				return err
			}
		}
	}
}

// Forward is Drain for a stream that takes the queued messages one by one.
func Forward[T any](queue *wake.Queue[T], send func(T) error) func(context.Context) error {
	return Drain(queue, func(messages []T) error {
		for _, message := range messages {
			if err := send(message); err != nil {
				return err
			}
		}
		return nil
	})
}

// Batches parts messages into runs that each fit in one, if none has more than half of MaxMessage.
func Batches[T proto.Message](messages []T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(messages) > 0 {
			count := 1
			for size := 0; count < len(messages); count++ {
				if size += proto.Size(messages[count-1]); size >= MaxMessage/4 {
					break
				}
			}
			if !yield(messages[:count]) {
				return
			}
			messages = messages[count:]
		}
	}
}
