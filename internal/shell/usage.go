package shell

import (
	"fmt"
	"iter"

	"github.com/gdfs/gdfs/client"
)

// eachUsage shows the usage of all items, in order.
func (s *shell) eachUsage(items iter.Seq[item], show func(item, client.Usage)) {
	for it := range items {
		info, _ := it.info.(*client.FileInfo)
		if usage, known := it.cluster().ListedUsage(info); known {
			s.inOrder(func() { show(it, usage) })
			continue
		}
		s.start(func(s *shell) {
			if usage, err := it.store.Usage(it.path); s.check(it, err) {
				s.inOrder(func() { show(it, usage) })
			}
		}, it)
	}
	s.wait()
}

func du(s *shell) {
	var rows table
	if s.has("v") {
		rows.add("SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME")
	}
	items := flatten(s.expand(orElse(s.args, ".")), func(it item) iter.Seq[item] {
		if it.isDir() && !s.has("s") {
			return s.entries(it)
		}
		return only(it)
	})
	s.eachUsage(items, func(it item, usage client.Usage) { rows.add(s.size(usage.Bytes), s.size(usage.Space), it.String()) })
	s.printTable(&rows, false)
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
	var rows table
	rows.add("Filesystem", "Size", "Used", "Available", "Use%")
	for it := range s.expand(orElse(s.args, "/")) {
		if space, err := it.store.space(it.path); s.check(it, err) {
			share := fmt.Sprintf("%.0f%%", 100*float64(space.Used)/float64(max(space.Capacity, 1)))
			rows.add(it.store.URI(), s.size(space.Capacity), s.size(space.Used), s.size(space.Free), share)
		}
	}
	if len(rows.rows.marks) > 1 {
		s.printTable(&rows, true)
	}
}
