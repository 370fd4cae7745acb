package process

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// trigger collects output, and ends a context when the script prints "ready".
type trigger struct {
	text   []byte
	cancel context.CancelFunc
}

func (w *trigger) Write(p []byte) (int, error) {
	w.text = append(w.text, p...)
	if bytes.Contains(w.text, []byte("ready\n")) {
		w.cancel()
	}
	return len(p), nil
}

func runScript(t *testing.T, dir, script string) (Exit, string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	output := &trigger{cancel: cancel}
	exit, err := Run(ctx, Command{
		Args: []string{"sh", "-c", script}, Dir: dir, Env: []string{"PATH=" + os.Getenv("PATH")},
		Output: output, Grace: 500 * time.Millisecond,
	})
	must.OK(t, err)
	return exit, string(output.text)
}

func TestExits(t *testing.T) {
	for name, c := range map[string]struct {
		script, output string
		exit           Exit
	}{
		"both streams in order": {"echo 1; echo 2 >&2; echo 3; exit 7", "1\n2\n3\n", Exit{Code: 7}},
		"empty input":           {"cat", "", Exit{}},
		"own signal":            {"kill -KILL $$", "", Exit{Code: -1, Signal: syscall.SIGKILL}},
		"catches the signal":    {"trap 'echo bye; exit 0' TERM; echo ready; while :; do :; done", "ready\nbye\n", Exit{Stopped: true}},
		"ignores the signal":    {"trap '' TERM; echo ready; sleep 60", "ready\n", Exit{Code: -1, Signal: syscall.SIGKILL, Stopped: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if exit, output := runScript(t, t.TempDir(), c.script); exit != c.exit || output != c.output {
				t.Errorf("got %+v and %q, want %+v and %q", exit, output, c.exit, c.output)
			}
		})
	}
}

func TestGrandchildrenDoNotOutliveTheCommand(t *testing.T) {
	for name, ending := range map[string]string{"on exit": "exit 0", "on a stop": "echo ready; wait"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The pipe reaches its end only when the last process that holds it is gone.
			dir := t.TempDir()
			path := filepath.Join(dir, "held")
			must.OK(t, syscall.Mkfifo(path, 0o600))
			gone := make(chan error, 1)
			go func() {
				_, err := os.ReadFile(path)
				gone <- err
			}()
			runScript(t, dir, "exec 3>held; trap '' TERM; sleep 60 & "+ending)
			select {
			case err := <-gone:
				must.OK(t, err)
			case <-time.After(20 * time.Second):
				t.Fatal("the grandchild is still alive")
			}
		})
	}
}

func TestTheStepsOfAStopFitInFiveSeconds(t *testing.T) {
	if total := drainWait + defaultGrace + afterKill; total >= 5*time.Second {
		t.Errorf("a stop can take %s", total)
	}
}

func TestNothingIsInherited(t *testing.T) {
	var output bytes.Buffer
	if _, err := Run(t.Context(), Command{Args: []string{"env"}, Output: &output}); err != nil || output.Len() > 0 {
		t.Errorf("got %v and %d bytes of environment", err, output.Len())
	}
}

func TestMissingProgram(t *testing.T) {
	_, err := Run(t.Context(), Command{Args: []string{filepath.Join(t.TempDir(), "absent")}, Output: io.Discard})
	must.FailWith(t, err, os.ErrNotExist)
}
