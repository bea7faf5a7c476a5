// Gang runs ranks that wait for each other, as those of a training job do. Started one by one in a
// busy cluster, the first would hold their room for ever; as a gang they all start or none does.
// The nodes must see this directory.
//
//	go run ./examples/gang -ranks 4
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/resource"
)

// Each rank signs in and waits for the others. Rank 0 then writes down who met.
const script = `
echo "rank $HEDDLE_TASK_INDEX of $HEDDLE_GANG_SIZE on $HEDDLE_NODE" > "$HEDDLE_TASK_INDEX.part"
mv "$HEDDLE_TASK_INDEX.part" "$HEDDLE_TASK_INDEX.rank"
until set -- *.rank; [ $# -eq "$HEDDLE_GANG_SIZE" ]; do sleep 0.1; done
if [ "$HEDDLE_TASK_INDEX" -eq 0 ]; then cat "$@" > roll; fi
`

func main() {
	log.SetFlags(0)
	queue := flag.String("queue", "", "the queue to ask for")
	ranks := flag.Int("ranks", 4, "how many tasks")
	flag.Parse()
	if err := run(context.Background(), *queue, *ranks); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, queue string, ranks int) error {
	options, err := client.OptionsFromEnv()
	if err != nil {
		return err
	}
	heddle, err := client.New(options)
	if err != nil {
		return err
	}
	defer heddle.Close()
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(here, "gang-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	admission, err := heddle.Submit(ctx, client.Job{
		Name: "gang", Queue: queue, Gang: true,
		Tasks: []client.TaskGroup{{
			Name:      "rank",
			Count:     ranks,
			Resources: resource.List{resource.CPU: resource.Core / 4, resource.Memory: 64 * resource.MiB},
			Command:   []string{"sh", "-ec", script},
			Workdir:   dir,
			Timeout:   5 * time.Minute,
		}},
	})
	if err != nil {
		return err
	}
	why, err := heddle.Why(ctx, admission.ID)
	if err != nil {
		return err
	}
	if why.Reason == client.ReasonNeverFits {
		return errors.Join(fmt.Errorf("%s can never start: %s", admission.ID, why.Message), heddle.Kill(ctx, admission.ID, why.Message))
	} else if why.Reason != "" {
		fmt.Printf("%s waits: %s\n", admission.ID, why.Message)
	}

	app, err := heddle.Wait(ctx, admission.ID)
	if err != nil {
		return err
	}
	if app.State != client.StateSucceeded {
		return fmt.Errorf("%s %s: %s", app.ID, app.State, app.Message)
	}
	roll, err := os.ReadFile(filepath.Join(dir, "roll"))
	fmt.Print(string(roll))
	return err
}
