package network

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const holderName, holderFlag = "pleasetest-network", "--hold-network"

// Taking over here makes a holder of every program that can call Start, tests included.
func init() {
	if len(os.Args) != 3 || os.Args[1] != holderFlag {
		return
	}
	signal.Ignore(syscall.SIGTERM)
	if err := hold(os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	syscall.Exit(1)
}

// hold runs in the new namespaces. It tells the runner, on its standard input, when slirp4netns may start, and then
// when the job may. It stays, since the job finds the namespaces by its process ID.
func hold(encoded string) error {
	var p plan
	if err := json.Unmarshal([]byte(encoded), &p); err != nil {
		return err
	}
	if err := p.mapUser(); err != nil {
		return fmt.Errorf("setting up the user namespace: %w", err)
	}
	done := binary.NativeEndian.AppendUint32(nil, uint32(os.Getpid()))
	if err := unix.Send(0, done, 0); err != nil {
		return err
	}
	own := lists.Map(p.Own, func(a netip.Addr) netip.Prefix { return netip.PrefixFrom(a, a.BitLen()) })
	if err := installFilter(slices.Concat(closed, own)); err != nil {
		return fmt.Errorf("setting up the packet filter, which needs the kernel's nf_tables: %w", err)
	}
	// Where /proc/sys is read-only, as in a container, only ping is lost.
	_ = os.WriteFile("/proc/sys/net/ipv4/ping_group_range", fmt.Appendf(nil, "%d %[1]d", p.Group), 0)
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		return err
	}
	if err := p.configure(); err != nil {
		return fmt.Errorf("setting up the interfaces: %w", err)
	}
	sockets, err := p.listen()
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(sockets)
	descriptors := lists.Map(sockets, func(socket *os.File) int { return int(socket.Fd()) })
	if err := unix.Sendmsg(0, done, unix.UnixRights(descriptors...), nil, 0); err != nil {
		return err
	}
	_, err = os.Stdin.Read(make([]byte, 1))
	return err
}

// mapUser cannot be left to the runner, whose protection of its memory closes these files to it.
func (p plan) mapUser() error {
	if !p.MapsUser {
		return nil
	}
	return errors.Join(
		os.WriteFile("/proc/self/setgroups", []byte("deny"), 0),
		os.WriteFile("/proc/self/uid_map", fmt.Appendf(nil, "%d %[1]d 1", p.User), 0),
		os.WriteFile("/proc/self/gid_map", fmt.Appendf(nil, "%d %[1]d 1", p.Group), 0))
}

// configure waits for no DHCP or router, so the network works from the job's first instruction.
func (p plan) configure() error {
	loopback, err := netlink.LinkByName("lo")
	tap, tapErr := netlink.LinkByName(p.Interface)
	if err := errors.Join(err, tapErr); err != nil {
		return err
	}
	problems := []error{netlink.LinkSetUp(loopback), netlink.LinkSetMTU(tap, mtu), netlink.LinkSetUp(tap)}
	add := func(to netlink.Link, address netip.Addr, bits int, scope int) {
		problems = append(problems, netlink.AddrReplace(to, &netlink.Addr{
			IPNet: &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(bits, address.BitLen())}, Flags: unix.IFA_F_NODAD, Scope: scope,
		}))
	}
	for _, l := range p.Links {
		add(tap, l.Address.Addr(), l.Address.Bits(), unix.RT_SCOPE_UNIVERSE)
		if !p.Offline {
			problems = append(problems, netlink.RouteAdd(&netlink.Route{LinkIndex: tap.Attrs().Index, Gw: l.Gateway.AsSlice()}))
		}
	}
	for _, address := range slices.Concat(p.Own, p.Resolvers) {
		if address.Zone() != "" {
			add(tap, address, address.BitLen(), unix.RT_SCOPE_LINK)
		} else if !address.IsLoopback() {
			add(loopback, address, address.BitLen(), unix.RT_SCOPE_HOST)
		}
	}
	return errors.Join(problems...)
}

// listen opens a datagram and a stream socket at each resolver's address.
func (p plan) listen() (sockets []*os.File, err error) {
	for _, resolver := range p.Resolvers {
		address := netip.AddrPortFrom(resolver, dnsPort).String()
		datagrams, udpErr := anyAddress.ListenPacket(context.Background(), "udp", address)
		streams, tcpErr := anyAddress.Listen(context.Background(), "tcp", address)
		if err := errors.Join(udpErr, tcpErr); err != nil {
			return nil, err
		}
		udp, udpErr := datagrams.(*net.UDPConn).File()
		tcp, tcpErr := streams.(*net.TCPListener).File()
		sockets, err = append(sockets, udp, tcp), errors.Join(err, udpErr, tcpErr)
	}
	return sockets, err
}

// anyAddress can listen on an IPv6 address that the kernel has yet to finish adding.
var anyAddress = net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_FREEBIND, 1) })
}}
