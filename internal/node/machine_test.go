package node

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/resource"
)

func TestWhomATaskRunsAs(t *testing.T) {
	root, ann := login{name: "root"}, login{name: "ann", Account: supervisor.Account{UID: 1000}}
	for _, c := range []struct {
		self    login
		options Options
		owner   config.User
		want    string
	}{
		{ann, Options{}, "ann", "as ann"},
		{ann, Options{}, "bob", "--shared-account"},
		{ann, Options{}, "root", "--shared-account"},
		{ann, Options{SharedAccount: true}, "bob", "as ann"},
		{ann, Options{AllowRoot: true}, "root", "only an agent that is root"},
		{root, Options{}, "root", "--allow-root"},
		{root, Options{AllowRoot: true}, "root", "as root"},
		{root, Options{Starter: "root"}, "root", "as root"},
		{root, Options{Starter: "root"}, "no-such-user", "has no account"},
		{root, Options{AllowRoot: true}, "0", "has no account"},
		{root, Options{}, "--help", "has no account"},
		{root, Options{SharedAccount: true}, "bob", "everyone's commands as root"},
		{root, Options{UnknownUsersAs: "root"}, "bob", "it is root"},
		{root, Options{UnknownUsersAs: "no-such-user"}, "bob", "no such account"},
	} {
		var as login
		accounts, err := newAccounts(&c.options, c.self)
		if err == nil {
			as, err = accounts.loginFor(t.Context(), c.owner)
		}
		got := "as " + as.name
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("an agent of %s with %+v, for %s: %s, want %s", c.self.name, c.options, c.owner, got, c.want)
		}
	}
}

func TestGPUsAreDetected(t *testing.T) {
	const unset = "unset"
	for _, c := range []struct{ driver, visible, given, want string }{
		{"", unset, "", "0 []"},
		{"echo 0; echo 1", unset, "", "2 [0 1]"},
		{"echo 0; echo 1", unset, "gpu=1", "1 [0]"},
		{"echo 0; echo 1", unset, "gpu=0", "0 []"},
		{"echo 0; echo 1", unset, "gpu=3", "is to offer 3 GPUs, but can see 2"},
		{"echo No devices were found; exit 6", unset, "", "0 []"},
		{"", unset, "gpu=2", "2 [0 1]"},
		{"echo 0; echo 1", "3, GPU-a,3", "", "2 [3 GPU-a]"},
		{"echo 0; echo 1", "-1", "", "0 []"},
		{"echo 0; echo 1", "", "", "0 []"},
	} {
		bin := t.TempDir()
		t.Setenv("PATH", bin)
		if c.driver != "" {
			must(t, os.WriteFile(filepath.Join(bin, "nvidia-smi"), []byte("#!/bin/sh\n"+c.driver), 0o700))
		}
		if t.Setenv(gpuVariable, c.visible); c.visible == unset {
			must(t, os.Unsetenv(gpuVariable))
		}
		given, err := resource.ParseList(c.given)
		must(t, err)
		offered, gpus, err := detect(t.Context(), given, slog.New(slog.DiscardHandler))
		got := fmt.Sprint(offered[resource.GPU], gpus)
		if err != nil {
			got = err.Error()
		} else if offered[resource.CPU] <= 0 || offered[resource.Memory] <= 0 {
			t.Errorf("the machine has %s", offered)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: %s", c, got)
		}
	}
}
