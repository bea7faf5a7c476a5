package relay

import (
	"fmt"
	"net"
	"strconv"
)

// CheckAddress refuses to have Hadoop's RPC cross a network, unless the operator has accepted that.
func CheckAddress(address string, allowUnencrypted bool) error {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	switch {
	case err != nil:
		return fmt.Errorf("%w; write HOST:PORT, as in 127.0.0.1:8050", err)
	case !resolved.IP.IsLoopback() && !allowUnencrypted:
		return fmt.Errorf("%s is not a loopback address, and Hadoop's RPC is not encrypted, so whoever can read or change the network's traffic "+
			"can act as its users: use 127.0.0.1, or pass --allow-unencrypted-yarn if the network is trusted", address)
	}
	return nil
}

// NextPort returns an address with the port after its own. Port 0, which is any free one, stays.
func NextPort(address string) string {
	host, text, _ := net.SplitHostPort(address) // What is wrong with it is said when it is bound.
	port, _ := strconv.Atoi(text)
	return net.JoinHostPort(host, strconv.Itoa(port+min(port, 1)))
}
