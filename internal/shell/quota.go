package shell

import (
	"math"
	"strings"

	"github.com/gdfs/gdfs/client"
)

func setQuota(s *shell) {
	if names, ok := s.number("quota", s.args[0], 1, math.MaxInt64); ok {
		s.setQuotas(s.args[1:], s.fsys.SetNameQuota, names)
	}
}

func setSpaceQuota(s *shell) {
	digits, shift := s.args[0], 0
	if digits != "" {
		shift = 10 * (1 + strings.IndexByte("kmgtpe", digits[len(digits)-1]|0x20))
	}
	if shift > 0 {
		digits = digits[:len(digits)-1]
	}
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
