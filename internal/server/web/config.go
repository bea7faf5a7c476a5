package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const (
	notesShown    = 50
	settingsShown = 200
)

// Configs is what the dashboard reads of a *reload.Reloader. No method waits.
type Configs interface {
	Status() *heddlev1.ConfigStatus
	History() []*storedv1.Config
	Version(version uint64) (*storedv1.Config, error)
}

type statusForm struct {
	Role    Role    `json:"role"`
	Leader  string  `json:"leader,omitempty"`
	Version string  `json:"version"`
	Now     float64 `json:"now"`
	// Config is the version in force.
	Config  uint64       `json:"config,omitempty"`
	Refusal *refusalForm `json:"refusal,omitempty"`
}

type refusalForm struct {
	At       float64                `json:"at"`
	Problems listed[config.Problem] `json:"problems"`
}

// refusalOf returns nil unless the file on disk stands refused.
func refusalOf(status *heddlev1.ConfigStatus, problems int) *refusalForm {
	if !status.GetRefused() {
		return nil
	}
	refusal := status.GetLastRefusal()
	return &refusalForm{seconds(refusal.GetRefuseTime().AsTime()), firstOf(wire.ReadProblems(refusal.GetProblems()), problems)}
}

// serveStatus never asks the scheduling loop, so that a page can tell a busy server from a lost one.
func (d *Dashboard) serveStatus(w http.ResponseWriter, _ *http.Request) {
	state := d.options.ServerState()
	form := statusForm{Role: state.Role, Leader: state.Leader, Version: d.options.Version, Now: seconds(time.Now())}
	if state.Role == Leading {
		status := state.Term.Configs.Status()
		form.Config, form.Refusal = status.GetCurrent().GetVersion(), refusalOf(status, 1)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(form) // A viewer who has gone needs no answer.
}

type versionsForm struct {
	Path       string       `json:"path"`
	Superseded bool         `json:"superseded"`
	Refusal    *refusalForm `json:"refusal,omitempty"`
	// Versions are newest first.
	Versions []versionForm `json:"versions"`
}

type versionForm struct {
	Version uint64  `json:"version"`
	Applied float64 `json:"applied"`
	Source  string  `json:"source"`
	User    string  `json:"user,omitempty"`
	Summary string  `json:"summary,omitempty"`
}

func newVersionForm(version *heddlev1.ConfigVersion) versionForm {
	form := versionForm{
		Version: version.GetVersion(), Applied: seconds(version.GetApplyTime().AsTime()),
		Source: wire.ConfigSources.Word(version.GetSource()), User: version.GetUser(), Summary: version.GetMessage(),
	}
	if form.Summary == "" && version.GetChanges() != nil {
		form.Summary = wire.ReadChanges(version.GetChanges()).String()
	}
	return form
}

func listVersions(_ context.Context, r request) (*versionsForm, error) {
	status := r.Configs.Status()
	form := &versionsForm{Path: status.GetPath(), Superseded: status.GetSuperseded(), Refusal: refusalOf(status, notesShown), Versions: []versionForm{}}
	for _, record := range slices.Backward(r.Configs.History()) {
		form.Versions = append(form.Versions, newVersionForm(record.GetVersion()))
	}
	return form, nil
}

// versionDetail leaves out the file's text, which only admins may read.
type versionDetail struct {
	versionForm
	Digest   string               `json:"digest"`
	Message  string               `json:"message,omitempty"`
	Restored uint64               `json:"restored,omitempty"`
	First    bool                 `json:"first"`
	Added    page[config.Path]    `json:"added"`
	Removed  page[config.Path]    `json:"removed"`
	Moved    page[effective.Move] `json:"moved"`
	Settings page[difference]     `json:"settings"`
	Warnings page[string]         `json:"warnings"`
	// Omitted counts the changes to settings that the history had no room for.
	Omitted int `json:"omitted"`
}

type difference struct {
	effective.Difference
	// Withheld means that the values are left out.
	Withheld bool `json:"withheld,omitempty"`
}

// newDifference does not tell viewers whose credential would be worth having.
func newDifference(d effective.Difference) difference {
	if slices.Contains(strings.Split(d.Key, "."), "acl") || strings.Contains(d.Before+d.After, "acl:") {
		return difference{effective.Difference{Queue: d.Queue, Key: d.Key, Heirs: d.Heirs}, true}
	}
	return difference{Difference: d}
}

func showVersion(_ context.Context, r request) (*versionDetail, error) {
	number, err := r.number("version", 0)
	if err != nil {
		return nil, err
	}
	record, err := r.Configs.Version(uint64(number))
	if err != nil {
		return nil, err
	}
	version := record.GetVersion()
	changes := wire.ReadChanges(version.GetChanges())
	detail := &versionDetail{
		versionForm: newVersionForm(version), Digest: version.GetDigest(), Message: version.GetMessage(),
		Restored: version.GetRestoredVersion(), First: version.GetChanges() == nil,
		Omitted: changes.SettingsOmitted,
	}
	var errs [5]error
	detail.Added, errs[0] = notes(r, "added", changes.Added)
	detail.Removed, errs[1] = notes(r, "removed", changes.Removed)
	detail.Moved, errs[2] = notes(r, "moved", changes.Moved)
	detail.Warnings, errs[3] = notes(r, "warnings", version.GetWarnings())
	detail.Settings, errs[4] = listing[effective.Difference, difference]{
		name: "settings", size: settingsShown, form: newDifference,
		words: func(d effective.Difference) []string { return []string{string(d.Queue), d.Key} },
	}.page(r, changes.Settings)
	return detail, errors.Join(errs[:]...)
}

// notes pages a list that has an order of its own.
func notes[Item any](r request, name string, items []Item) (page[Item], error) {
	words := func(item Item) []string { return []string{fmt.Sprint(item)} }
	return listing[Item, Item]{name: name, size: notesShown, form: itself[Item], words: words}.page(r, items)
}
