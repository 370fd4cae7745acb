package sandbox

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pleasetest/pleasetest/internal/agent/runner/network"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/test/nettest"
)

func bubblewrap(t *testing.T, options Options) *Sandbox {
	t.Helper()
	nettest.Need(t)
	return mustNew(t, options)
}

func TestJobHasItsOwnProcessesAndNoCapabilities(t *testing.T) {
	t.Parallel()
	expect(t, bubblewrap(t, Options{}), newJob(t, `set -- /proc/[0-9]*; echo $#; cat /proc/1/comm
		grep -E '^(CapEff|NoNewPrivs)' /proc/self/status`), "3\nbwrap\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n")
}

func TestOnlyTheJobsOwnDirectoriesAreWritable(t *testing.T) {
	t.Parallel()
	job := newJob(t, `for path in / /usr /etc /opt /sys /dev /job /job/control /proc/sys/kernel/hostname /workspace ~ /tmp /dev/shm; do
		if [ -w $path ]; then echo $path; fi; done; echo built >result; pwd`)
	expect(t, bubblewrap(t, Options{}), job, "/workspace\n/job/home\n/tmp\n/dev/shm\n/workspace\n")
	if text, err := os.ReadFile(filepath.Join(job.HostWorkspace, "result")); string(text) != "built\n" {
		t.Errorf("the host has %q, %v", text, err)
	}
}

func TestOnlyGivenDevicesAreVisible(t *testing.T) {
	t.Parallel()
	// Anyone can make these stand-ins, and they are bound as nodes are.
	dir := must.Get(os.MkdirTemp("/dev/shm", "cards-"))
	defer os.RemoveAll(dir)
	s := bubblewrap(t, Options{Devices: []string{must.WriteFile(t, dir+"/fabric", "")}})
	job := newJob(t, "ls "+dir+"; find /dev -maxdepth 1 '(' -type b -o -name '*full*' -o -name kmsg -o -name 'tty?*' ')'")
	must.WriteFile(t, dir+"/card0", "")
	job.Devices = []string{must.WriteFile(t, dir+"/card1", ""), dir + "/optional"}
	expect(t, s, job, "card1\nfabric\n/dev/full\n")
	job.Devices = nil
	expect(t, s, job, "fabric\n/dev/full\n")
}

func TestRunnersFilesAreUnseenEvenInsideAMount(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must.WriteFile(t, dir+"/public", "shared\n")
	must.WriteFile(t, dir+"/work/other-job/source", "private\n")
	must.WriteFile(t, dir+"/caches/scope/object", "private\n")
	must.OK(t, os.Symlink(must.WriteFile(t, dir+"/token", "private\n"), dir+"/link-to-token"))
	options := Options{Hidden: []string{dir + "/link-to-token", dir + "/work"}, CacheDir: dir + "/caches"}
	job := newJob(t, "grep -rhs . "+dir+" || :")
	expect(t, bubblewrap(t, options), job, "")
	options.Mounts = []string{dir}
	expect(t, bubblewrap(t, options), job, "shared\n")
}

func TestPrivateFilesOfTheHostAreUnreadable(t *testing.T) {
	t.Parallel()
	expect(t, bubblewrap(t, Options{}), newJob(t, "cat /etc/shadow 2>/dev/null | wc -c; grep -c ^root: /etc/passwd"), "0\n1\n")
}

func TestVariablesAreOnNoCommandLine(t *testing.T) {
	t.Parallel()
	job := newJob(t, `cat /proc/[0-9]*/cmdline /proc/1/environ 2>/dev/null | grep -acf <(echo "$SECRET") || :`)
	job.Env["SECRET"] = "sesame"
	expect(t, bubblewrap(t, Options{}), job, "0\n")
}

func TestMountsAreReadOnlyUnlessDeclared(t *testing.T) {
	t.Parallel()
	software, scratch := t.TempDir(), t.TempDir()
	must.WriteFile(t, software+"/setup", "ready to use\n")
	script := fmt.Sprintf("cat %s/setup; test ! -w %[1]s; echo kept >%s/out", software, scratch)
	expect(t, bubblewrap(t, Options{Mounts: []string{software, scratch + ":rw"}}), newJob(t, script), "ready to use\n")
	if text, err := os.ReadFile(scratch + "/out"); string(text) != "kept\n" {
		t.Errorf("the host has %q, %v", text, err)
	}
}

func TestHostNetworkHasTheHostsLoopback(t *testing.T) {
	t.Parallel()
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			fmt.Fprintln(conn, "hello")
			conn.Close()
		}
	}()
	script := fmt.Sprintf("getent hosts localhost >/dev/null; cat </dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)
	expect(t, bubblewrap(t, Options{Network: network.Host}), newJob(t, script), "hello\n")
}

func TestBuildWithTheHostsCompiler(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"make", "cc"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("needs %s on the PATH", program)
		}
	}
	job := newJob(t, "make -s hello && ./hello")
	job.Dir = "project"
	must.WriteFile(t, job.HostWorkspace+"/project/hello.c", "#include <stdio.h>\nint main(void) { puts(\"compiled\"); return 0; }\n")
	expect(t, bubblewrap(t, Options{}), job, "compiled\n")
}

func TestToolchainsOnTheRunnersPath(t *testing.T) {
	home := t.TempDir()
	must.WriteFile(t, home+"/conda/bin/tool", "#!/bin/sh\ncat "+home+"/conda/share/data\n")
	must.WriteFile(t, home+"/conda/share/data", "from conda\n")
	must.WriteFile(t, home+"/conda/conda-meta/history", "")
	must.WriteFile(t, home+"/.local/bin/other", "")
	must.WriteFile(t, home+"/.local/share/keyring", "private\n")
	must.WriteFile(t, home+"/notes", "private\n")
	t.Setenv("HOME", home)
	t.Setenv("PATH", fmt.Sprintf("%s:%[1]s/conda/bin:%[1]s/.local/bin:%s", home, os.Getenv("PATH")))
	expect(t, bubblewrap(t, Options{}), newJob(t, "tool; test ! -w "+home+"/conda; grep -rl private "+home+" || :"), "from conda\n")
}

func TestCacheAtAnAbsolutePath(t *testing.T) {
	t.Parallel()
	s := bubblewrap(t, Options{Caches: []string{"/var/cache/build"}, CacheDir: t.TempDir()})
	for _, want := range []string{"x", "xx"} {
		job := newJob(t, "printf x >>/var/cache/build/count; cat /var/cache/build/count")
		job.CacheScope = "main"
		expect(t, s, job, want)
	}
}

func TestCheck(t *testing.T) {
	must.OK(t, bubblewrap(t, Options{}).Check(t.Context()))

	software := t.TempDir()
	s := bubblewrap(t, Options{Mounts: []string{software}, Caches: []string{software + "/absent"}, CacheDir: t.TempDir()})
	must.Fail(t, s.Check(t.Context()), "absent")

	programs := t.TempDir()
	t.Setenv("PATH", programs)
	must.Fail(t, mustNew(t, Options{}).Check(t.Context()), "apt install bubblewrap", "--no-sandbox")
	must.OK(t, mustNew(t, Options{Off: true}).Check(t.Context()))

	must.WriteFile(t, programs+"/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
	err := mustNew(t, Options{}).Check(t.Context())
	must.Fail(t, err, "setting up uid map", "--no-sandbox")
	must.FailWith(t, err, errStart)
}

// Root's bubblewrap is privileged, so it proves little about everyone else's.
func TestEverythingAgainWithoutRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		return
	}
	nettest.NewHost(t, nettest.Layout{}).Rerun(t, nettest.Nobody)
}
