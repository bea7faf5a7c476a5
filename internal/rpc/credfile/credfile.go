// Package credfile reads and writes credential files. One holds all that a client needs: where
// the servers are, how to recognise them, and the token to show them.
package credfile

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

const (
	// ServerName is in the certificate of every server of every cluster. Clients ask for it in
	// place of the address that they dialled, and the cluster's own CA says whose server it is.
	ServerName = "manager.heddle.internal"
	// AdminName is the name of the admin credential in a server's state directory.
	AdminName = "admin.creds"
)

var tokenForm = regexp.MustCompile(`^[\w-]+\.[\w-]+\.[\w-]+$`)

// File is the content of a credential file.
type File struct {
	// Servers are tried unless the client is told of others.
	Servers []string `yaml:"servers,flow,omitempty"`
	// ServerName, if set, is expected in place of the constant, as of a proxy that ends TLS.
	ServerName string `yaml:"serverName,omitempty"`
	// CA holds the certificates to trust, as PEM.
	CA    string `yaml:"ca"`
	Token string `yaml:"token"`
}

// Load reads a credential file.
func Load(path string) (*File, error) {
	data, err := yamldoc.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, or is not a credential file: %w", path, err)
	}
	return file, nil
}

// Parse reads the content of a credential file.
func Parse(data []byte) (*File, error) {
	doc, err := yamldoc.Parse(data)
	if err != nil {
		return nil, err
	}
	// The general complaint would quote what it found, which is likely to be a bare token.
	if !doc.IsMapping() {
		return nil, errors.New("it must have the keys ca and token")
	}
	fields := doc.Fields("servers", "serverName", "ca", "token")
	ca, token := fields.Require("ca"), fields.Require("token")
	file := &File{
		Servers:    fields.Get("servers").Strings(),
		ServerName: fields.Get("serverName").Text(""),
		CA:         certificates(ca.Text("")),
		Token:      strings.Join(strings.Fields(token.Text("")), ""), // Mail and editors fold long lines.
	}
	if err := doc.Err(); err != nil {
		return nil, err
	}
	const remedy = "copy the file again, whole"
	if !x509.NewCertPool().AppendCertsFromPEM([]byte(file.CA)) {
		ca.Fail("holds no PEM certificate", remedy)
	}
	if !tokenForm.MatchString(file.Token) {
		token.Fail("is not a token", remedy)
	}
	if err := doc.Err(); err != nil {
		return nil, err
	}
	return file, nil
}

// certificates returns the PEM certificates in text, laid out afresh so that they can be compared.
func certificates(text string) string {
	var clean []byte
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			clean = append(clean, pem.EncodeToMemory(block)...)
		}
	}
	return string(clean)
}

// Encode returns the file's text, under a comment of one line that says whose it is.
func (f *File) Encode(about string) string {
	body, _ := yaml.Marshal(f) // Strings always encode.
	return "# A Heddle credential. Keep it secret.\n# " + about + "\n" + string(body)
}

// TLS returns a configuration that accepts only the servers that the file vouches for.
func (f *File) TLS() *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(f.CA))
	return &tls.Config{RootCAs: roots, ServerName: cmp.Or(f.ServerName, ServerName), MinVersion: tls.VersionTLS12}
}

// DefaultStateDir follows the XDG Base Directory Specification. A client that is given no
// credential looks there for the admin's.
func DefaultStateDir() (string, error) {
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "heddle"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no default state directory (%w)", err)
	}
	return filepath.Join(home, ".local", "state", "heddle"), nil
}
