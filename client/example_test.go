package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/resource"
)

// These examples run on simulated nodes, whose tasks have a Duration in place of a Command.
func Example() {
	options, err := client.OptionsFromEnv()
	if err != nil {
		log.Fatal(err)
	}
	heddle, err := client.New(options)
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	admission, err := heddle.Submit(ctx, client.Job{
		Name: "etl",
		Tasks: []client.TaskGroup{{
			Count:     10,
			Resources: resource.List{resource.CPU: resource.Core, resource.Memory: 2 * resource.GiB},
			Duration:  time.Millisecond,
		}},
	})
	if err != nil {
		log.Fatal(err)
	}
	app, err := heddle.Wait(ctx, admission.ID)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(app.Name, app.State, "in", app.Queue, "with", app.Tasks.Succeeded, "tasks")
	_ = heddle.Close()
	// Output: etl succeeded in root.default with 10 tasks
}

func ExampleClient_Why() {
	ctx, heddle := context.Background(), exampleClient
	admission, err := heddle.Submit(ctx, client.Job{Tasks: []client.TaskGroup{{Resources: resource.List{resource.GPU: 8}}}})
	if err != nil {
		log.Fatal(err)
	}
	why, err := heddle.Why(ctx, admission.ID)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(why.Reason)
	if why.Reason == client.ReasonNeverFits {
		if err := heddle.Kill(ctx, admission.ID, why.Message); err != nil {
			log.Fatal(err)
		}
	}
	// Output: never-fits
}

func ExampleError() {
	ctx, heddle := context.Background(), exampleClient
	_, err := heddle.Submit(ctx, client.Job{Tasks: []client.TaskGroup{{Resources: resource.List{"gpus": 1}}}})
	if refusal, ok := errors.AsType[*client.Error](err); ok && errors.Is(err, client.ErrInvalid) {
		fmt.Println("fix", refusal.Field)
	}
	// Output: fix tasks[0].resources
}

// This app runs five processes, two at a time.
func ExampleClient_Drive() {
	ctx, heddle := context.Background(), exampleClient
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	admission, err := heddle.Submit(ctx, client.Job{Name: "sweep", Driven: true})
	check(err)
	driver, err := heddle.Drive(ctx, admission.ID)
	check(err)

	ask := client.Ask{Name: "trial", Total: 2, Resources: resource.List{resource.CPU: resource.Core}, Simulated: true}
	check(driver.SetAsks(ctx, ask))
	for driver.Spent(ask.Name) < 5 {
		event, err := driver.Next(ctx)
		check(err)
		switch event := event.(type) {
		case client.Grant:
			check(driver.Launch(ctx, event.Container, client.Process{Duration: time.Millisecond}))
		case client.Completion:
			ask.Total = min(driver.Spent(ask.Name)+2, 5)
			check(driver.SetAsks(ctx, ask))
		}
	}
	check(driver.Finish(ctx, client.StateSucceeded, ""))

	app, err := heddle.Get(ctx, admission.ID)
	check(err)
	fmt.Println(app.State, "after", app.Tasks.Succeeded, "trials")
	// Output: succeeded after 5 trials
}
