package format

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gdfs/gdfs/proto/mrpb"
)

const mb = 1 << 20

func file(path string, length, blockSize int64, hosts func() []string) File {
	f := File{Path: path, Length: length, BlockSize: blockSize}
	for at := int64(0); at < length; at += blockSize {
		f.Blocks = append(f.Blocks, Block{End: min(length, at+blockSize), Hosts: hosts()})
	}
	return f
}

func TestSplitSizes(t *testing.T) {
	on := func(host, path string, length int64) File {
		return file(path, length, 128*mb, func() []string { return []string{host} })
	}
	for name, c := range map[string]struct {
		files  []File
		sizing Sizing
		want   []int64 // in MB
	}{
		"one for each block":            {[]File{on("a", "f", 300*mb)}, Sizing{}, []int64{128, 128, 44}},
		"a short end stays":             {[]File{on("a", "f", 140*mb)}, Sizing{}, []int64{140}},
		"idle cores get work":           {[]File{on("a", "f", 128*mb)}, Sizing{Cores: 2}, []int64{64, 64}},
		"but not in crumbs":             {[]File{on("a", "f", 64*mb)}, Sizing{Cores: 64}, []int64{32, 32}},
		"maps need not spill":           {[]File{on("a", "f", 128*mb)}, Sizing{Room: 100 * mb}, []int64{64, 64}},
		"unless in crumbs":              {[]File{on("a", "f", 64*mb)}, Sizing{Room: mb}, []int64{32, 32}},
		"or against a maximum":          {[]File{on("a", "f", 128*mb)}, Sizing{Room: mb, Max: 128 * mb}, []int64{128}},
		"a maximum":                     {[]File{on("a", "f", 5*mb)}, Sizing{Max: 2 * mb}, []int64{2, 2, 1}},
		"the largest minimum":           {[]File{on("a", "f", 300*mb)}, Sizing{Min: math.MaxInt64}, []int64{300}},
		"a compressed file is whole":    {[]File{on("a", "f.gz", 300*mb)}, Sizing{Max: mb}, []int64{300}},
		"small files share by host":     {[]File{on("a", "f", mb), on("b", "g", 4*mb), on("a", "h", 2*mb)}, Sizing{}, []int64{4, 3}},
		"an empty file makes no split":  {[]File{on("a", "f", 0)}, Sizing{}, nil},
		"many tiny files are not alone": {slices.Repeat([]File{on("a", "f", 1)}, 1024), Sizing{Cores: 2}, []int64{0, 0}},
	} {
		var got []int64
		for _, split := range (Input{}).splitBySize(c.files, c.sizing) {
			got = append(got, Length(split.Ranges)/mb)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestSplitsCoverEveryByteOnceAndNameOnlyHostsThatHoldMost(t *testing.T) {
	random := seeded(t)
	hosts := func() []string {
		return slices.DeleteFunc([]string{"a", "b", "c"}, func(string) bool { return random.IntN(2) == 0 })
	}
	sizes := []int64{0, 7, 100, 999, 100_000, math.MaxInt64}
	for range 500 {
		var files []File
		for i := range random.IntN(6) {
			files = append(files, file(fmt.Sprint(i, []string{"", "", ".gz"}[random.IntN(3)]), random.Int64N(2000), 50+random.Int64N(500), hosts))
		}
		sizing := Sizing{Min: sizes[random.IntN(len(sizes))], Max: sizes[random.IntN(len(sizes))], Cores: random.IntN(9)}
		var ranges []*mrpb.Range
		for _, split := range (Input{}).splitBySize(files, sizing) {
			ranges = append(ranges, split.Ranges...)
			for _, host := range []string{"a", "b", "c"} {
				if held, all := heldBy(host, files, split), Length(split.Ranges); slices.Contains(split.Hosts, host) != (2*held > all) {
					t.Fatalf("%s holds %d of the %d bytes of %v", host, held, all, split)
				}
			}
		}
		slices.SortFunc(ranges, func(a, b *mrpb.Range) int { return cmp.Compare(a.Start, b.Start) })
		covered := map[string]int64{}
		for _, r := range ranges {
			if r.Start != covered[r.Path] || r.Length <= 0 {
				t.Fatalf("with %+v, %v follows byte %d", sizing, r, covered[r.Path])
			}
			covered[r.Path] += r.Length
		}
		for _, f := range files {
			if covered[f.Path] != f.Length {
				t.Fatalf("with %+v, %d of the %d bytes of %s are covered", sizing, covered[f.Path], f.Length, f.Path)
			}
		}
	}
}

func heldBy(host string, files []File, split *mrpb.Split) (held int64) {
	for _, r := range split.Ranges {
		f := files[slices.IndexFunc(files, func(f File) bool { return f.Path == r.Path })]
		for i, block := range f.Blocks {
			if slices.Contains(block.Hosts, host) {
				held += max(0, min(block.End, r.Start+r.Length)-max(int64(i)*f.BlockSize, r.Start))
			}
		}
	}
	return held
}
