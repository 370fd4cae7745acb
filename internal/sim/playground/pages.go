package playground

import (
	"cmp"
	"html/template"
	"net/http"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

var emoji = map[string]string{"+1": "👍", "-1": "👎", "eyes": "👀", "confused": "😕"}

// Emoji is how GitHub shows a reaction.
func Emoji(content string) string { return cmp.Or(emoji[content], content) }

var templateFunctions = template.FuncMap{
	"markdown": markdown,
	"emoji":    Emoji,
	"tone":     toneOf,
	"words":    func(name string) string { return strings.ReplaceAll(name, "_", " ") },
}

// toneOf names the colour of a label, or of the state of a thread, a check or a job.
func toneOf(state string) string {
	if state == "tests-ib-failure" {
		return "warn"
	}
	switch state[strings.LastIndexByte(state, '-')+1:] {
	case "open", "passed", "success", "approved", "signed":
		return "good"
	case "closed", "failed", "failure", "rejected", "timed_out", "conflict":
		return "bad"
	case "merged", "running", "started", "in_progress":
		return "busy"
	case "hold", "urgent", "action_required":
		return "warn"
	}
	return "idle"
}

type listedThread struct {
	fakegithub.ThreadView
	Path string
}

type indexPage struct {
	Threads []listedThread
	Changes []Change
}

func (s *site) showIndex(w http.ResponseWriter, r *http.Request) error {
	page := indexPage{Changes: s.changesAt(r.Context(), s.Branch)}
	for _, a := range slices.Backward(s.GitHub.Activities(0)) {
		if a.Kind == fakegithub.Opened && a.Repo == s.Repo.FullName() {
			thread := s.Repo.Thread(a.Number)
			page.Threads = append(page.Threads, listedThread{thread.View(), PathOf(thread)})
		}
	}
	return render(s, w, http.StatusOK, "index", page)
}

type file struct {
	Path, Content string
	// Diff is empty unless the pull request changes the file.
	Diff []diffLine
}

type diffLine struct{ Text, Tone string }

type threadPage struct {
	fakegithub.ThreadView
	Timeline []entry
	Check    *fakegithub.CheckRun
	Jobs     []Job
	Changes  []Change
	Files    []file
}

func (s *site) showThread(w http.ResponseWriter, r *http.Request) error {
	thread, err := s.thread(r)
	if err != nil {
		return err
	}
	page := threadPage{ThreadView: thread.View(), Timeline: s.timeline(thread)}
	if checks := thread.CheckRuns(); len(checks) > 0 {
		page.Check = &checks[len(checks)-1]
	} else if page.IsPull {
		// The card stays through a push, and with it an open summary.
		page.Check = &fakegithub.CheckRun{Status: "expected", Title: "The bot has not reported on this commit yet."}
	}
	if page.Jobs, err = s.Jobs(r.Context(), page.Number); err != nil {
		return err
	}
	if page.IsPull && page.State == "open" {
		page.Changes, page.Files = s.changesAt(r.Context(), page.Head), s.filesAt(page.Head)
		base := thread.MergeBase()
		for i, f := range page.Files {
			old, _ := s.Repo.File(base, f.Path)
			page.Files[i].Diff = diff(old, f.Content)
		}
	}
	return render(s, w, http.StatusOK, "thread", page)
}

func (s *site) filesAt(ref string) (found []file) {
	for _, path := range s.DataFiles {
		if content, ok := s.Repo.File(ref, path); ok {
			found = append(found, file{Path: path, Content: content})
		}
	}
	return found
}

func diff(before, after string) (lines []diffLine) {
	_, hunks, _ := strings.Cut(udiff.Unified("a", "b", before, after), "+++ b\n")
	for line := range strings.Lines(hunks) {
		if tone, shown := map[byte]string{'+': "good", '-': "bad", ' ': ""}[line[0]]; shown {
			lines = append(lines, diffLine{strings.TrimSuffix(line, "\n"), tone})
		}
	}
	return lines
}

type commitPage struct {
	SHA   string
	Files []file
}

func (s *site) showCommit(w http.ResponseWriter, r *http.Request) error {
	page := commitPage{SHA: r.PathValue("sha"), Files: s.filesAt(r.PathValue("sha"))}
	if len(page.Files) == 0 {
		return api.Errorf(http.StatusNotFound, "There is no such commit.")
	}
	return render(s, w, http.StatusOK, "commit", page)
}
