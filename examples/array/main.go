// Array compresses files on a cluster, with one task for each. The nodes must see this directory.
//
//	go run ./examples/array *.log
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/resource"
)

// Every task is given all the names, and picks its own. A task that runs again starts afresh.
const script = `shift "$HEDDLE_TASK_INDEX" && gzip < "$1" > "$1.gz.part" && mv -- "$1.gz.part" "$1.gz"`

func main() {
	log.SetFlags(0)
	queue := flag.String("queue", "", "the queue to ask for")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("usage: array [-queue QUEUE] FILE...")
	}
	if err := run(*queue, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(queue string, files []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	options, err := client.OptionsFromEnv()
	if err != nil {
		return err
	}
	heddle, err := client.New(options)
	if err != nil {
		return err
	}
	defer heddle.Close()

	admission, err := heddle.Submit(ctx, client.Job{
		Name: "array", Queue: queue,
		Tasks: []client.TaskGroup{{
			Name:      "gzip",
			Count:     len(files),
			Resources: resource.List{resource.CPU: resource.Core / 2, resource.Memory: 64 * resource.MiB},
			Command:   append([]string{"sh", "-c", script, "gzip"}, files...),
			Workdir:   here,
			Retries:   1,
		}},
	})
	if err != nil {
		return err
	}
	for app, err := range heddle.Watch(ctx, admission.ID) {
		if errors.Is(err, context.Canceled) {
			return errors.Join(err, kill(heddle, admission.ID))
		} else if err != nil {
			return err
		}
		fmt.Printf("%s %s: %d of %d done\n", app.ID, app.State, app.Tasks.Succeeded, len(files))
		if app.State.Finished() && app.State != client.StateSucceeded {
			return errors.New(app.Message)
		}
	}
	return nil
}

// kill follows an interrupt, since an app outlives the program that submitted it.
func kill(heddle *client.Client, id client.AppID) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return heddle.Kill(ctx, id, "interrupted")
}
