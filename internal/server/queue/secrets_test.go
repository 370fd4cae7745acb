package queue

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func secretFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "secret")
	must.OK(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestSecretsAndCachesFollowWhoseCodeRuns(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.configure(config.Config{Secrets: []config.Secret{
			{Name: "DEPLOY", File: secretFile(t, "\ufeffvalue-1 \r\n")},
			{Name: "LICENCE", File: secretFile(t, "value-2"), PullRequests: true},
			{Name: "UNNAMED", File: secretFile(t, "value-3"), PullRequests: true},
		}})
		all, licence := map[string]string{"DEPLOY": "value-1", "LICENCE": "value-2"}, map[string]string{"LICENCE": "value-2"}
		r := w.runner("cpu", Scope{Untrusted: true})
		for number, test := range []struct {
			change  func(*ci.RunSpec)
			secrets map[string]string
			cache   string
		}{
			{func(*ci.RunSpec) {}, licence, "1-pr-0"},
			{func(*ci.RunSpec) {}, licence, "1-pr-1"},
			{func(r *ci.RunSpec) { r.Kind, r.Untrusted = ci.KindPrecheck, true }, nil, ""},
			{func(r *ci.RunSpec) { r.Owner.Origin, r.Checkouts[0].Heads = ci.OriginIB, nil }, all, "1-ib"},
			{func(r *ci.RunSpec) { r.Owner.Origin, r.Checkouts[0].Heads = ci.OriginAdmin, nil }, all, "1-admin"},
			{func(r *ci.RunSpec) { r.Owner.Origin = ci.OriginAdmin }, licence, ""},
			{func(r *ci.RunSpec) { r.Owner.Origin, r.Checkouts[0].Heads, r.Unmerged = ci.OriginAdmin, nil, true }, licence, ""},
			// The first run, a pull request's, leads to this one.
			{func(r *ci.RunSpec) { r.Owner.Origin, r.Checkouts[0].Heads, r.Parent = ci.OriginAdmin, nil, 1 }, licence, ""},
		} {
			spec := request(number, stage("build"))
			spec.Pipeline.Stages[0].Secrets = []string{"DEPLOY", "LICENCE"}
			test.change(&spec)
			w.start(spec)
			job := r.take()
			must.Equal(t, job.Secrets, test.secrets)
			must.Equal(t, job.CacheScope, test.cache)
			must.OK(t, r.report(job, ci.OutcomePassed))
			must.Equal(t, w.changes[len(w.changes)-1], Change{Owner: spec.Owner, RunID: job.Run, Round: 1, Ended: true})
			must.OK(t, w.write(func(tx *store.Tx) error {
				run, jobs, err := tx.LockRun(job.Run)
				if stored := encode(run) + encode(jobs); strings.Contains(stored, "value-") {
					t.Errorf("a secret is stored: %s", stored)
				}
				return err
			}))
			must.Equal(t, strings.Contains(encode(w.attempt(job)), "value-"), false)
		}
	})
}

func TestASecretComesFromTheEnvironment(t *testing.T) {
	t.Setenv("PLEASETEST_TEST_SECRET", "value\n")
	value, err := ReadSecret(config.Secret{Variable: "PLEASETEST_TEST_SECRET"})
	must.OK(t, err)
	must.Equal(t, value, "value")
}

func TestAnUnusableSecretEndsItsJob(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.configure(config.Config{Secrets: []config.Secret{
			{Name: "ABSENT", File: filepath.Join(t.TempDir(), "absent"), PullRequests: true},
			{Name: "EMPTY", File: secretFile(t, "\n"), PullRequests: true},
			{Name: "BINARY", File: secretFile(t, "a\x00"), PullRequests: true},
			{Name: "LONG", File: secretFile(t, strings.Repeat("x", plan.MaxValueBytes+1)), PullRequests: true},
		}})
		r := w.runner("cpu", Scope{})
		for number, name := range []string{"ABSENT", "EMPTY", "BINARY", "LONG", "REMOVED"} {
			spec := request(number, stage("build"), stage("unit", "build"))
			spec.Pipeline.Stages[0].Secrets = []string{name}
			w.start(spec)
			r.findNothing()
			w.expect(spec.Owner, ci.OutcomeInfraError, "build infrastructure_error", "unit skipped")
			if detail := w.run(spec.Owner).Jobs[0].Detail; !strings.HasPrefix(detail, "the secret "+name+" is ") || strings.Contains(detail, "/") {
				t.Errorf("got %q", detail)
			}
			must.Equal(t, len(w.endedRounds()), number+1)
		}
	})
}
