package soak

import (
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// postgres is a server of the test's own, which it may crash.
type postgres struct {
	t              *testing.T
	bin, dir, port string
	// owner runs it if the test is root, which PostgreSQL refuses to be.
	owner  *syscall.Credential
	server *exec.Cmd
}

func startPostgres(t *testing.T) *postgres {
	p := &postgres{t: t, bin: findPostgres(t)}
	// Another user cannot reach into t.TempDir.
	dir, err := os.MkdirTemp("", "pleasetest-soak-") //nolint:usetesting // see above
	must.OK(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	p.dir = dir
	if os.Getuid() == 0 {
		p.owner = postgresUser(t)
		must.OK(t, os.Chown(dir, int(p.owner.Uid), int(p.owner.Gid)))
	}
	initdb := p.command("initdb", "-D", dir, "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	p.port = quietPort(t)
	t.Cleanup(p.crash)
	p.start()
	return p
}

func findPostgres(t *testing.T) string {
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1])
	}
	path, err := exec.LookPath("initdb")
	if err != nil {
		t.Skip("needs PostgreSQL's initdb on the PATH")
	}
	return filepath.Dir(path)
}

func postgresUser(t *testing.T) *syscall.Credential {
	account, err := user.Lookup("postgres")
	if err != nil {
		t.Skip("needs the user postgres, or not to be root")
	}
	uid := must.Get(strconv.ParseUint(account.Uid, 10, 32))
	gid := must.Get(strconv.ParseUint(account.Gid, 10, 32))
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// quietPort is below those that the kernel hands out, so nothing is given it during a restart.
func quietPort(t *testing.T) string {
	for i := range 100 {
		port := strconv.Itoa(20000 + (os.Getpid()+i)%10000)
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			must.OK(t, listener.Close())
			return port
		}
	}
	t.Fatal("no free port for PostgreSQL")
	return ""
}

func (p *postgres) url() string { return "postgres://postgres@127.0.0.1:" + p.port + "/postgres" }

func (p *postgres) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, name), args...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.owner}
	return cmd
}

// start leaves fsync off: the kernel keeps what a process that crashed has written.
func (p *postgres) start() {
	server := p.command("postgres", "-D", p.dir, "-p", p.port, "-k", p.dir,
		"-c", "listen_addresses=127.0.0.1", "-c", "fsync=off", "-c", "max_connections=200")
	must.OK(p.t, server.Start())
	p.server = server
	must.Eventually(p.t, "PostgreSQL to start", func() bool {
		return p.command("pg_isready", "-h", "127.0.0.1", "-p", p.port, "-U", "postgres").Run() == nil
	})
}

// crash is an immediate shutdown: there is no checkpoint, and the next start replays the log.
func (p *postgres) crash() {
	if p.server == nil {
		return
	}
	must.OK(p.t, p.server.Process.Signal(syscall.SIGQUIT))
	_ = p.server.Wait() // its exit code says nothing here
	p.server = nil
}
