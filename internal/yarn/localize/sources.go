package localize

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"time"

	"github.com/colinmarc/hdfs/v2"
	hdfsconf "github.com/colinmarc/hdfs/v2/hadoopconf"
)

const (
	defaultNameNodePort = "8020"
	nameNodeTimeout     = time.Minute
)

// Sources opens the file systems that resources may be in.
type Sources struct {
	// User is whom HDFS is told of, and ConfDir has the site's core-site.xml and hdfs-site.xml.
	User, ConfDir string

	clients map[string]*hdfs.Client
}

// Open is an Opener.
func (s *Sources) Open(location *url.URL) (fs.FS, error) {
	switch location.Scheme {
	case "file":
		return os.DirFS("/"), nil
	case "hdfs":
		client, err := s.connect(location)
		return hdfsFS{client}, err
	}
	return nil, fmt.Errorf("a node fetches from file:// and hdfs://, and not from %s://", location.Scheme)
}

func (s *Sources) connect(location *url.URL) (*hdfs.Client, error) {
	if client := s.clients[location.Host]; client != nil {
		return client, nil
	}
	options, err := s.options(location)
	if err != nil {
		return nil, err
	}
	client, err := hdfs.NewClient(options)
	if err != nil {
		return nil, err
	}
	if s.clients == nil {
		s.clients = map[string]*hdfs.Client{}
	}
	s.clients[location.Host] = client
	return client, nil
}

// options reads the URL's host as a name service if the site has one of that name.
func (s *Sources) options(location *url.URL) (hdfs.ClientOptions, error) {
	conf, err := hdfsconf.Load(s.ConfDir)
	if err != nil {
		return hdfs.ClientOptions{}, err
	}
	options := hdfs.ClientOptionsFromConf(conf)
	options.User, options.NamenodeReadTimeout = s.User, nameNodeTimeout
	switch service := conf.NamenodesForNameservice(location.Host); {
	case options.KerberosClient != nil:
		return options, errors.New("this HDFS needs Kerberos, which is not supported")
	case len(service) > 0:
		options.Addresses = service
	case location.Host != "":
		options.Addresses = []string{net.JoinHostPort(location.Hostname(), cmp.Or(location.Port(), defaultNameNodePort))}
	}
	return options, nil
}

// Close ends the connections.
func (s *Sources) Close() {
	for _, client := range s.clients {
		_ = client.Close() // It has only read.
	}
}

type hdfsFS struct{ client *hdfs.Client }

func (h hdfsFS) Open(name string) (fs.File, error) {
	file, err := h.client.Open("/" + name)
	if err != nil {
		return nil, err
	}
	return hdfsFile{file}, nil
}

func (h hdfsFS) ReadDir(name string) ([]fs.DirEntry, error) {
	infos, err := h.client.ReadDir("/" + name)
	entries := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		entries[i] = fs.FileInfoToDirEntry(info)
	}
	return entries, err
}

type hdfsFile struct{ *hdfs.FileReader }

func (f hdfsFile) Stat() (fs.FileInfo, error) { return f.FileReader.Stat(), nil }
