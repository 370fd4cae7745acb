package standin

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
)

// objects reads a bare repository through one git process, which starts when it is needed.
type objects struct {
	gitDir string

	mu      sync.Mutex
	git     *exec.Cmd
	asks    io.WriteCloser
	answers *bufio.Reader
}

func (o *objects) Objects() string { return filepath.Join(o.gitDir, "objects") }

func (o *objects) Read(kind string, id gitmem.ID) (string, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	gotKind, body, err := o.read(id)
	if err != nil {
		o.stop()
	}
	return body, gotKind == kind
}

func (o *objects) read(id gitmem.ID) (kind, body string, err error) {
	if o.git == nil {
		if err := o.start(); err != nil {
			return "", "", err
		}
	}
	if _, err := fmt.Fprintln(o.asks, id); err != nil {
		return "", "", err
	}
	header, err := o.answers.ReadString('\n')
	var size int
	// An object that is missing has no size.
	if n, _ := fmt.Sscanf(header, string(id)+" %s %d", &kind, &size); err != nil || n < 2 {
		return "", "", err
	}
	content := make([]byte, size+len("\n"))
	if _, err := io.ReadFull(o.answers, content); err != nil {
		return "", "", err
	}
	return kind, string(content[:size]), nil
}

func (o *objects) start() error {
	git := exec.Command("git", "cat-file", "--batch")
	git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_DIR=" + o.gitDir, "GIT_CONFIG_NOSYSTEM=1"}
	asks, err := git.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := git.StdoutPipe()
	if err == nil {
		err = git.Start()
	}
	if err == nil {
		o.git, o.asks, o.answers = git, asks, bufio.NewReader(answers)
	}
	return err
}

// reset ends the process. The next one sees the objects that have been lent to the repository since.
func (o *objects) reset() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stop()
}

func (o *objects) stop() {
	if o.git != nil {
		_, _ = o.git.Process.Kill(), o.git.Wait() // it has nothing to save or to say
		o.git = nil
	}
}
