package replicated

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
)

const rebuildRemedy = "move this member's directory away, and start it again to rebuild it from the other members; " +
	"if there are none, restore a backup"

func damaged(format string, args ...any) error {
	return fault.Corrupt.Errorf("%s; %s", fmt.Sprintf(format, args...), rebuildRemedy)
}

// guard runs a library that trusts its files. Damage makes it panic, or touch a mapping past the end of its file.
func guard(file string, read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = damaged("%s is damaged: it points past its end, or the disk cannot read it", file)
		default:
			err = damaged("%s is damaged: %.200s", file, fmt.Sprint(cause))
		}
	}()
	return read()
}

// failAtDamage ends the member, for reads whose caller may be Raft, which would only log the error and try again.
func (s *store) failAtDamage(err error) error {
	if errors.Is(err, fault.Corrupt) {
		s.disk.fail(err)
	}
	return err
}

// These bound how long damage to records that nobody reads goes unnoticed.
const (
	firstScrub    = 10 * time.Minute
	scrubInterval = 6 * time.Hour
)

func (s *store) scrubLoop(ctx context.Context) error {
	for wait := firstScrub; wake.Sleep(ctx, wait); wait = scrubInterval {
		v, err := s.begin()
		if err == nil {
			err = errors.Join(verify(ctx, v), v.Rollback())
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// verify checks every page and record of a database.
func verify(ctx context.Context, v *version) error {
	return guard(stateFile, func() error {
		if err := checkPages(v, true); err != nil {
			return err
		}
		if _, _, err := readMeta(v); err != nil {
			return err
		}
		records, err := newChain(v)
		if err != nil {
			return err
		}
		at, err := records.seek([]byte(firstKey))
		for err == nil && at.key != nil && ctx.Err() == nil {
			at, err = records.next(at)
		}
		return errors.Join(err, ctx.Err())
	})
}
