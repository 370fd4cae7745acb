package thread_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/harness"
)

const withMatrix = `
repositories: [acme/widgets]
merge: {automatic: true}
categories: {core: {signers: [core-signer], paths: [src/]}}
pipelines:
  default:
    stages:
      build: {run: make, matrix: {CXX: [gcc, clang]}}
      unit: {needs: build, run: make test, matrix: {CXX: [gcc, clang]}, shards: 4}
`

// failOnly ends every job, and fails the one with that name.
func failOnly(w *harness.World, name string) {
	for job := w.TakeJob(); job != nil; job = w.TakeJob() {
		if job.Stage+" "+job.Part == name {
			w.Finish(job, "it broke")
		} else {
			w.Finish(job, "")
		}
	}
	w.Wait(time.Minute)
}

func TestJobThatFailedInAPartialRunHasToPassItself(t *testing.T) {
	for name, steps := range map[string][][2]string{
		"another cell passes": {
			{"please test", ""}, {"please test unit", "unit (CXX=clang) 1/4"}, {"please test unit", "build (CXX=clang)"}, {"please test build", ""},
		},
		"another shard is retested": {
			{"please test", "unit (CXX=gcc) 1/4"}, {"please test unit", "unit (CXX=gcc) 2/4"}, {"retest", ""},
		},
		"another cell is retested": {
			{"please test", "unit (CXX=gcc) 1/4"}, {"please test unit", "unit (CXX=clang) 1/4"}, {"retest", ""},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, withMatrix)
			pull := w.OpenPull()
			for _, step := range steps {
				pull.Say("core-signer", step[0])
				failOnly(w, step[1])
			}
			pull.Say("core-signer", "+1")
			pull.ExpectState("open")
			pull.Say("core-signer", "please test unit")
			failOnly(w, "")
			pull.ExpectState("merged")
		})
	}
}

func TestStatusOfManyJobsShowsTheFailedOneUnfolded(t *testing.T) {
	w := harness.New(t, withMatrix)
	pull := w.OpenStarted()
	failOnly(w, "unit (CXX=clang) 4/4")
	unfolded, _, _ := strings.Cut(pull.StatusComment(), "<details>")
	w.Contains(unfolded, "`unit (CXX=clang) 4/4`: **failed**")
}
