package dates

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const someday = 1_800_000_000 * second

func someSources(n int) []checkout.Source {
	sources := make([]checkout.Source, n)
	for i := range sources {
		sources[i] = checkout.Source{Path: fmt.Sprintf("app/%d/%d.c", i/100, i), ID: "1"}
	}
	return sources
}

// randomInput is from a machine whose clock is off by hours.
func randomInput(random *rand.Rand, index, sources int) (archive.Contents, note) {
	base := someday + stamp(random.IntN(20)-10)*3600*second
	when := func() stamp { return base + stamp(random.IntN(8))*second }
	n := note{Foreign: true, Ready: base + 8*second}
	for range sources {
		n.Sources = append(n.Sources, when())
	}
	contents := archive.Contents{Note: n.encode()}
	for i := range random.IntN(6) {
		contents.Files = append(contents.Files, archive.Unpacked{Name: fmt.Sprint(index, "/", i), Modified: when().time()})
	}
	return contents, n
}

func TestWhatWasOutdatedStaysSo(t *testing.T) {
	random, sources := rand.New(rand.NewPCG(1, 2)), someSources(4)
	for round := range 300 {
		contents, notes := make([]archive.Contents, 1+round%3), make([]note, 1+round%3)
		for i := range contents {
			contents[i], notes[i] = randomInput(random, i, len(sources))
		}
		coarse, given, dates := round%2 == 0, slices.Repeat([]stamp{someday}, len(sources)), map[string]stamp{}
		o := newOrder(contents, sources)
		o.layOut(given, someday, coarse)
		o.addDates(dates, given)
		for i, c := range contents {
			for _, file := range c.Files {
				for k, was := range notes[i].Sources {
					before, now := stampOf(file.Modified) < was, dates[file.Name] < given[k]
					if coarse {
						now = dates[file.Name]/second < given[k]/second
					}
					// With one input, nothing else becomes outdated either.
					if before != now && (before || len(contents) == 1) {
						t.Fatalf("round %d: %s was older than source %d: %t, and is: %t", round, file.Name, k, before, now)
					}
				}
				if !coarse && slices.ContainsFunc(c.Files, func(other archive.Unpacked) bool {
					return file.Modified.Before(other.Modified) != (dates[file.Name] < dates[other.Name])
				}) {
					t.Fatalf("round %d: %s has changed places", round, file.Name)
				}
			}
		}
	}
}

func TestACoarseClockIsNotAwaitedForLong(t *testing.T) {
	sources, n, contents := someSources(100), note{Foreign: true}, archive.Contents{}
	for i := range stamp(len(sources)) {
		n.Sources = append(n.Sources, someday+2*i+1)
		contents.Files = append(contents.Files, archive.Unpacked{Name: fmt.Sprint(i), Modified: (someday + 2*i).time()})
	}
	contents.Note = n.encode()
	o, given := newOrder([]archive.Contents{contents}, sources), make([]stamp, len(sources))
	if last := o.layOut(given, someday, true); last > someday+maxCoarseSeconds*second || given[0] < o.steps[0].date+second {
		t.Errorf("the last date is %d, and the first source's %d", last, given[0])
	}
}

func TestALeftoverStaysOlderThanAnEarlierInput(t *testing.T) {
	sources, dates := someSources(1), map[string]stamp{}
	second := note{Foreign: true, Sources: []stamp{someday}, Unpacked: someday + 20, Ready: someday + 30}
	o := newOrder([]archive.Contents{
		{Files: []archive.Unpacked{{Name: "library", Modified: someday.time()}}},
		{Note: second.encode(), Files: []archive.Unpacked{{Name: "leftover", Modified: (someday + 10).time()}, {Name: "new", Modified: (someday + 40).time()}}},
	}, sources)
	given := []stamp{someday}
	o.layOut(given, someday, false)
	o.addDates(dates, given)
	if got := []stamp{given[0], dates["leftover"], dates["library"], dates["new"]}; !slices.IsSorted(got) {
		t.Errorf("got %v", got)
	}
}

func TestANoteThatIsTooLongDatesAllSourcesLikeTheNewest(t *testing.T) {
	random, n := rand.New(rand.NewPCG(1, 2)), note{Sources: make([]stamp, 12_000)}
	for i := range n.Sources {
		n.Sources[i] = stamp(random.Int64())
	}
	packed := n.encode()
	if got := readNote(packed, len(n.Sources)).Sources; len(packed) > archive.MaxNote || slices.Min(got) != slices.Max(n.Sources) {
		t.Errorf("%d bytes, and the oldest source is of %d", len(packed), slices.Min(got))
	}
}

func TestChangesThatNoFileTimeShows(t *testing.T) {
	old := record{Sources: map[string]recorded{"app/a.c": {ID: "1"}, "app/link": {ID: "1"}}}
	file, link := checkout.Source{Path: "app/a.c", ID: "2"}, checkout.Source{Path: "app/link", ID: "1", Link: true}
	for name, c := range map[string]struct {
		sources []checkout.Source
		want    bool
	}{
		"an edit":    {[]checkout.Source{file, link}, true},
		"a removal":  {[]checkout.Source{link}, false},
		"a link":     {[]checkout.Source{file, {Path: link.Path, ID: "2", Link: true}}, false},
		"attributes": {[]checkout.Source{file, link, {Path: "app/sub/.gitattributes", ID: "1"}}, false},
	} {
		if got := old.carriesOver(c.sources); got != c.want {
			t.Errorf("after %s: got %t", name, got)
		}
	}
}

func TestScanLeavesLinksAndBazelAlone(t *testing.T) {
	dir, outside, future := t.TempDir(), filepath.Join(t.TempDir(), "file"), time.Now().AddDate(10, 0, 0)
	bazel, object := filepath.Join(dir, "bazel/_bazel_ci/install/server.jar"), filepath.Join(dir, "a.o")
	must.OK(t, os.MkdirAll(filepath.Dir(bazel), 0o700))
	must.OK(t, os.Symlink(outside, filepath.Join(dir, "link")))
	for _, name := range []string{outside, bazel, object} {
		must.OK(t, os.WriteFile(name, nil, 0o600))
		must.OK(t, os.Chtimes(name, future, future))
	}
	clock, err := openClock(t.TempDir())
	must.OK(t, err)
	defer clock.close()
	_, err = scan(t.Context(), dir, clock, t.Logf)
	must.OK(t, err)
	for name, want := range map[string]bool{outside: true, bazel: true, object: false} {
		info := must.Get(os.Stat(name))
		if got := info.ModTime().After(time.Now()); got != want {
			t.Errorf("%s is in the future: %t", name, got)
		}
	}
}

func FuzzNote(f *testing.F) {
	f.Add(note{Sources: []stamp{1, 2, 3}, Foreign: true}.encode())
	f.Add(note{}.encode())
	f.Fuzz(func(t *testing.T, packed []byte) {
		if got := readNote(packed, 3).Sources; len(got) != 3 {
			t.Errorf("got %v", got)
		}
	})
}

func FuzzNinjaLogs(f *testing.F) {
	f.Add([]byte("# ninja log v5\n0\t3\t1800000000000000000\ta.o\tf00d\n"))
	f.Add([]byte("# ninjadeps\n\x04\x00\x00\x00\x0c\x00\x00\x80idid12345678"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for name, rewrite := range ninjaLogs {
			once := rewrite(bytes.Clone(data), func(s stamp) stamp { return s })
			if back := rewrite(rewrite(bytes.Clone(once), func(s stamp) stamp { return ^s }), func(s stamp) stamp { return ^s }); !bytes.Equal(back, once) {
				t.Errorf("%s: %q became %q", name, once, back)
			}
		}
	})
}

// BenchmarkDates has 20,000 sources. The baseline gives each a fixed time.
func BenchmarkDates(b *testing.B) {
	workspace, sources := b.TempDir(), someSources(20_000)
	for _, source := range sources {
		must.OK(b, os.MkdirAll(filepath.Dir(filepath.Join(workspace, source.Path)), 0o700))
		must.OK(b, os.WriteFile(filepath.Join(workspace, source.Path), nil, 0o600))
	}
	b.Run("baseline", func(b *testing.B) {
		for b.Loop() {
			for _, source := range sources {
				must.OK(b, os.Chtimes(filepath.Join(workspace, source.Path), time.Time{}, someday.time()))
			}
		}
	})
	// The workspace stands in for a cache of as many files.
	for name, storage := range map[string]sandbox.Storage{"no cache": {}, "cache": {Caches: []string{workspace}, Record: filepath.Join(b.TempDir(), "dates")}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				job, err := new(Records).Set(b.Context(), Files{Workspace: workspace, Sources: sources, Storage: storage, Note: b.Logf})
				must.OK(b, err)
				job.Finish()
				must.OK(b, job.End(b.Context(), strings.NewReader("")))
			}
		})
	}
}
