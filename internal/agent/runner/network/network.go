// Package network gives a job a network of its own. It has the outside, through slirp4netns, but neither the
// host's loopback nor link-local addresses. pasta would not do: Debian 12's repeats and loses the data that arrives on
// a half-closed connection.
//
// A holder, which is this same program started again, makes the namespace and sets it up (holder_linux.go). The job
// joins it without a capability there, so it cannot change the filter.
package network

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// Mode is the value of --network. The empty one leaves the choice to the sandbox.
type Mode string

// The modes.
const (
	Private Mode = "private"
	Host    Mode = "host"
)

func (m *Mode) String() string { return string(*m) }

// Type names the flag's value.
func (*Mode) Type() string { return "mode" }

// Set reads the flag.
func (m *Mode) Set(text string) error {
	if *m = Mode(strings.ToLower(strings.TrimSpace(text))); *m != Private && *m != Host {
		return fmt.Errorf("it must be %s or %s", Private, Host)
	}
	return nil
}

var (
	// ErrLost is in the error of a network that was up, and ended before it was closed.
	ErrLost = errors.New("the job's network was lost")

	errClosed = errors.New("the job's network was closed")
)

// Network is one job's.
type Network struct {
	life context.Context
	end  context.CancelCauseFunc
	// The rest may be read once ready is closed.
	ready         chan struct{}
	holder, slirp int
	enter         []string
}

// Owner is a command that runs the rest of its arguments as root of a user namespace, such as `podman unshare`. A
// program in that namespace can then join the network. With the zero value, the network has a namespace of its own.
type Owner struct{ Args, Env []string }

// Start sets a network up in the background. Its processes end with Close, or with this process.
func Start(owner Owner) *Network {
	n := &Network{ready: make(chan struct{})}
	n.life, n.end = context.WithCancelCause(context.Background())
	go func() {
		if err := n.setUp(owner); err != nil {
			n.end(err)
		} else {
			close(n.ready)
		}
	}()
	return n
}

// Await returns nil when the network is up.
func (n *Network) Await(ctx context.Context) error {
	select {
	case <-n.ready:
	case <-n.life.Done():
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return n.Err()
}

// Enter is a command that runs the rest of its arguments in the network, which must be up.
func (n *Network) Enter() []string { return n.enter }

// Path names the namespace of a network that is up.
func (n *Network) Path() string { return fmt.Sprintf("/proc/%d/ns/net", n.holder) }

// AfterEnd calls f when the network has ended, unless stop is called first.
func (n *Network) AfterEnd(f func()) (stop func() bool) { return context.AfterFunc(n.life, f) }

// Err says why the network has ended, if it has.
func (n *Network) Err() error {
	// A job can see its connections break, and fail, before the exit of slirp4netns is reported.
	if n.isUp() && isEnding(n.slirp) {
		<-n.life.Done()
	}
	return context.Cause(n.life)
}

// isEnding tells whether a process has lost its memory, which goes before its files, or has been reaped already.
func isEnding(pid int) bool {
	sizes, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	return strings.HasPrefix(string(sizes), "0 ") || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

func (n *Network) isUp() bool {
	select {
	case <-n.ready:
		return true
	default:
		return false
	}
}

// Close kills the network's processes. It does not wait for the kernel to remove the interface, which would keep a
// card idle. It may be repeated, and n may be nil.
func (n *Network) Close() {
	if n != nil {
		n.end(errClosed)
	}
}
