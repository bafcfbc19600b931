//go:build !linux

package port

import (
	"errors"
	"net"
)

func peerUID(net.Conn) (int, error) {
	return 0, errors.New("only Linux says who owns a connection; run the daemons there")
}
