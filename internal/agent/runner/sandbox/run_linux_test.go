package sandbox

import (
	"errors"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func withAndWithout(t *testing.T, options Options, test func(*testing.T, *Sandbox)) {
	t.Parallel()
	t.Run("bubblewrap", func(t *testing.T) { test(t, bubblewrap(t, options)) })
	t.Run("bare", func(t *testing.T) {
		options.Off, options.CacheDir = true, t.TempDir()
		test(t, mustNew(t, options))
	})
}

func TestTextStaysText(t *testing.T) {
	withAndWithout(t, Options{}, func(t *testing.T, s *Sandbox) {
		const value = "it's $(echo no) `echo no` \"%s\" \\\n)\nü"
		job := newJob(t, `printf '%s|' "$VALUE" "$code" "$rounds" "${PWD##*/}"; echo 1 >&2; exit 7`)
		job.Env["VALUE"], job.Env["code"], job.Env["rounds"], job.Dir = value, "a", "b", "it's a %d"
		must.OK(t, os.Mkdir(job.HostWorkspace+"/"+job.Dir, 0o700))
		if exit, output := run(t, s, job); exit.Code != 7 || output != value+"|a|b|it's a %d|1\n" {
			t.Errorf("got %+v and %q", exit, output)
		}
	})
}

func TestDirectoryOutsideTheWorkspaceOrMissing(t *testing.T) {
	withAndWithout(t, Options{}, func(t *testing.T, s *Sandbox) {
		for _, dir := range []string{"..", "/usr", "absent"} {
			job := newJob(t, "true")
			job.Dir, job.Output = dir, &trigger{cancel: func() {}}
			if _, err := s.Run(t.Context(), job); !errors.Is(err, errStart) {
				t.Errorf("%s: got %v", dir, err)
			}
		}
	})
}

func TestDaemonsAreGoneWhenRunReturns(t *testing.T) {
	withAndWithout(t, Options{}, func(t *testing.T, s *Sandbox) {
		for _, ending := range []string{"exit 0", "trap '' TERM; echo ready; sleep 60"} {
			job := newJob(t, `mkfifo up; (setsid sh -c 'trap "" TERM; exec 3>held; echo >up; exec sleep 60' >/dev/null 2>&1 &)
				read <up; `+ending)
			job.Grace = 100 * time.Millisecond
			must.OK(t, syscall.Mkfifo(job.HostWorkspace+"/held", 0o600))
			held := must.Get(syscall.Open(job.HostWorkspace+"/held", syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0))
			exit, _ := run(t, s, job)
			// A pipe that still has a writer gives EAGAIN.
			if _, err := syscall.Read(held, make([]byte, 1)); err != nil || exit.Lingering || exit.Stopped == (ending == "exit 0") {
				t.Errorf("after %q: %+v, and the daemon's pipe gives %v", ending, exit, err)
			}
			syscall.Close(held)
		}
	})
}

func TestChildrenGetTheirGraceAfterTheScriptHasDied(t *testing.T) {
	withAndWithout(t, Options{}, func(t *testing.T, s *Sandbox) {
		job := newJob(t, `sh -c 'trap "sleep 0.5; : >cleaned; exit" TERM; echo ready; while :; do sleep 0.05; done' & wait`)
		job.Grace = time.Minute
		run(t, s, job)
		must.Get(os.Stat(job.HostWorkspace + "/cleaned"))
	})
}

func TestCachesAreKeptApartByScope(t *testing.T) {
	withAndWithout(t, Options{Caches: []string{"~/.cache/build"}, CacheDir: t.TempDir()}, func(t *testing.T, s *Sandbox) {
		for _, step := range [][2]string{{"main", "x"}, {"../pr", "x"}, {"main", "xx"}, {"", "x"}, {"", "x"}} {
			job := newJob(t, "mkdir -p ~/.cache/build; cd ~/.cache/build; printf x >>count; cat count")
			job.CacheScope = step[0]
			expect(t, s, job, step[1])
		}
	})
}

// BenchmarkStop times the end of a job whose script and daemon both ignore SIGTERM.
func BenchmarkStop(b *testing.B) {
	for name, off := range map[string]bool{"bubblewrap": false, "bare": true} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run(b, mustNew(b, Options{Off: off}), newJob(b, "trap '' TERM; (setsid sleep 60 &); echo ready; sleep 60"))
			}
		})
	}
}

func BenchmarkEmptyJob(b *testing.B) {
	s, job := mustNew(b, Options{}), newJob(b, "")
	for b.Loop() {
		expect(b, s, job, "")
	}
}
