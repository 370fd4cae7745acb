//go:build !linux

package process

import (
	"os"
	"syscall"
)

func ownProgram() (string, error) { return os.Executable() }

func adoptOrphans() (*syscall.SysProcAttr, error) { return &syscall.SysProcAttr{}, nil }

// signalTree reaches only the command's group, since orphans cannot be adopted here.
func signalTree(command int, signal syscall.Signal, _ bool, _ string) {
	_ = syscall.Kill(-command, signal) // an empty group is the goal
}

func startIn(string, *syscall.SysProcAttr) error { return syscall.ENOTSUP }

func descendants(int) []int { return nil }
