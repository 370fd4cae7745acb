package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	scriptFile = "script"
	entryFile  = "entry"
	// startMark is printed just before the script begins, so the script cannot suppress it.
	startMark = "pleasetest: the sandbox is up\n"
	// maxQuotedOutput bounds what an error quotes of the output before that.
	maxQuotedOutput = 600
)

// waitForTheRest wraps the entry under bubblewrap, which kills all processes when it ends. It gives a trailing
// filter, such as tee, a moment, and after SIGTERM gives every process its grace period. The two processes that
// remain are bubblewrap and this shell.
const waitForTheRest = `rounds=5
trap rounds=6000 TERM
(
%s)
code=$?
while set -- /proc/[0-9]* && [ $# -gt 2 ] && [ $((rounds -= 1)) -ge 0 ]; do sleep 0.05 2>/dev/null; done
exit $code
`

var (
	entryCommand = []string{"/bin/sh", control + "/" + entryFile}
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// writeEntry writes the first program to run inside. Only it sets the job's
// variables, so they are on no command line and reach nothing outside.
func writeEntry(job Job, files string) error {
	var text strings.Builder
	fmt.Fprintf(&text, "cd %s || exit\n", Quote(path.Join(Workspace, job.Dir)))
	shell := job.Shell[0]
	if job.Image != "" {
		shell = path.Base(shell)
	}
	fmt.Fprintf(&text, "if shell=$(command -v %s); then set -- \"$shell\" %s; else set -- /bin/sh -e; fi\n",
		Quote(shell), Quote(job.Shell[1:]...))
	for _, variable := range job.environment(homeDir, tmpDir) {
		name, value, _ := strings.Cut(variable, "=")
		if !variableName.MatchString(name) || strings.Contains(value, "\x00") {
			return fmt.Errorf("a shell cannot set the variable %q", name)
		}
		// The host's search paths mean nothing in an image, which has its own.
		if job.Image != "" && (name == "PATH" || name == "LD_LIBRARY_PATH") && value == os.Getenv(name) {
			continue
		}
		fmt.Fprintf(&text, "export %s=%s\n", name, Quote(value))
	}
	// One stream keeps the order of lines through a container program.
	fmt.Fprintf(&text, "printf %%s %s\nexec \"$@\" %s/%s 2>&1\n", Quote(startMark), control, scriptFile)
	entry := text.String()
	if job.Image == "" {
		entry = fmt.Sprintf(waitForTheRest, entry)
	}
	return os.WriteFile(filepath.Join(files, entryFile), []byte(entry), 0o600)
}

// Quote writes words for a shell, which will expand nothing in them.
func Quote(words ...string) string {
	quoted := lists.Map(words, func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" })
	return strings.Join(quoted, " ")
}

// startWatch passes output on, without the start mark.
type startWatch struct {
	out     io.Writer
	started bool
	// held may be the beginning of the mark; recent is the last that went before it.
	held, recent []byte
}

func (w *startWatch) Write(p []byte) (int, error) {
	if w.started {
		return w.out.Write(p)
	}
	text := append(w.held, p...) //nolint:gocritic // held is set from text below
	if before, after, found := bytes.Cut(text, []byte(startMark)); found {
		w.started, w.held = true, nil
		return len(p), w.pass(append(before, after...))
	}
	cut := max(0, len(text)-len(startMark))
	for !strings.HasPrefix(startMark, string(text[cut:])) {
		cut++
	}
	w.held = bytes.Clone(text[cut:])
	return len(p), w.pass(text[:cut])
}

func (w *startWatch) pass(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	w.recent = append(w.recent, text...)
	w.recent = w.recent[max(0, len(w.recent)-maxQuotedOutput):]
	_, err := w.out.Write(text)
	return err
}

func (w *startWatch) flush() { _ = w.pass(w.held) } // Run ignores the output's errors too
