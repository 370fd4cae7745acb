package queue

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// tier is a kind of file. All of one are evicted, oldest first, before any of the next.
type tier int

const (
	noTier tier = iota - 1
	oldArtifacts
	caches
	oldLogs
	baselineArtifacts
	baselineLogs
)

// tierNames are the labels of a metric.
var tierNames = []string{"artifacts", "caches", "logs", "baseline_artifacts", "baseline_logs"}

// victim is a cache, or one kind of a run's files.
type victim struct {
	tier  tier
	run   store.Run
	files store.RunFiles
	paths []string
	size  int64
}

type victims []victim

func (v victims) upTo(deepest tier) victims {
	return lists.Filter(v, func(each victim) bool { return each.tier <= deepest })
}

// victimSearch gathers victims until they are enough.
type victimSearch struct {
	queue       *Queue
	tx          *store.Tx
	lastKeptRun int64
	lacking     int64
	found       victims
	// baselines wait for their tiers.
	baselines victims
	// needed are the builds whose artifacts an unfinished job takes. It is nil until it is asked for.
	needed map[int64]bool
}

// findVictims returns the files that would go to free some bytes, and their size. That is less if there are no more.
func (q *Queue) findVictims(ctx context.Context, space Space, bytes int64, deepest tier) (victims, int64, error) {
	s := victimSearch{queue: q, lastKeptRun: space.LastKeptRun, lacking: bytes}
	err := q.store.Read(ctx, func(tx *store.Tx) (err error) {
		s.tx = tx
		for t := oldArtifacts; t <= deepest && s.lacking > 0 && err == nil; t++ {
			switch t {
			case oldArtifacts:
				err = s.takeRuns(store.RunArtifacts, t, baselineArtifacts)
			case caches:
				for _, file := range slices.Backward(q.seeds().byLastUse()) {
					s.take(victim{tier: t, paths: []string{file.path}, size: file.Size()})
				}
			case oldLogs:
				err = s.takeRuns(store.RunLogs, t, baselineLogs)
			default:
				for _, v := range s.baselines {
					if v.tier == t && err == nil {
						err = s.takeRun(v)
					}
				}
			}
		}
		return err
	})
	return s.found, bytes - s.lacking, err
}

func (s *victimSearch) take(v victim) {
	if s.lacking > 0 {
		s.found, s.lacking = append(s.found, v), s.lacking-v.size
	}
}

func (s *victimSearch) takeRuns(files store.RunFiles, ordinary, ofBaseline tier) error {
	for last := (store.Run{}); s.lacking > 0; {
		runs, err := s.tx.RunsToEvict(files, s.lastKeptRun, last, pruneBatch)
		if err != nil || len(runs) == 0 {
			return err
		}
		for _, last = range runs {
			isBaseline, err := s.queue.isSpared(s.tx, last.ID, files)
			if isBaseline {
				s.baselines = append(s.baselines, victim{tier: ofBaseline, run: last, files: files})
			} else if err == nil {
				err = s.takeRun(victim{tier: ordinary, run: last, files: files})
			}
			if err != nil || s.lacking <= 0 {
				return err
			}
		}
	}
	return nil
}

func (s *victimSearch) takeRun(v victim) (err error) {
	if s.lacking <= 0 {
		return nil
	}
	if v.files == store.RunArtifacts && ownerOf(v.run).IB() != 0 {
		if s.needed == nil {
			s.needed, err = s.queue.baselinesInUse(s.tx)
		}
		if err != nil || s.needed[v.run.ID] {
			return err
		}
	}
	attempts, err := s.tx.AttemptsOfRun(v.run.ID)
	for _, attempt := range attempts {
		v.paths = append(v.paths, s.queue.pathsOf(v.files, attempt.ID)...)
	}
	v.size = sizeOf(v.paths...)
	s.take(v)
	return err
}

// baselinesInUse returns the runs whose artifacts an unfinished job has been given, or would be.
func (q *Queue) baselinesInUse(tx *store.Tx) (map[int64]bool, error) {
	rows, err := tx.UnfinishedJobs()
	jobs, err := store.Convert(lists.Filter(rows, func(j store.Job) bool { return j.Class != "" }), err, decodeJob)
	inUse := map[int64]bool{}
	for _, j := range jobs {
		if len(j.spec.Baseline) > 0 && err == nil {
			var runID int64
			runID, err = q.baselineInUseBy(tx, j)
			inUse[runID] = true
		}
	}
	return inUse, err
}

// baselineInUseBy returns 0 if the job has none.
func (q *Queue) baselineInUseBy(tx *store.Tx, j *job) (runID int64, err error) {
	if attempt, err := tx.AttemptByID(j.AttemptID); store.IgnoreNotFound(err) != nil {
		return 0, err
	} else if inputs, _ := decode[attemptInputs](attempt.Inputs); inputs.Baseline != nil && attempt.EndedAt.IsZero() {
		return inputs.Baseline.Run, nil
	}
	run, err := q.RunWithoutJobs(tx, j.RunID)
	if err != nil || q.baselines == nil {
		return 0, err
	}
	candidates, err := q.baselines.Candidates(tx, run.ID, run.RunSpec)
	for _, id := range candidates {
		if offer, err := q.OfferBaseline(tx, BaselineNeed{RunID: run.ID, Run: run.RunSpec, job: j.JobKey, stages: j.spec.Baseline}, id); err != nil || offer != nil {
			return id, err
		}
	}
	return 0, err
}

// evict needs the room's lock. It goes on after its caller has left, so that no run is left half evicted.
func (q *Queue) evict(ctx context.Context, found victims) error {
	ctx = context.WithoutCancel(ctx)
	var freed int64
	remove := func(v victim) error {
		if err := q.remove(v.paths...); err != nil {
			return err
		}
		freed += v.size
		q.evicted.WithLabelValues(tierNames[v.tier]).Add(float64(v.size))
		q.log.Info("files evicted to make room", zap.String("files", tierNames[v.tier]), zap.Int64("run", v.run.ID), zap.Int64("bytes", v.size))
		return nil
	}
	removedFirst := noTier
	before, err := q.options.Disk(q.options.DataDir)
	if err == nil && before.Free < writeBytes {
		// The database may be on this disk, and can then note nothing until files have gone. A retest sees that they have.
		removedFirst = oldLogs
	}
	for _, v := range found.upTo(removedFirst) {
		err = errors.Join(err, remove(v))
	}
	for _, v := range found {
		if err == nil && v.tier != caches {
			err = q.store.Write(ctx, func(tx *store.Tx) error { return giveUpForRoom(tx, v) })
		}
		if err == nil && v.tier > removedFirst {
			err = remove(v)
		}
	}
	if after, diskErr := q.options.Disk(q.options.DataDir); freed > 0 && diskErr == nil {
		q.room.lagging, q.room.laggingUntil = max(0, freed-max(0, after.Free-before.Free)), time.Now().Add(freeingLag)
	}
	q.share(ctx)
	return err
}

var errRetestedMeanwhile = errors.New("a run that was to be evicted is being retested")

// giveUpForRoom comes before the files go, so that no retest counts on them. Retention removes what a crash leaves.
func giveUpForRoom(tx *store.Tx, v victim) error {
	current, _, err := tx.LockRun(v.run.ID)
	switch {
	case err != nil:
		return err
	case current.Round != v.run.Round:
		return errRetestedMeanwhile
	case v.files == store.RunArtifacts:
		err = tx.GiveUpArtifacts(v.run.ID)
	}
	return errors.Join(err, tx.SetRunEvicted(v.files, v.run))
}

// lostBaseline tells whether a job would have had baseline artifacts but for an eviction. Without them its script
// would leave the comparison out, and pass. An integration build goes on, to make new ones.
func (q *Queue) lostBaseline(ctx context.Context, run ci.Run, key ci.JobKey, inputs attemptInputs) (bool, error) {
	if q.baselines == nil || inputs.Baseline == nil || len(inputs.Baseline.Inputs) > 0 || run.Owner.IB() != 0 || run.Unasked() {
		return false, nil
	}
	return store.Get(ctx, q.store, func(tx *store.Tx) (bool, error) {
		candidates, err := q.baselines.Candidates(tx, run.ID, run.RunSpec)
		for _, id := range candidates {
			evicted, err := tx.EvictedJobs(id)
			var build ci.Run
			if len(evicted) > 0 {
				build, err = q.RunByID(tx, id)
			}
			if err != nil {
				return false, err
			}
			lost := lists.Filter(build.Jobs, func(j ci.Job) bool { return slices.Contains(evicted, j.ID) && j.Feeds(key) && j.Outcome.Complete() })
			if containsAll(lists.Map(lost, func(j ci.Job) string { return j.Stage }), inputs.Baseline.Stages) && run.MaySee(build.RunSpec) {
				return true, nil
			}
		}
		return false, err
	})
}
