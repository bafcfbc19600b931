package nodemanager

import (
	"cmp"
	"os"
	"slices"

	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// spent stands for all the containers of an application that have been forgotten, so that none of them starts again.
// Ids are granted in order. It need not outlast the node manager, since no grant does.
type spent struct {
	upTo   yarn.ContainerID
	except []string
}

func (s spent) has(container string) bool {
	id, _ := yarn.ParseContainer(container) // it has been checked
	return s.upTo != yarn.ContainerID{} && compareIDs(id, s.upTo) <= 0 && !slices.Contains(s.except, container)
}

func compareIDs(a, b yarn.ContainerID) int {
	return cmp.Or(cmp.Compare(a.Attempt.Number, b.Attempt.Number), cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(a.Number, b.Number))
}

// forget drops all but the logs of a container whose master has heard of its exit. The caller holds the lock.
func (m *manager) forget(order *yarnpb.Forget) {
	id, err := yarn.ParseContainer(order.Container)
	app := m.apps[id.Attempt.Application]
	if err != nil || app == nil || app.exits[order.Container] == nil {
		return
	}
	delete(app.exits, order.Container)
	if app.spent.except = order.Granted; compareIDs(id, app.spent.upTo) > 0 {
		app.spent.upTo = id
	}
	if !slices.Contains(app.witnesses, order.Container) {
		r := recordOf(m.Dir, app.id.String(), order.Container)
		m.tasks.Go(func() { // what is left goes with the application
			_ = os.Remove(r.Path(startFile)) // first, or the rest of a record might look like a container that has yet to start
			_ = os.RemoveAll(string(r.Dir))
		})
	}
}
