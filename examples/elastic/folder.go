package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/client"
)

// folder is the directory that the user, the master and the workers share.
type folder string

// tally is a worker's checkpoint.
type tally struct{ Samples, Hits int64 }

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// workers returns how many the user wants, or otherwise if they have not said or are in mid-write.
func (f folder) workers(otherwise int) int {
	text, _ := os.ReadFile(f.path("workers"))
	if count, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && count >= 0 {
		return count
	}
	return otherwise
}

func (f folder) dismiss(worker client.ContainerID) error {
	return os.WriteFile(f.path(string(worker)+".stop"), nil, 0o600)
}

// dismissed is also true once the folder has gone, since work could then not be saved.
func (f folder) dismissed(worker client.ContainerID) bool {
	if _, err := os.Stat(string(f)); err != nil {
		return true
	}
	_, err := os.Stat(f.path(string(worker) + ".stop"))
	return err == nil
}

// save replaces a checkpoint whole, so that a kill never leaves half of one.
func (f folder) save(worker client.ContainerID, count tally) error {
	data, err := json.Marshal(count)
	if err != nil {
		return err
	}
	path := f.path(string(worker) + ".json")
	if err := os.WriteFile(path+".part", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".part", path)
}

func (f folder) sum() (sum tally, workers int, err error) {
	entries, err := os.ReadDir(string(f))
	if err != nil {
		return sum, 0, err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		var count tally
		data, err := os.ReadFile(f.path(entry.Name()))
		if err == nil {
			err = json.Unmarshal(data, &count)
		}
		if err != nil {
			return sum, 0, err
		}
		sum.Samples, sum.Hits, workers = sum.Samples+count.Samples, sum.Hits+count.Hits, workers+1
	}
	return sum, workers, nil
}
