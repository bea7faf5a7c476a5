// Package launch starts a YARN container as a NodeManager would, from inside an ordinary task. The
// gateway makes the task's process with Process, the node adds Node's variables, and Run is what runs.
package launch

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/yarn/hadoopconf"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Command is the first argument of the program heddle, when it is to call Run.
const Command = "yarn-container"

// ProxyPrefix and an app's name make the path on the server's HTTP port that leads to its pages.
const ProxyPrefix = "/proxy/"

// The labels of a node that takes YARN's containers.
const (
	// NodeLabel is "true", for selectors to match.
	NodeLabel = "heddle/yarn"
	// AddressLabel has the HOST:PORT of its relay.
	AddressLabel = "heddle/yarn-address"
)

const (
	variablePrefix = "HEDDLE_YARN_"
	// specVariable is followed by a number. A spec is in several, since each has a limit, and is not
	// among the arguments, which other users can read.
	specVariable = variablePrefix + "SPEC_"
	specChunk    = 100 << 10

	programVariable   = variablePrefix + "PROGRAM"
	addressVariable   = variablePrefix + "ADDRESS"
	siteVariable      = variablePrefix + "SITE"
	cacheVariable     = variablePrefix + "CACHE"
	cacheSizeVariable = variablePrefix + "CACHE_SIZE"
	// inheritedPrefix is followed by the name of one of the agent's own variables.
	inheritedPrefix = variablePrefix + "ENV_"
)

// Node is what a node tells the containers that it runs.
type Node struct {
	// Program is the path of heddle, and Address that of the relay.
	Program, Address string
	// SiteDir has the site's Hadoop configuration, or is empty.
	SiteDir string
	// CacheDir has a cache for each user, of up to CacheSize bytes.
	CacheDir  string
	CacheSize int64
}

// Environment returns the variables for the node to give its tasks. Among them are those of this process
// that say where Java and Hadoop are, which a NodeManager also passes on.
func (n *Node) Environment() map[string]string {
	env := map[string]string{
		programVariable: n.Program, addressVariable: n.Address, siteVariable: n.SiteDir,
		cacheVariable: n.CacheDir, cacheSizeVariable: strconv.FormatInt(n.CacheSize, 10),
	}
	for _, name := range []string{"JAVA_HOME", "HADOOP_HOME", "HADOOP_COMMON_HOME", "HADOOP_HDFS_HOME", "HADOOP_YARN_HOME", "LANG", "TZ"} {
		if value := os.Getenv(name); value != "" {
			env[inheritedPrefix+name] = value
		}
	}
	return env
}

func readNode(env map[string]string) (Node, error) {
	size, err := strconv.ParseInt(env[cacheSizeVariable], 10, 64)
	if err != nil {
		return Node{}, errors.New("this is not a node that runs with --yarn-listen")
	}
	return Node{Address: env[addressVariable], SiteDir: env[siteVariable], CacheDir: env[cacheVariable], CacheSize: size}, nil
}

// Process returns what a task runs to become the container.
func Process(spec *hadooppb.Launch) (model.Process, error) {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(spec)
	process := model.Process{Command: []string{"/bin/sh", "-c", `exec "$` + programVariable + `" ` + Command}, Env: map[string]string{}}
	for chunk := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, encoded), specChunk) {
		process.Env[specVariable+strconv.Itoa(len(process.Env))] = string(chunk)
	}
	return process, err
}

// ReadSpec is the inverse of Process.
func ReadSpec(env map[string]string) (*hadooppb.Launch, error) {
	var text strings.Builder
	for i := 0; env[specVariable+strconv.Itoa(i)] != ""; i++ {
		text.WriteString(env[specVariable+strconv.Itoa(i)])
	}
	spec := &hadooppb.Launch{}
	encoded, err := base64.StdEncoding.DecodeString(text.String())
	if err != nil || proto.Unmarshal(encoded, spec) != nil || len(spec.GetServers()) == 0 {
		return nil, errors.New("this task was not started by the YARN gateway")
	}
	return spec, nil
}

// WithoutSpec returns a process's variables less those that hold its spec, which has secrets.
func WithoutSpec(env map[string]string) map[string]string {
	env = maps.Clone(env)
	maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasPrefix(name, specVariable) })
	return env
}

// Token returns the token of one attempt, for a protocol. Every attempt of a master is the same task, so
// the gateway cannot hand each its own: it gives the app a secret, from which both sides make it.
func Token(protocol hadooppb.Protocol, claims, secret []byte, attempt int32) *hadooppb.Token {
	kind := map[hadooppb.Protocol]hadoopconf.TokenKind{
		hadooppb.Protocol_PROTOCOL_CLIENT:     hadoopconf.UserToken,
		hadooppb.Protocol_PROTOCOL_MASTER:     hadoopconf.MasterToken,
		hadooppb.Protocol_PROTOCOL_CONTAINERS: hadoopconf.NodeToken,
	}[protocol]
	identifier := binary.BigEndian.AppendUint32(slices.Clone(claims), uint32(attempt))
	return &hadooppb.Token{Identifier: identifier, Password: Password(secret, identifier), Kind: new(string(kind)), Service: new("")}
}

// Password returns the one that a secret gives an identifier.
func Password(secret, identifier []byte) []byte {
	mac := hmac.New(sha256.New, secret)
	mac.Write(identifier)
	return mac.Sum(nil)
}
