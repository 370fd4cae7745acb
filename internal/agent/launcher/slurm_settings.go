package launcher

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

type slurmKeys struct {
	Common  commonKeys             `yaml:",inline"`
	Gres    yamlfile.Value[string] `yaml:"gres"`
	Sbatch  yamlfile.Map[string]   `yaml:"sbatch"`
	Setup   yamlfile.Value[string] `yaml:"setup"`
	WorkDir yamlfile.Value[string] `yaml:"work_dir"`
	Srun    yamlfile.Value[bool]   `yaml:"srun"`
}

type slurmPool struct {
	// gres lacks the count.
	gres    string
	options []string
	setup   string
	workDir string
	srun    bool
}

var (
	gresPattern   = regexp.MustCompile(`^[A-Za-z][\w.-]*(:[\w.-]*[A-Za-z][\w.-]*)?$`)
	optionPattern = regexp.MustCompile(`^[a-z][a-z-]+$`)
	// ownOptions are the launcher's, or would hide a job from it or run one twice.
	ownOptions = []string{
		"job-name", "output", "error", "gres", "parsable", "wrap", "array", "wait", "test-only",
		"requeue", "time-min", "clusters", "uid", "quiet",
	}
)

// LoadSlurm reads the settings of a launcher for Slurm.
func LoadSlurm(flags Flags) (Settings, error) {
	fromFlag := func(gres string) slurmKeys {
		return slurmKeys{Gres: yamlfile.Value[string]{V: gres, Set: gres != ""}}
	}
	return load(flags, fromFlag, func(s site, defaults, own slurmKeys) *pool {
		k := yamlfile.Overlay(defaults, own)
		p := k.Common.pool(s, flags)
		p.slurm = slurmPool{gres: k.Gres.V, setup: k.Setup.V, workDir: s.path(k.WorkDir.V), srun: k.Srun.V}
		switch {
		case p.flavour == "" && own.Gres.Set:
			s.add(k.Gres.Pos, "cpu runners have no cards", "leave the gres out")
		case p.flavour != "" && !gresPattern.MatchString(k.Gres.V):
			s.add(k.Gres.Pos, "the flavour needs a gres, without a count", "give one such as gpu:h100, or gpu")
		}
		if k.Srun.V && !slices.Contains(p.runnerFlags, "--no-sandbox") {
			s.add(k.Srun.Pos, "what srun starts is outside any sandbox", "accept that with `runner_flags: [--no-sandbox]`")
		}
		if k.Srun.V && slices.Contains(p.runnerFlags, "--network=private") {
			s.add(k.Srun.Pos, "other nodes cannot reach srun in a private network", "leave --network=private out")
		}
		p.readSbatch(s, slices.Concat(defaults.Sbatch, own.Sbatch))
		return p
	})
}

// readSbatch lets a later option replace an earlier one of the same name.
func (p *pool) readSbatch(s site, options yamlfile.Map[string]) {
	for _, option := range options {
		name := strings.ReplaceAll(strings.TrimPrefix(option.Key, "--"), "_", "-")
		p.slurm.options = slices.DeleteFunc(p.slurm.options, func(o string) bool { return strings.HasPrefix(o+"=", "--"+name+"=") })
		switch {
		case !optionPattern.MatchString(name):
			s.add(option.Pos, yamlfile.Quote(option.Key)+" is not a long option of sbatch", "write options as `partition: gpu`")
		case name == "time":
			if fixed, ok := parseSlurmTime(option.Value); ok {
				p.fixTime(s, option.Pos, fixed)
			} else {
				s.add(option.Pos, yamlfile.Quote(option.Value)+" is not a time", "write 4h, 04:00:00 or 1-12")
			}
		// sbatch takes any start of an option's name for the whole.
		case slices.ContainsFunc(ownOptions, func(own string) bool { return strings.HasPrefix(own, name) }):
			s.add(option.Pos, "the launcher cannot work with your own --"+name, "leave it out")
		case option.Value == "" || option.Value == "true":
			p.slurm.options = append(p.slurm.options, "--"+name)
		case option.Value != "false":
			p.slurm.options = append(p.slurm.options, "--"+name+"="+option.Value)
		}
	}
}

var slurmTimePattern = regexp.MustCompile(`^(?:(\d{1,4})-)?(\d{1,6})(?::(\d\d?))?(?::(\d\d?))?$`)

// parseSlurmTime reads sbatch's six forms, and Go's.
func parseSlurmTime(text string) (total time.Duration, ok bool) {
	parts := slurmTimePattern.FindStringSubmatch(text)
	if parts == nil {
		total, err := time.ParseDuration(text)
		return total, err == nil
	}
	units := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	if parts[1] == "" && parts[4] == "" {
		units = []time.Duration{0, time.Minute, time.Second, 0}
	}
	for i, unit := range units {
		n, _ := strconv.Atoi(parts[i+1]) // an absent part is zero
		total += time.Duration(n) * unit
	}
	return total, true
}
