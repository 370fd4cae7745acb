package jobshell

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"syscall"

	"github.com/creack/pty"
)

const (
	modeTerminal = "terminal"
	modePipes    = "pipes"
)

// Serve is the inner end. It runs a shell until that exits or ctx ends, and returns its exit code.
func Serve(ctx context.Context, socket, mode string) (int, error) {
	args := []string{"sh"}
	if _, err := exec.LookPath("bash"); err == nil {
		args = []string{"bash", "--noprofile", "--norc"}
	}
	shell := exec.CommandContext(ctx, args[0], args[1:]...)
	// An interactive shell ignores SIGTERM.
	shell.Cancel = func() error { return shell.Process.Signal(syscall.SIGHUP) }
	open := openPipes
	if mode == modeTerminal {
		open = openTerminal
	}
	input, output, err := open(shell)
	if err == nil {
		err = sendEnds(socket, input, output)
	}
	if err != nil {
		return 0, err
	}
	// Else the shell would never see the end of its input.
	_, _ = input.Close(), output.Close()
	err = shell.Run()
	if shell.ProcessState == nil {
		return 0, err
	}
	if status := shell.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return shell.ProcessState.ExitCode(), nil
}

func openTerminal(shell *exec.Cmd) (input, output *os.File, err error) {
	outer, inner, err := pty.Open()
	shell.Stdin, shell.Stdout, shell.Stderr = inner, inner, inner
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return outer, outer, err
}

func openPipes(shell *exec.Cmd) (input, output *os.File, err error) {
	reads, input, inputErr := os.Pipe()
	output, writes, outputErr := os.Pipe()
	shell.Stdin, shell.Stdout, shell.Stderr = reads, writes, writes
	return input, output, errors.Join(inputErr, outputErr)
}

func sendEnds(socket string, input, output *os.File) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	defer conn.Close()
	_, _, err = conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(input.Fd()), int(output.Fd())), nil)
	return err
}
