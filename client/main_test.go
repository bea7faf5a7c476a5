package client_test

import (
	"context"
	"errors"
	"log"
	"os"
	"testing"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/internal/node/nmsim"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/resource"
)

var exampleClient *client.Client

func TestMain(m *testing.M) {
	if err := withExampleCluster(func() { m.Run() }); err != nil {
		log.Fatal(err)
	}
}

// withExampleCluster names a cluster in the environment for as long as run takes.
func withExampleCluster(run func()) error {
	dir, err := os.MkdirTemp("", "heddle-client-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	manager, err := server.Start(ctx, server.Options{StateDir: dir, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Insecure: true, NoWatch: true})
	if err != nil {
		return err
	}
	defer manager.Close()
	if err := errors.Join(os.Setenv("HEDDLE_SERVER", manager.Addr()), os.Setenv("HEDDLE_INSECURE", "1")); err != nil {
		return err
	}
	if exampleClient, err = client.New(client.Options{Server: manager.Addr(), Insecure: true}); err != nil {
		return err
	}
	defer exampleClient.Close()
	return nmsim.Run(ctx, nmsim.Options{
		Server:  dial.Options{Server: manager.Addr(), Insecure: true},
		Shapes:  []nmsim.Shape{{Count: 1, Resources: resource.List{resource.CPU: 4 * resource.Core, resource.Memory: 16 * resource.GiB}}},
		OnReady: func() { go func() { defer stop(); run() }() },
	})
}
