package child

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// These ports are below those that the system hands out by itself, so no listener on port 0
// and no outgoing connection takes one while its child starts or restarts.
const firstPort, portCount = 20_000, 10_000

// reserved holds the UDP twin of each port that has been given out, which keeps other callers
// off it, in any process. It is stored only so that the collector does not close it.
var reserved sync.Map

// FreeAddress returns a loopback address on which nothing listens, for a child that cannot
// pick its own. It is the caller's until this process ends.
func FreeAddress() (address string, err error) {
	for range 100 {
		address = fmt.Sprint("127.0.0.1:", firstPort+rand.IntN(portCount))
		if err = reserve(address); err == nil {
			return address, nil
		}
	}
	return "", fmt.Errorf("finding a free port: %w", err)
}

func reserve(address string) error {
	twin, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	reserved.Store(address, twin)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
