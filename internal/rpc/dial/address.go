package dial

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultPort = "8032"
	// DefaultServer is where a manager listens unless it is told otherwise.
	DefaultServer = "127.0.0.1:" + defaultPort

	maxServers = 16
)

// Address checks a server's name, or several separated by commas, and fills in what they leave out.
func Address(servers string) (string, error) {
	addresses, err := Addresses(servers)
	return strings.Join(addresses, ","), err
}

// Addresses is Address as a list, which is never empty and has no repeats.
func Addresses(servers string) ([]string, error) {
	if strings.TrimSpace(servers) == "" {
		return []string{DefaultServer}, nil
	}
	var addresses []string
	for server := range strings.SplitSeq(servers, ",") {
		server = strings.TrimSpace(server)
		if server == "" {
			continue
		}
		address, err := complete(server)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
		if len(addresses) > maxServers {
			return nil, fmt.Errorf("a list of servers has at most %d", maxServers)
		}
	}
	if len(addresses) == 0 {
		return nil, badAddress(servers)
	}
	return addresses, nil
}

func complete(server string) (string, error) {
	host, port, err := net.SplitHostPort(server)
	if bare := strings.Trim(server, "[]"); err != nil && (!strings.Contains(bare, ":") || net.ParseIP(bare) != nil) {
		host, port = bare, defaultPort
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || strings.ContainsAny(host, "/ ") {
		return "", badAddress(server)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

func badAddress(server string) error {
	return fmt.Errorf("%q is not a server's address: write HOST:PORT, as in %s, with commas between several", server, DefaultServer)
}
