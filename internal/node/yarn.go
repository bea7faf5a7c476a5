package node

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/heddle-sched/heddle/internal/yarn/hadoopconf"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	"github.com/heddle-sched/heddle/internal/yarn/localize"
	"github.com/heddle-sched/heddle/internal/yarn/relay"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// DefaultYarnCacheSize is YARN's own.
const DefaultYarnCacheSize = 10 * resource.GiB

// YarnOptions have a node take YARN's containers, if Listen is set.
type YarnOptions struct {
	// Listen is the relay's address. Its host is the name that containers go by.
	Listen string
	// CacheSize bounds the files that are kept for each user.
	CacheSize resource.Quantity
}

// openYarn binds the relay's port, and adds the labels and variables that YARN's containers need.
func (a *Agent) openYarn() error {
	o := &a.options
	if o.Yarn.Listen == "" {
		return nil
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if a.accounts.isRoot() && !isOpenToAll(program) {
		a.log.Warn("YARN's containers start through this program, and other users cannot run it: install it where they can", "program", program)
	}
	cache, err := a.makeYarnCache()
	if err != nil {
		return fmt.Errorf("make the cache for YARN's containers: %w", err)
	}
	a.yarn, err = net.Listen("tcp", o.Yarn.Listen)
	if err != nil {
		return fmt.Errorf("--yarn-listen: %w", err)
	}
	host, _, _ := net.SplitHostPort(o.Yarn.Listen) // It has been bound.
	bound := a.yarn.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		host, _ = os.Hostname() // Without one, the node's name is the best guess.
	}
	node := launch.Node{
		Program: program, Address: net.JoinHostPort(cmp.Or(host, string(a.spec.ID)), strconv.Itoa(bound.Port)),
		SiteDir: cmp.Or(o.Env["HADOOP_CONF_DIR"], hadoopconf.SiteDir()), CacheDir: cache, CacheSize: int64(cmp.Or(o.Yarn.CacheSize, DefaultYarnCacheSize)),
	}
	labels, env := model.Labels{launch.NodeLabel: "true", launch.AddressLabel: node.Address}, node.Environment()
	maps.Copy(labels, a.spec.Labels)
	maps.Copy(env, o.Env)
	a.spec.Labels, o.Env = labels, env
	a.log.Info("listening for YARN's masters", "yarn", node.Address, "cache", cache)
	return nil
}

// makeYarnCache picks a place that users can reach, as newScratch does. Each makes their own cache in it.
func (a *Agent) makeYarnCache() (string, error) {
	parent, mode := cmp.Or(a.options.ScratchDir, a.options.Dir), fs.FileMode(0o700)
	if a.accounts.isRoot() {
		mode = 0o733 | fs.ModeSticky
		if !isOpenToAll(parent) {
			parent = lastingTempDir()
		}
	}
	dir := filepath.Join(parent, "heddle-yarn-cache")
	return dir, localize.MakeOwnDir(dir, mode)
}

func (a *Agent) relayYarn(ctx context.Context) {
	if a.yarn != nil {
		relay.Serve(ctx, a.yarn, a.spec.ID, heddlev1.NewYarnServiceClient(a.manager.Conn))
	}
}
