package gpu

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/textfile"
)

const (
	maxOutput = 8 << 20
	// pipeGrace is how long a program's children may hold its output open.
	pipeGrace = 200 * time.Millisecond
)

// program is one of a vendor's, and the reader of all that it may print.
type program struct {
	name  string
	parse func(text string) listing
}

// driverFault matches a line that says that no card of the brand will work.
var driverFault = regexp.MustCompile(`(?im)^.*(NVIDIA-SMI has failed|Failed to initialize NVML|couldn't find libnvidia-ml|` +
	`ROCk module is NOT loaded|Unable to open /dev/kfd|HSA_STATUS_ERROR|driver not initialized|drivers? not loaded).*$`)

// processList is removed before parsing, because a job chooses the process names in it.
var processList = regexp.MustCompile(`(?s)<processes>.*?</processes>`)

// find looks on the PATH, and then where ROCm installs. It is empty for a missing program.
func (m machine) find(name string) string {
	path, _ := m.variable("PATH")
	for _, dir := range append(filepath.SplitList(path), filepath.Join(m.root, m.rocmPath(), "bin")) {
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return found
		}
	}
	return ""
}

// ask runs a program and parses its output. A failure that says nothing about the cards is returned separately, since
// other arguments may work.
func (m machine) ask(ctx context.Context, p program, args ...string) (found listing, failure string) {
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	began := time.Now()
	stdout, stderr, err := m.run(ctx, m.find(p.name), args)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return listing{fault: fmt.Sprintf("%s timed out: it gave no answer within %s", p.name, m.timeout), slow: p.name}, ""
	case errors.Is(err, context.Canceled), errors.Is(err, errTooLong):
		return listing{fault: fmt.Sprintf("%s was stopped: %v", p.name, err)}, ""
	}
	stdout = processList.ReplaceAllString(textfile.Normalize(stdout), "")
	found = p.parse(stdout)
	if time.Since(began) > min(slowCall, m.timeout/4) {
		found.slow = p.name
	}
	said := stdout + "\n" + stderr
	found.markLost(said)
	if line := driverFault.FindString(said); line != "" {
		found.fault = p.name + ": " + brief(line)
	}
	switch {
	case found.fault != "":
	case !found.understood && err != nil:
		failure = fmt.Sprintf("%s failed (%v): %s", p.name, err, cmp.Or(brief(said), "it printed nothing"))
	case !found.understood:
		failure = fmt.Sprintf("%s listed no card: %s", p.name, cmp.Or(brief(said), "it printed nothing"))
	case err != nil && len(found.problems) == 0:
		found.problems = append(found.problems, strings.TrimSpace(fmt.Sprintf("%s failed (%v) %s", p.name, err, brief(stderr))))
	}
	return found, failure
}

// askUntilAnswered tries each list of arguments until one is answered.
func (m machine) askUntilAnswered(ctx context.Context, p program, forms ...[]string) (found listing, failure string) {
	for _, args := range forms {
		answer, failed := m.ask(ctx, p, args...)
		found.merge(answer)
		if failure = failed; failed == "" {
			break
		}
	}
	return found, failure
}

// run returns when ctx ends even if the program does not: one that waits in a
// wedged driver outlives SIGKILL.
func (m machine) run(ctx context.Context, path string, args []string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if ctx.Err() != nil {
		return "", "", ctx.Err()
	}
	out, errOut := &boundedBuffer{overflow: cancel}, &boundedBuffer{overflow: cancel}
	cmd := exec.Command(path, args...)
	cmd.Env = append(slices.DeleteFunc(slices.Clone(m.environ), isKeptFromPrograms), "LC_ALL=C")
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = out, errOut, pipeGrace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return "", "", err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	defer func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }() // the group is usually gone
	select {
	case err = <-done:
	case <-ctx.Done():
	}
	if errors.Is(context.Cause(ctx), errTooLong) {
		return "", "", errTooLong
	} else if ctx.Err() != nil {
		return "", "", ctx.Err()
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return out.data.String(), errOut.data.String(), err
}

// isKeptFromPrograms holds back our own settings, and the choice of cards: it
// is applied afterwards, so that every program numbers the cards alike.
func isKeptFromPrograms(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return strings.HasPrefix(name, "PLEASETEST_") || slices.Contains([]string{cudaVisible, rocrVisible, hipVisible}, name)
}

var errTooLong = fmt.Errorf("it printed more than %d MiB", maxOutput>>20)

type boundedBuffer struct {
	data     bytes.Buffer
	overflow context.CancelCauseFunc
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.data.Len()+len(data) > maxOutput {
		b.overflow(errTooLong)
		return 0, errTooLong
	}
	return b.data.Write(data)
}
