package launch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/yarn/hadoopconf"
	"github.com/heddle-sched/heddle/internal/yarn/localize"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// codeCannotRun is a shell's status for a command that it could not start.
const codeCannotRun = 126

// What Run makes in the container's scratch directory. The task's own is kept for a while after it ends,
// and need not keep secrets, shuffle data or a second copy of the logs.
const (
	logDir     = "logs"
	localDir   = "local"
	confDir    = "conf"
	tokenFile  = "container_tokens"
	scriptFile = "launch_container.sh"
)

// Task is the task that becomes a container.
type Task struct {
	// Dir is fresh, and the task's own.
	Dir            string
	Environ        []string
	Stdout, Stderr io.Writer
}

// Run fetches the container's files, runs its command, and returns its exit status. When ctx ends, the
// command gets SIGTERM.
func Run(ctx context.Context, task Task) int {
	code, err := run(ctx, task)
	if err != nil {
		_, _ = fmt.Fprintf(task.Stderr, "heddle: the container could not be started: %v\n", err)
		return codeCannotRun
	}
	return code
}

type container struct {
	Task
	env     map[string]string
	node    Node
	spec    *hadooppb.Launch
	scratch string
}

func (c *container) path(name string) string { return filepath.Join(c.scratch, name) }

func run(ctx context.Context, task Task) (code int, err error) {
	c := &container{Task: task, env: map[string]string{}}
	if err := c.readEnvironment(); err != nil {
		return 0, err
	}
	sources := &localize.Sources{User: c.spec.GetUser()}
	cache, err := localize.OpenCache(c.node.CacheDir, c.node.CacheSize, sources.Open)
	if err != nil {
		return 0, err
	}
	defer cache.Close()
	c.scratch, err = cache.Scratch()
	if err != nil {
		return 0, err
	}
	if err := c.prepare(); err != nil {
		return 0, err
	}
	sources.ConfDir = c.path(confDir)
	err = c.linkResources(ctx, cache)
	sources.Close()
	if err != nil {
		return 0, err
	}
	return c.execute(ctx)
}

func (c *container) readEnvironment() (err error) {
	for _, pair := range c.Environ {
		name, value, _ := strings.Cut(pair, "=")
		c.env[name] = value
	}
	c.node, err = readNode(c.env)
	if err != nil {
		return err
	}
	c.spec, err = ReadSpec(c.env)
	if err != nil || c.spec.MasterSecret == nil {
		return err
	}
	id, idError := model.ParseContainerID(c.env["HEDDLE_CONTAINER_ID"])
	earlier, attemptError := strconv.ParseInt(c.env["HEDDLE_TASK_ATTEMPT"], 10, 32)
	c.spec.Container = ContainerID(c.spec.GetContainer().GetAttempt().GetApp(), int32(earlier)+1, id)
	return cmp.Or(idError, attemptError)
}

func (c *container) prepare() error {
	for _, dir := range []string{filepath.Join(c.Dir, "tmp"), c.path(logDir), c.path(localDir)} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	tokens, err := hadoopconf.ParseTokens(c.spec.GetContext().GetTokens())
	if err != nil {
		return err
	}
	if c.spec.MasterSecret != nil {
		tokens.Put(Token(hadooppb.Protocol_PROTOCOL_MASTER, c.spec.GetMasterClaims(), c.spec.GetMasterSecret(), c.spec.GetContainer().GetAttempt().GetAttempt()))
	}
	return cmp.Or(
		hadoopconf.Write(c.path(confDir), c.node.SiteDir, c.spec.GetServers()),
		os.WriteFile(c.path(tokenFile), tokens.Encode(), 0o600),
		os.WriteFile(c.path(scriptFile), []byte(script(c.spec.GetContext(), c.path(logDir), c.fixedVariables())), 0o600),
	)
}

func (c *container) linkResources(ctx context.Context, cache *localize.Cache) error {
	// No link may be made through another, which would put it in the cache.
	work, err := os.OpenRoot(c.Dir)
	if err != nil {
		return err
	}
	defer work.Close()
	for _, named := range c.spec.GetContext().GetResources() {
		path, err := cache.Get(ctx, resourceOf(named.GetResource()))
		if err != nil {
			return err
		}
		if err := cmp.Or(work.MkdirAll(filepath.Dir(named.GetLink()), 0o700), work.Symlink(path, named.GetLink())); err != nil {
			return err
		}
	}
	return cache.Trim()
}

func resourceOf(r *hadooppb.LocalResource) *localize.Resource {
	location := &url.URL{Scheme: r.GetUrl().GetScheme(), Host: r.GetUrl().GetHost(), Path: r.GetUrl().GetPath()}
	if port := r.GetUrl().GetPort(); port > 0 {
		location.Host += ":" + strconv.Itoa(int(port))
	}
	return &localize.Resource{URL: location, Modified: time.UnixMilli(r.GetModified()), Unpack: r.GetType() == hadooppb.LocalResourceType_RESOURCE_ARCHIVE}
}

// fixedVariables are those that the container cannot set for itself.
func (c *container) fixedVariables() map[string]string {
	host, port, _ := net.SplitHostPort(c.node.Address) // The node wrote it.
	fixed := map[string]string{
		"CONTAINER_ID": ContainerName(c.spec.GetContainer()), "USER": c.spec.GetUser(), "LOGNAME": c.spec.GetUser(),
		"NM_HOST": host, "NM_PORT": port, "NM_HTTP_PORT": port,
		"PWD": c.Dir, "LOCAL_DIRS": c.path(localDir), "LOG_DIRS": c.path(logDir),
		hadoopconf.TokenFileVariable: c.path(tokenFile),
	}
	if c.spec.MasterSecret != nil {
		fixed["APP_SUBMIT_TIME_ENV"] = strconv.FormatInt(c.spec.GetSubmitTime(), 10)
		fixed["MAX_APP_ATTEMPTS"] = strconv.Itoa(int(c.spec.GetMaxAttempts()))
		fixed["APPLICATION_WEB_PROXY_BASE"] = ProxyPrefix + AppName(c.spec.GetContainer().GetAttempt().GetApp())
	}
	return fixed
}

// environ leaves out the spec, and a master's credential: the gateway drives its app for it.
func (c *container) environ() (environ []string) {
	env := maps.Clone(c.env)
	for name, value := range c.env {
		if name, inherited := strings.CutPrefix(name, inheritedPrefix); inherited && env[name] == "" {
			env[name] = value
		}
	}
	if env["JAVA_HOME"] == "" {
		env["JAVA_HOME"] = javaHome()
	}
	maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasPrefix(name, variablePrefix) || model.SetForMaster(name) })
	maps.Copy(env, c.fixedVariables())
	// Hadoop would otherwise name the account, which may be one that several users share.
	env["HADOOP_USER_NAME"] = c.spec.GetUser()
	env["HADOOP_CONF_DIR"], env["YARN_CONF_DIR"] = c.path(confDir), c.path(confDir)
	for name, value := range env {
		environ = append(environ, name+"="+value)
	}
	return environ
}

func (c *container) execute(ctx context.Context) (int, error) {
	cmd := exec.CommandContext(ctx, "bash", c.path(scriptFile))
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Dir, c.environ(), c.Stdout, c.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	var forwarding sync.WaitGroup
	defer forwarding.Wait()
	done := make(chan struct{})
	defer close(done)
	forwarding.Go(func() { (&logForwarder{dir: c.path(logDir), stdout: c.Stdout, stderr: c.Stderr}).run(done) })
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	return ExitCode(cmd.ProcessState), nil
}

// javaHome returns that of the java on the path, or "". Programs start Java as $JAVA_HOME/bin/java.
func javaHome() string {
	java, err := exec.LookPath("java")
	if err == nil {
		java, err = filepath.EvalSymlinks(java)
	}
	if err != nil {
		return ""
	}
	return filepath.Dir(filepath.Dir(java))
}

// ExitCode returns a process's status as a shell gives it.
func ExitCode(state *os.ProcessState) int {
	if status, _ := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
