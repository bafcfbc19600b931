package sorter

import (
	"cmp"
	"math"
)

// leastLimit spares a collector that has been given next to no memory a file for every few records.
const leastLimit = 512 << 10

// Collector takes a map's records in any order, and makes one file of them, sorted within each partition.
// It keeps its memory from one task to the next.
type Collector struct {
	// Limit is how many bytes it may hold before it spills, at most 2 GiB. It may be changed at any time.
	Limit int

	spills *Spills
	arena  arena
	err    error
}

// Reset begins a task.
func (c *Collector) Reset(spills *Spills, limit int) {
	c.Limit, c.spills, c.err = limit, spills, nil
	c.arena.reset(spills.Partitions)
}

// Lend returns the collector's pool, empty, for use until the next Reset. It gives up its other memory.
func (c *Collector) Lend() *Pool {
	c.spills, c.arena = nil, arena{Pool: c.arena.Pool}
	c.arena.Reset()
	return &c.arena.Pool
}

// Partition is Hadoop's for text, so that a key goes to the same part as it does there.
func Partition(key []byte, partitions int) int {
	if partitions == 1 {
		return 0
	}
	hash, signed := int32(1), func(b byte) int32 { return int32(int8(b)) }
	for ; len(key) >= 4; key = key[4:] { // four steps at once, of which only one waits for the hash so far
		hash = 31*31*31*31*hash + (31*31*31*signed(key[0]) + 31*31*signed(key[1]) + 31*signed(key[2]) + signed(key[3]))
	}
	for _, b := range key {
		hash = 31*hash + signed(b)
	}
	return int(uint32(hash&math.MaxInt32) % uint32(partitions))
}

// Add copies a record into the partition of its key. After a failure it drops records; see Err.
func (c *Collector) Add(key, value []byte) { c.AddTo(Partition(key, c.spills.Partitions), key, value) }

// AddTo is Add for a job with a partitioner of its own. With a combiner, equal keys must go to the same partition.
func (c *Collector) AddTo(partition int, key, value []byte) {
	if c.arena.add(partition, key, value); c.arena.memory() >= max(c.Limit, leastLimit) {
		c.spill()
	}
}

// Err returns the first failure to spill.
func (c *Collector) Err() error { return c.err }

func (c *Collector) spill() {
	if c.err == nil {
		c.err = c.spills.write(func(partition int, w *writer) error {
			c.arena.write(&c.arena.partitions[partition], w)
			return nil
		})
	}
	c.arena.reset(c.spills.Partitions)
}

// Beside sorts other records on the way to this collector, in the same directory and with as much memory.
// fill adds them to other, all in partition 0, and then drain reads them.
func (c *Collector) Beside(other *Collector, fill func() error, drain func(*Groups) error) error {
	spills := *c.spills
	spills.Partitions, spills.Tally, spills.runs = 1, Tally{}, nil
	other.Reset(&spills, c.Limit)
	if err := fill(); err != nil {
		return err
	}
	if other.spill(); other.err != nil {
		return other.err
	}
	groups, err := spills.Groups(nil)
	if err != nil {
		return err
	}
	defer groups.Close()
	tally := &c.spills.Tally
	tally.Records += spills.Tally.Records
	tally.BytesWritten += spills.Tally.BytesWritten
	tally.BytesRead += spills.Tally.BytesRead
	return cmp.Or(drain(groups), groups.Err())
}

// Finish returns the one run that holds every record.
func (c *Collector) Finish() (Run, error) {
	if c.spills.finishing = len(c.spills.runs) == 0; c.spills.finishing || c.arena.largest > 0 {
		c.spill()
	}
	if c.spills.finishing = true; c.err == nil {
		c.err = c.spills.narrow(1)
	}
	if c.err != nil {
		return Run{}, c.err
	}
	return c.spills.runs[0], nil
}
