package checkout

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestTagsFollowTheRemoteFromRunToRun(t *testing.T) {
	t.Parallel()
	h, cache := newHost(t), newCache(t)
	app := h.create("org/app", files{"a": "1"})
	first, second := app.Tip("main"), commit(app, fakegithub.Change{Files: files{"a": "2"}})
	must.OK(t, app.CreateAnnotatedTag("v1", first))
	must.OK(t, app.CreateTag("light", first))
	must.OK(t, app.CreateTag("main_2026-03-28", second))
	j := h.job(app)
	j.spec().SkipTags = []string{"main_[0-9]*"}
	describe := func() []string {
		_, dir := j.prepare(cache)
		return append(strings.Fields(gittest.Git(t, dir, "tag")), gittest.Git(t, dir, "describe", "--tags", "--dirty", "--always"))
	}
	before := []string{"light", "v1", "v1-1-g" + second[:7]}
	must.Equal(t, describe(), before)

	app.DeleteTag("light")
	app.DeleteTag("v1")
	must.OK(t, app.CreateTag("v1", second))
	must.OK(t, app.CreateTag("light/2", first))
	must.Equal(t, describe(), before)
	j.Run++
	must.Equal(t, describe(), []string{"light/2", "v1", "v1"})

	j.spec().Tags = false
	must.Equal(t, describe(), []string{second[:7]})
	j.spec().Tags, j.Run = true, j.Run+1
	h.answer("", outage)
	_, err := j.try(cache)
	wantFault(t, err, false, "fetching the tags")
}

func TestAMirrorDropsClosedPullRequestsUnderARunningJob(t *testing.T) {
	t.Parallel()
	up, cache := gittest.New(t), newCache(t)
	closed, open := up.PullRequest(1, up.Root, files{"b.txt": "closed"}), up.PullRequest(2, up.Root, files{"c.txt": "open"})
	spec := up.Checkout(up.Root, closed, open)
	running, mirror := prepare(t, cache, spec), cache.mirrorOf(remote{name: spec.Repository, url: spec.CloneURL}).dir
	pulls := func() []string {
		return strings.Fields(gittest.Git(t, mirror, "for-each-ref", "--format=%(objectname)", pullPins))
	}
	spec.Heads = nil
	prepare(t, cache, spec)
	must.Equal(t, pulls(), []string{closed.SHA, open.SHA}) // an older server lists none

	spec.OpenPullRequests = []int{2}
	prepare(t, cache, spec)
	must.Equal(t, pulls(), []string{open.SHA})
	must.OK(t, cache.tidyMirrors(t.Context()))
	objects := gittest.Git(t, mirror, "cat-file", "--batch-all-objects", "--batch-check")
	must.Equal(t, []bool{strings.Contains(objects, closed.SHA), strings.Contains(objects, open.SHA)}, []bool{false, true})
	gittest.Git(t, running, "fsck")

	spec.Heads = []protocol.Head{closed}
	wantFiles(t, prepare(t, cache, spec), files{"b.txt": "closed"})
}

func TestWhatNoJobHasUsedForLongIsRemoved(t *testing.T) {
	t.Parallel()
	h, cache := newHost(t), newCache(t)
	var jobs []*job
	for _, name := range []string{"org/used", "org/unused"} {
		repo := h.create(name, nil)
		commit(repo, fakegithub.Change{Files: files{".gitattributes": inLFS, "a.bin": repo.PutLFS(name)}})
		jobs = append(jobs, h.job(repo))
		jobs[len(jobs)-1].prepare(cache)
	}
	kept := func() []string {
		return append(must.Get(filepath.Glob(cache.dir+"/*.git")), must.Get(filepath.Glob(cache.dir+"/lfs/*/*/*/*"))...)
	}
	for _, path := range kept() {
		must.OK(t, os.Chtimes(path, time.Time{}, time.Now().Add(-keepUnused-time.Hour)))
	}
	jobs[0].prepare(cache)
	must.OK(t, cache.tidyMirrors(t.Context()))
	must.OK(t, cache.removeUnusedLFS())
	must.Equal(t, len(kept()), 2)
	h.takeRequests()
	jobs[0].prepare(cache)
	must.Equal(t, h.takeRequests(), nil)
	_, dir := jobs[1].prepare(cache)
	wantFiles(t, dir, files{"a.bin": "org/unused"})
}
