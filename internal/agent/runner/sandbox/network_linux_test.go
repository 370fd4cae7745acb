package sandbox

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/agent/runner/network"
	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/test/nettest"
)

var dualStack = nettest.Layout{IPv4: true, IPv6: true}

func onHost(t *testing.T, layout nettest.Layout, test func()) {
	t.Helper()
	nettest.Need(t, "ip", python)
	nettest.Run(t, layout, test)
}

const python = "/usr/bin/python3"

// asker tries TCP and UDP at each address, also from a socket that is bound to the interface, and prints who answers.
const asker = `
import socket, sys
label, answers = sys.argv[1], set()
for target in sys.argv[2:]:
    for kind in socket.SOCK_STREAM, socket.SOCK_DGRAM:
        for device in b"", b"` + nettest.Interface + `":
            try:
                family, address = socket.AF_UNIX, "\0` + nettest.Port + `"
                if target != "abstract":
                    family, _, _, _, address = socket.getaddrinfo(target, ` + nettest.Port + `)[0]
                s = socket.socket(family, kind)
                s.settimeout(10 if label == "open" else 0.2)
                if device:
                    if label == "open": continue
                    s.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device)
                s.connect(address)
                s.send(f"{label} {target} {kind} {device}".encode())
                print(s.recv(99).decode(), end="")
            except OSError as error:
                if label == "open": print(target, kind, error)
`

func ask(label string, targets ...string) string {
	return Quote(append([]string{python, "-S", "-c", asker, label}, targets...)...) + "\n"
}

// closedTargets has each name of the host's loopback, and the listeners that play a cloud.
func closedTargets() []string {
	targets := []string{"abstract", "127.0.0.1", "127.0.0.2", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1", "::ffff:169.254.169.254",
		"192.0.0.2", "fd00::2", "fe80::1%" + nettest.Interface}
	for _, address := range nettest.Metadata {
		targets = append(targets, strings.Replace(address, "fe80::a9fe:a9fe", "fe80::a9fe:a9fe%"+nettest.Interface, 1))
	}
	return targets
}

const bothAnswers = "outside\noutside\n"

func checked(t *testing.T, options Options) *Sandbox {
	t.Helper()
	s := mustNew(t, options)
	must.OK(t, s.Check(t.Context()))
	return s
}

func TestJobHasTheOutsideButNeitherLoopbackNorLinkLocal(t *testing.T) {
	onHost(t, dualStack, func() {
		script := ask("closed", closedTargets()...) + ask("open", nettest.Outside4, nettest.Outside6)
		expect(t, checked(t, Options{}), newJob(t, script), bothAnswers+bothAnswers)
		expect(t, checked(t, Options{Off: true, Network: network.Private}), newJob(t, script), bothAnswers+bothAnswers)
		// As where root can make no user namespace.
		s := mustNew(t, Options{})
		s.staysRoot = true
		expect(t, s, newJob(t, script), bothAnswers+bothAnswers)
	})
}

// This also shows that the listeners of the other tests can be reached.
func TestHostNetworkHasEverything(t *testing.T) {
	onHost(t, dualStack, func() {
		for _, options := range []Options{{Network: network.Host}, {Off: true}} {
			for _, target := range slices.DeleteFunc(closedTargets(), func(a string) bool { return a == "abstract" || a == "192.0.0.2" || a == "fd00::2" }) {
				script := fmt.Sprintf("exec 3<>/dev/tcp/%s/%s; echo open >&3; grep -cE 'host|outside' <&3", target, nettest.Port)
				expect(t, mustNew(t, options), newJob(t, script), "1\n")
			}
		}
	})
}

// Debian 12's pasta fails this.
func TestDataArrivesIntactAfterAHalfClose(t *testing.T) {
	onHost(t, dualStack, func() {
		expect(t, mustNew(t, Options{}), newJob(t, python+` -Sc 'import os, socket, threading
for address in "`+nettest.Outside4+`", "`+nettest.Outside6+`":
    s, sent = socket.create_connection((address, `+nettest.EchoPort+`), timeout=20), os.urandom(4 << 20)
    threading.Thread(target=lambda: (s.sendall(sent), s.shutdown(socket.SHUT_WR))).start()
    print(s.makefile("rb").read(len(sent) + 1) == sent)'`), "True\nTrue\n")
	})
}

func TestJobCannotChangeItsNetwork(t *testing.T) {
	onHost(t, dualStack, func() {
		script := `for wrapper in env 'unshare --user --map-root-user'; do
				$wrapper ip address add 198.51.100.99/32 dev lo 2>/dev/null && echo "$wrapper may configure it"
				$wrapper ` + python + ` -Sc 'import socket; socket.socket(socket.AF_PACKET, socket.SOCK_RAW)' 2>/dev/null && echo "$wrapper may send frames"
			done; ip -4 -brief address show up | wc -l`
		for _, staysRoot := range []bool{false, true} {
			s := mustNew(t, Options{})
			s.staysRoot = staysRoot
			expect(t, s, newJob(t, script), "2\n")
		}
	})
}

func TestEachKindOfHost(t *testing.T) {
	if !nettest.Inside() {
		t.Parallel()
	}
	for name, layout := range map[string]nettest.Layout{
		"systemd-resolved":       {IPv4: true, Resolver: "127.0.0.53"},
		"metadata-resolver":      {IPv4: true, IPv6: true, Resolver: "169.254.169.254"},
		"resolver-on-the-host":   {IPv4: true, Resolver: nettest.Address4},
		"no-default-route":       {IPv4: true, NoDefaultRoute: true, Resolver: nettest.Outside4},
		"IPv6-only":              {IPv6: true, Resolver: "fe80::1%" + nettest.Interface},
		"IPv6-metadata-resolver": {IPv6: true, Resolver: "fd20:ce::254"},
		"offline":                {Resolver: "::1"},
	} {
		t.Run(name, func(t *testing.T) {
			onHost(t, layout, func() {
				script := `for options in "" use-vc; do RES_OPTIONS=$options ` + python + ` -Sc 'import socket; print(socket.gethostbyname("example.test"))'; done` + "\n"
				want := strings.Repeat(nettest.Outside4+"\n", 2)
				if layout.Resolver != nettest.Outside4 {
					script += ask("closed", layout.Resolver)
				}
				if outside := map[bool]string{true: nettest.Outside4, false: nettest.Outside6}[layout.IPv4]; layout.IPv4 || layout.IPv6 {
					// As Gloo and MPI do, it listens at the host's name, and finds itself there.
					script += ask("open", outside) + python + ` -Sc 'import socket
family, _, _, _, address = socket.getaddrinfo(socket.gethostname(), ` + nettest.Port + `)[0]
server = socket.create_server(address, family=family)
client = socket.create_connection(address[:2])
server.accept()'`
					want += bothAnswers
				}
				expect(t, checked(t, Options{}), newJob(t, script), want)
			})
		})
	}
}

// waitingJob is a running job that has printed a line.
type waitingJob struct {
	Job
	done chan struct{}
	exit process.Exit
	err  error
}

func startJob(ctx context.Context, s *Sandbox, job Job) (*waitingJob, string) {
	output, end := io.Pipe()
	w := &waitingJob{Job: job, done: make(chan struct{})}
	w.Output = end
	go func() {
		defer close(w.done)
		defer end.Close()
		w.exit, w.err = s.Run(ctx, w.Job)
	}()
	line, _ := bufio.NewReader(output).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, output) }()
	return w, line
}

func TestJobsListenOnTheSamePortAndNotOnTheHost(t *testing.T) {
	onHost(t, dualStack, func() {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		for range 2 {
			job, line := startJob(ctx, mustNew(t, Options{}), newJob(t, python+` -Sc 'import socket, time
server = socket.create_server(("", 29500), family=socket.AF_INET6, dualstack_ipv6=True)
clients = [socket.create_connection((address, 29500)) for address in ("127.0.0.1", "::1")]
print("listening", flush=True)
time.sleep(60)'`))
			t.Cleanup(func() { <-job.done })
			must.Equal(t, line, "listening\n")
		}
		must.Get(net.Listen("tcp", ":29500")).Close()
	})
}

func TestSlirpEndsWithTheJobAndNotBefore(t *testing.T) {
	onHost(t, dualStack, func() {
		job, _ := startJob(t.Context(), mustNew(t, Options{}), newJob(t, "echo started; until [ -e go ]; do sleep 0.01; done; "+
			strings.TrimSpace(ask("open", nettest.Outside4))+" >answers"))
		processes := nettest.Processes(os.Getpid())
		must.Equal(t, len(processes), 2)
		for _, pid := range processes {
			must.OK(t, syscall.Kill(pid, syscall.SIGTERM)) // as Slurm does
		}
		must.WriteFile(t, job.HostWorkspace+"/go", "")
		<-job.done
		must.OK(t, job.err)
		must.Equal(t, string(must.Get(os.ReadFile(job.HostWorkspace+"/answers"))), bothAnswers)
		must.Eventually(t, "slirp4netns ends", func() bool { return len(nettest.Processes(os.Getpid())) == 0 })
	})
}

func TestSlirpEndsWithAKilledRunner(t *testing.T) {
	onHost(t, dualStack, func() {
		if os.Getenv("AS_RUNNER") != "" {
			job := newJob(t, "echo started; sleep 60")
			job.Output = os.Stdout
			must.Get(mustNew(t, Options{}).Run(t.Context(), job))
			return
		}
		runner := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		runner.Env = append(os.Environ(), "AS_RUNNER=1")
		output := must.Get(runner.StdoutPipe())
		must.OK(t, runner.Start())
		must.Equal(t, must.Get(bufio.NewReader(output).ReadString('\n')), "started\n")
		processes := nettest.Processes(runner.Process.Pid)
		must.Equal(t, len(processes), 2)
		must.OK(t, runner.Process.Kill())
		must.Fail(t, runner.Wait(), "killed")
		for name, pid := range processes {
			must.Eventually(t, name+" ends", func() bool {
				command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
				return len(command) == 0
			})
		}
	})
}

func TestLostNetworkIsNotTheJobsFailure(t *testing.T) {
	onHost(t, dualStack, func() {
		s := mustNew(t, Options{})
		for _, script := range []string{"sleep 60", "while read </proc/sys/net/ipv4/conf/" + nettest.Interface + "/tag; do :; done; exit 1"} {
			job, _ := startJob(t.Context(), s, newJob(t, "echo started; "+script))
			must.OK(t, nettest.KillSlirp())
			<-job.done
			must.FailWith(t, job.err, network.ErrLost)
			must.Fail(t, job.err, "slirp4netns ended (signal: killed)")
		}
		// One that was set up ahead is replaced.
		job := newJob(t, ask("open", nettest.Outside4))
		job.Network = s.StartNetwork("")
		must.OK(t, job.Network.Await(t.Context()))
		must.OK(t, nettest.KillSlirp())
		must.Eventually(t, "the loss is seen", func() bool { return job.Network.Err() != nil })
		expect(t, s, job, bothAnswers)
	})
}

func TestCheckNamesBothFixesForTheNetwork(t *testing.T) {
	onHost(t, nettest.Layout{}, func() {
		programs := t.TempDir()
		for _, name := range []string{"bwrap", "nsenter"} {
			must.OK(t, os.Symlink(must.Get(exec.LookPath(name)), programs+"/"+name))
		}
		t.Setenv("PATH", programs)
		must.Fail(t, mustNew(t, Options{}).Check(t.Context()), "apt install slirp4netns", "--network host")
		checked(t, Options{Network: network.Host})
		checked(t, Options{Off: true})

		must.WriteFile(t, programs+"/slirp4netns", "#!/bin/sh\necho 'Failed to open tun socket in namespace' >&2; exit 1\n")
		must.Fail(t, mustNew(t, Options{}).Check(t.Context()), "slirp4netns ended (exit status 1): Failed to open tun socket", "--network host")
	})
}

func TestProxyThatJobsCannotReachIsRefused(t *testing.T) {
	onHost(t, dualStack, func() {
		options := Options{PassedVariables: []string{"https_proxy", "no_proxy"}}
		t.Setenv("no_proxy", "localhost")
		for _, proxy := range []string{"http://me:sesame@127.0.0.1:3128", "localhost:3128", "socks5h://[::1]:1080", "http://169.254.1.1/", nettest.Name + ":3128", nettest.Address4} {
			t.Setenv("https_proxy", proxy)
			err := mustNew(t, options).Check(t.Context())
			must.Fail(t, err, "$https_proxy names a proxy", "--network host")
			must.Equal(t, strings.Contains(err.Error(), "sesame"), false)
		}
		checked(t, Options{})
		checked(t, Options{PassedVariables: options.PassedVariables, Network: network.Host})
		t.Setenv("https_proxy", "http://"+nettest.Outside4+":3128")
		checked(t, options)
	})
}

var transfers = map[string]string{
	"download": fmt.Sprintf("dd bs=1M iflag=fullblock of=/dev/null 2>&1 </dev/tcp/%s/%s | grep -o '^[0-9]* bytes'", nettest.Outside4, nettest.DownloadPort),
	"upload":   fmt.Sprintf("exec 3<>/dev/tcp/%s/%s; dd if=/dev/zero bs=1M count=%d status=none >&3; cat <&3", nettest.Outside4, nettest.UploadPort, nettest.BulkBytes>>20),
}

func TestContainersThatShareTheirCallersNetworkGetTheJobs(t *testing.T) {
	if _, err := exec.LookPath("apptainer"); err != nil && !nettest.Inside() {
		t.Skip("needs apptainer on the PATH")
	}
	onHost(t, dualStack, func() {
		t.Setenv("APPTAINER_CONFIGDIR", t.TempDir())
		for _, container := range []string{"apptainer", "apptainer exec --containall --no-privs --bind={mount} {image}"} {
			job := newJob(t, ask("closed", closedTargets()...)+ask("open", nettest.Outside4))
			job.Image = borrowingImage(t)
			if exit, output := run(t, checked(t, Options{Container: container, Mounts: []string{"/usr"}}), job); exit.Code != 0 || !strings.HasSuffix(output, bothAnswers) {
				t.Errorf("got %+v and %q", exit, output)
			}
		}
	})
}

func TestEnginesAreToldTheNetworkOrRefused(t *testing.T) {
	onHost(t, nettest.Layout{}, func() {
		for _, engine := range []string{"docker", "podman"} {
			for _, mode := range []network.Mode{"", network.Host} {
				calls := fakeEngine(t, engine, "printf %s "+Quote(startMark))
				s, job := mustNew(t, Options{Container: engine, Network: mode}), newJob(t, "true")
				job.Image = "image"
				expect(t, s, job, "")
				joins := mode == "" && engine == "podman"
				must.Equal(t, strings.Contains(calls(), "--network=ns:/proc/"), joins)
				must.Equal(t, strings.Contains(calls(), "unshare --net"), joins && os.Geteuid() != 0)
				must.Equal(t, strings.Contains(calls(), "--network=host"), mode == network.Host)
			}
		}
		for _, container := range []string{"docker", "podman run --volume={mount} {image}"} {
			must.Fail(t, mustNew(t, Options{Container: container}).Check(t.Context()), "--container podman", "--network host")
			checked(t, Options{Container: container, Network: network.Host})
		}
		checked(t, Options{Container: "docker run --network=none --volume={mount} {image}"})
	})
}

// BenchmarkNetwork times an empty job and large transfers, with each kind of network.
func BenchmarkNetwork(b *testing.B) {
	if !nettest.Inside() {
		nettest.Need(b)
		fmt.Print(nettest.NewHost(b, dualStack).Rerun(b, nettest.Nobody, "-test.run=^$", "-test.bench=^BenchmarkNetwork$"))
		b.SkipNow()
	}
	for _, kind := range []string{"host", "private", "private-ahead"} {
		s := mustNew(b, Options{Network: network.Mode(strings.TrimSuffix(kind, "-ahead"))})
		b.Run("start/"+kind, func(b *testing.B) {
			job := newJob(b, "")
			for b.Loop() {
				if kind == "private-ahead" {
					b.StopTimer()
					job.Network = s.StartNetwork("")
					must.OK(b, job.Network.Await(b.Context()))
					b.StartTimer()
				}
				expect(b, s, job, "")
			}
		})
		if kind == "private-ahead" {
			continue
		}
		for name, script := range transfers {
			b.Run(name+"/"+kind, func(b *testing.B) {
				b.SetBytes(nettest.BulkBytes)
				job := newJob(b, script)
				for b.Loop() {
					expect(b, s, job, fmt.Sprintln(nettest.BulkBytes, "bytes"))
				}
			})
		}
	}
}
