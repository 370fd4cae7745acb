package forge

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// snapshot maps each path of a commit to "mode blob".
type snapshot map[string]string

// history serves two commits' trees, and whatever list of files a test makes up.
type history struct {
	*stub
	trees      map[string][]treeEntry
	base, head string
	treeCap    int
	files      []wireFile
	pullHead   string
	// listed counts the entries that were served.
	listed atomic.Int64
}

func newHistory(t *testing.T) *history {
	h := &history{stub: newStub(t), trees: map[string][]treeEntry{}, treeCap: 100_000}
	h.mux.HandleFunc("GET "+stubRepo+"/compare/{range}", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(comparison{MergeBase: wireSHA{h.base}, Commits: 2, Files: h.files[:min(len(h.files), 300)]})
	})
	h.mux.HandleFunc("GET "+stubRepo+"/git/trees/{sha}", func(w http.ResponseWriter, r *http.Request) {
		listed := tree{Entries: h.list(r.PathValue("sha"), "", r.URL.Query().Has("recursive"))}
		if len(listed.Entries) > h.treeCap {
			listed = tree{Entries: listed.Entries[:h.treeCap], Truncated: true}
		}
		h.listed.Add(int64(len(listed.Entries)))
		_ = json.NewEncoder(w).Encode(listed)
	})
	h.mux.HandleFunc("GET "+stubRepo+"/pulls/1/files", func(w http.ResponseWriter, r *http.Request) {
		servePage(w, r, h.files[:min(len(h.files), 3000)])
	})
	h.mux.HandleFunc("GET "+stubRepo+"/pulls/1", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"head":{"sha":%q}}`, h.pullHead)
	})
	return h
}

func (h *history) set(base, head snapshot, files ...wireFile) {
	h.base, h.head, h.files = h.store(base), h.store(head), files
	h.pullHead = h.head
}

func (h *history) store(files snapshot) (sha string) {
	entries := []treeEntry{}
	below := map[string]snapshot{}
	for path, content := range files {
		if directory, rest, nested := strings.Cut(path, "/"); nested {
			if below[directory] == nil {
				below[directory] = snapshot{}
			}
			below[directory][rest] = content
			continue
		}
		entry := treeEntry{Path: path, Type: "blob"}
		if entry.Mode, entry.SHA, _ = strings.Cut(content, " "); entry.Mode == "160000" {
			entry.Type = "commit"
		}
		entries = append(entries, entry)
	}
	for directory, inside := range below {
		entries = append(entries, treeEntry{Path: directory, Mode: "040000", Type: "tree", SHA: h.store(inside)})
	}
	sha = digestHunks(fmt.Sprint(files))
	h.trees[sha] = entries
	return sha
}

func (h *history) list(sha, prefix string, recursive bool) []treeEntry {
	listed := []treeEntry{}
	for _, entry := range h.trees[sha] {
		entry.Path = prefix + entry.Path
		listed = append(listed, entry)
		if recursive && entry.Type == "tree" {
			listed = append(listed, h.list(entry.SHA, entry.Path+"/", true)...)
		}
	}
	return listed
}

func (h *history) changes(maxFiles int) Changes {
	return must.Get(h.repo.Changes(h.t.Context(), 1, "tip", h.head, maxFiles))
}

func randomSnapshot(random *rand.Rand, prefix string, depth int, into snapshot) {
	// "a.b" sorts between "a" and "a/x".
	for _, name := range []string{"a", "a.b", "b", "c", "d", "e"}[:2+2*depth] {
		switch choice := random.IntN(6); {
		case choice < 3 && depth > 0:
			randomSnapshot(random, prefix+name+"/", depth-1, into)
		case choice < 5:
			mode := []string{"100644", "100644", "100755", "120000", "160000"}[random.IntN(5)]
			into[prefix+name] = fmt.Sprint(mode, " blob", random.IntN(2))
		}
	}
}

func TestChangesEqualAPathByPathComparison(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	h := newHistory(t)
	var earlier snapshot
	for round := range 150 {
		base, head := snapshot{}, snapshot{}
		// Every tenth is wider and deeper than can be read a directory at a time.
		for top := range 1 + 30*min(1, round%10/9) {
			prefix := strings.Repeat(fmt.Sprint(top%7, "/", top, "/"), min(top, 1+top%11))
			randomSnapshot(random, prefix, 2, base)
			randomSnapshot(random, prefix, 2, head)
		}
		// Some follow the one before as a push does, and so find directories in the cache.
		if round%4 == 3 {
			base, head = earlier, maps.Clone(earlier)
			randomSnapshot(random, "new/", 1, head)
			for _, path := range slices.Sorted(maps.Keys(base)) {
				if random.IntN(8) == 0 {
					head[path] = "100755 edited"
				}
			}
		}
		h.set(base, head)
		earlier = base
		h.treeCap = []int{16, 30, 100_000}[random.IntN(3)]
		if random.IntN(2) == 0 {
			h.repo.session.app.largeRepositories.Clear()
		}

		paths := maps.Clone(base)
		maps.Copy(paths, head)
		var want []File
		for _, path := range slices.Sorted(maps.Keys(paths)) {
			if base[path] != head[path] {
				file := File{Path: path}
				file.BaseMode, file.BaseBlob, _ = strings.Cut(base[path], " ")
				file.Mode, file.Blob, _ = strings.Cut(head[path], " ")
				want = append(want, file)
			}
		}
		must.Equal(t, h.changes(len(want)), Changes{MergeBase: h.base, Commits: 2, Files: want})
		if len(want) > 1 {
			must.Equal(t, h.changes(len(want)-1), Changes{MergeBase: h.base, Commits: 2, TooMany: true})
		}
	}
}

func TestCostOfChanges(t *testing.T) {
	wide := func(changed int) snapshot {
		files := snapshot{"README": "100644 old"}
		for i := range 20 {
			files[fmt.Sprintf("package%d/src/file", i)] = fmt.Sprint("100644 ", i, i < changed)
		}
		return files
	}
	rootFile := wide(0)
	rootFile["README"] = "100644 new"
	for _, c := range []struct {
		head     snapshot
		requests int
	}{{rootFile, 3}, {wide(1), 5}, {wide(20), 5}} {
		h := newHistory(t)
		h.set(wide(0), c.head)
		h.changes(0)
		must.Equal(t, len(h.take()), c.requests)
		h.changes(0)
		h.expect("GET /compare/tip..." + h.head + "?per_page=1")
	}
}

// largeRepository has 6,000 files in 600 directories, under a prefix.
func largeRepository(prefix string) snapshot {
	files := snapshot{}
	for i := range 6000 {
		files[fmt.Sprintf("%s%d/%d/%d.c", prefix, i/200, i/10%20, i%10)] = fmt.Sprintf("100644 %040d", i)
	}
	return files
}

func TestALargeRepositoryIsReadWhereItDiffers(t *testing.T) {
	for _, prefix := range []string{"", "src/"} {
		h := newHistory(t)
		base, head := largeRepository(prefix), largeRepository(prefix)
		push := func(directories, maxRequests, maxEntries int) {
			t.Helper()
			for i := range directories {
				head[fmt.Sprintf("%s%d/%d/0.c", prefix, i%30, i/30)] = fmt.Sprint("100644 of ", directories)
			}
			h.set(base, head)
			h.listed.Store(0)
			h.changes(0)
			if requests, entries := len(h.take()), int(h.listed.Load()); requests > maxRequests || entries > maxEntries {
				t.Errorf("%d directories under %q took %d requests for %d entries", directories, prefix, requests, entries)
			}
		}
		// The first finds out that it is large.
		push(6, 30, 7100)
		push(5, 13, 200)
		push(500, 6, 13_500)
		push(1, 5, 70)
	}
}

func TestADeepPathTakesFewRequests(t *testing.T) {
	h := newHistory(t)
	h.repo.session.app.largeRepositories.Store(h.repo.repository.ID, true)
	path := strings.Repeat("a/", 500) + "b"
	h.set(snapshot{path: "100644 old"}, snapshot{path: "100644 new"})
	must.Equal(t, h.changes(0).Files, []File{{path, "100644", "new", "100644", "old", ""}})
	must.Equal(t, len(h.take()), 1+directoryRequests)
}

func TestChangesRefuseWhatCannotBeExact(t *testing.T) {
	h := newHistory(t)
	h.set(snapshot{}, snapshot{"a": "100644 x", "b": "100644 x"})
	must.Equal(t, kindOf(h.repo.Changes(t.Context(), 1, "tip", "a-branch", 0)), "refused")
	h.trees[h.head][0].Path = h.trees[h.head][1].Path
	must.Equal(t, kindOf(h.repo.Changes(t.Context(), 1, "tip", h.head, 0)), "refused")
	h.treeCap = 1
	must.Equal(t, kindOf(h.repo.Changes(t.Context(), 1, "tip", h.head, 0)), "refused")
}

func TestDigestIgnoresOnlyWhereHunksLie(t *testing.T) {
	const original = "@@ -1,2 +1,2 @@ func a()\n same\n-old\n+new\n@@ -9 +9,2 @@\n end\n+@@ more"
	must.Equal(t, digestHunks(strings.Replace(original, "-1,2 +1,2 @@ func a()", "-41,2 +43,2 @@ func b()", 1)), digestHunks(original))
	for from, to := range map[string]string{
		" same": " other", "+new": "+new ", "-old": "-old\r", "@@ -9 +9,2 @@\n": "", "+@@ more": "+@@ less",
	} {
		if digestHunks(strings.Replace(original, from, to, 1)) == digestHunks(original) {
			t.Errorf("replacing %q with %q keeps the digest", from, to)
		}
	}
}

func TestPatchesAreUsedOnlyWhereTheyFit(t *testing.T) {
	const text = "@@ -1 +1 @@\n-a\n+b"
	hunks := digestHunks(text)
	h := newHistory(t)
	h.set(
		snapshot{"binary": "100644 b1", "edited": "100644 e1", "gone": "100644 g", "script": "100644 s", "stale": "100644 t1",
			"old-edited": "100644 r1", "old-image": "100644 i1", "old-pure": "100644 p"},
		snapshot{"binary": "100644 b2", "edited": "100644 e2", "copy": "100644 c", "script": "100755 s", "stale": "100644 t2",
			"new-edited": "100644 r2", "new-image": "100644 i2", "new-pure": "100755 p"},
		wireFile{Path: "binary", Status: "modified", SHA: "b2"},
		wireFile{Path: "copy", Status: "copied", Previous: "edited", SHA: "c", Patch: text},
		wireFile{Path: "edited", Status: "modified", SHA: "e2", Patch: text},
		wireFile{Path: "gone", Status: "removed", SHA: "g", Patch: text},
		wireFile{Path: "new-edited", Status: "renamed", Previous: "old-edited", SHA: "r2", Patch: text},
		wireFile{Path: "new-image", Status: "renamed", Previous: "old-image", SHA: "i2"},
		wireFile{Path: "new-pure", Status: "renamed", Previous: "old-pure", SHA: "p"},
		wireFile{Path: "script", Status: "modified"},
		wireFile{Path: "stale", Status: "modified", SHA: "t3", Patch: text},
	)
	edited, pure := digestRename("old-edited", "new-edited", hunks), digestRename("old-pure", "new-pure", "")
	must.Equal(t, h.changes(0).Files, []File{
		{"binary", "100644", "b2", "100644", "b1", ""},
		{"copy", "100644", "c", "", "", ""},
		{"edited", "100644", "e2", "100644", "e1", hunks},
		{"gone", "", "", "100644", "g", hunks},
		{"new-edited", "100644", "r2", "100644", "r1", edited},
		{"new-image", "100644", "i2", "100644", "i1", ""},
		{"new-pure", "100755", "p", "100644", "p", pure},
		{"old-edited", "", "", "100644", "r1", edited},
		{"old-image", "", "", "100644", "i1", ""},
		{"old-pure", "", "", "100644", "p", pure},
		{"script", "100755", "s", "100644", "s", ""},
		{"stale", "100644", "t2", "100644", "t1", ""},
	})
	distinct := map[string]bool{hunks: true, edited: true, digestRename("other", "new-edited", hunks): true,
		digestRename("old-edited", "other", hunks): true, digestRename("old-edited", "new-edited", ""): true}
	must.Equal(t, len(distinct), 5)
}

func TestChangesBeyondGitHubsCaps(t *testing.T) {
	head := snapshot{}
	var files []wireFile
	for i := range 3100 {
		file := wireFile{Path: fmt.Sprintf("data/%04d", i), Status: "added", SHA: fmt.Sprint("blob", i), Patch: "@@ -0,0 +1 @@\n+x"}
		head[file.Path] = "100644 " + file.SHA
		files = append(files, file)
	}
	files[500].SHA = "of another head"
	h := newHistory(t)
	h.set(snapshot{}, head, files...)
	patched := func() int {
		got := h.changes(0).Files
		must.Equal(t, len(got), 3100)
		return len(slices.DeleteFunc(got, func(f File) bool { return f.Hunks == "" }))
	}
	must.Equal(t, patched(), 2999)
	h.pullHead = "moved on"
	must.Equal(t, patched(), 300)
}

func TestFilesGoPastATruncatedTree(t *testing.T) {
	gh := must.Get(fakegithub.Start(fakegithub.Options{TreeLimit: 10}))
	defer gh.Close()
	contents := map[string]string{}
	var want []string
	for i := range 27 {
		path := fmt.Sprintf("%d/%d/%d.c", i/9, i/3%3, i%3)
		contents[path], want = "", append(want, path)
	}
	remote := must.Get(gh.CreateRepo("acme/widgets", fakegithub.RepoOptions{Files: contents}))
	installation := gh.Install("acme", fakegithub.InstallOptions{})
	app := must.Get(New(Options{URL: gh.URL(), AppID: gh.AppID(), PrivateKey: fakegithub.AppKeyPEM()}))
	defer app.Close()
	got := must.Get(app.Repo(installation.ID(), Repository{ID: remote.ID(), FullName: "acme/widgets"}).Files(t.Context(), remote.Tip("main")))
	slices.Sort(got)
	must.Equal(t, got, want)
}

func TestHistoryGoesByGitHubsRecordOfMerges(t *testing.T) {
	w := newWorld(t)
	older := w.remote.Tip("main")
	must.Get(w.remote.Commit("main", fakegithub.Change{Files: map[string]string{"log": "a\n"}, Commits: 150, Message: "Merge pull request #99\n\nNot so."}))
	pull := must.Get(w.remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Real", Change: fakegithub.Change{Files: map[string]string{"b": "b\n"}}}))
	must.OK(t, pull.Merge(fakegithub.AdminLogin, "squash"))
	newer := w.remote.Tip("main")

	history := must.Get(w.repo.HistoryBetween(t.Context(), "main", older, newer))
	must.Equal(t, []int{history.Total, len(history.Commits)}, []int{151, 151})
	must.Equal(t, history.Partial, false)
	must.Equal(t, history.Commits[0].Title, "Merge pull request #99")
	must.Equal(t, history.PullRequests, []MergedPullRequest{{Number: pull.Number(), Title: "Real", Author: "contributor", SHA: newer}})
}
