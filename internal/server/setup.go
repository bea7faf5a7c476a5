package server

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
)

// OptionsError refuses options that no machine could make right.
type OptionsError struct{ message string }

func (e *OptionsError) Error() string { return e.message }

func wrongOptions(format string, args ...any) error {
	return &OptionsError{message: fmt.Sprintf(format, args...)}
}

// heartbeatsPerExpiry is how many heartbeats a peer may miss by default, at the least.
const heartbeatsPerExpiry = 4

// complete fills in the defaults, and checks the times and counts.
func (o *Options) complete() error {
	o.Listen, o.HTTP = cmp.Or(o.Listen, DefaultListen), cmp.Or(o.HTTP, DefaultHTTP)
	o.NodeExpiry = cmp.Or(o.NodeExpiry, DefaultExpiry)
	o.AppExpiry = cmp.Or(o.AppExpiry, DefaultExpiry)
	o.GrantExpiry = cmp.Or(o.GrantExpiry, DefaultExpiry)
	shortest := min(o.NodeExpiry, o.AppExpiry)
	o.HeartbeatInterval = cmp.Or(o.HeartbeatInterval, min(DefaultHeartbeatInterval, shortest/heartbeatsPerExpiry))
	o.FinishedAge, o.FinishedApps = cmp.Or(o.FinishedAge, DefaultFinishedAge), cmp.Or(o.FinishedApps, DefaultFinishedApps)
	o.UsageAge, o.KeyAge = cmp.Or(o.UsageAge, DefaultUsageAge), cmp.Or(o.KeyAge, DefaultKeyAge)
	o.AppMemory, o.HistoryMemory = cmp.Or(o.AppMemory, DefaultAppMemory), cmp.Or(o.HistoryMemory, DefaultHistoryMemory)
	o.Version = cmp.Or(o.Version, "devel")
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.AdminUsers == nil {
		o.AdminUsers = []config.User{config.User(dial.ProcessUser())}
	}
	switch {
	case min(shortest, o.GrantExpiry, o.HeartbeatInterval, o.FinishedAge, o.UsageAge, o.KeyAge) <= 0 || o.FinishedApps < 0 || min(o.AppMemory, o.HistoryMemory) < 0:
		return wrongOptions("expiries, the heartbeat interval and the bounds on finished apps and usage must be positive")
	case !(o.SubmitRate >= 0 && o.SubmitRate <= 1e9):
		return wrongOptions("--submit-rate is %g: give a number of apps a second, or 0 for no limit", o.SubmitRate)
	case o.HeartbeatInterval > shortest/2:
		return wrongOptions("--heartbeat-interval is %s, and one late heartbeat would pass an expiry of %s: make it at most half of that",
			o.HeartbeatInterval, shortest)
	}
	return nil
}

// checkExposure refuses, before anything is bound, to open the server further than it was asked
// to. It resolves the addresses, so that what is checked is what is bound.
func (o *Options) checkExposure() error {
	for _, port := range o.ports() {
		var address net.Addr
		if *port.listener != nil {
			address = (*port.listener).Addr()
		} else {
			resolved, err := net.ResolveTCPAddr("tcp", *port.address)
			if err != nil {
				return wrongOptions("%s: %v; write HOST:PORT, as in %s", port.flag, err, DefaultListen)
			}
			address, *port.address = resolved, resolved.String()
		}
		if tcp, ok := address.(*net.TCPAddr); ok && !tcp.IP.IsLoopback() && o.Insecure && !o.AllowRemoteInsecure {
			return fmt.Errorf("%s %s is not a loopback address, and with --insecure anyone who reaches the server may act as any user: "+
				"use 127.0.0.1, or pass --allow-remote-insecure if the network is trusted", port.flag, address)
		}
	}
	return nil
}

type port struct {
	flag     string
	address  *string
	listener *net.Listener
}

func (o *Options) ports() []port {
	return []port{{"--listen", &o.Listen, &o.Listener}, {"--http", &o.HTTP, &o.HTTPListener}}
}

func (o *Options) listen() error {
	for _, port := range o.ports() {
		if *port.listener != nil {
			continue
		}
		listener, err := net.Listen("tcp", *port.address)
		if err != nil {
			return fmt.Errorf("%s: %w", port.flag, err)
		}
		*port.listener = listener
	}
	return nil
}

// locateConfig makes ConfigPath absolute.
func (o *Options) locateConfig() (err error) {
	if o.StateDir == "" {
		o.StateDir, err = credfile.DefaultStateDir()
		if err != nil {
			return fmt.Errorf("%w: pass --state-dir", err)
		}
	}
	o.ConfigPath, err = filepath.Abs(cmp.Or(o.ConfigPath, filepath.Join(o.StateDir, "queues.yaml")))
	return err
}
