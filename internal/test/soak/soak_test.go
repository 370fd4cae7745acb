package soak

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/e2e"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

var (
	seed        = flag.Uint64("soak.seed", 1, "the seed of what people do and of the faults")
	pulls       = flag.Int("soak.pulls", 12, "how many pull requests are opened")
	kills       = flag.Int("soak.kills", 6, "how many times a server, a runner or the database is killed")
	breakOutbox = flag.Bool("soak.break-outbox", false, "build the program without its look for a comment already posted, so that the test must fail")
)

// settleLimit is there to end a test that hangs, not to time one.
var settleLimit = flag.Duration("soak.settle", 6*time.Minute, "how long things may take to settle once the faults stop")

func TestMain(m *testing.M) {
	if err := enterMountNamespace(); err != nil {
		log.Fatal(err)
	}
	e2e.Main(m)
}

func TestSoak(t *testing.T) {
	if *breakOutbox {
		buildWithBrokenOutbox(t)
	}
	if !hasSmallDisks() {
		t.Log("no disk is filled: that needs unshare, and the right to mount a tmpfs")
	}
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		soak(t, nil, 1)
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		soak(t, startPostgres(t), 3)
	})
}

func soak(t *testing.T, database *postgres, replicas int) {
	counts := &tally{counts: map[string]int{}}
	c := startCluster(t, database, replicas)
	weather := startWeather(t, c, counts)
	started := time.Now()

	var people sync.WaitGroup
	t.Cleanup(people.Wait)
	var stories []*story
	dice := newDice(killStream)
	for kill := range *kills {
		for len(stories) < (kill+1)**pulls / *kills {
			s := openStory(t, c, len(stories)+1)
			stories = append(stories, s)
			weather.watch(s)
			people.Go(s.play)
		}
		due := time.Now().Add(time.Second + upTo(dice, 2*time.Second))
		c.trouble(kill, counts)
		time.Sleep(time.Until(due))
		counts.add(c.killOne(kill, dice, weather), 1)
		// A harmless change, which the model takes no notice of.
		c.reload(fmt.Sprintf("[tester%s]", strings.Repeat(", guest", kill%2)), fmt.Sprintf("[tester%s]", strings.Repeat(", guest", 1-kill%2)))
		counts.add(reloads, 1)
	}
	people.Wait()
	weather.calm()
	calmed := time.Now()

	a := newAudit(t, c, stories)
	a.awaitSettled()
	settled := time.Now()
	c.wantAlive()
	// Only SQLite shares the disk with the artifacts, and only PostgreSQL is killed.
	if refused := weather.refused.Load(); database == nil && refused > 0 {
		t.Errorf("violation: %d webhooks could not be stored", refused)
	}
	a.checkJobs()
	a.checkCards()
	for name, n := range a.counts {
		counts.add(name, n)
	}
	t.Logf("seed %d: %s of faults, %s to settle\n%s", *seed,
		calmed.Sub(started).Round(time.Second), settled.Sub(calmed).Round(time.Second), counts)
	if !t.Failed() {
		wantEnough(t, counts)
	}
}

// wantEnough keeps a soak in which little happened from passing.
func wantEnough(t *testing.T, counts *tally) {
	least := map[string]int{
		commandsAccepted: *pulls * 3, merges: *pulls / 4, runsJudged: *pulls / 2, cardJobs: *pulls / 6, logsRead: *pulls,
	}
	for _, fault := range slices.Concat(requestFaults, webhookFaults, []string{fetchFaults, rollingRestarts, freeAttempts}) {
		least[fault] = 1
	}
	if hasSmallDisks() {
		least[fullDisks], least[evictions] = 1, 1
	}
	// One can come too late, after a merge, so they count together.
	undermined := 0
	for _, name := range underminings {
		undermined += counts.get(name)
	}
	if undermined < *pulls/8 {
		t.Errorf("too little happened to prove anything: %d pull requests were undermined", undermined)
	}
	for name, n := range least {
		if got := counts.get(name); got < n {
			t.Errorf("too little happened to prove anything: %s: %d, want %d or more", name, got, n)
		}
	}
}

// Each source of chance has a stream of its own. A story's is its number.
const (
	killStream = 1<<32 + iota
	requestStream
	webhookStream
	fetchStream
)

func newDice(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(*seed, stream)) }

func upTo(dice *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(limit)))
}

func pick[T any](dice *rand.Rand, among ...T) T { return among[dice.IntN(len(among))] }

// tally counts what happened, by name.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[name] += n
}

func (t *tally) get(name string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[name]
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&lines, "%6d %s\n", t.counts[name], name)
	}
	return lines.String()
}

// buildWithBrokenOutbox has the compiler read a copy of one file, in which the
// outbox never finds a comment that an earlier try posted.
func buildWithBrokenOutbox(t *testing.T) {
	original := must.Get(filepath.Abs("../../server/outbox/comments.go"))
	source := must.Get(os.ReadFile(original))
	opening := regexp.MustCompile(`(?m)^func \(s \*Sender\) findPosted\(.*\{$`)
	if !opening.Match(source) {
		t.Fatalf("%s has no findPosted to break", original)
	}
	dir := t.TempDir()
	broken, overlay := filepath.Join(dir, "broken.go"), filepath.Join(dir, "overlay.json")
	must.OK(t, os.WriteFile(broken, opening.ReplaceAll(source, []byte("$0\nreturn 0, nil")), 0o600))
	replacement := must.Get(json.Marshal(struct{ Replace map[string]string }{map[string]string{original: broken}}))
	must.OK(t, os.WriteFile(overlay, replacement, 0o600))
	t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -overlay="+overlay)
}
