package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestUnderRootAJobUnpacksAndCopiesOtherUsersFiles(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	t.Parallel()
	shared := t.TempDir()
	must.WriteFile(t, shared+"/theirs/sub/file", "content\n")
	must.WriteFile(t, shared+"/private", "")
	prepare := exec.Command("sh", "-ec", `chmod -R a+rX theirs; chmod 600 private; ln -s file theirs/sub/link; chown -hR 1234:5678 theirs private
		tar cf plain.tar theirs; tar cf read-only.tar --mode=a-w theirs; ! command -v zip || zip -qr theirs.zip theirs`)
	prepare.Dir = shared
	if output, err := prepare.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, script := range []string{
		"tar xf $S/plain.tar", "tar xf $S/read-only.tar", "tar xpf $S/plain.tar --same-owner", "cp -a $S/theirs .", "rsync -a $S/theirs .",
		"unzip -qX $S/theirs.zip", "cp -r $S/theirs .; chown -R 1234:5678 theirs; chown root:root theirs; chmod -R u+w theirs",
		"install -D -o root -g daemon $S/theirs/sub/file theirs/sub/file",
	} {
		t.Run(script, func(t *testing.T) {
			if _, err := exec.LookPath(strings.Fields(script)[0]); err != nil {
				t.Skip(err)
			}
			s, job := bubblewrap(t, Options{Mounts: []string{shared}}), newJob(t, script+"; cat theirs/sub/file; test ! -r $S/private")
			job.Env["S"] = shared
			expect(t, s, job, "content\n")
		})
	}
}

func TestUnderRootTheSandboxNeedsNoUserNamespace(t *testing.T) {
	program, err := exec.LookPath("bwrap")
	if os.Geteuid() != 0 || err != nil {
		t.Skip("needs root and bwrap")
	}
	fakeEngine(t, "bwrap", `case "$*" in *--unshare-user*) echo 'bwrap: No permissions to create new namespace' >&2; exit 1;; esac; exec `+program+` "$@"`)
	s := mustNew(t, Options{})
	must.OK(t, s.Check(t.Context()))
	expect(t, s, newJob(t, ": >file; tar cf a.tar --owner=1234 --group=5678 file; tar xf a.tar; id -u"), "0\n")
}

func TestUnderRootTheWorkDirectoryMayBeInAnotherUsersHome(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	t.Parallel()
	home, job := t.TempDir(), newJob(t, "echo runs")
	job.HostWorkspace = home + "/work/job"
	must.WriteFile(t, job.HostWorkspace+"/"+job.Dir+"/file", "")
	must.OK(t, errors.Join(os.Chown(home, 1234, 5678), os.Chmod(home, 0o750)))
	s := bubblewrap(t, Options{CacheDir: home + "/work"})
	must.OK(t, s.Check(t.Context()))
	expect(t, s, job, "runs\n")
}

func TestUnderRootAContainersTarKeepsNoOwners(t *testing.T) {
	for preset := range presets {
		calls := fakeEngine(t, preset, "printf %s "+Quote(startMark))
		job := newJob(t, "true")
		job.Image = "image"
		expect(t, mustNew(t, Options{Container: preset}), job, "")
		must.Equal(t, strings.Contains(calls(), "TAR_OPTIONS=--no-same-owner"), os.Geteuid() == 0)
		must.Equal(t, strings.Contains(calls(), "--cap-add"), false)
	}
}
