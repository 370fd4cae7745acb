package sandbox

import (
	"os"
	"os/exec"
	"slices"

	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
)

func (s *Sandbox) bubblewrapCommand(job Job, files string, own []mount) (process.Command, error) {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return process.Command{}, err
	}
	args := []string{
		program, "--die-with-parent", "--new-session", "--cap-drop", "ALL",
		"--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/dev/shm",
	}
	var filter string
	if os.Geteuid() == 0 {
		var options []string
		if options, filter, err = s.rootOptions(files); err != nil {
			return process.Command{}, err
		}
		args = append(args, options...)
	}
	for _, device := range s.devices(job) {
		args = append(args, "--dev-bind-try", device, device)
	}
	hidden := s.hidden()
	shared := append(hostMounts(job, hidden), s.mounts...)
	for _, m := range outermostFirst(shared, own) {
		option := "--ro-bind"
		if m.writable {
			option = "--bind"
		}
		args = append(args, option, m.host, m.inside)
	}
	// Declaring a private file of /etc as a mount is the way to share it.
	secrets := slices.DeleteFunc(secretsIn("/etc"), func(secret string) bool {
		return slices.ContainsFunc(s.mounts, func(m mount) bool { return m.host != "/etc" && within(secret, m.host) })
	})
	for _, c := range covers(shared, append(hidden, secrets...)) {
		if c.isDir {
			args = append(args, "--tmpfs", c.inside, "--remount-ro", c.inside)
		} else {
			args = append(args, "--ro-bind", os.DevNull, c.inside)
		}
	}
	args = append(args, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", "--")
	return process.Command{Args: append(args, entryCommand...), Wrapper: true, ExtraFile: filter}, nil
}

func (s *Sandbox) devices(job Job) []string {
	all := slices.DeleteFunc(slices.Concat(s.options.Devices, job.Devices), func(path string) bool { return !isDevice(path) })
	slices.Sort(all)
	return slices.Compact(all)
}
