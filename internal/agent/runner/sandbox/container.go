package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/network"
	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// keepNoOwners lets tar work as user 0. The capability to change owners would also reach the files of a mount.
const keepNoOwners = ` {if-root}--env=TAR_OPTIONS=--no-same-owner `

const dockerLike = ` run --rm --init --name={name} --cap-drop=ALL --security-opt=no-new-privileges --shm-size=1g
	--volume={mount} --device={device} {if-no-nvidia}--env=NVIDIA_VISIBLE_DEVICES=void {if-host-network}--network=host
	--entrypoint= ` + keepNoOwners

var presets = map[string]string{
	"docker": "docker" + dockerLike + engineLimits + `--user={user} --group-add={group} --gpus="device={nvidia-cards}" {image}
		; docker rm --force {name}`,
	"podman": "podman" + dockerLike + engineLimits + `--user={user} {if-rootless}--userns=keep-id --group-add=keep-groups
		--security-opt=label=disable --network=ns:{netns} --volume={netns-mount} {if-netns}--uts=host
		--device=nvidia.com/gpu={nvidia-card} {image} ; podman rm --force --time=0 {name}`,
	"apptainer": `apptainer exec --containall --cleanenv --no-home --no-privs --pwd=/ --bind={mount} --bind={device}` +
		keepNoOwners + `{if-nvidia}--nv {if-amd}--rocm {image-uri}`,
}

var (
	placeholder = regexp.MustCompile(`\{[a-z-]+\}`)
	imageName   = regexp.MustCompile(`^[A-Za-z0-9/][A-Za-z0-9/_.:@+-]*$`)
	// clientVariables start the names of what a container program needs of our environment.
	clientVariables = []string{
		"PATH=", "HOME=", "USER=", "LOGNAME=", "TMPDIR=", "XDG_", "DBUS_SESSION_BUS_ADDRESS=", "DOCKER_", "CONTAINER",
		"REGISTRY_AUTH_FILE=", "APPTAINER_", "SINGULARITY_", "SSL_CERT_", "HTTP_PROXY=", "HTTPS_PROXY=", "NO_PROXY=",
	}
)

// template is the command that starts a container, and the one that removes it.
type template struct{ start, remove []string }

// engine names the program in the command that makes networks of its own, if there is one.
func (t *template) engine() string {
	for _, word := range t.start {
		if name := filepath.Base(word); name == "docker" || name == "podman" || name == "nerdctl" {
			return name
		}
	}
	return ""
}

// joinsNetwork says that the command hands the job's network to its engine. Only Podman can join it without root.
func (t *template) joinsNetwork() bool {
	return (os.Geteuid() == 0 || t.isRootlessPodman()) && slices.ContainsFunc(t.start, func(word string) bool { return strings.Contains(word, "{netns}") })
}

func (t *template) isRootlessPodman() bool {
	return os.Geteuid() != 0 && filepath.Base(t.start[0]) == "podman"
}

// keepsItsNetwork says that containers have the engine's network, wherever the command runs.
func (t *template) keepsItsNetwork() bool { return t.engine() != "" && !t.joinsNetwork() }

// namesNetwork says that the operator has chosen the engine's network, as with --network=none.
func (t *template) namesNetwork() bool {
	return slices.ContainsFunc(t.start, func(word string) bool { return strings.HasPrefix(word, "--net") && !placeholder.MatchString(word) })
}

// check asks an engine whether it can work. It does so outside any job: Podman's
// first call leaves a process that all later ones share, and a job's end would kill it.
func (t *template) check(ctx context.Context) error {
	program, err := exec.LookPath(t.start[0])
	if name := filepath.Base(program); err != nil || (name != "podman" && name != "docker") {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, "ps", "--quiet")
	cmd.Env, cmd.Stderr, cmd.WaitDelay = clientEnvironment(), &stderr, time.Second
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("`%s ps` failed (%w): %s", t.start[0], err, strings.TrimSpace(stderr.String()))
	}
	return nil
}

func parseTemplate(text string) (*template, error) {
	if preset, ok := presets[strings.TrimSpace(text)]; ok {
		text = preset
	}
	t := &template{start: strings.Fields(text)}
	if i := slices.Index(t.start, ";"); i >= 0 {
		t.start, t.remove = t.start[:i], t.start[i+1:]
	}
	known := placeholders(Job{}, nil, nil, "")
	for _, name := range placeholder.FindAllString(text, -1) {
		if _, ok := known[name]; !ok {
			return nil, fmt.Errorf("%s is not one of %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	if start := strings.Join(t.start, " "); !strings.Contains(start, "{image") || !strings.Contains(start, "{mount}") {
		return nil, fmt.Errorf("%q is not apptainer, podman, docker or a command with {mount} and {image}", text)
	}
	return t, nil
}

func (s *Sandbox) containerCommand(job Job, files string, own []mount) (process.Command, error) {
	if s.container == nil {
		return process.Command{}, errors.New("the stage names an image, and this runner has no --container")
	}
	if !imageName.MatchString(job.Image) {
		return process.Command{}, fmt.Errorf("%q is not the name of an image", job.Image)
	}
	// Apptainer takes any directory of the host for an image.
	if image := resolve(job.Image); filepath.IsAbs(job.Image) && len(image) > 0 &&
		slices.ContainsFunc(s.hidden(), func(h string) bool { return within(h, image[0]) || within(image[0], h) }) {
		return process.Command{}, fmt.Errorf("the image %s would show the runner's own files", job.Image)
	}
	emptyDir := filepath.Join(files, "empty")
	if err := os.Mkdir(emptyDir, 0o700); err != nil {
		return process.Command{}, err
	}
	// Container programs can only bind, so something empty is mounted over each hidden path.
	var empty []mount
	for _, c := range covers(s.mounts, s.hidden()) {
		m := mount{os.DevNull, c.inside, false}
		if c.isDir {
			m.host = emptyDir
		}
		empty = append(empty, m)
	}
	var volumes []string
	for _, m := range outermostFirst(s.mounts, own, empty) {
		if strings.ContainsAny(m.host+m.inside, ":,") {
			return process.Command{}, fmt.Errorf("container programs cannot mount %q: it has a colon or a comma", m.host)
		}
		if err := makeMountPoint(job, m); err != nil {
			return process.Command{}, err
		}
		mode := ":ro"
		if m.writable {
			mode = ":rw"
		}
		volumes = append(volumes, m.host+":"+m.inside+mode)
	}
	values := placeholders(job, volumes, s.devices(job), s.options.Network)
	command := process.Command{
		Args:    append(expand(s.container.start, values), entryCommand...),
		Finally: expand(s.container.remove, values),
		Env:     clientEnvironment(),
	}
	var err error
	if len(command.Finally) > 0 {
		command.Finally[0], err = exec.LookPath(command.Finally[0])
	}
	return command, err
}

// makeMountPoint comes before the engine, whose directories in the job's home
// or /tmp would be another user's: neither writable nor removable.
func makeMountPoint(job Job, m mount) error {
	var point string
	if rest, ok := strings.CutPrefix(m.inside, homeDir+"/"); ok {
		point = filepath.Join(job.Home, rest)
	} else if rest, ok := strings.CutPrefix(m.inside, tmpDir+"/"); ok {
		point = filepath.Join(job.Tmp, rest)
	} else {
		return nil
	}
	if info, err := os.Stat(m.host); err == nil && !info.IsDir() {
		point = filepath.Dir(point)
	}
	return os.MkdirAll(point, 0o700)
}

func clientEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return !slices.ContainsFunc(clientVariables, func(start string) bool {
			return strings.HasPrefix(strings.ToUpper(variable), start)
		})
	})
}

func placeholders(job Job, volumes, devices []string, mode network.Mode) map[string][]string {
	onlyIf := func(condition bool, value string) []string {
		if condition {
			return []string{value}
		}
		return nil
	}
	uri := job.Image
	if !strings.Contains(uri, "://") && !strings.HasPrefix(uri, "/") {
		uri = "docker://" + uri
	}
	ids, _ := os.Getgroups() // without them, a device that needs one says so
	groups := lists.Map(ids, strconv.Itoa)
	nvidia := len(job.NVIDIACards) > 0
	var netns, netnsMounts []string
	if job.Network != nil {
		netns = []string{job.Network.Path()}
		// An engine would change the resolvers, and cannot mount a /sys for a network that is not its container's.
		for _, path := range []string{"/etc/resolv.conf", "/sys"} {
			netnsMounts = append(netnsMounts, onlyIf(len(resolve(path)) > 0, path+":"+path+":ro")...)
		}
	}
	return map[string][]string{
		"{netns}":           netns,
		"{if-netns}":        onlyIf(netns != nil, ""),
		"{netns-mount}":     netnsMounts,
		"{if-host-network}": onlyIf(mode == network.Host, ""),
		"{name}":            {"pleasetest-" + strings.ToLower(rand.Text())},
		"{image}":           {strings.TrimPrefix(job.Image, "docker://")},
		"{image-uri}":       {uri},
		"{user}":            {fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())},
		"{group}":           groups,
		"{mount}":           volumes,
		"{nvidia-card}":     job.NVIDIACards,
		"{nvidia-cards}":    onlyIf(nvidia, strings.Join(job.NVIDIACards, ",")),
		"{if-nvidia}":       onlyIf(nvidia, ""),
		"{if-no-nvidia}":    onlyIf(!nvidia, ""),
		"{if-root}":         onlyIf(os.Geteuid() == 0, ""),
		"{if-rootless}":     onlyIf(os.Geteuid() != 0, ""),
		"{if-amd}":          onlyIf(slices.Contains(devices, "/dev/kfd"), ""),
		// NVIDIA's toolkit adds its nodes itself, with the driver's libraries.
		"{device}": slices.DeleteFunc(slices.Clone(devices), func(d string) bool { return strings.HasPrefix(d, "/dev/nvidia") }),

		"{memory}": limitValue(job.Memory), "{processes}": limitValue(job.Processes),
	}
}

// expand repeats a word for each value of its placeholders, so one without a
// value drops out. Values are never expanded or split.
func expand(words []string, values map[string][]string) []string {
	var args []string
	for _, word := range words {
		at := placeholder.FindStringIndex(word)
		if at == nil {
			args = append(args, word)
			continue
		}
		for _, value := range values[word[at[0]:at[1]]] {
			for _, rest := range expand([]string{word[at[1]:]}, values) {
				args = append(args, word[:at[0]]+value+rest)
			}
		}
	}
	return args
}
