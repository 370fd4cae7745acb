package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// fakeEngine puts a program on the PATH that records each call as a line, then runs body.
func fakeEngine(t *testing.T, name, body string) (calls func() string) {
	dir := t.TempDir()
	if name == "podman" {
		body = `[ "$1" != unshare ] || { shift; exec unshare --map-root-user "$@"; }; ` + body
	}
	must.WriteFile(t, dir+"/"+name, fmt.Sprintf("#!/bin/sh\necho \"$* [$PLEASETEST_TOKEN$SECRET]\" >>%s/calls\n%s\n", dir, body))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return func() string {
		text, _ := os.ReadFile(dir + "/calls")
		return string(text)
	}
}

func TestPresets(t *testing.T) {
	t.Setenv("PLEASETEST_TOKEN", "sesame")
	const entry = " /bin/sh /job/control/entry []\n"
	for preset, want := range map[string]struct{ gpu, cpu []string }{
		"docker": {
			[]string{`--gpus="device=GPU-a,GPU-b" example/image:1` + entry, ":/workspace:rw", "--device=/dev/null", "\nrm --force pleasetest-"},
			[]string{"--env=NVIDIA_VISIBLE_DEVICES=void", fmt.Sprintf("--user=%d:", os.Getuid())},
		},
		"podman": {
			[]string{"--device=nvidia.com/gpu=GPU-a --device=nvidia.com/gpu=GPU-b example/image:1" + entry, "\nrm --force --time=0 pleasetest-"},
			[]string{"--cap-drop=ALL", ":/job/control:ro"},
		},
		"apptainer": {[]string{"--nv docker://example/image:1" + entry, "--bind=/dev/null"}, []string{"--containall", ":/tmp:rw"}},
	} {
		for cards, parts := range map[string][]string{"GPU-a GPU-b": want.gpu, "": want.cpu} {
			calls := fakeEngine(t, preset, "printf %s "+Quote(startMark))
			job := newJob(t, "true")
			job.Image, job.NVIDIACards, job.Env["SECRET"] = "example/image:1", strings.Fields(cards), "sesame"
			expect(t, mustNew(t, Options{Container: preset, Devices: []string{"/dev/null"}}), job, "")
			for _, part := range parts {
				if !strings.Contains(calls(), part) {
					t.Errorf("%s was called with\n%swhich lacks %q", preset, calls(), part)
				}
			}
			if strings.Contains(calls(), "sesame") || (cards == "" && regexp.MustCompile(`--nv|--gpus|/gpu=`).MatchString(calls())) {
				t.Errorf("%s was given too much:\n%s", preset, calls())
			}
		}
	}
}

func TestStoppedContainerIsRemovedByItsName(t *testing.T) {
	calls := fakeEngine(t, "engine", `[ "$1" = remove ] || { echo ready; exec sleep 60; }`)
	job := newJob(t, "true")
	job.Image = "image"
	exit, _ := run(t, mustNew(t, Options{Container: "engine {name} -v={mount} {image} ; engine remove {name}"}), job)
	if name, _, _ := strings.Cut(calls(), " "); !exit.Stopped || !strings.HasSuffix(calls(), "\nremove "+name+" []\n") {
		t.Errorf("got %+v after\n%s", exit, calls())
	}
}

func TestContainerFaultsAreNotTheScripts(t *testing.T) {
	fakeEngine(t, "docker", "echo 'the engine is down' >&2; exit 125")
	dir := t.TempDir()
	s := mustNew(t, Options{Off: true, Container: "docker", Hidden: []string{must.WriteFile(t, dir+"/token", "")}})
	must.Fail(t, s.Check(t.Context()), "--container", "the engine is down")
	for image, want := range map[string]string{
		"image":        "docker ended with code 125: the engine is down",
		"--privileged": "not the name of an image",
		"two words":    "not the name of an image",
		dir:            "would show the runner's own files",
	} {
		job := newJob(t, "true")
		job.Image, job.Output = image, io.Discard
		_, err := s.Run(t.Context(), job)
		if must.Fail(t, err, want); !errors.Is(err, errStart) {
			t.Errorf("%v is not errStart", err)
		}
	}
	job := newJob(t, "true")
	job.Image = "image"
	_, err := mustNew(t, Options{}).Run(t.Context(), job)
	must.Fail(t, err, "no --container")
}

func TestMountPointsAreMadeBeforeTheEngineRuns(t *testing.T) {
	fakeEngine(t, "docker", "printf %s "+Quote(startMark))
	job := newJob(t, "true")
	job.Image, job.CacheScope = "image", "main"
	expect(t, mustNew(t, Options{Container: "docker", Caches: []string{"~/.cache/go", "/tmp/a/b"}, CacheDir: t.TempDir()}), job, "")
	if made := resolve(job.Home+"/.cache/go", job.Tmp+"/a/b"); len(made) != 2 {
		t.Errorf("only %q exist", made)
	}
}
