package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func mustNew(t testing.TB, options Options) *Sandbox {
	t.Helper()
	s, err := New(options)
	must.OK(t, err)
	return s
}

func newJob(t testing.TB, script string) Job {
	return Job{
		HostWorkspace: t.TempDir(), Home: t.TempDir(), Tmp: t.TempDir(),
		Shell: []string{"/bin/bash", "-e"}, Script: script, Env: map[string]string{"PATH": os.Getenv("PATH")},
	}
}

// trigger collects output, and ends a context when the script prints "ready".
type trigger struct {
	text   []byte
	cancel context.CancelFunc
}

func (w *trigger) Write(p []byte) (int, error) {
	if w.text = append(w.text, p...); bytes.Contains(w.text, []byte("ready\n")) {
		w.cancel()
	}
	return len(p), nil
}

func run(t testing.TB, s *Sandbox, job Job) (process.Exit, string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	output := &trigger{cancel: cancel}
	job.Output = output
	storage, release, err := s.Reserve(job)
	must.OK(t, err)
	defer release()
	job.Storage = storage
	exit, err := s.Run(ctx, job)
	must.OK(t, err)
	return exit, string(output.text)
}

func expect(t testing.TB, s *Sandbox, job Job, want string) {
	t.Helper()
	if exit, output := run(t, s, job); exit != (process.Exit{}) || output != want {
		t.Errorf("got %+v and %q, want success and %q", exit, output, want)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	dir := t.TempDir()
	caches := func(paths ...string) Options { return Options{Caches: paths, CacheDir: dir} }
	for want, options := range map[string]Options{
		"--mount cvmfs: the path must be absolute": {Mounts: []string{"cvmfs"}},
		"no such file":                     {Mounts: []string{dir + "/absent"}},
		"each job has its own":             {Mounts: []string{"/workspace/data"}},
		"use --device":                     {Mounts: []string{"/dev/null"}},
		"among the runner's own files":     {Mounts: []string{dir}, Hidden: []string{filepath.Dir(dir)}},
		"can only be read-only":            {Mounts: []string{dir + ":rw"}, Hidden: []string{dir + "/not/made/yet"}},
		"use --mount":                      {Devices: []string{"/dev/../etc"}},
		"--device /dev/absent":             {Devices: []string{"/dev/absent"}},
		"below the job's home":             caches("~/../control"),
		"has to exist there":               caches("/usr/absent"),
		"overlaps ~/.cache":                caches("~/.cache", "~/.cache/go/build"),
		"without a sandbox":                {Off: true, Caches: []string{"/cache"}, CacheDir: dir},
		"is not apptainer, podman, docker": {Container: "dokcer"},
		"{imgae} is not one of":            {Container: "run {mount} {imgae}"},
	} {
		_, err := New(options)
		must.Fail(t, err, want)
	}
}

func TestAdvice(t *testing.T) {
	for want, host := range map[string]fstest.MapFS{
		"apparmor_parser -r":                 {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": {Data: []byte("1\n")}},
		"user.max_user_namespaces=":          {"proc/sys/user/max_user_namespaces": {Data: []byte("0\n")}},
		"kernel.unprivileged_userns_clone=1": {"proc/sys/kernel/unprivileged_userns_clone": {Data: []byte("0\n")}},
		"This is a container":                {".dockerenv": {}},
		"RestrictNamespaces":                 {},
	} {
		if got := advice(errors.New("refused"), "linux", host); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func TestStartMarkIsRemovedHoweverItIsCut(t *testing.T) {
	text := "pleasetest: a warning\n" + startMark + "output\n" + startMark
	for cut := range len(text) {
		var out bytes.Buffer
		w := &startWatch{out: &out}
		fmt.Fprint(w, text[:cut])
		fmt.Fprint(w, text[cut:])
		if w.flush(); !w.started || out.String() != "pleasetest: a warning\noutput\n"+startMark {
			t.Fatalf("cut at %d: got %q", cut, out.String())
		}
	}
}
