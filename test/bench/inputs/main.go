// Inputs prints made-up text for the benchmarks, the same bytes each time.
//
//	inputs chinese|log|urls MIB
//
// Words are parted by single spaces, so that every peer finds the same ones.
package main

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/cli"
)

type source struct {
	*rand.Rand
	popular *rand.Zipf // of half a million things, a few are named most of the time
	clock   time.Time
}

var kinds = map[string]func(*source, []byte) []byte{"chinese": (*source).chinese, "log": (*source).log, "urls": (*source).url}

func main() { cli.Main("inputs", run) }

func run(_ context.Context, args []string) error {
	var kind string
	var mib int
	if _, err := fmt.Sscan(strings.Join(args, " "), &kind, &mib); err != nil || kinds[kind] == nil {
		return cli.Usagef("Usage: inputs chinese|log|urls MIB")
	}
	random := rand.New(rand.NewPCG(1, 2))
	s := &source{random, rand.NewZipf(random, 1.1, 3, 500_000), time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}
	out := bufio.NewWriter(os.Stdout)
	var line []byte
	for left := mib << 20; left > 0; left -= len(line) {
		line = append(kinds[kind](s, line[:0]), '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

// scatter gives each rank digits of its own that look random.
func scatter(rank uint64) uint64 { return (rank + 1) * 0x9e3779b97f4a7c15 >> 8 }

// chinese is a sentence that has been cut into words of one to four characters.
func (s *source) chinese(line []byte) []byte {
	const first, characters = '一', 6000
	for range 5 + s.IntN(30) {
		word := scatter(s.popular.Uint64())
		for range 1 + word>>54 {
			line = append(line, string(first+rune(word%characters))...)
			word /= characters
		}
		line = append(line, ' ')
	}
	return append(line, "。"...)
}

// log is a line of a web server's access log.
func (s *source) log(line []byte) []byte {
	s.clock = s.clock.Add(time.Duration(s.IntN(200)) * time.Millisecond)
	host := scatter(s.popular.Uint64())
	statuses := []int{200, 200, 200, 200, 200, 304, 404, 500}
	return fmt.Appendf(line, `10.%d.%d.%d - - [%s] "GET /items/%d HTTP/1.1" %d %d "-" "Mozilla/5.0 (X11; Linux x86_64) Firefox/%d.0"`,
		byte(host>>16), byte(host>>8), byte(host), s.clock.Format("02/Jan/2006:15:04:05 -0700"),
		s.popular.Uint64(), statuses[s.IntN(len(statuses))], s.IntN(50_000), 100+host%30)
}

// url is one word of some 130 bytes, most of which it shares with every other.
func (s *source) url(line []byte) []byte {
	item := scatter(s.Uint64N(400_000))
	return fmt.Appendf(line, "https://shop.example.org/catalogue/home-and-garden/kitchen-and-dining/department-%02d/products/details?language=en&item=%x", item%40, item)
}
