// Package jobshell gives a person a shell in a job's sandbox, whichever kind that is.
//
// The job's script is replaced by one that starts this program again, inside. There it opens a terminal of its own, or
// two pipes, and sends their ends out through a socket. The person's terminal never enters the sandbox, so nothing in
// the job can type into it.
package jobshell

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// Command is the subcommand that calls Serve, with the socket and then "terminal" or "pipes".
const Command = "job-shell"

// Greeting is the last line of the job's log before the shell starts.
const Greeting = "This is the job's shell. `run-stage` runs its script, which is in $PLEASETEST_SCRIPT. `exit` ends the job."

// runStage runs the script as a runner does, but lets a debugger in it read the terminal.
const runStage = `#!/bin/sh
cd "$PLEASETEST_START" || exit
[ -t 0 ] || exec </dev/null
command -v bash >/dev/null && exec bash --noprofile --norc -e -o pipefail "$@" "$PLEASETEST_SCRIPT"
exec sh -e "$@" "$PLEASETEST_SCRIPT"
`

const entry = `export PLEASETEST_SCRIPT="$HOME/.pleasetest/script" PLEASETEST_START="$PWD" PATH="$PATH:"%[1]s %[2]s
mkdir -p "$HOME/.pleasetest"
cp %[1]s/script "$PLEASETEST_SCRIPT"
echo %[3]s
exec %[4]s
`

// Shell is the outer end. It serves one job.
type Shell struct {
	in  *os.File
	out io.Writer
	// dir is shared with the job, which can only read it.
	dir, program string

	listener *net.UnixListener
	relaying sync.WaitGroup
	// err may be read once the relay is over.
	err error
}

// New prepares a shell that reads in and writes to out. It is interactive if in is a terminal.
func New(in *os.File, out io.Writer) (*Shell, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// $TMPDIR may be too long for a socket's name.
	dir, err := os.MkdirTemp("/tmp", "pleasetest-shell-")
	return &Shell{in: in, out: out, dir: dir, program: program}, err
}

// Mounts are the paths that the job must be able to read.
func (s *Shell) Mounts() []string { return []string{s.dir, s.program} }

func (s *Shell) interactive() bool { return term.IsTerminal(int(s.in.Fd())) }

// Replace returns the script to run in place of the job's. The shell gets the input once ready has returned.
func (s *Shell) Replace(script string, ready func()) (string, error) {
	socket := filepath.Join(s.dir, "socket")
	if s.listener == nil {
		err := errors.Join(
			os.WriteFile(filepath.Join(s.dir, "script"), []byte(script), 0o600),
			os.WriteFile(filepath.Join(s.dir, "run-stage"), []byte(runStage), 0o700),
		)
		if err != nil {
			return "", err
		}
		if s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: socket}); err != nil {
			return "", err
		}
		s.relaying.Go(func() { s.err = s.relay(ready) })
	}
	mode, variables := modePipes, ""
	if s.interactive() {
		mode, variables = modeTerminal, sandbox.Quote("TERM="+cmp.Or(os.Getenv("TERM"), "dumb"), "PS1=[$PLEASETEST_STAGE] $PWD $ ")
	}
	return fmt.Sprintf(entry, sandbox.Quote(s.dir), variables, sandbox.Quote(Greeting), sandbox.Quote(s.program, Command, socket, mode)), nil
}

// Close waits for the shell's last output, so the job must have ended.
func (s *Shell) Close() error {
	if s.listener != nil {
		_ = s.listener.Close() // the relay may have
	}
	s.relaying.Wait()
	return errors.Join(s.err, os.RemoveAll(s.dir))
}

func (s *Shell) relay(ready func()) error {
	input, output, err := receiveEnds(s.listener)
	if errors.Is(err, net.ErrClosed) {
		return nil // the job never came so far, and says why
	} else if err != nil {
		return fmt.Errorf("connecting to the job's shell: %w", err)
	}
	defer input.Close()
	defer output.Close()
	ready()
	if s.interactive() {
		restore, err := s.takeTerminal(input)
		if err != nil {
			return err
		}
		defer restore()
	}
	// Nothing can interrupt a read of standard input, so this may last until the program ends.
	go func() {
		_, _ = io.Copy(input, s.in)
		_ = input.Close()
	}()
	// A terminal that nobody holds any more gives EIO.
	if _, err := io.Copy(s.out, output); err != nil && !errors.Is(err, syscall.EIO) {
		return err
	}
	return nil
}

// takeTerminal passes on every key, Ctrl-C too, and each change of size.
func (s *Shell) takeTerminal(inner *os.File) (restore func(), err error) {
	state, err := term.MakeRaw(int(s.in.Fd()))
	if err != nil {
		return nil, err
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	_ = pty.InheritSize(s.in, inner) // a shell works without a size
	var resizing sync.WaitGroup
	resizing.Go(func() {
		for range resized {
			_ = pty.InheritSize(s.in, inner)
		}
	})
	return func() {
		signal.Stop(resized)
		close(resized)
		resizing.Wait()
		_ = term.Restore(int(s.in.Fd()), state) // it fails only for a terminal that is gone
	}, nil
}

// receiveEnds takes one connection, which comes before any of the job's own code has run.
func receiveEnds(listener *net.UnixListener) (input, output *os.File, err error) {
	conn, err := listener.AcceptUnix()
	if err != nil {
		return nil, nil, err
	}
	defer conn.Close()
	defer listener.Close()
	control := make([]byte, syscall.CmsgSpace(2*4))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return nil, nil, errors.New("it sent no files")
	}
	ends, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(ends) != 2 {
		return nil, nil, errors.New("it did not send two files")
	}
	return os.NewFile(uintptr(ends[0]), "the shell's input"), os.NewFile(uintptr(ends[1]), "the shell's output"), nil
}
