package transfer

import (
	"context"
	"net"
	"os"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/wake"
)

// Go's resolver answers from its copy of the hosts file for five seconds, and cannot be told to read it again.
const (
	hostsFile = "/etc/hosts"
	hostsKept = 5*time.Second + 100*time.Millisecond // a file's time is coarse
)

var processBegan = time.Now()

// hasMoved reports whether the name in address no longer stands for the IP address that has been tried in vain.
func hasMoved(ctx context.Context, address string, tried net.Addr) bool {
	name, _, _ := net.SplitHostPort(address)
	former, isTCP := tried.(*net.TCPAddr)
	if !isTCP || net.ParseIP(name) != nil {
		return false
	}
	if file, err := os.Stat(hostsFile); err == nil && file.ModTime().After(processBegan) {
		wake.Sleep(ctx, hostsKept-time.Since(file.ModTime()).Abs())
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	present, err := net.DefaultResolver.LookupIP(ctx, "ip", name)
	return err == nil && !slices.ContainsFunc(present, former.IP.Equal)
}
