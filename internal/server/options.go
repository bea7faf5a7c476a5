package server

import (
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/server/usage"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// The values that Options take when they are left out.
const (
	DefaultListen            = "127.0.0.1:8032"
	DefaultHTTP              = "127.0.0.1:8088"
	DefaultHeartbeatInterval = 5 * time.Second
	DefaultExpiry            = 10 * time.Minute
	DefaultUsageAge          = usage.DefaultAge
	DefaultFinishedAge       = 7 * 24 * time.Hour
	DefaultFinishedApps      = 100_000
	DefaultKeyAge            = 24 * time.Hour
	// What these allow stays within etcd's default quota of 2 GiB, since less than half of it is stored.
	DefaultAppMemory     = 1536 * resource.MiB
	DefaultHistoryMemory = 512 * resource.MiB
)

// DefaultSubmitRate is what the command line gives SubmitRate.
const DefaultSubmitRate = 1000

// Options configure a server. None is required.
type Options struct {
	// ConfigPath is the queue file. It defaults to queues.yaml in StateDir, which is then written
	// if it is absent, with the stored config if there is one.
	ConfigPath string
	// StateDir defaults to heddle in the user's state directory.
	StateDir string
	// Etcd, if it has endpoints, keeps the state in place of StateDir, and elects the leader.
	Etcd store.EtcdOptions
	// Program is as in store.Options.
	Program string
	// Advertise is the gRPC address that standbys give for this server. It defaults to the one bound,
	// with the host's name in place of an unspecified address.
	Advertise string

	// Listen and HTTP are the addresses for gRPC and for metrics. Port 0 picks a free one.
	Listen, HTTP string
	// Listener and HTTPListener, if set, are served instead. The server closes them.
	Listener, HTTPListener net.Listener

	Yarn YarnOptions

	// Insecure accepts that callers are whoever they say they are. AllowRemoteInsecure accepts
	// that on addresses other than loopback too.
	Insecure, AllowRemoteInsecure bool
	// AdminUsers are the cluster admins with Insecure. Nil means the account that runs this process.
	AdminUsers []config.User
	// TLSCert and TLSKey are the files of the operator's own certificate.
	TLSCert, TLSKey string
	// AuditLog defaults to audit.log in StateDir.
	AuditLog string

	// HeartbeatInterval defaults to less than DefaultHeartbeatInterval if an expiry is short.
	HeartbeatInterval                  time.Duration
	NodeExpiry, AppExpiry, GrantExpiry time.Duration
	// FinishedAge and FinishedApps bound how long, and how many, finished apps are remembered.
	FinishedAge  time.Duration
	FinishedApps int
	// KeyAge is how long after an app has finished its idempotency key lasts at least, within FinishedAge.
	KeyAge time.Duration
	// AppMemory and HistoryMemory bound the memory that unfinished and finished apps take up.
	AppMemory, HistoryMemory resource.Quantity
	// UsageAge is how long usage history is kept.
	UsageAge time.Duration
	// SubmitRate is how many apps each user may submit in a second; 0 is any number.
	SubmitRate float64

	// TuneGC lets the server set GOGC for the whole process.
	TuneGC bool
	// Hangups, if set, reloads the queue file at each signal.
	Hangups <-chan os.Signal
	// NoWatch leaves the queue file unwatched. Virtual time needs it: a watch is a system call.
	NoWatch bool
	// Epoch is the least that a term's epoch may be. It defaults to the time in Unix milliseconds,
	// so that epochs rise even if the state is lost.
	Epoch model.Epoch

	// Version and Commit describe the build.
	Version, Commit string
	// Logger defaults to one that discards.
	Logger *slog.Logger
}
