package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/auth/auditlog"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// adminFilePoll is how soon a lost admin credential is replaced, and a new server is added to it.
const adminFilePoll = 5 * time.Second

// security is a server's means of telling who calls, and of showing who it is.
type security struct {
	audit   *auditlog.Log
	servers serverList
	// The rest is unset with --insecure.
	authority    *auth.Authority
	certificates *auth.Certificates
	tls          *tls.Config
	adminFile    auth.AdminFile
}

// checkSecurity refuses options that contradict each other. It comes before the defaults.
func (o *Options) checkSecurity() error {
	switch {
	case (o.TLSCert == "") != (o.TLSKey == ""):
		return wrongOptions("--tls-cert and --tls-key go together")
	case o.Insecure && o.TLSCert != "":
		return wrongOptions("--insecure turns TLS off, so it does not go with --tls-cert")
	case !o.Insecure && o.AllowRemoteInsecure:
		return wrongOptions("--allow-remote-insecure is only for --insecure")
	case !o.Insecure && o.AdminUsers != nil:
		return wrongOptions("--admin-users is only for --insecure: make a cluster admin with 'heddle creds issue --user NAME --admin'")
	}
	return nil
}

// openSecurity comes before the first term, which needs the authority.
func (s *Server) openSecurity(ctx context.Context) (err error) {
	o := &s.options
	if err := os.MkdirAll(o.StateDir, 0o700); err != nil {
		return err
	}
	s.audit, err = auditlog.Open(cmp.Or(o.AuditLog, filepath.Join(o.StateDir, "audit.log")), o.Logger)
	if err != nil || o.Insecure {
		return err
	}
	s.authority, err = auth.Open(ctx, s.store)
	return err
}

// loadCredentials returns a term's registry, which is nil with --insecure.
func (s *Server) loadCredentials(ctx context.Context, writer *store.Term) (*auth.Registry, error) {
	if s.authority == nil {
		return nil, nil
	}
	return s.authority.Load(ctx, writer)
}

// securePorts comes once they are bound, since certificates and credentials name the addresses.
func (s *Server) securePorts(ctx context.Context) (err error) {
	o := &s.options
	local, public := o.addresses()
	if err := s.servers.join(ctx, o.sharedStore(s.store), serverPrefix, local, public); err != nil || o.Insecure {
		return err
	}
	s.certificates, err = s.authority.Certificates(auth.TLSOptions{Hosts: o.hosts(), CertFile: o.TLSCert, KeyFile: o.TLSKey, Logger: o.Logger})
	if err != nil {
		return err
	}
	s.tls = s.certificates.TLS()
	if s.servesHTTPS() {
		config := s.tls.Clone()
		config.NextProtos = []string{"h2", "http/1.1"}
		o.HTTPListener = tls.NewListener(o.HTTPListener, config)
	}
	path, err := filepath.Abs(filepath.Join(o.StateDir, credfile.AdminName))
	if err != nil {
		return err
	}
	s.adminFile = auth.AdminFile{Authority: s.authority, Path: path, User: config.User(dial.ProcessUser())}
	_, err = s.adminFile.Refresh(ctx, s.servers.fromHere(), s.credentials())
	return err
}

// credentials returns the present term's registry, if there is one.
func (s *Server) credentials() *auth.Registry {
	if leadership, _ := s.leaderState.Get(); leadership.Term != nil {
		return leadership.Term.Credentials
	}
	return nil
}

// announceSecurity says in the log how to get in.
func (s *Server) announceSecurity() {
	o := &s.options
	if o.Insecure {
		o.Logger.Warn("running without TLS or authentication: callers are whoever they say they are", "admins", o.AdminUsers)
		return
	}
	message := "TLS and authentication are on, and this account's commands need no set-up"
	if dir, err := credfile.DefaultStateDir(); err != nil || dir != filepath.Dir(s.adminFile.Path) {
		message = "TLS and authentication are on; to reach this server as its admin, set HEDDLE_CREDENTIALS or --credentials to this file"
	}
	o.Logger.Info(message, "credentials", s.adminFile.Path, "admin", s.adminFile.User)
}

// maintainSecurity keeps the list of servers and the admin credential current until ctx ends.
func (s *Server) maintainSecurity(ctx context.Context) {
	if s.options.Insecure {
		return
	}
	poll := time.NewTicker(adminFilePoll)
	defer poll.Stop()
	for failing := false; ctx.Err() == nil; {
		leadership, changed := s.leaderState.Get()
		var registry *auth.Registry
		var revoked <-chan struct{}
		if leadership.Term != nil {
			registry = leadership.Term.Credentials
			revoked = registry.Revoked()
		}
		renewed, err := s.adminFile.Refresh(ctx, s.servers.fromHere(), registry)
		if renewed {
			s.options.Logger.Info("wrote a new admin credential", "credentials", s.adminFile.Path)
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.options.Logger.Error("the admin credential could not be kept current", "error", err)
		}
		failing = err != nil
		select {
		case <-poll.C:
			s.servers.refresh(ctx)
		case <-changed:
			s.servers.refresh(ctx)
		case <-revoked:
		case <-ctx.Done():
		}
	}
}

func (s *Server) masterCredential(app model.AppID, owner config.User, submitted model.Time) string {
	if s.authority == nil {
		return ""
	}
	return s.authority.SignMaster(app, owner, time.Unix(0, int64(submitted)), s.servers.fromElsewhere()).Text()
}

// DialAsNode returns options with which this process can connect as a node. Their credential is
// never written down, and so ends with the process.
func (s *Server) DialAsNode(name model.NodeID) dial.Options {
	options := dial.Options{Server: strings.Join(s.servers.fromHere(), ","), Insecure: s.options.Insecure}
	if !options.Insecure {
		who := auth.Identity{Holder: auth.Holder{Kind: auth.Node, Name: string(name)}}
		options.Source = credfile.Fixed(s.authority.Sign(who, auth.MaxTTL, nil).File)
	}
	return options
}

// hosts returns the names and addresses for the server's certificate.
func (o *Options) hosts() []string {
	hosts := []string{"localhost", "127.0.0.1", "::1"}
	if name, err := os.Hostname(); err == nil {
		hosts = append(hosts, name)
	}
	if host, _, err := net.SplitHostPort(o.Advertise); err == nil {
		hosts = append(hosts, host)
	}
	for _, port := range o.ports() {
		bound, ok := (*port.listener).Addr().(*net.TCPAddr)
		if ok && !bound.IP.IsUnspecified() {
			hosts = append(hosts, bound.IP.String())
		} else if ok {
			addresses, _ := net.InterfaceAddrs() // Without them, the server still has its names.
			for _, address := range addresses {
				if network, ok := address.(*net.IPNet); ok {
					hosts = append(hosts, network.IP.String())
				}
			}
		}
	}
	return hosts
}

func (s *Server) closeSecurity() error {
	if s.audit == nil {
		return nil
	}
	if err := s.audit.Close(); err != nil {
		return fmt.Errorf("close the audit log: %w", err)
	}
	return nil
}
