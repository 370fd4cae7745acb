// Package cmsbot reads what a cms-bot and its Jenkins jobs leave on GitHub, and words the bot's reasons about them.
package cmsbot

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// Marker is the last word of the status that announces a run.
type Marker string

// The markers.
const (
	Required  Marker = "required"
	Optional  Marker = "optional"
	BuildOnly Marker = "build_only"
)

// BuildStage names the status at a run's root.
const BuildStage = "build"

const (
	precheckContext = "code-checks"
	refusalContext  = "unknown/release"
	buildPrefix     = "build/"
	// buildBegun is the description with which a build sets its marker to "success".
	buildBegun = "OK"
)

// Source tells which of a commit's statuses count.
type Source struct {
	// AccountID is the only account that does. None does if it is 0.
	AccountID int64
	// Context is their first word, and Number the pull request's.
	Context string
	Number  int
	// After, if set, is the last status that belongs to an earlier request.
	After int64
	// Requested says that what follows After is in answer to requests that are known.
	Requested bool
}

// Statuses is what a commit's statuses come to.
type Statuses struct {
	// Runs has the latest run at each root, in the order in which they began.
	Runs []Run
	// Refusals are the scheduler's answers that no release fits a request.
	Refusals []Refusal
	// Precheck is the latest status of the pre-check, or has no ID.
	Precheck forge.Status
}

// Refusal says that no run follows a request. It does not say which request.
type Refusal struct {
	forge.Status
	Build bool
}

// Run is what the statuses under one root say.
type Run struct {
	// Root is such as cms/123/ASAN/el8_amd64_gcc13, where ASAN is the Flavour of the release.
	Root          string
	Flavour, Arch string
	// Build marks a run that the build command asked for.
	Build  bool
	Marker Marker
	// Began is the id of the status that announced it.
	Began int64
	// Stages start with BuildStage, and are empty until that has begun.
	Stages []Stage
	// Over says that nothing is pending. More stages may still appear just after ChangedAt.
	Over bool
	// Failure is the first status that fails the run, or has no ID.
	Failure forge.Status
	// MarkerError is the marker, if that is itself an error.
	MarkerError forge.Status
	ChangedAt   time.Time
	// URLs are those of its statuses, newest first.
	URLs []string
}

// Failed tells whether a status that counts is an error.
func (r Run) Failed() bool { return r.Failure.ID != 0 }

// Stage is the latest status of one context of a run.
type Stage struct {
	forge.Status
	// Name is the context below the root, such as relvals/nvidia_h100.
	Name string
	// Dropped marks one that an earlier run left and this one only cleared, or one whose error is ignored.
	Dropped bool
}

// entry is a status, with its context cut after the pull request's prefix.
type entry struct {
	forge.Status
	prefix, path string
	build        bool
}

// ReadStatuses reads all of a commit's statuses, oldest first.
func ReadStatuses(statuses []forge.Status, source Source) Statuses {
	var read Statuses
	var entries []entry
	// markers announce the latest run at each root, and earlier are the last ones from before the request.
	markers, earlier := map[string]entry{}, map[string]entry{}
	for _, status := range statuses {
		e, counts := source.entry(status)
		if !counts {
			continue
		}
		entries = append(entries, e)
		root, isMarker := e.markedRoot()
		switch {
		case e.ID <= source.After && isMarker:
			earlier[root] = e
		case e.ID <= source.After:
		case e.path == precheckContext:
			read.Precheck = status
		case e.path == refusalContext && isError(status):
			read.Refusals = append(read.Refusals, Refusal{status, e.build})
		case e.path == refusalContext && source.After == 0 && !source.Requested:
			// With no request to go by, only the last answer stands.
			read.Refusals = slices.DeleteFunc(read.Refusals, func(r Refusal) bool { return r.Build == e.build })
		case isMarker && e.announces(markers[root], earlier[root]):
			markers[root] = e
		}
	}
	for root, marker := range markers {
		read.Runs = append(read.Runs, readRun(root, marker, entries, source.After))
	}
	slices.SortFunc(read.Runs, func(a, b Run) int { return cmp.Compare(a.Began, b.Began) })
	return read
}

func (s Source) entry(status forge.Status) (entry, bool) {
	path, ours := strings.CutPrefix(status.Context, s.Context+"/")
	if !ours || s.AccountID == 0 || status.Creator.ID != s.AccountID {
		return entry{}, false
	}
	// Old commits have no number in their contexts.
	if first, rest, _ := strings.Cut(path, "/"); strings.Trim(first, "0123456789") == "" {
		if first != strconv.Itoa(s.Number) {
			return entry{}, false
		}
		path = rest
	}
	path, build := strings.CutPrefix(path, buildPrefix)
	return entry{Status: status, prefix: strings.TrimSuffix(status.Context, path), path: path, build: build}, true
}

// markedRoot takes "[flavour/]arch/marker".
func (e entry) markedRoot() (root string, isMarker bool) {
	words := strings.Split(e.path, "/")
	last := len(words) - 1
	if last < 1 || last > 2 || slices.Contains(words, "") || !isMarkerWord(words[last]) {
		return "", false
	}
	return e.prefix + strings.Join(words[:last], "/"), true
}

// announces tells whether a marker begins a run, given what began the one before it at its root,
// and the root's last marker from before the request. Either may have no ID.
func (e entry) announces(current, earlier entry) bool {
	switch {
	case e.State == forge.StatusPending:
		return true
	case isError(e.Status) || current.ID == 0 && earlier.ID == 0:
		return current.ID == 0
	}
	// One that was never pending may be an earlier run's, which is cleared, is called finished, or only now begins to build.
	return e.Description == buildBegun && cmp.Or(current, earlier).State != forge.StatusPending
}

func isMarkerWord(word string) bool {
	return slices.Contains([]Marker{Required, Optional, BuildOnly}, Marker(word))
}

// isError also takes "failure", which the jobs never post: it cannot be good news.
func isError(status forge.Status) bool {
	return status.State != forge.StatusPending && status.State != forge.StatusSuccess
}

func readRun(root string, marker entry, entries []entry, after int64) Run {
	words := strings.Split(marker.path, "/")
	run := Run{Root: root, Arch: words[len(words)-2], Marker: Marker(words[len(words)-1]), Began: marker.ID}
	run.Build = marker.build || run.Marker == BuildOnly
	if len(words) == 3 {
		run.Flavour = words[0]
	}
	if marker.State == forge.StatusPending {
		after = marker.ID
	}
	h := timeline{latest: map[string]forge.Status{}, begun: map[string]bool{}, old: map[string]forge.StatusState{}}
	mark := marker.Status
	for _, e := range entries {
		name, below := strings.CutPrefix(e.Context, root+"/")
		switch {
		case e.Context == root:
			name = ""
		case !below || name == "":
			continue
		case e.Context == marker.Context && e.ID > mark.ID:
			mark = e.Status
		}
		if e.ID > after && e.URL != "" && !slices.Contains(run.URLs, e.URL) {
			run.URLs = slices.Insert(run.URLs, 0, e.URL)
		}
		if !isMarkerWord(name) {
			h.add(name, e.Status, e.ID > after)
		}
	}
	// Until the build has begun, whatever comes under the root is from an earlier run that lives on.
	// A build may say nothing but "success", but that is the earlier one's if that had not ended.
	if _, heard := h.latest[""]; heard && (h.begun[""] || h.old[""] != forge.StatusPending) {
		run.Stages = h.stages()
	}
	run.conclude(mark)
	return run
}

// timeline holds the contexts at and under a root, by their names below it.
type timeline struct {
	names  []string
	latest map[string]forge.Status
	// begun have been other than "success" in this run, and old are the states from before it.
	begun map[string]bool
	old   map[string]forge.StatusState
}

func (h *timeline) add(name string, status forge.Status, inRun bool) {
	if !inRun {
		h.old[name] = status.State
		return
	}
	if _, known := h.latest[name]; !known && name != "" {
		h.names = append(h.names, name)
	}
	h.latest[name] = status
	h.begun[name] = h.begun[name] || status.State != forge.StatusSuccess
}

func (h *timeline) stages() []Stage {
	stages := []Stage{{Status: h.latest[""], Name: BuildStage}}
	for _, name := range h.names {
		status := h.latest[name]
		ignored := isError(status) && strings.Contains("/"+name, "/opt/")
		if name == BuildStage {
			name = "./" + name
		}
		stages = append(stages, Stage{Status: status, Name: name, Dropped: ignored || h.old[name] != "" && !h.begun[name]})
	}
	return stages
}

func (r *Run) conclude(marker forge.Status) {
	r.Over = marker.State != forge.StatusPending && (len(r.Stages) > 0 || isError(marker))
	for _, stage := range r.Stages {
		r.Over = r.Over && stage.State != forge.StatusPending
		if isError(stage.Status) && !stage.Dropped && !r.Failed() {
			r.Failure = stage.Status
		}
		if stage.CreatedAt.After(r.ChangedAt) {
			r.ChangedAt = stage.CreatedAt
		}
	}
	if isError(marker) {
		r.MarkerError, r.Failure = marker, cmp.Or(r.Failure, marker)
	}
}
