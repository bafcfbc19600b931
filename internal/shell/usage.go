package shell

import (
	"fmt"

	"github.com/gdfs/gdfs/client"
)

// eachUsage shows the usage of all items, in order.
func (s *shell) eachUsage(items []item, show func(item, client.Usage)) {
	s.each(items, func(s *shell, it item) {
		if usage, err := it.store.Usage(it.path); s.check(it, err) {
			s.inOrder(func() { show(it, usage) })
		}
	})
	s.wait()
}

func du(s *shell) {
	var items []item
	for _, it := range s.expand(orElse(s.args, ".")) {
		if it.isDir() && !s.has("s") {
			items = append(items, s.entries(it)...)
		} else {
			items = append(items, it)
		}
	}
	var rows [][]string
	if s.has("v") {
		rows = append(rows, []string{"SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"})
	}
	s.eachUsage(items, func(it item, usage client.Usage) {
		rows = append(rows, []string{s.size(usage.Bytes), s.size(usage.Space), it.String()})
	})
	s.table(rows, false)
}

func count(s *shell) {
	line := func(quotas, counts []any, name string) {
		if s.has("q") || s.has("u") {
			fmt.Fprintf(s.out, "%12s %15s %15s %15s ", quotas...)
		}
		if !s.has("u") || s.has("q") {
			fmt.Fprintf(s.out, "%12s %12s %18s ", counts...)
		}
		fmt.Fprintln(s.out, name)
	}
	quota := func(limit, used int64) []any {
		if limit == client.NoQuota {
			return []any{"none", "inf"}
		}
		return []any{s.size(limit), s.size(limit - used)}
	}
	if s.has("v") {
		line([]any{"QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA"}, []any{"DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"}, "PATHNAME")
	}
	s.eachUsage(s.expand(s.args), func(it item, u client.Usage) {
		line(append(quota(u.NameQuota, u.Directories+u.Files), quota(u.SpaceQuota, u.Space)...),
			[]any{s.size(u.Directories), s.size(u.Files), s.size(u.Bytes)}, it.String())
	})
}

func df(s *shell) {
	rows := [][]string{{"Filesystem", "Size", "Used", "Available", "Use%"}}
	for _, it := range s.expand(orElse(s.args, "/")) {
		if space, err := it.store.space(it.path); s.check(it, err) {
			share := fmt.Sprintf("%.0f%%", 100*float64(space.Used)/float64(max(space.Capacity, 1)))
			rows = append(rows, []string{it.store.URI(), s.size(space.Capacity), s.size(space.Used), s.size(space.Free), share})
		}
	}
	if len(rows) > 1 {
		s.table(rows, true)
	}
}
