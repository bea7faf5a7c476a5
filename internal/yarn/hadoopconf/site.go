// Package hadoopconf writes what Hadoop's programs read to find a cluster and get into it: a
// configuration directory, and a file of tokens.
package hadoopconf

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/internal/atomicfile"
	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
)

const (
	yarnSite = "yarn-site.xml"
	// includedSite is the site's own yarn-site.xml, in a directory that Write has filled.
	includedSite = "yarn-site-included.xml"
	header       = xml.Header + "<!-- Written by Heddle, over any changes. -->\n<configuration xmlns:xi=\"http://www.w3.org/2001/XInclude\">\n"
)

// SiteDir returns the site's own configuration directory, as this process's environment names it, or "".
func SiteDir() string {
	for _, variable := range []string{"HADOOP_CONF_DIR", "YARN_CONF_DIR"} {
		if dir := os.Getenv(variable); dir != "" {
			return dir
		}
	}
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		return filepath.Join(home, "etc", "hadoop")
	}
	return ""
}

// Write fills dir with a configuration that leads to the servers, and has all the other settings in
// the directory site, unless that is "". It replaces no yarn-site.xml but its own.
func Write(dir, site string, servers []*hadooppb.Server) error {
	path := filepath.Join(dir, yarnSite)
	if _, err := os.Lstat(path); err == nil && !isOwn(path) {
		return fmt.Errorf("%s was not written by Heddle: name another directory", path)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if site != "" {
		site, err := filepath.Abs(site)
		if err == nil {
			err = link(dir, site)
		}
		if err != nil {
			return fmt.Errorf("read the site's Hadoop configuration: %w", err)
		}
	}
	// A later value replaces an earlier one, unless that is final. So the site can change the
	// defaults, and not the addresses.
	out := bytes.NewBufferString(header)
	writeProperties(out, defaults(), false)
	writeProperties(out, addresses(servers), true)
	if _, err := os.Stat(filepath.Join(dir, includedSite)); err == nil {
		fmt.Fprintf(out, "  <xi:include href=%q/>\n", includedSite)
	}
	out.WriteString("</configuration>\n")
	return atomicfile.Write(path, out.Bytes(), 0o600)
}

// TokenService returns the name by which a client picks its token for these servers. It has their
// IP addresses, since that is what Hadoop compares by default, and their names for a site that has it
// compare those.
func TokenService(ctx context.Context, servers []*hadooppb.Server) string {
	var names []string
	for _, server := range servers {
		names = append(names, server.GetAddress())
		host, port, _ := net.SplitHostPort(server.GetAddress()) // The server wrote it.
		ips, _ := net.DefaultResolver.LookupHost(ctx, host)     // A name that is not known here cannot be dialled either.
		for _, ip := range ips {
			names = append(names, ip+":"+port)
		}
	}
	return strings.Join(slices.Compact(names), ",")
}

type property struct {
	XMLName xml.Name `xml:"property"`
	Name    string   `xml:"name"`
	Value   string   `xml:"value"`
	Final   bool     `xml:"final,omitempty"`
}

func writeProperties(out *bytes.Buffer, pairs [][2]string, final bool) {
	for _, pair := range pairs {
		encoded, _ := xml.Marshal(property{Name: pair[0], Value: pair[1], Final: final}) // Strings always encode.
		fmt.Fprintf(out, "  %s\n", encoded)
	}
}

// defaults have clients come back soon after a restart, where Hadoop's own would wait up to 30 seconds.
func defaults() [][2]string {
	return [][2]string{
		{"yarn.resourcemanager.connect.retry-interval.ms", "1000"},
		{"yarn.client.nodemanager-connect.retry-interval-ms", "1000"},
		{"yarn.client.failover-sleep-base-ms", "500"},
		{"yarn.client.failover-sleep-max-ms", "2000"},
	}
}

const managerPrefix = "yarn.resourcemanager."

func addresses(servers []*hadooppb.Server) [][2]string {
	of := func(server *hadooppb.Server, suffix string) [][2]string {
		return [][2]string{
			{managerPrefix + "address" + suffix, server.GetAddress()},
			{managerPrefix + "scheduler.address" + suffix, server.GetAddress()},
			{managerPrefix + "admin.address" + suffix, server.GetAddress()},
			{managerPrefix + "webapp.address" + suffix, server.GetHttpAddress()},
			{managerPrefix + "webapp.https.address" + suffix, server.GetHttpAddress()},
		}
	}
	pairs := append(of(servers[0], ""),
		[2]string{managerPrefix + "ha.enabled", strconv.FormatBool(len(servers) > 1)},
		[2]string{"yarn.timeline-service.enabled", "false"},
		[2]string{"yarn.federation.enabled", "false"},
		[2]string{"yarn.web-proxy.address", ""},
	)
	if len(servers) == 1 {
		return pairs
	}
	var ids []string
	for i, server := range servers {
		ids = append(ids, "heddle"+strconv.Itoa(i+1))
		pairs = append(pairs, of(server, "."+ids[i])...)
	}
	return append(pairs, [2]string{managerPrefix + "ha.rm-ids", strings.Join(ids, ",")})
}

// link puts a link to each of the site's files in dir. The site may be a directory that Write has
// filled, or dir itself, and then only what that had from its own site is taken.
func link(dir, site string) error {
	entries, err := os.ReadDir(site)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, target := entry.Name(), filepath.Join(site, entry.Name())
		if name == yarnSite && isOwn(target) {
			continue
		}
		if name == yarnSite {
			name = includedSite
		}
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func isOwn(path string) bool {
	content, err := os.ReadFile(path)
	return err == nil && bytes.HasPrefix(content, []byte(header))
}
