package web

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/atomicfile"
	"github.com/heddle-sched/heddle/resource"
)

// The file is written once in saveStep, and once more slowly for each saveBytes that it has.
const (
	saveStep  = time.Minute
	saveBytes = 4 << 20
)

// chartFile is a copy of the history on disk. It is not in the store, where it would outweigh the
// cluster's own state, and nothing but an hour of charts is lost with it.
type chartFile struct {
	*Dashboard
	saved, due time.Time
}

// savedFrame has Paths only where they differ from those of the frame before.
type savedFrame struct {
	Series   int
	At       time.Time
	Kinds    []resource.Name
	Paths    []config.Path
	Readings [][3]float32
}

func (d *Dashboard) openChartFile() *chartFile {
	f := &chartFile{Dashboard: d, due: time.Now().Add(saveStep)}
	if d.options.ChartFile == "" {
		return f
	}
	content, err := os.ReadFile(d.options.ChartFile)
	if err == nil {
		err = d.history.decode(content)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.options.Logger.Warn("the dashboard's charts start afresh, since their file cannot be read", "path", d.options.ChartFile, "error", err)
	}
	return f
}

// saveIfDue leaves the disk alone while the cluster is idle. Only Run records samples, so it needs no lock.
func (f *chartFile) saveIfDue() {
	if time.Now().After(f.due) && f.history.changed.After(f.saved) {
		f.save()
	}
}

func (f *chartFile) save() {
	if f.options.ChartFile == "" {
		return
	}
	content, err := f.history.encode()
	if err == nil {
		err = atomicfile.Write(f.options.ChartFile, content, 0o600)
	}
	if err != nil {
		f.options.Logger.Warn("the dashboard's charts could not be saved", "path", f.options.ChartFile, "error", err)
	}
	f.saved = time.Now()
	f.due = f.saved.Add(saveStep * time.Duration(1+len(content)/saveBytes))
}

func (h *history) encode() ([]byte, error) {
	var saved []savedFrame
	var paths []config.Path
	for s, series := range h.series {
		for _, f := range series.frames {
			next := savedFrame{Series: s, At: f.at, Kinds: f.kinds, Readings: make([][3]float32, len(f.readings))}
			if !slices.Equal(f.paths, paths) {
				next.Paths, paths = f.paths, f.paths
			}
			for i, r := range f.readings {
				next.Readings[i] = [3]float32{r.allocated, r.pending, r.share}
			}
			saved = append(saved, next)
		}
	}
	var content bytes.Buffer
	err := gob.NewEncoder(&content).Encode(saved)
	return content.Bytes(), err
}

// decode adds the saved frames, up to the first that makes no sense.
func (h *history) decode(content []byte) error {
	var saved []savedFrame
	if err := gob.NewDecoder(bytes.NewReader(content)).Decode(&saved); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	var paths []config.Path
	for _, s := range saved {
		if s.Paths != nil {
			paths = s.Paths
		}
		if s.Series < 0 || s.Series >= len(h.series) || len(s.Readings) != len(paths)*len(s.Kinds) || s.At.After(time.Now()) {
			return errors.New("a sample is damaged, or dated in the future")
		}
		f := &frame{at: s.At, kinds: s.Kinds, paths: paths, readings: make([]reading, len(s.Readings))}
		for i, r := range s.Readings {
			f.readings[i] = reading{r[0], r[1], r[2]}
		}
		h.series[s.Series].frames = append(h.series[s.Series].frames, f)
	}
	return nil
}
