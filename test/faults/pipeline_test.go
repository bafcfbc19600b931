package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/test/minicluster"
)

// inStreaming is far enough into a write for the writer to have let go of its first packets.
const inStreaming = 24 * transfer.PacketSize

func atEachPosition(t *testing.T, test func(c streaming, position int)) {
	for position := range 3 {
		t.Run(fmt.Sprint("position ", position), func(t *testing.T) {
			t.Parallel()
			test(startStreaming(t, 1, 3, nil), position)
		})
	}
}

func TestDatanodeDiesDuringAPut(t *testing.T) {
	for name, point := range map[string]struct{ length, count int }{
		"set-up": {3000, 0}, "whole block": {3000, 2000}, "small file": {50_000, 2000},
		"first packets": {2 * transfer.PacketSize, transfer.PacketSize}, "streaming": {len(streamed), inStreaming},
	} {
		t.Run(name, func(t *testing.T) {
			atEachPosition(t, func(c streaming, position int) {
				victim := c.strike(position, point.count, (*minicluster.Daemon).Stop)
				c.put("/f", streamed[:point.length])
				c.put("/later", streamed[:1000])
				c.add("/later", streamed[1000:2000])
				c.wantOn("/f", streamed[:point.length], minicluster.Without(c.Datanodes, victim()))
				c.wantBytes("/later", streamed[:2000])
			})
		})
	}
}

func TestDatanodeDiesDuringAnAppend(t *testing.T) {
	for name, point := range map[string]struct{ length, count int }{
		"set-up": {3000, 0}, "small file": {3000, 1500}, "streaming": {len(streamed), inStreaming},
	} {
		t.Run(name, func(t *testing.T) {
			atEachPosition(t, func(c streaming, position int) {
				c.put("/f", streamed[:700])
				victim := c.strike(position, point.count, (*minicluster.Daemon).Stop)
				c.add("/f", streamed[700:point.length])
				c.wantOn("/f", streamed[:point.length], minicluster.Without(c.Datanodes, victim()))
			})
		})
	}
}

func TestDatanodeDiesBeforeAFlushOrAClose(t *testing.T) {
	atEachPosition(t, func(c streaming, position int) {
		victim := c.at(position)
		flushed := c.begin(c.fsys, "/flushed", streamed[:700])
		closed := c.begin(c.fsys, "/closed", streamed[:700])
		victim().Stop()
		c.flush(flushed, streamed[700:1400])
		c.wantBytes("/flushed", streamed[:1400])
		c.must(errors.Join(flushed.Close(), closed.Close()))
		c.wantOn("/flushed", streamed[:1400], minicluster.Without(c.Datanodes, victim()))
		c.wantOn("/closed", streamed[:700], minicluster.Without(c.Datanodes, victim()))
	})
}

func TestDatanodeDiesAfterTheOthersHaveFinalized(t *testing.T) {
	t.Parallel()
	c := startStreaming(t, 1, 3, nil)
	first := c.at(0)
	w := c.begin(c.fsys, "/f", streamed[:700])
	lastAck := first().Cut(blockDataOut)
	closed := c.meanwhile(w.Close)
	minicluster.Eventually(t, "the last ack is lost", lastAck.Caught)
	first().Stop()
	lastAck.Lift()
	closed()
	c.wantOn("/f", streamed[:700], minicluster.Without(c.Datanodes, first()))
}

func TestDatanodeDiesAfterAllHaveStoredAWholeBlock(t *testing.T) {
	atEachPosition(t, func(c streaming, position int) {
		victim := c.strikeAt(position, func(d *minicluster.Daemon) { d.After(blockDataOut, 1, d.Stop) })
		c.put("/f", streamed[:3000])
		c.wantOn("/f", streamed[:3000], minicluster.Without(c.Datanodes, victim()))
	})
}

// The data of a small file, unless it goes whole, is acknowledged from memory, and stored only with the empty packet that follows it.
func TestDatanodeDiesBetweenASmallFileAndItsEnd(t *testing.T) {
	t.Parallel()
	c := startStreaming(t, 1, 3, nil)
	const length, packetHeader, replyAndAck = 50_000, 34, 4 + 9
	first := c.strikeAt(0, func(d *minicluster.Daemon) {
		d.After(blockDataOut, 1, func() { // the rest of the reply to the set-up is to come
			d.After(blockDataIn, packetHeader+int(transfer.SumsLength(length))+length, func() { d.Hold(blockDataIn) })
			d.After(blockDataOut, replyAndAck, d.Stop)
		})
	})
	c.put("/f", streamed[:length])
	c.wantOn("/f", streamed[:length], minicluster.Without(c.Datanodes, first()))
}

func TestDatanodePausesDuringAWrite(t *testing.T) {
	tests := map[string]func(*testing.T){}
	for position := range 3 {
		for name, count := range map[string]int{"set-up": 0, "streaming": inStreaming} {
			tests[fmt.Sprint(name, " at position ", position)] = func(t *testing.T) {
				c := startStreaming(t, 1, 3, nil)
				victim := c.strike(position, count, pauseDatanode)
				c.put("/f", streamed)
				c.wantOn("/f", streamed, minicluster.Without(c.Datanodes, victim()))
			}
		}
	}
	tests["it is waited for once"] = func(t *testing.T) {
		// The namenode goes on offering it, since only its data is held.
		c := startStreaming(t, 1, 3, nil)
		c.put("/appended", streamed[:10])
		held := c.Datanodes[0].Hold(blockDataIn)
		c.put("/first", streamed[:10])
		if !held.Caught() {
			t.Fatal("the datanode was not tried")
		}
		again := c.Datanodes[0].After(blockDataIn, 2000, func() {}) // more than the one request that is held
		held.Lift()
		c.add("/appended", streamed[10:3000])
		c.put("/second", streamed[:3000])
		if again.Caught() {
			t.Error("the datanode was tried again")
		}
	}
	sideBySide(t, tests)
}

func TestWriterOutlivesARollingRestart(t *testing.T) {
	tests := map[string]func(*testing.T){}
	for _, size := range []struct{ datanodes, replication int }{{3, 3}, {3, 2}, {3, 1}, {1, 1}} {
		tests[fmt.Sprintf("%d replicas on %d datanodes", size.replication, size.datanodes)] = func(t *testing.T) {
			c := startStreaming(t, 1, size.datanodes, conf.Settings{conf.Replication.Name: fmt.Sprint(size.replication)})
			const step = 1001
			w, err := c.fsys.CreateFile("/f", client.CreateOptions{BlockSize: 1 << 20})
			c.must(err)
			var steps, restarts atomic.Int64
			ended := c.meanwhile(func() (err error) {
				for ; err == nil && restarts.Load() < int64(2*size.datanodes); steps.Add(1) {
					if _, err = w.Write(streamed[:step]); err == nil {
						err = w.Flush()
					}
				}
				restarts.Store(-1000)
				return err
			})
			for restarts.Load() >= 0 {
				d, before := c.Datanodes[int(max(0, restarts.Load()))%size.datanodes], steps.Load()
				minicluster.Eventually(t, "the writer goes on", func() bool { return steps.Load() > before+1 || restarts.Load() < 0 })
				d.Stop()
				minicluster.Restart(d)
				restarts.Add(1)
			}
			ended()
			c.must(w.Close())
			c.wantBytes("/f", bytes.Repeat(streamed[:step], int(steps.Load())))
		}
	}
	sideBySide(t, tests)
}

func TestRestartsCostAnIdleWriterNoReplica(t *testing.T) {
	t.Parallel()
	c := startStreaming(t, 1, 3, nil)
	w := c.begin(c.fsys, "/f", streamed[:700])
	for _, d := range c.Datanodes {
		d.Stop()
		minicluster.Restart(d)
	}
	c.flush(w, streamed[700:1400])
	if holders := c.holders("/f"); len(holders) != 1 || len(holders[0]) != 3 { // nothing repairs an open block
		t.Errorf("the file's blocks are on %v", holders)
	}
	c.must(w.Close())
	c.wantOn("/f", streamed[:1400], c.Datanodes)
}

func TestWriterLeavesAPipelineThatHasDwindled(t *testing.T) {
	t.Parallel()
	c := startStreaming(t, 1, 5, nil)
	w := c.begin(c.fsys, "/f", streamed[:700])
	minicluster.Eventually(t, "the replicas are reported", func() bool { return len(c.holders("/f")[0]) == 3 })
	first := c.holders("/f")[0]
	first[0].Stop()
	c.flush(w, streamed[700:1400])
	first[1].Stop()
	c.flush(w, streamed[1400:2100])
	c.wantBytes("/f", streamed[:2100])
	minicluster.Eventually(t, "the first block is mended, and the second has a full pipeline", func() bool {
		holders := c.holders("/f")
		return len(holders) == 2 && len(holders[0]) == 3 && len(holders[1]) == 3
	})
	c.must(w.Close())
	c.wantBytes("/f", streamed[:2100])
}

func TestWriterWaitsForItsLastDatanode(t *testing.T) {
	sideBySide(t, map[string]func(*testing.T){
		"in a block": func(t *testing.T) {
			c := startStreaming(t, 1, 1, nil)
			w := c.begin(c.fsys, "/f", streamed[:700])
			c.Datanodes[0].Stop()
			closed := c.meanwhile(w.Close)
			c.awaitWaiting("waiting up to 30s for a datanode", "/f", c.Datanodes[0].Service+": it is down")
			minicluster.Restart(c.Datanodes[0])
			closed()
			c.wantBytes("/f", streamed[:700])
		},
		"before a block": func(t *testing.T) {
			c := startStreaming(t, 1, 1, nil)
			c.Datanodes[0].Stop()
			stored := c.meanwhile(func() error { return c.fsys.Upload("/f", bytes.NewReader(streamed[:700]), client.CreateOptions{}) })
			c.awaitWaiting("/f", c.Datanodes[0].Service+" is down")
			minicluster.Restart(c.Datanodes[0])
			stored()
			c.wantBytes("/f", streamed[:700])
		},
		"in vain": func(t *testing.T) {
			c := startStreaming(t, 1, 2, conf.Settings{conf.RestartPatience.Name: "100ms"})
			w := c.begin(c.fsys, "/f", streamed[:700])
			for _, d := range c.Datanodes {
				d.Stop()
			}
			c.wantWords(fmt.Sprint(w.Close()), "write /f", c.Datanodes[0].Service+": it is down", c.Datanodes[1].Service+": it is down")
			minicluster.Restart(c.Datanodes...)
			c.must(c.fsys.Recover("/f"))
			c.wantBytes("/f", streamed[:700])
		},
	})
}

func TestWriterDoesNotWaitForDatanodesThatAreFull(t *testing.T) {
	t.Parallel()
	c := startStreaming(t, 1, 2, conf.Settings{conf.DatanodeReserve.Name: "1p", conf.RestartPatience.Name: "1h"})
	ctx, cancel := context.WithTimeout(t.Context(), minicluster.Patience)
	defer cancel()
	err := c.fsys.WithContext(ctx).Upload("/f", bytes.NewReader(streamed[:700]), client.CreateOptions{})
	c.wantWords(fmt.Sprint(err), c.Datanodes[0].Service+" has 0 bytes free", c.Datanodes[1].Service+" has 0 bytes free")
}

func TestReplicaThatMissesAChangeIsNeverServed(t *testing.T) {
	// Each leaves the first 700 bytes, which the stale replica has too, so that only its stamp gives it away.
	changes := map[string]func(c streaming, stale *minicluster.Daemon){
		"append": func(c streaming, stale *minicluster.Daemon) {
			c.put("/f", streamed[:700])
			stale.Stop()
			c.add("/f", streamed[700:900])
			c.must(c.fsys.Truncate("/f", 700))
		},
		"pipeline recovery": func(c streaming, stale *minicluster.Daemon) {
			w := c.begin(c.fsys, "/f", streamed[:700])
			stale.Stop()
			c.must(w.Close())
		},
		"pipeline recovery of a file that is still open": func(c streaming, stale *minicluster.Daemon) {
			w := c.begin(c.fsys, "/f", streamed[:700])
			stale.Stop()
			c.must(w.Flush())
		},
		"lease recovery": func(c streaming, stale *minicluster.Daemon) {
			c.begin(c.fsys, "/f", streamed[:700])
			stale.Stop()
			c.must(c.fsys.Recover("/f"))
		},
	}
	tests := map[string]func(*testing.T){}
	for name, change := range changes {
		tests[name] = func(t *testing.T) {
			c := startStreaming(t, 1, 3, nil)
			stale, current := c.Datanodes[0], c.Datanodes[1:]
			change(c, stale)
			for _, d := range current {
				d.Stop()
			}
			minicluster.Restart(stale)
			if got, err := c.read(c.FS(c.ClientConfig(conf.Settings{conf.RestartPatience.Name: "1ms"})), "/f"); !errors.Is(err, client.ErrUnavailable) {
				t.Errorf("with only the stale replica up, got %d bytes and %v", len(got), err)
			}
			minicluster.Restart(current...)
			c.wantBytes("/f", streamed[:700])
		}
	}
	sideBySide(t, tests)
}

// A truncate changes no replica, and what is appended after it goes to a new block.
func TestReplicaThatMissesATruncateGivesNoBytesBeyondIt(t *testing.T) {
	t.Parallel()
	c := startStreaming(t, 1, 2, nil)
	c.put("/f", streamed[:2000])
	c.Datanodes[0].Stop()
	c.must(c.fsys.Truncate("/f", 700))
	c.add("/f", []byte("new"))
	c.Datanodes[1].Stop()
	minicluster.Restart(c.Datanodes[0])
	got, err := c.read(c.FS(c.ClientConfig(conf.Settings{conf.RestartPatience.Name: "1ms"})), "/f")
	if !bytes.Equal(got, streamed[:700]) || !errors.Is(err, client.ErrUnavailable) {
		t.Errorf("got %d bytes and %v", len(got), err)
	}
}

func TestRandomRestartsAndBrokenConnectionsLoseNoByte(t *testing.T) {
	t.Parallel()
	seed := rand.Uint64()
	t.Log("seed", seed)
	random, chaos := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
	c := startStreaming(t, 1, 4, nil)
	w, err := c.fsys.CreateFile("/f", client.CreateOptions{BlockSize: 3 * transfer.PacketSize, Replication: 1 + random.IntN(3)})
	c.must(err)
	length := 0
	for range 30 {
		more := random.IntN([]int{700, 70_000, 4 * transfer.PacketSize}[random.IntN(3)])
		more = min(more, len(streamed)-length)
		d, restart := c.Datanodes[chaos.IntN(len(c.Datanodes))], chaos.IntN(2) == 0
		var striking sync.Mutex
		over := false
		rule := d.After(blockDataIn, 1+chaos.IntN(more+200), func() {
			striking.Lock()
			defer striking.Unlock()
			if !over && restart {
				d.Stop()
				minicluster.Restart(d)
			} else if !over {
				lost := d.Cut(blockDataIn)
				time.AfterFunc(10*time.Millisecond, lost.Lift) // whatever it has caught by then
			}
		})
		c.flush(w, streamed[length:length+more])
		if length += more; random.IntN(3) == 0 {
			c.must(w.Close())
			w, err = c.fsys.Append("/f")
			c.must(err)
		}
		c.wantBytes("/f", streamed[:length])
		rule.Lift()
		striking.Lock()
		over = true
		striking.Unlock()
	}
	c.must(w.Close())
	c.wantBytes("/f", streamed[:length])
}
