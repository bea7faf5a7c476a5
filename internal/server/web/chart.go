package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
)

// bandsShown is how many children have a band of their own.
const bandsShown = 6

// chartForm is one queue's past in one kind. Every series has a value for each of Times.
type chartForm struct {
	Kind  resource.Name `json:"kind"`
	Times []float64     `json:"times"`
	// Step is the longest that two samples should be apart, in seconds. Much more is a gap.
	Step      float64   `json:"step"`
	Allocated []float32 `json:"allocated"`
	Pending   []float32 `json:"pending"`
	Share     []float32 `json:"share"`
	// Bands are the parts of Allocated that its busiest children had, in the order of the file.
	Bands []band `json:"bands"`
}

type band struct {
	Path      config.Path `json:"path"`
	Allocated []float32   `json:"allocated"`
}

func (d *Dashboard) chart(ctx context.Context, r request) (*chartForm, error) {
	b, queue, err := d.findQueue(ctx, r)
	if err != nil {
		return nil, err
	}
	minutes, err := r.number("minutes", 60)
	if err != nil {
		return nil, err
	}
	kind := resource.Name(r.Get("resource"))
	if !slices.Contains(b.kinds, kind) {
		kind = resource.CPU
	}
	renames := r.renames()
	paths := renames.lineageOf(queue.Path)
	frames, step := d.history.frames(time.Now(), paths, time.Duration(min(minutes, 60))*time.Minute)
	n := len(frames)
	form := &chartForm{
		Kind: kind, Step: step.Seconds(), Bands: bandsOf(queue, renames, kind, frames),
		Times: make([]float64, n), Allocated: make([]float32, n), Pending: make([]float32, n), Share: make([]float32, n),
	}
	for i, f := range frames {
		then, _ := f.read(paths, kind)
		form.Times[i], form.Allocated[i], form.Pending[i], form.Share[i] = seconds(f.at), then.allocated, then.pending, then.share
	}
	return form, nil
}

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

func bandsOf(queue *queueNode, renames renames, kind resource.Name, frames []*frame) []band {
	bands, totals := []band{}, map[config.Path]float32{}
	for _, child := range queue.children {
		paths, allocated := renames.lineageOf(child.Path), make([]float32, len(frames))
		for i, f := range frames {
			then, _ := f.read(paths, kind) // One that was left out was among the idlest.
			allocated[i] = then.allocated
			totals[child.Path] += then.allocated
		}
		if totals[child.Path] > 0 || len(queue.children) <= bandsShown {
			bands = append(bands, band{child.Path, allocated})
		}
	}
	if len(bands) <= bandsShown {
		return bands
	}
	busiest := slices.SortedStableFunc(slices.Values(bands), func(x, y band) int { return cmp.Compare(totals[y.Path], totals[x.Path]) })[:bandsShown]
	return slices.DeleteFunc(bands, func(x band) bool {
		return !slices.ContainsFunc(busiest, func(y band) bool { return x.Path == y.Path })
	})
}
