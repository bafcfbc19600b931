package mr

import "github.com/gdfs/gdfs/internal/conf"

// When a job leaves its number of reducers unset, the client gives it as many partitions as it could use.
// The master may then settle on fewer reducers, once it has seen a map's output.

const (
	// bytesPerCore makes it worth having another reducer for an idle core: first of input, and then of the maps' output.
	bytesPerCore = 64 << 20

	// leastReducerRoom is the size below which another reducer costs more than spilling does.
	leastReducerRoom = 32 << 20

	// mostForMemory bounds the reducers that are added to spare spills. With more, a map's segments get too small to read well.
	mostForMemory = 512
)

// reducerRoom returns how much a reducer should get, so that even one with more than its share does not spill.
func reducerRoom(settings conf.Settings) int64 {
	return max(int64(RecordMemory(settings, conf.ReduceMemory))*85/100, leastReducerRoom)
}

// PartitionsFor returns how many reducers a job could use, if its maps put out as much as they read.
func PartitionsFor(settings conf.Settings, input int64, cores int) int {
	n := int(min(input/bytesPerCore, int64(cores)))
	if n > 2 {
		n -= n % 2 // not a prime
	}
	needed := int(min((input-1)/reducerRoom(settings)+1, mostForMemory))
	if needed <= max(n, 1) {
		return max(n, 1)
	}
	if needed > cores {
		needed = (needed + cores - 1) / cores * cores // whole waves
	}
	return needed + needed%2
}

// ReducersFor returns how many reducers should share so much output of the maps. It is a divisor of the number of partitions,
// so that reducer r, which takes the partitions r, r+n, r+2n..., gets the keys that it would with n partitions.
func ReducersFor(settings conf.Settings, shuffle float64, partitions int) int {
	n, share := 1, float64(min(bytesPerCore, reducerRoom(settings)))
	for n < partitions && (partitions%n != 0 || shuffle > float64(n)*share) {
		n++
	}
	return n
}
