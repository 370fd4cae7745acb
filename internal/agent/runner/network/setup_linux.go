package network

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	setUpLimit = 30 * time.Second
	// mtu is near the largest. Streams go on through the host's sockets, so the real network's does not matter.
	mtu = 65520
	// maxConnections bounds what a job can make slirp4netns hold, which is outside its cgroup.
	maxConnections = 4096
)

// plan is what the holder is to make.
type plan struct {
	// User and Group are the runner's.
	User, Group int
	// MapsUser says that the holder has a new user namespace, in which those stay the same. Root makes none: a job
	// that stays user 0 would be its owner, with every capability in it.
	MapsUser  bool
	Interface string
	Links     []link
	// Offline says that the host has no address. Without a route, the job's connections then fail at once.
	Offline bool
	// Own are the addresses of the host's name. MPI, Gloo and the like listen on them, so in a job they are the job's.
	Own []netip.Addr
	// Resolvers are those of the host's that the job could not reach.
	Resolvers []netip.Addr
}

func newPlan() plan {
	p := plan{User: os.Geteuid(), Group: os.Getegid(), Interface: mainInterface(), Own: ownName().addresses}
	all := hostAddresses()
	addresses := lists.Filter(all, netip.Addr.IsGlobalUnicast)
	if p.Offline = len(addresses) == 0; p.Offline || slices.ContainsFunc(addresses, netip.Addr.Is4) {
		p.Links = append(p.Links, link4)
	}
	if slices.ContainsFunc(addresses, netip.Addr.Is6) {
		p.Links = append(p.Links, link6)
	}
	text, _ := os.ReadFile("/etc/resolv.conf") // a resolver takes a missing file for an empty one too
	p.Resolvers = lists.Filter(nameservers(string(text)), func(a netip.Addr) bool {
		switch {
		case a.Is6() && !slices.ContainsFunc(all, netip.Addr.Is6):
			return false // IPv6 is off
		case a.Is6() && a.IsLinkLocalUnicast():
			return a.Zone() == p.Interface // the job has no other
		}
		return isClosed(a) || slices.Contains(p.Own, a)
	})
	return p
}

// mainInterface names the job's, so that a setting such as NCCL_SOCKET_IFNAME holds in it too.
func mainInterface() string {
	routes, _ := netlink.RouteList(nil, netlink.FAMILY_ALL) // any name works
	for _, route := range routes {
		if route.Dst == nil || !route.Dst.IP.IsUnspecified() {
			continue
		}
		if found, err := net.InterfaceByIndex(route.LinkIndex); err == nil && found.Flags&net.FlagLoopback == 0 {
			return found.Name
		}
	}
	return "eth0"
}

func (n *Network) setUp(owner Owner) error {
	slirp, err := exec.LookPath("slirp4netns")
	nsenter, nsenterErr := exec.LookPath("nsenter")
	if err := cmp.Or(err, nsenterErr); err != nil {
		return err
	}
	defer time.AfterFunc(setUpLimit, func() { n.end(fmt.Errorf("the job's network was not up after %s", setUpLimit)) }).Stop()
	p := newPlan()
	p.MapsUser = p.User != 0 && owner.Args == nil
	holder, err := n.startHolder(p, owner)
	if err != nil {
		return fmt.Errorf("making a network namespace: %w", err)
	}
	if n.holder, _, err = n.hear(holder); err != nil {
		return err
	}
	if err := n.startSlirp(slirp, p); err != nil {
		return err
	}
	_, _ = holder.Write([]byte{0}) // hear tells of a holder that is gone
	_, sockets, err := n.hear(holder)
	if err != nil {
		return err
	}
	for i := range len(sockets) / 2 {
		err = errors.Join(err, relayDNS(n.life, sockets[2*i], sockets[2*i+1], p.Resolvers[i]))
	}
	n.enter = []string{nsenter, "--net=" + n.Path()}
	if p.User != 0 {
		n.enter = append(n.enter, fmt.Sprintf("--user=/proc/%d/ns/user", n.holder), "--preserve-credentials")
	}
	n.enter = append(n.enter, "--")
	return err
}

func (n *Network) startHolder(p plan, owner Owner) (*net.UnixConn, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "holder"), os.NewFile(uintptr(pair[1]), "runner")
	defer ours.Close()
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(n.life, func() { conn.Close() })
	encoded, _ := json.Marshal(p) // all its types can be
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{holderName, holderFlag, string(encoded)},
		SysProcAttr: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET},
	}
	if owner.Args != nil {
		// This program's file may have been replaced since it started.
		self, err := os.Open(cmd.Path)
		if err != nil {
			return nil, err
		}
		defer self.Close()
		cmd = exec.Command(owner.Args[0], slices.Concat(owner.Args[1:], []string{"unshare", "--net", "/proc/self/fd/3"}, cmd.Args[1:])...)
		cmd.Env, cmd.ExtraFiles, cmd.SysProcAttr = owner.Env, []*os.File{self}, &syscall.SysProcAttr{}
	}
	if cmd.Stdin = theirs; p.MapsUser {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE}
	}
	_, err = n.spawn(cmd, holderName)
	return conn.(*net.UnixConn), err
}

// hear waits until the holder has done a step, and returns its process ID and the files that it sent.
func (n *Network) hear(holder *net.UnixConn) (pid int, _ []*os.File, _ error) {
	message := make([]byte, 4)
	control := make([]byte, unix.CmsgSpace(2*maxNameservers*4))
	size, controlSize, _, _, _ := holder.ReadMsgUnix(message, control)
	if size < len(message) {
		<-n.life.Done() // its exit has the reason
		return 0, nil, context.Cause(n.life)
	}
	pid = int(binary.NativeEndian.Uint32(message))
	messages, err := unix.ParseSocketControlMessage(control[:controlSize])
	if len(messages) == 0 {
		return pid, nil, err
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	return pid, lists.Map(descriptors, func(fd int) *os.File { return os.NewFile(uintptr(fd), "resolver") }), err
}

// startSlirp returns when the job's interface exists.
func (n *Network) startSlirp(program string, p plan) error {
	ready, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()
	cmd := exec.Command(program, "--ready-fd=3", "--mtu="+strconv.Itoa(mtu), "--cidr="+link4.Address.Masked().Addr().String()+"/25",
		"--disable-host-loopback", "--disable-dns", "--enable-seccomp")
	if slices.Contains(p.Links, link6) {
		cmd.Args = append(cmd.Args, "--enable-ipv6")
	}
	if p.User == 0 {
		cmd.Args = append(cmd.Args, "--enable-sandbox") // it needs a user 0, and drops its capabilities
	}
	cmd.Args = append(cmd.Args, "--", strconv.Itoa(n.holder), p.Interface)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirs}, &syscall.SysProcAttr{}
	n.slirp, err = n.spawn(cmd, "slirp4netns")
	if theirs.Close(); err != nil {
		return err
	}
	// Under a lower hard limit, it keeps what it has.
	_ = unix.Prlimit(n.slirp, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: maxConnections, Max: maxConnections}, nil)
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		<-n.life.Done() // its exit has the reason
	}
	return context.Cause(n.life)
}
