package auth

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/credfile"
)

// adminTTL is short, since a copy of the file is not renewed with it.
const adminTTL = 30 * day

// AdminFile is the credential that a server keeps in its state directory. Whoever can read that
// directory could reach the keys, so replacing a lost or revoked file gives nothing away.
type AdminFile struct {
	Authority *Authority
	Path      string
	// User is the account that runs the server, so that the file's tasks run as that account.
	User config.User
}

// Refresh makes the file name these servers, and hold a credential with half of its life ahead.
// It reports whether it made a new one. With a registry, which a standby lacks, it sees to the record.
func (f AdminFile) Refresh(ctx context.Context, servers []string, registry *Registry) (renewed bool, err error) {
	signed, good := f.read()
	if !good {
		signed = f.Authority.Sign(f.identity(), adminTTL, servers)
	}
	if !good || !slices.Equal(signed.File.Servers, servers) {
		signed.File.Servers = servers
		if err := credfile.WriteSecret(f.Path, signed.Text()); err != nil {
			return false, fmt.Errorf("write the admin credential: %w", err)
		}
	}
	if registry != nil {
		err = registry.adopt(ctx, signed.Credential)
	}
	return !good, err
}

func (f AdminFile) identity() Identity {
	return Identity{Holder: Holder{Kind: User, Name: string(f.User)}, ClusterAdmin: true}
}

func (f AdminFile) read() (_ Signed, good bool) {
	file, err := credfile.Load(f.Path)
	if err != nil || file.CA != f.Authority.keys.caPEM {
		return Signed{}, false
	}
	c, err := f.Authority.Verify(file.Token)
	return Signed{c, file}, err == nil && c.Holder == f.identity().Holder && c.ClusterAdmin && time.Until(c.Expires) > adminTTL/2
}
