package shell

import (
	"math"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
)

func setQuota(s *shell) {
	if names, ok := s.number("quota", s.args[0], 1, math.MaxInt64); ok {
		s.setQuotas(s.args[1:], s.fsys.SetNameQuota, names)
	}
}

func setSpaceQuota(s *shell) {
	digits, shift := conf.CutSizeSuffix(s.args[0])
	if n, ok := s.number("quota", digits, 0, math.MaxInt64>>shift); ok {
		s.setQuotas(s.args[1:], s.fsys.SetSpaceQuota, n<<shift)
	}
}

func clrQuota(s *shell) { s.setQuotas(s.args, s.fsys.SetNameQuota, client.NoQuota) }

func clrSpaceQuota(s *shell) { s.setQuotas(s.args, s.fsys.SetSpaceQuota, client.NoQuota) }

func (s *shell) setQuotas(patterns []string, set func(dir string, limit int64) error, limit int64) {
	s.each(s.expand(patterns), func(s *shell, it item) {
		if !it.isDir() {
			s.check(it, client.ErrNotDirectory)
		} else if s.inCluster(it) {
			s.check(it, set(it.path, limit))
		}
	})
}
