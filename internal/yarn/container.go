package yarn

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"

	"github.com/gdfs/gdfs/proto/yarnpb"
)

// Exit statuses that no process gave, with Hadoop's numbers.
const (
	ExitAborted     = -100  // released, or lost with its node; not the program's fault
	ExitPreempted   = -102  // its room was taken back for a queue below its guarantee; not the program's fault
	ExitOutOfMemory = -104  // its processes held more than its size
	ExitStopped     = -105  // by its master, at its node
	ExitSilent      = -106  // a master that the resource manager has not heard from
	ExitExcessLogs  = -109  // it logged more than a container may
	ExitNotStarted  = -1000 // its files could not be fetched, or its command could not be run
)

// IsBlameless reports whether a container with that exit status was taken from its application, and so has not failed.
func IsBlameless(status int32) bool { return status == ExitAborted || status == ExitPreempted }

// Variables in each container's environment.
const (
	ContainerVariable = "CONTAINER_ID"
	HostVariable      = "NM_HOST"
	PortVariable      = "NM_PORT"
	WebPortVariable   = "NM_HTTP_PORT"
	LocalDirVariable  = "LOCAL_DIRS" // shared by the application's containers on the node, and kept until it ends
)

// AnyLocation is the location of an ask that gives the total.
const AnyLocation = "*"

// TrackingPath is where a console leads to the pages of an application, whose id follows.
const TrackingPath = "/proxy/"

// LogsPath is where a node manager's web port serves the logs of a container, whose id follows.
const LogsPath = "/node/containerlogs/"

// NodeURL returns the page of a container's node.
func NodeURL(c *yarnpb.Container) string {
	if c.Https {
		return "https://" + c.NodeWebAddress
	}
	return "http://" + c.NodeWebAddress
}

// LogsURL returns the page of a container's logs.
func LogsURL(c *yarnpb.Container) string { return NodeURL(c) + LogsPath + c.Id }

// Sign returns the signature of a grant, under a key that the resource manager shares with the node.
func Sign(key []byte, c *yarnpb.Container) []byte {
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%q %q %q %d %d %d %q",
		c.GetId(), c.GetNode(), c.GetUser(), c.GetSize().GetMemoryMb(), c.GetSize().GetVcores(), c.GetVouchedMs(), c.GetSerials())
	return mac.Sum(nil)
}

// Password returns that of a master's token with some identity, for the daemon that has the key.
func Password(key []byte, identity string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(identity))
	return mac.Sum(nil)
}
