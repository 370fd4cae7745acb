// Package nettest makes a host and an outside for tests of a job's network. Each is a new network namespace, and
// their only link is to each other, so nothing that a test sends can reach a real network.
package nettest

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// What a test finds on its host.
const (
	Name      = "node7"
	Interface = "ens5"
	// Address4 and Address6 are the host's, and what its name stands for.
	Address4 = "198.51.100.7"
	Address6 = "2001:db8:1::7"
	// Outside4 and Outside6 are beyond its gateway. Its resolver gives Outside4 for every name.
	Outside4 = "203.0.113.9"
	Outside6 = "2001:db8:2::9"
	// Port answers TCP and UDP at every address, with "host" or "outside" and a line feed. So does the abstract
	// socket of that name on the host. DownloadPort sends BulkBytes; UploadPort takes as many, and answers.
	// EchoPort reads to the end, and then sends it all back.
	Port         = "8080"
	DownloadPort = "8081"
	UploadPort   = "8082"
	EchoPort     = "8083"
	BulkBytes    = 256 << 20

	// Nobody is an ordinary user.
	Nobody = 65534

	// hostVariable holds the identity of the host's namespace.
	hostVariable = "PLEASETEST_TEST_HOST"
)

// Metadata are addresses at which the outside plays a cloud.
var Metadata = []string{
	"169.254.169.254", "169.254.170.2", "100.100.100.200", "168.63.129.16", "192.0.0.192",
	"fe80::a9fe:a9fe", "fd00:ec2::254", "fd20:ce::254", "fd00:c1::a9fe:a9fe", "fd00:a9fe:a9fe::1", "fd00:42::42",
}

// Layout is how a host is connected. The zero value has only a loopback.
type Layout struct {
	IPv4, IPv6 bool
	// NoDefaultRoute leaves it routes to single addresses.
	NoDefaultRoute bool
	// Resolver is the address in its resolv.conf.
	Resolver string
}

// Host is a machine with a /dev/net/tun that anyone may open.
type Host struct {
	t        testing.TB
	inside   namespace
	identity string

	mu    sync.Mutex
	heard []string
}

// namespace runs functions on a thread that has left this machine's network.
type namespace func(func())

func newNamespace(t testing.TB, flags int) namespace {
	work, done := make(chan func()), make(chan struct{})
	var err error
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		for f := range work {
			f()
			done <- struct{}{}
		}
	}()
	t.Cleanup(func() { close(work) })
	var mu sync.Mutex
	in := func(f func()) {
		mu.Lock()
		defer mu.Unlock()
		work <- f
		<-done
	}
	in(func() { err = unix.Unshare(unix.CLONE_NEWNET | flags) })
	must.OK(t, err)
	return in
}

// NewHost skips the test unless it runs as root.
func NewHost(t testing.TB, layout Layout) *Host {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	h := &Host{t: t, inside: newNamespace(t, unix.CLONE_NEWNS|unix.CLONE_NEWUTS)}
	outside := newNamespace(t, 0)
	var outsideThread int
	outside(func() {
		outsideThread = unix.Gettid()
		requireUnconnected()
	})
	dir := t.TempDir()
	hosts := must.WriteFile(t, dir+"/hosts", fmt.Sprintf("127.0.0.1 localhost\n%s %s\n", map[bool]string{true: Address4, false: Address6}[layout.IPv4 || !layout.IPv6], Name))
	resolvConf := must.WriteFile(t, dir+"/resolv.conf", "nameserver "+cmp.Or(layout.Resolver, "127.0.0.1")+"\n")
	h.inside(func() {
		h.identity = must.Get(os.Readlink("/proc/thread-self/ns/net"))
		requireUnconnected()
		check(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
		check(unix.Sethostname([]byte(Name)))
		check(unix.Mount("tmpfs", "/dev/net", "tmpfs", 0, "size=4k,mode=755"))
		check(unix.Mknod("/dev/net/tun", unix.S_IFCHR, int(unix.Mkdev(10, 200))))
		check(os.Chmod("/dev/net/tun", 0o666))
		for path, file := range map[string]string{"/etc/hosts": hosts, "/etc/resolv.conf": resolvConf} {
			check(os.Chmod(file, 0o644))
			check(unix.Mount(file, path, "", unix.MS_BIND, ""))
		}
		up("lo")
		h.serve("host")
		if layout.IPv4 || layout.IPv6 {
			check(netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: Interface}, PeerName: "gateway", PeerNamespace: netlink.NsPid(outsideThread)}))
		}
	})
	if layout.IPv4 || layout.IPv6 {
		outside(func() {
			up("lo", Outside4+"/32", Outside6+"/128")
			up("gateway", "198.51.100.1/24", "2001:db8:1::1/64", "fe80::1/64")
			for _, address := range Metadata {
				up("gateway", single(address))
			}
			h.serve("outside")
		})
		h.inside(layout.connect)
	}
	if address := layout.Resolver; address == Address4 || net.ParseIP(address).IsLoopback() {
		h.inside(func() { h.resolve(address) })
	} else if address != "" {
		outside(func() { h.resolve(strings.Replace(address, Interface, "gateway", 1)) })
	}
	return h
}

func (l Layout) connect() {
	for _, family := range []struct {
		on                    bool
		own, gateway, all, to string
	}{
		{l.IPv4, Address4 + "/24", "198.51.100.1", "0.0.0.0/0", Outside4}, {l.IPv6, Address6 + "/64", "fe80::1", "::/0", Outside6},
	} {
		if !family.on {
			continue
		}
		if l.NoDefaultRoute {
			family.all = single(family.to)
		}
		index := up(Interface, family.own, "fe80::7/64")
		check(netlink.RouteAdd(&netlink.Route{LinkIndex: index, Dst: must.Get(netlink.ParseIPNet(family.all)), Gw: net.ParseIP(family.gateway)}))
	}
}

func single(address string) string {
	if strings.Contains(address, ":") {
		return address + "/128"
	}
	return address + "/32"
}

func check(err error) { must.Get(0, err) }

// requireUnconnected panics unless the thread's namespace is new: no interface is up, and there is no route.
func requireUnconnected() {
	links, routes := must.Get(netlink.LinkList()), must.Get(netlink.RouteList(nil, netlink.FAMILY_ALL))
	if len(routes) > 0 || slices.ContainsFunc(links, func(l netlink.Link) bool { return l.Attrs().Flags&net.FlagUp != 0 }) {
		panic("this is not a new network namespace")
	}
}

func up(name string, addresses ...string) (index int) {
	link := must.Get(netlink.LinkByName(name))
	check(netlink.LinkSetUp(link))
	for _, address := range addresses {
		check(netlink.AddrReplace(link, &netlink.Addr{IPNet: must.Get(netlink.ParseIPNet(address)), Flags: unix.IFA_F_NODAD}))
	}
	return link.Attrs().Index
}

// Inside says whether this process was started on a Host.
func Inside() bool {
	identity, _ := os.Readlink("/proc/self/ns/net")
	return identity != "" && identity == os.Getenv(hostVariable)
}

// Rerun runs this test program on the host, as a user, and returns its output. It must pass.
func (h *Host) Rerun(t testing.TB, user uint32, args ...string) string {
	t.Helper()
	dir := must.Get(os.MkdirTemp("", "user-"))
	defer os.RemoveAll(dir)
	must.OK(t, os.Chown(dir, int(user), int(user)))
	// The program may lie where the user cannot go.
	program := filepath.Join(dir, "test")
	h.inside(func() {
		check(os.WriteFile(program, nil, 0o700))
		check(unix.Mount(must.Get(os.Executable()), program, "", unix.MS_BIND, ""))
	})
	var output strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + dir, "GORACE=atexit_sleep_ms=0"}, &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	cmd.Env = append(cmd.Env, hostVariable+"="+h.identity)
	h.inside(func() { check(cmd.Start()) })
	if err := cmd.Wait(); err != nil || !strings.Contains(output.String(), "PASS") {
		t.Errorf("as user %d: %v\n%s", user, err, &output)
	}
	return output.String()
}
