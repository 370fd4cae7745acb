package upkeep_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const year = 365 * 24 * time.Hour

// machine is a world whose bot has a clock that can jump.
type machine struct{ *harness.World }

func onMachines(t *testing.T, policy string, test func(machine)) {
	t.Helper()
	harness.OnBothDatabases(t, policy, func(w *harness.World) { test(machine{w}) }, harness.WithJumpingClock)
}

// tick does what a server does each second. The queue goes first, so nothing has prepared it for a jump.
func (m machine) tick() {
	m.Helper()
	m.Tick()
	m.OK(m.Bot.Parts().Prune(m.Context()))
	m.Bot.Parts().TickClock(m.Context())
	m.Tick()
	m.RunSchedules(0)
}

// run lets time pass while the server runs.
func (m machine) run(d time.Duration) {
	m.Helper()
	for ; d > 0; d -= time.Minute {
		m.Advance(min(d, time.Minute))
		m.Bot.Parts().TickClock(m.Context())
	}
	m.tick()
}

// reboot starts the server again after a while, with its clock moved too.
func (m machine) reboot(down, jump time.Duration) {
	m.Helper()
	m.OK(m.Bot.Close())
	m.Advance(down)
	m.JumpClock(jump)
	m.Start()
	m.Bot.Parts().TickClock(m.Context())
}

func (m machine) expectOff(want time.Duration) {
	m.Helper()
	m.ReadStore(func(tx *store.Tx) error {
		m.Equal("the server's time, from the right one", tx.Now().Sub(m.Now()), want)
		return nil
	})
}

func (m machine) expectLog(job *protocol.Assignment, kept bool) {
	m.Helper()
	m.ReadStore(func(tx *store.Tx) error {
		through, err := tx.LogsPrunedThrough(job.Run)
		m.Equal("the log is kept", through.IsZero(), kept)
		return err
	})
}

func (m machine) cutOffGitHub() (mend func()) {
	m.AllowErrors = true
	return m.GitHub.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
}

// work is a finished job, a running one and a queued one.
type work struct {
	finished, running *protocol.Assignment
	pulls             []harness.Thread
}

func (m machine) startWork() (w work) {
	w.pulls = append(w.pulls, m.OpenStarted())
	w.finished = m.TakeJob()
	must.Get(m.Runner.AppendLog(m.Context(), w.finished.Lease, 0, []byte("made\n")))
	m.Finish(w.finished, "")
	w.pulls = append(w.pulls, m.OpenStarted())
	w.running = m.TakeJob()
	w.pulls = append(w.pulls, m.OpenStarted())
	m.tick()
	return w
}

func (m machine) expectWhole(w work) {
	m.Helper()
	m.expectLog(w.finished, true)
	m.Finish(w.running, "")
	m.EndJob("")
	m.RunUntilIdle()
	for _, pull := range w.pulls {
		pull.ExpectLabel("tests-approved")
	}
}

func TestAJumpOfTheClockEndsAndPrunesNothing(t *testing.T) {
	t.Parallel()
	for _, jump := range []time.Duration{90 * time.Second, year, -year} {
		t.Run(jump.String(), func(t *testing.T) {
			onMachines(t, harness.WithBuild(harness.TwiceDaily), func(m machine) {
				w := m.startWork()
				m.JumpClock(jump)
				m.tick()
				m.expectOff(0)
				m.reboot(time.Second, 0)
				m.expectOff(0)
				m.JumpClock(-jump)
				m.tick()
				m.expectOff(0)
				m.expectWhole(w)
				m.ExpectBuilds()
			})
		})
	}
}

func TestALeaseStillRunsOutAfterAJumpBack(t *testing.T) {
	onMachines(t, harness.Manual, func(m machine) {
		m.OpenStarted()
		lost := m.TakeJob()
		m.JumpClock(-year)
		m.run(time.Minute + time.Second)
		again := m.TakeJob()
		m.Equal("the job was given out again", again != nil && again.Run == lost.Run, true)
	})
}

func TestAStartWithAWrongClockTakesGitHubsTime(t *testing.T) {
	t.Parallel()
	for _, jump := range []time.Duration{year, -50 * year} {
		t.Run(jump.String(), func(t *testing.T) {
			onMachines(t, harness.WithBuild(harness.TwiceDaily), func(m machine) {
				w := m.startWork()
				m.reboot(10*time.Second, jump)
				m.tick()
				m.expectWhole(w)
				m.JumpClock(-jump)
				m.tick()
				m.expectOff(0)
				m.ExpectBuilds()
			})
		})
	}
}

// With a clock that is a year ahead, GitHub's certificate has expired.
func TestAllGoesOnOnceAClockThatWasAheadIsCorrected(t *testing.T) {
	onMachines(t, harness.WithBuild(harness.TwiceDaily), func(m machine) {
		tested := m.OpenStarted()
		job := m.TakeJob()
		m.Finish(job, "")
		waiting := m.OpenStarted()
		m.tick()

		mend := m.cutOffGitHub()
		m.reboot(time.Minute, year)
		m.tick()
		m.expectOff(year)
		m.expectLog(job, true)
		hold := tested.Write("core-signer", "hold")
		m.RunUntilIdle()

		mend()
		running := m.TakeJob()
		m.JumpClock(-year)
		m.tick()
		m.expectOff(0)
		tested.ExpectReaction(hold, "+1")
		m.Finish(running, "")
		m.RunUntilIdle()
		waiting.ExpectLabel("tests-approved")
		m.EndJob("")
		m.run(time.Hour)
		builds := m.AllBuilds()
		m.Equal("the newest build", builds[len(builds)-1].Name, "main_2026-03-02-1100")
	})
}

func TestDowntimeAgesFilesOnlyOnceItIsConfirmed(t *testing.T) {
	onMachines(t, harness.Manual, func(m machine) {
		w := m.startWork()
		m.Finish(w.running, "")
		m.reboot(year, 0)
		m.tick()
		m.expectOff(0)
		m.EndJob("")
		m.run(5 * time.Hour)
		m.expectLog(w.finished, true)
		m.run(time.Hour)
		m.expectLog(w.finished, false)
	})
}

func TestAShortDowntimeDelaysPruningOnlyByItsLength(t *testing.T) {
	m := machine{harness.New(t, harness.Manual+"storage: {keep_logs: 1h}", harness.WithJumpingClock)}
	w := m.startWork()
	m.reboot(10*time.Minute, 0)
	m.run(59 * time.Minute)
	m.expectLog(w.finished, true)
	m.run(2 * time.Minute)
	m.expectLog(w.finished, false)
}

// A machine that sleeps finds its clock ahead when it wakes, and rightly so.
func TestAJumpThatGitHubConfirmsIsFollowedWithoutEndingJobs(t *testing.T) {
	var asleep time.Duration
	sleeping := func(w *harness.World) {
		harness.WithJumpingClock(w)
		elapsed := w.Options.Elapsed
		w.Options.Elapsed = func() time.Duration { return elapsed() - asleep }
	}
	m := machine{harness.New(t, harness.Manual, sleeping)}
	w := m.startWork()
	m.Advance(year)
	asleep = year
	m.tick()
	m.expectOff(0)
	m.expectWhole(w)
}

func TestReplicasCorrectAJumpOnce(t *testing.T) {
	onMachines(t, harness.Manual, func(m machine) {
		replica := m.AddReplica().Parts()
		w := m.startWork()
		m.JumpClock(year)
		m.OK(replica.Queue.Tick(m.Context()))
		replica.TickClock(m.Context())
		m.tick()
		late := m.AddReplica().Parts()
		m.OK(late.Queue.Tick(m.Context()))
		m.expectOff(0)
		m.expectWhole(w)
	})
}

// The released version followed every jump, and left its schedules a year ahead.
func TestAScheduleThatWasServedInTheFutureGoesOn(t *testing.T) {
	harness.OnBothDatabases(t, harness.WithBuild(harness.TwiceDaily), func(w *harness.World) {
		build := func(after time.Duration) {
			w.Helper()
			w.PushTo(w.Repo)
			w.RunSchedules(after)
			w.EndJob("")
			w.RunUntilIdle()
		}
		w.RunSchedules(0)
		build(time.Hour)
		build(48 * time.Hour)
		w.Advance(-35 * time.Hour)
		w.ReadStore(func(tx *store.Tx) error {
			health, err := ib.Measure(tx, w.Options.Config)
			w.Equal("overdue", health.Overdue, 1)
			return err
		})
		build(0)
		build(11 * time.Hour)
		build(24 * time.Hour)
		w.ExpectBuilds("02-1100 passed", "04-1100 passed", "02-2300 passed", "03-1100 passed", "04-1100-2 passed")
	})
}
