package namenode

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gdfs/gdfs/proto/fspb"
)

// safeMode is on for one of two reasons. A new leader is in it until the datanodes have listed their replicas, which holds up
// only repair. An operator may turn it on, and then the namespace also refuses changes.
type safeMode struct {
	started atomic.Bool // the listings have been in at some time in this term
	manual  atomic.Bool // as in the namespace
	setting sync.Mutex  // keeps it so
}

// repairsAreHeld includes the time in which a datanode that has restarted lists its replicas again.
func (l *leader) repairsAreHeld() bool {
	return l.safeMode.manual.Load() || !l.blocks.Complete()
}

func (l *leader) checkStarted() {
	if l.blocks.Complete() {
		l.safeMode.started.Store(true)
	}
}

// whySafeMode returns "" if it is off.
func (l *leader) whySafeMode() string {
	var awaited []string
	for _, node := range l.blocks.Awaited() {
		awaited = append(awaited, node.Address)
	}
	switch {
	case l.safeMode.manual.Load():
		return "It was turned on manually, and changes are refused. `gdfs dfsadmin -safemode leave` turns it off."
	case len(awaited) > 0 && !l.safeMode.started.Load():
		return fmt.Sprintf("Files can be read and written, but repair waits up to %v for the replicas of %s to be listed.",
			limits(l.Settings).DeadAfter, strings.Join(awaited, ", "))
	}
	return ""
}

func (l *leader) setSafeMode(r *fspb.SetSafeMode) error {
	l.safeMode.setting.Lock()
	defer l.safeMode.setting.Unlock()
	if err := l.decide(&fspb.Command{Change: &fspb.Command_SetSafeMode{SetSafeMode: r}}); err != nil {
		return err
	}
	l.Log.Info("an operator has set safe mode", "on", r.On)
	if l.safeMode.manual.Store(r.On); !r.On {
		l.blocks.StopAwaiting()
		l.censuses.wanted.Broadcast()
	}
	return nil
}
