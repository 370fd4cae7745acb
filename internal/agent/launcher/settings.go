package launcher

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const (
	defaultMargin      = 15 * time.Minute
	defaultIdleTimeout = 2 * time.Minute
)

// Settings say how the runners of each flavour are started.
type Settings struct {
	pools map[string]*pool
}

// Flags are the settings that the command line gives. The file's come before them.
type Flags struct {
	// File may be empty.
	File string
	// Flavours are "name" or "name=where", where being a gres or a node's label=value.
	Flavours    []string
	Max         int
	Tags        []string
	RunnerFlags []string
	Program     string
	// Image is for Kubernetes.
	Image string
}

// commonKeys are those of a flavour on any cluster.
type commonKeys struct {
	Max         yamlfile.Value[int]           `yaml:"max"`
	Tags        []string                      `yaml:"tags"`
	Program     yamlfile.Value[string]        `yaml:"program"`
	RunnerFlags []string                      `yaml:"runner_flags"`
	Margin      yamlfile.Value[time.Duration] `yaml:"margin"`
	IdleTimeout yamlfile.Value[time.Duration] `yaml:"idle_timeout"`
}

type file[K any] struct {
	Defaults K               `yaml:"defaults"`
	Flavours yamlfile.Map[K] `yaml:"flavours"`
}

// site is where a flavour was defined, in the file or in a flag, for error messages.
type site struct {
	name string
	pos  yamlfile.Pos
	// dir is what relative paths start from.
	dir     string
	problem func(at yamlfile.Pos, cause, fix string)
}

func (s site) add(at yamlfile.Pos, cause, fix string) { s.problem(cmp.Or(at, s.pos), cause, fix) }

func (s site) path(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.dir, path)
}

var wordPattern = regexp.MustCompile(`^[A-Za-z0-9][\w.+-]{0,99}$`)

// load reads the flavours of the file and the flags. K is a cluster's keys.
func load[K any](flags Flags, fromFlag func(where string) K, build func(s site, defaults, keys K) *pool) (Settings, error) {
	var f file[K]
	report := &yamlfile.Report{File: flags.File}
	if flags.File != "" {
		data, err := yamlfile.Read(flags.File)
		if err != nil {
			return Settings{}, err
		}
		if !yamlfile.Decode(report, data, &f) {
			return Settings{}, report.Err()
		}
	}
	dir, err := filepath.Abs(filepath.Dir(flags.File))
	if err != nil {
		return Settings{}, err
	}
	settings := Settings{pools: map[string]*pool{}}
	add := func(s site, keys K) {
		p := build(s, f.Defaults, keys)
		if settings.pools[p.flavour] != nil {
			s.add(s.pos, "the flavour "+yamlfile.Quote(s.name)+" is given twice", "keep one")
		}
		settings.pools[p.flavour] = p
	}
	for _, entry := range f.Flavours {
		add(site{entry.Key, entry.Pos, dir, report.Add}, entry.Value)
	}
	var problems []error
	for _, text := range flags.Flavours {
		name, where, _ := strings.Cut(text, "=")
		add(site{name: strings.TrimSpace(name), dir: dir, problem: func(_ yamlfile.Pos, cause, fix string) {
			problems = append(problems, fmt.Errorf("--flavour %s: %s; %s", text, cause, fix))
		}}, fromFlag(strings.TrimSpace(where)))
	}
	if err := errors.Join(report.Err(), errors.Join(problems...)); err != nil {
		return Settings{}, err
	}
	if len(settings.pools) == 0 {
		return Settings{}, errors.New("no flavour to launch: give --flavour, or `flavours` in the file of --settings")
	}
	return settings, nil
}

// ownRunnerFlags are set by the launcher alone.
var ownRunnerFlags = []string{"--one-shot", "--server", "--token-file", "--name", "--idle-timeout", "--time-left", "--slots", "--flavour", "--work-dir", "--tag"}

func (k commonKeys) pool(s site, flags Flags) *pool {
	p := &pool{
		max: k.Max.Or(flags.Max), tags: k.Tags, program: k.Program.Or(flags.Program),
		runnerFlags: slices.Concat(flags.RunnerFlags, k.RunnerFlags),
		margin:      k.Margin.Or(defaultMargin), idleTimeout: k.IdleTimeout.Or(defaultIdleTimeout),
	}
	if name := strings.ToLower(s.name); name != cpu {
		p.flavour = name
	}
	if p.tags == nil {
		p.tags = flags.Tags
	}
	for _, word := range append([]string{s.name}, p.tags...) {
		if !wordPattern.MatchString(word) {
			s.add(s.pos, yamlfile.Quote(word)+" cannot name a flavour or a tag", "use letters, digits and _.+-")
		}
	}
	if p.max < 0 {
		s.add(k.Max.Pos, "max is negative", "give the most runners at a time, or 0 for none")
	}
	if p.margin < 2*time.Minute {
		s.add(k.Margin.Pos, "the margin leaves a runner no time to start", "give 2m or more")
	}
	if p.idleTimeout <= 0 {
		s.add(k.IdleTimeout.Pos, "with no idle_timeout a runner could hold its cards for nothing", "give a time such as 2m")
	}
	if p.program == "" {
		s.add(k.Program.Pos, "program is empty", "give the path of pleasetest on the cluster")
	}
	for _, flag := range p.runnerFlags {
		name, _, _ := strings.Cut(flag, "=")
		p.containers = p.containers || name == "--container"
		if slices.Contains(ownRunnerFlags, name) {
			s.add(s.pos, "the launcher sets the runner's "+name, "leave it out of the runner's flags")
		} else if strings.HasPrefix(name, "--") && strings.Contains(name, " ") {
			s.add(s.pos, yamlfile.Quote(flag)+" would be one argument", "write --flag=value")
		}
	}
	return p
}

func (p *pool) fixTime(s site, at yamlfile.Pos, fixed time.Duration) {
	if p.fixedTime = fixed; fixed <= p.margin {
		s.add(at, fmt.Sprintf("a time of %s leaves nothing beside the margin of %s", fixed, p.margin), "give more time, or a smaller margin")
	}
}
