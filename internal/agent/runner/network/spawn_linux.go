package network

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// spawn starts a process that lives as long as the network, and the network no longer than it.
func (n *Network) spawn(cmd *exec.Cmd, name string) (pid int, err error) {
	output := &lastWords{}
	cmd.Env, cmd.Dir, cmd.Stderr = append([]string{}, cmd.Env...), "/", output
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Pdeathsig = true, syscall.SIGKILL
	started := make(chan error)
	go func() {
		// The process is killed when this thread ends, and inherits its mask. Slurm and service managers send
		// SIGTERM to every process at once, and a job needs its network until it has ended.
		runtime.LockOSThread()
		var mask unix.Sigset_t
		mask.Val[0] = 1 << (unix.SIGTERM - 1)
		_ = unix.PthreadSigmask(unix.SIG_BLOCK, &mask, nil) // only bad arguments fail it
		err := cmd.Start()
		if started <- err; err != nil {
			return
		}
		defer context.AfterFunc(n.life, func() { _ = cmd.Process.Kill() })()
		_ = cmd.Wait() // the state says more
		if err = fmt.Errorf("%s ended (%s)%s", name, cmd.ProcessState, output); n.isUp() {
			err = fmt.Errorf("%w: %w", ErrLost, err)
		}
		n.end(err)
	}()
	if err := <-started; err != nil {
		return 0, err
	}
	return cmd.Process.Pid, nil
}

const maxQuotedLines, maxQuotedBytes = 3, 300

// lastWords keeps the end of a process's standard error, for its error.
type lastWords struct {
	lines   []string
	partial []byte
}

func (w *lastWords) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if w.partial = append(w.partial, piece...); !bytes.HasSuffix(piece, []byte("\n")) {
			continue
		}
		line := safetext.OneLine(string(w.partial), maxQuotedBytes)
		w.partial = nil
		if line != "" && !strings.Contains(line, " tapfd=") { // slirp4netns tells that of every start
			w.lines = append(w.lines[max(0, len(w.lines)+1-maxQuotedLines):], line)
		}
	}
	return len(p), nil
}

func (w *lastWords) String() string {
	if len(w.lines) == 0 {
		return ""
	}
	return ": " + strings.Join(w.lines, "; ")
}
