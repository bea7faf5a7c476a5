package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/resource"
)

const (
	askName      = "worker"
	pollInterval = 200 * time.Millisecond
	// maxFailures ends an app whose workers keep failing, which would otherwise replace them for ever.
	maxFailures = 10
)

// master keeps nothing that it could not learn again from its driver and its folder, so it can be
// killed at any time.
type master struct {
	driver *client.Driver
	dir    folder
	worker client.Process
	// working and leaving are the live containers.
	working, leaving map[client.ContainerID]bool
	wanted, stated   int
	failures         int
}

func runMaster(ctx context.Context, dir folder) error {
	worker, err := command("worker", dir)
	if err != nil {
		return err
	}
	heddle, err := connect()
	if err != nil {
		return err
	}
	defer heddle.Close()
	driver, err := heddle.DriveAsMaster(ctx)
	if err != nil {
		return err
	}
	log.Printf("process %d is the master", os.Getpid())
	m := &master{
		driver: driver, dir: dir, worker: client.Process{Command: worker},
		working: map[client.ContainerID]bool{}, leaving: map[client.ContainerID]bool{}, wanted: dir.workers(2), stated: -1,
	}
	for {
		if err := m.catchUp(ctx); err != nil {
			return err
		}
		if m.failures >= maxFailures {
			return driver.Finish(ctx, client.StateFailed, "its workers keep failing")
		}
		if m.wanted == 0 && len(m.working)+len(m.leaving) == 0 {
			return m.finish(ctx)
		}
		if err := m.scale(ctx); err != nil {
			return err
		}
	}
}

// catchUp handles events for one interval, and then reads how many workers are wanted.
func (m *master) catchUp(ctx context.Context) error {
	interval, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	for {
		event, err := m.driver.Next(interval)
		if errors.Is(err, context.DeadlineExceeded) {
			m.wanted = m.dir.workers(m.wanted)
			return nil
		} else if err != nil {
			return err
		}
		if err := m.handle(ctx, event); err != nil {
			return err
		}
	}
}

func (m *master) handle(ctx context.Context, event client.Event) error {
	switch event := event.(type) {
	case client.Grant:
		return m.take(ctx, event)
	case client.Mark:
		if !event.Master {
			log.Printf("%s is marked, and has %s to checkpoint", event.Container, time.Until(event.Deadline).Round(time.Second))
			return m.dismiss(event.Container)
		}
	case client.Completion:
		log.Printf("%s ended: %s", event.Container, event.Outcome)
		delete(m.working, event.Container)
		delete(m.leaving, event.Container)
		if event.Outcome == client.OutcomeFailed || event.Outcome == client.OutcomeOutOfMemory {
			m.failures++
		}
	}
	return nil
}

func (m *master) take(ctx context.Context, grant client.Grant) error {
	switch {
	case grant.Launched && m.dir.dismissed(grant.Container):
		m.leaving[grant.Container] = true
	case grant.Launched:
		log.Printf("%s was taken over", grant.Container)
		m.working[grant.Container] = true
	case len(m.working) >= m.wanted: // It was on its way when the total was lowered.
		return m.driver.Release(ctx, grant.Container)
	default:
		log.Printf("%s starts on %s", grant.Container, grant.Node)
		m.working[grant.Container] = true
		return m.driver.Launch(ctx, grant.Container, m.worker)
	}
	return nil
}

// scale dismisses the workers that are too many, and asks for those that are too few.
func (m *master) scale(ctx context.Context) error {
	for container := range m.working {
		if len(m.working) > m.wanted {
			if err := m.dismiss(container); err != nil {
				return err
			}
		}
	}
	total := m.driver.Spent(askName) + m.wanted
	if total == m.stated {
		return nil
	}
	m.stated = total
	return m.driver.SetAsks(ctx, client.Ask{
		Name: askName, Total: total,
		Resources: resource.List{resource.CPU: resource.Core, resource.Memory: 128 * resource.MiB},
	})
}

// dismiss has a worker checkpoint and exit. Release would stop it too, but would not wait for it.
func (m *master) dismiss(container client.ContainerID) error {
	delete(m.working, container)
	m.leaving[container] = true
	return m.dir.dismiss(container)
}

func (m *master) finish(ctx context.Context) error {
	sum, workers, err := m.dir.sum()
	if err != nil {
		return err
	}
	pi := 4 * float64(sum.Hits) / float64(max(sum.Samples, 1))
	return m.driver.Finish(ctx, client.StateSucceeded, fmt.Sprintf("pi is about %.5f, from %d samples by %d workers", pi, sum.Samples, workers))
}
