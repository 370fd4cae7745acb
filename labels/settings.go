package labels

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func (j *judging) enable() *outcome {
	j.setEnable(j.command.Options.GPUs)
	return done()
}

func (j *judging) setEnable(gpus []string) {
	if tests := j.command.Options.Enable; !j.stamp().before(j.Settings.Enable.Stamp) {
		j.Settings.Enable = enableSetting{Stamp: j.stamp(), Tests: tests, GPUs: gpus, None: len(tests) == 0}
	}
}

func (j *judging) ignoreChecks() *outcome {
	if !j.stamp().before(j.Settings.Ignore.Stamp) {
		j.Settings.Ignore = ignoreSetting{Stamp: j.stamp(), Set: true, Checks: j.command.Options.Ignore}
	}
	return done()
}

func (j *judging) setParameters() *outcome {
	options := j.command.Options
	with := storeRefs(options.With)
	companions, stop := j.lookUp(with)
	if stop != nil {
		return stop
	}
	if options.SetsEnable {
		j.setEnable(nil)
	}
	if !j.stamp().before(j.Settings.Block.Stamp) {
		j.remember(companions)
		j.Settings.Block = blockSetting{
			Stamp: j.stamp(), GPUs: options.GPUs, Workflows: options.Workflows, With: with,
			Target: target(options.Target), Variables: options.Variables,
		}
	}
	return done()
}

func storeRefs(refs []commands.Ref) []ref {
	return lists.Map(refs, func(r commands.Ref) ref { return ref(r) })
}

// plan returns the settings in force for a request: its own options laid over
// the thread's, field by field.
func (r *reading) plan(options commands.Options) run {
	block, branch := r.Settings.Block, r.branch()
	asked := target{
		Release: cmp.Or(options.Target.Release, block.Target.Release),
		Arch:    cmp.Or(options.Target.Arch, block.Target.Arch),
	}
	planned := run{
		Asked:     asked,
		Target:    target{Release: cmp.Or(asked.Release, branch.Target.Release), Arch: cmp.Or(asked.Arch, branch.Target.Arch)},
		GPUs:      r.askedGPUs(),
		Workflows: firstSet(options.Workflows, block.Workflows),
		Variables: r.variables(options.Variables),
	}
	planned.Required = planned.Target == target(branch.Target)
	planned.Enabled, planned.ByPath = r.enabledTests()
	planned.EnablesNone = r.Settings.Enable.None
	r.fitToPolicy(&planned)
	return planned
}

// fitToPolicy works out a run's flavours, and what it asks for that the policy no longer has.
func (r *reading) fitToPolicy(planned *run) {
	planned.Flavours = nil
	tests := r.policy.TestNames()
	planned.LeftOut = without(planned.Enabled, func(name string) bool { return slices.Contains(tests, name) })
	if slices.Contains(planned.Enabled, config.GPUTest) {
		planned.Flavours = r.policy.GPUs.Expand(planned.GPUs)
		planned.LeftOut = append(planned.LeftOut, r.goneGPUs(planned.GPUs)...)
	}
	if len(planned.LeftOut) == 0 {
		planned.LeftOut = nil
	}
}

// goneGPUs returns those of some flavours and brands that the policy has no flavour for.
func (r *reading) goneGPUs(names []string) []string {
	return without(names, func(name string) bool { return len(r.policy.GPUs.Expand([]string{name})) > 0 })
}

// lacksFlavours tells whether a run would pass its GPU tests without a GPU.
func (r run) lacksFlavours() bool {
	return slices.Contains(r.Enabled, config.GPUTest) && len(r.Flavours) == 0
}

func firstSet[T any](a, b []T) []T {
	if len(a) > 0 {
		return a
	}
	return b
}

// askedGPUs returns the newer of what `enable` and the block said about flavours.
func (r *reading) askedGPUs() []string {
	enable, block := r.Settings.Enable, r.Settings.Block
	if block.Stamp.before(enable.Stamp) {
		return firstSet(enable.GPUs, block.GPUs)
	}
	return firstSet(block.GPUs, enable.GPUs)
}

// enabledTests returns the optional tests in force, and the pattern behind each
// one that only a changed path enables.
func (r *reading) enabledTests() (tests []string, byPath map[string]string) {
	enable := r.Settings.Enable
	if enable.None {
		return nil, nil
	}
	byPath = r.enabledByPath()
	maps.DeleteFunc(byPath, func(test, _ string) bool { return slices.Contains(enable.Tests, test) })
	return sortedSet(slices.Concat(enable.Tests, sortedKeys(byPath))), byPath
}

func (r *reading) enabledByPath() (patterns map[string]string) {
	for _, test := range r.policy.OptionalTests {
		if pattern, ok := r.touches(test.Paths); ok {
			patterns = withEntry(patterns, test.Name, pattern)
		}
	}
	return patterns
}

func (r *reading) variables(own map[string]string) map[string]string {
	block, ignore := r.Settings.Block, r.Settings.Ignore
	variables := cloneMap(block.Variables)
	name := r.policy.IgnorableChecks.Variable
	if _, inBlock := variables[name]; name != "" && ignore.Set && (!inBlock || block.Stamp.before(ignore.Stamp)) {
		delete(variables, name)
		if len(ignore.Checks) > 0 {
			variables[name] = strings.ToUpper(strings.Join(ignore.Checks, ","))
		}
	}
	maps.Copy(variables, own)
	return variables
}
