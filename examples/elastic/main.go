// Elastic is a driven app that estimates pi on as many workers as you like, and loses no work when
// they are preempted. The one program submits the app, and is also its master and its workers, so
// the nodes must see it and DIR at the same paths.
//
//	go run ./examples/elastic DIR &
//	echo 6 > DIR/workers   # scale up
//	echo 1 > DIR/workers   # scale down
//	echo 0 > DIR/workers   # finish
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/resource"
)

func main() {
	log.SetFlags(0)
	queue := flag.String("queue", "", "the queue to ask for")
	role := flag.String("role", "", "master or worker, in a container")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: elastic [-queue QUEUE] DIR")
	}
	dir, err := filepath.Abs(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	switch ctx := context.Background(); *role {
	case "master":
		err = runMaster(ctx, folder(dir))
	case "worker":
		err = runWorker(ctx, folder(dir))
	default:
		err = submit(ctx, folder(dir), *queue)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func connect() (*client.Client, error) {
	options, err := client.OptionsFromEnv()
	if err != nil {
		return nil, err
	}
	return client.New(options)
}

// command runs this program in another role.
func command(role string, dir folder) ([]string, error) {
	self, err := os.Executable()
	return []string{self, "-role", role, string(dir)}, err
}

func submit(ctx context.Context, dir folder, queue string) error {
	if err := os.MkdirAll(string(dir), 0o750); err != nil {
		return err
	}
	master, err := command("master", dir)
	if err != nil {
		return err
	}
	heddle, err := connect()
	if err != nil {
		return err
	}
	defer heddle.Close()

	admission, err := heddle.Submit(ctx, client.Job{
		Name: "elastic", Queue: queue,
		Master: &client.TaskGroup{
			Resources: resource.List{resource.CPU: resource.Core / 10, resource.Memory: 128 * resource.MiB},
			Command:   master,
			Retries:   2,
		},
	})
	if err != nil {
		return err
	}
	fmt.Printf("%s submitted; write a number to %s to scale it, or 0 to finish\n", admission.ID, dir.path("workers"))
	app, err := heddle.Wait(ctx, admission.ID)
	if err != nil {
		return err
	}
	if app.State != client.StateSucceeded {
		return errors.New(app.Message)
	}
	fmt.Println(app.Message)
	return nil
}
