package transfer

import (
	"os"
	"testing"
	"testing/synctest"
	"time"
)

// readOnce is a read that was handed a replica of 100 bytes, has left it with h, and is over.
func readOnce(t *testing.T, h *Handles, key replicaKey) *Replica {
	t.Helper()
	f, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	r := &Replica{Data: f, Sums: f, Length: 100}
	h.add(key, r)
	r.Close()
	return r
}

func isOpen(r *Replica) bool {
	_, err := r.Data.Stat()
	return err == nil
}

func TestHandlesServeOnlyTheSameReplicaAsFarAsItReaches(t *testing.T) {
	var h Handles
	defer h.Close()
	key := replicaKey{"w1", 1, 1}
	first := readOnce(t, &h, key)
	if h.get(key, 101) != nil || h.get(replicaKey{"w1", 1, 2}, 100) != nil || h.get(replicaKey{"w2", 1, 1}, 100) != nil {
		t.Error("it served a read past the replica's end, of a later stamp, or from another datanode")
	}
	second := readOnce(t, &h, key)
	if isOpen(first) {
		t.Error("the replica that another replaced is still open")
	}
	if h.get(key, 100) != second {
		t.Fatal("it did not serve the replica that it was given last")
	}
	second.Close()
}

func TestHandlesLetGoButAReadUnderWayGoesOn(t *testing.T) {
	key := replicaKey{"w1", 1, 1}
	for when, letGo := range map[string]func(*Handles){
		"in time":       func(*Handles) { time.Sleep(IdleTimeout + time.Second) },
		"after a fault": func(h *Handles) { h.forget(key) },
		"when closed":   (*Handles).Close,
	} {
		t.Run(when, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var h Handles
				readOnce(t, &h, key)
				reading := h.get(key, 100)
				letGo(&h)
				if h.get(key, 100) != nil {
					t.Error("it still serves the replica")
				}
				if !isOpen(reading) {
					t.Error("the replica was closed under its reader")
				}
				if reading.Close(); isOpen(reading) {
					t.Error("the replica is open after its last reader")
				}
			})
		})
	}
}

func TestHandlesCoverAFileOf32GiBAndNoMore(t *testing.T) {
	var h Handles
	defer h.Close()
	const blocks = 32 << 30 / (128 << 20)
	for block := range uint64(blocks + 1) {
		if kept, want := isOpen(readOnce(t, &h, replicaKey{"w1", block, 1})), block < blocks; kept != want {
			t.Fatalf("block %d is kept open: %t, want %t", block, kept, want)
		}
	}
}
