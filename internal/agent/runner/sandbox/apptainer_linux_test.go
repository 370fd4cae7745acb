package sandbox

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestRealApptainer(t *testing.T) {
	if _, err := exec.LookPath("apptainer"); err != nil {
		t.Skip("needs apptainer on the PATH")
	}
	t.Setenv("APPTAINER_CONFIGDIR", t.TempDir())
	image, shared := borrowingImage(t), t.TempDir()
	must.WriteFile(t, image+"/etc/release", "image\n")
	must.WriteFile(t, shared+"/public", "shared\n")
	hidden := []string{must.WriteFile(t, shared+"/token", "private\n"), shared + "/work"}
	must.WriteFile(t, shared+"/work/other-job", "private\n")

	job := newJob(t, "cat /etc/release; grep -rhs . "+shared+` || :; echo "$PWD $HOME $VALUE"; : >result; exit 7`)
	job.Image, job.Env["VALUE"] = image, "$(it's)"
	exit, output := run(t, mustNew(t, Options{Container: "apptainer", Mounts: []string{"/usr", shared}, Hidden: hidden}), job)
	if exit.Code != 7 || !strings.HasSuffix(output, "image\nshared\n/workspace /job/home $(it's)\n") {
		t.Errorf("got %+v and %q", exit, output)
	}
	must.Get(os.Stat(job.HostWorkspace + "/result"))
}

// borrowingImage runs the programs of a mounted /usr, so that nothing is downloaded.
func borrowingImage(t *testing.T) string {
	image := t.TempDir()
	for _, name := range []string{"bin", "lib", "lib64"} {
		must.OK(t, os.Symlink("usr/"+name, image+"/"+name))
	}
	for _, name := range []string{"usr/.keep", "dev/.keep", "proc/.keep", "sys/.keep", "tmp/.keep", "var/tmp/.keep", "etc/passwd", "etc/group"} {
		must.WriteFile(t, image+"/"+name, "")
	}
	return image
}
