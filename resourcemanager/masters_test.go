package resourcemanager

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gdfs/gdfs/internal/capacity"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/resourcemanager/internal/scheduler"
)

func TestEachAskOfABatchCountsForItsOwnKind(t *testing.T) {
	plan, err := capacity.Parse(conf.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	l := &leader{scheduler: scheduler.New(plan)}
	for i, host := range []string{"a", "b", "c", "d", "e"} { // without a preference, the later the likelier
		l.scheduler.AddNode(host, host, "/rack", scheduler.Resource{MemoryMB: 4096 << i, Cores: 8})
	}
	l.scheduler.AddApp("app", scheduler.App{Queue: "root.default", User: "alice"})
	ask := func(priority int32, memoryMB int64, location string, count int32, avoid ...string) *yarnpb.Ask {
		return &yarnpb.Ask{Priority: priority, Size: &yarnpb.Resource{MemoryMb: memoryMB}, Location: location, Count: count, Avoid: avoid}
	}
	if err := l.ask("app", []*yarnpb.Ask{
		ask(1, 64, "a", 1), ask(1, 64, yarn.AnyLocation, 3), ask(1, 64, "b", 1),
		ask(1, 128, "c", 1), ask(1, 128, yarn.AnyLocation, 1), // only the size differs
		ask(2, 128, yarn.AnyLocation, 1, "e"), // only the priority
		ask(1, 64, "c", 1),                    // the first kind again
	}); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range l.scheduler.Schedule(time.Unix(1000, 0)).Placed {
		got = append(got, fmt.Sprintf("%d/%d on %s", p.Priority, p.Size.MemoryMB, p.Node))
	}
	slices.Sort(got)
	if want := []string{"1/128 on c", "1/64 on a", "1/64 on b", "1/64 on c", "2/128 on d"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if err := l.ask("app", []*yarnpb.Ask{ask(1, 64, "a", 1), ask(1, 0, "a", 1)}); !errors.Is(err, fault.Invalid) {
		t.Errorf("a bad size after a good one gives %v", err)
	}
}
