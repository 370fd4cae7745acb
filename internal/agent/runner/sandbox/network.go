package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/runner/network"
	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
)

// fabrics start the names of RDMA devices: InfiniBand, RoCE and EFA; Slingshot; Omni-Path.
var fabrics = []string{"/dev/infiniband", "/dev/cxi", "/dev/hfi1"}

// needsHostNetwork names what would break in a private one, if anything. RDMA finds its peers by the addresses of the
// host's interfaces, and other nodes have to connect to the job.
func (o Options) needsHostNetwork() string {
	for _, device := range o.Devices {
		if slices.ContainsFunc(fabrics, func(start string) bool { return strings.HasPrefix(filepath.Clean(device), start) }) {
			return "RDMA through " + device
		}
	}
	if o.Nodes > 1 {
		return fmt.Sprintf("work across %d nodes", o.Nodes)
	}
	return ""
}

func (o Options) privateNetwork() bool {
	return o.Network == network.Private || o.Network == "" && !o.Off && o.needsHostNetwork() == ""
}

// hasOwnNetwork says whether a job with this image, or with none, gets one from us.
func (s *Sandbox) hasOwnNetwork(image string) bool {
	return s.options.privateNetwork() && (image == "" || s.container != nil && !s.container.keepsItsNetwork())
}

// StartNetwork begins to set up a job's network ahead of its Run. It returns nil if the job gets none.
func (s *Sandbox) StartNetwork(image string) *network.Network {
	if !s.hasOwnNetwork(image) {
		return nil
	}
	if image != "" && s.container.isRootlessPodman() && s.container.joinsNetwork() {
		return network.Start(network.Owner{Args: []string{s.container.start[0], "unshare"}, Env: clientEnvironment()})
	}
	return network.Start(network.Owner{})
}

// Exposure says how a job, in a container or not, reaches more than the runner's flags suggest. Mostly it is empty.
func (s *Sandbox) Exposure(inContainer bool) string {
	switch o := s.options; {
	case inContainer && s.container == nil, o.Network == network.Host, o.Network == "" && o.Off:
		return ""
	case inContainer && s.container.engine() != "" && !o.privateNetwork():
		return "Containers have the network that " + s.container.engine() + " gives them, which reaches link-local addresses. Close those with a firewall."
	case !o.privateNetwork():
		return "Jobs have the host's network, with its loopback and link-local addresses, because " + o.needsHostNetwork() +
			" needs it. Confirm that with the runner's --network host, or give it --network private."
	case !inContainer && o.Off && os.Geteuid() == 0:
		return "Jobs are root and have no sandbox, so they can leave their network."
	}
	return ""
}

// runInNetwork stops the job if its network ends, and then blames the job for nothing.
func (s *Sandbox) runInNetwork(ctx context.Context, job Job) (process.Exit, error) {
	// One that was started ahead may have been lost since.
	if job.Network == nil || job.Network.Err() != nil {
		job.Network = s.StartNetwork(job.Image)
	}
	defer job.Network.Close()
	if err := job.Network.Await(ctx); err != nil && ctx.Err() == nil {
		return process.Exit{Code: -1}, fmt.Errorf("%w: %w", errStart, err)
	} else if err != nil {
		return process.Exit{Code: -1, Stopped: true}, nil
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	defer job.Network.AfterEnd(stop)()
	exit, err := s.runScript(running, job)
	if lost := job.Network.Err(); lost != nil && ctx.Err() == nil {
		return exit, lost
	}
	return exit, err
}

// enterNetwork puts the command in the job's network, unless a container engine is told to join that.
func (s *Sandbox) enterNetwork(job Job, args []string) []string {
	switch {
	case job.Network == nil || job.Image != "" && s.container.joinsNetwork():
		return args
	case s.bare(job):
		args = append([]string{"/bin/sh", "-c", `printf %s "$0"; exec "$@"`, startMark}, args...)
	}
	return slices.Concat(job.Network.Enter(), args)
}

const useHostNetwork = "To let jobs reach this host's loopback and link-local addresses instead, pass --network host"

// checkNetwork tries a job with a network, once the sandbox is known to work without.
func (s *Sandbox) checkNetwork(ctx context.Context) error {
	if t := s.container; t != nil && t.keepsItsNetwork() && !t.namesNetwork() {
		return fmt.Errorf("--container: these containers cannot join a job's network, and the one that %s gives them reaches link-local addresses.\n"+
			"Use --container podman or apptainer, or a command of your own whose --network= is closed to them.\n%s", t.engine(), useHostNetwork)
	}
	variables := slices.Clone(s.options.PassedVariables)
	if s.container != nil && !s.container.keepsItsNetwork() && !s.container.joinsNetwork() {
		// The program fetches its images from inside the network.
		variables = append(variables, "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
	}
	for _, name := range variables {
		if err := network.CheckProxy(name, os.Getenv(name)); err != nil {
			return err
		}
	}
	err := s.try(ctx, s.Run)
	if forImages := s.StartNetwork("any"); forImages != nil { // Podman's is made in another way
		defer forImages.Close()
		err = cmp.Or(err, forImages.Await(ctx))
	}
	if err != nil {
		return fmt.Errorf("%w\n%s\n%s", err, networkAdvice(err, os.DirFS("/")), useHostNetwork)
	}
	return nil
}

// networkAdvice looks in the host's files for why a network did not start.
func networkAdvice(err error, host fs.FS) string {
	missing, _ := errors.AsType[*exec.Error](err)
	restricted, _ := fs.ReadFile(host, "proc/sys/kernel/apparmor_restrict_unprivileged_userns")
	tun, tunErr := fs.Stat(host, "dev/net/tun")
	switch {
	case missing != nil && missing.Name == "slirp4netns":
		return "Install slirp4netns, which gives each job a network of its own: `apt install slirp4netns` or `dnf install slirp4netns`."
	case missing != nil:
		return "Install util-linux, which has " + missing.Name + "."
	case tunErr == nil && tun.Mode().Perm()&0o006 != 0o006 && os.Geteuid() != 0:
		return "slirp4netns needs to open /dev/net/tun. As root: `chmod 666 /dev/net/tun`, which is its usual mode."
	case isContainer(host):
		return "This is a container, which needs `--device /dev/net/tun --security-opt seccomp=unconfined --security-opt apparmor=unconfined`."
	case tunErr != nil:
		return "slirp4netns needs /dev/net/tun. As root: `modprobe tun`."
	case strings.TrimSpace(string(restricted)) == "1":
		program, _ := os.Executable() // it is running
		return apparmorAdvice("pleasetest", program)
	}
	return "Check that slirp4netns is 1.0 or later, that the kernel can load nf_tables, and that user.max_net_namespaces is not 0."
}
