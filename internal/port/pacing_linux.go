package port

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// Unpaced is a Control function for net, which gives a loopback socket the plainest congestion control. Where BBR is the default,
// it spaces segments out with timers, which costs CPU time and spares no network. Any account may ask for Reno.
func Unpaced(_, address string, socket syscall.RawConn) error {
	if !IsLoopback(Host(address)) {
		return nil
	}
	return socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") // the default works too
	})
}
