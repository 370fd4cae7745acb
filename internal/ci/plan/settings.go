package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func setTarget(spec *ci.RunSpec, allowed config.Targets, usual, asked config.Target) error {
	pick := func(what, name string, known []string) (string, error) {
		if i := indexFold(known, name); i >= 0 {
			return known[i], nil
		} else if name != "" {
			return "", Unknown(what, name, known)
		}
		return "", nil
	}
	release, releaseErr := pick("release", asked.Release, allowed.Releases)
	arch, archErr := pick("architecture", asked.Arch, allowed.Archs)
	spec.AskedTarget = config.Target{Release: release, Arch: arch}
	spec.Target = config.Target{Release: cmp.Or(release, usual.Release), Arch: cmp.Or(arch, usual.Arch)}
	return cmp.Or(releaseErr, archErr)
}

// flagFor names the flags that take the place of parameters.
var flagFor = map[config.Field]string{
	config.FieldEnable: "--enable", config.FieldGPUs: "--flavour", config.FieldTarget: "--release and --arch",
}

// ParameterKeys lists the keys that a Request's Parameters may have.
func ParameterKeys(policy *config.Repository) []string {
	return slices.DeleteFunc(policy.ParameterKeys(), func(key string) bool {
		p, _ := policy.Parameter(key)
		return p.Sets != config.FieldVariable && p.Sets != config.FieldWorkflows
	})
}

func setVariables(spec *ci.RunSpec, policy *config.Repository, parameters map[string]string) error {
	spec.Variables = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		p, variable := policy.Parameter(key)
		switch {
		case p == nil:
			return Unknown("parameter", key, ParameterKeys(policy))
		case flagFor[p.Sets] != "":
			return fmt.Errorf("in place of the parameter %s, give %s", key, flagFor[p.Sets])
		case p.Sets == config.FieldWith:
			return fmt.Errorf("the parameter %s works only in a comment on a pull request", key)
		case p.Sets == config.FieldWorkflows:
			if err := setWorkflows(spec, policy, key, parameters[key]); err != nil {
				return err
			}
			continue
		}
		value, err := p.Value(parameters[key])
		if err != nil {
			return fmt.Errorf("the parameter %s: %w", key, err)
		}
		if _, twice := spec.Variables[variable]; twice {
			return fmt.Errorf("the parameter %s is given twice, under two spellings", key)
		}
		spec.Variables[variable] = value
	}
	return nil
}

// setWorkflows leaves the grammar of workflows to the parser of comments.
func setWorkflows(spec *ci.RunSpec, policy *config.Repository, key, value string) error {
	command := commands.Parse("test parameters:\n- "+key+" = "+strings.Join(strings.Fields(value), " "), policy)
	if spec.Workflows = command.Options.Workflows; command.Mistake != nil || len(spec.Workflows) == 0 {
		return fmt.Errorf("the parameter %s takes a list of workflows, separated by commas", key)
	}
	return nil
}

// TestNames lists what a Request may enable.
func TestNames(policy *config.Repository) []string {
	return lists.Map(policy.OptionalTests, func(t config.OptionalTest) string { return t.Name })
}

func setEnabled(spec *ci.RunSpec, policy *config.Repository, asked []string) error {
	known := TestNames(policy)
	for _, name := range asked {
		i := indexFold(known, name)
		if i < 0 {
			return Unknown("optional test", name, known)
		}
		enable(spec, known[i])
	}
	for _, test := range policy.OptionalTests {
		if slices.ContainsFunc(spec.ChangedPaths, test.Paths.Match) {
			enable(spec, test.Name)
		}
	}
	return nil
}

func enable(spec *ci.RunSpec, test string) {
	if i, found := slices.BinarySearch(spec.Enabled, test); !found {
		spec.Enabled = slices.Insert(spec.Enabled, i, test)
	}
}

// FlavourNames lists the configured flavours.
func FlavourNames(gpus config.GPUs) []string {
	return lists.Map(gpus.Flavours, func(f config.Flavour) string { return f.Name })
}

func setFlavours(spec *ci.RunSpec, gpus config.GPUs, request Request) error {
	for _, name := range request.Flavours {
		canonical, ok := gpus.Canonical(name)
		if !ok {
			return Unknown("flavour", name, FlavourNames(gpus))
		}
		if len(gpus.Expand([]string{canonical})) == 0 {
			return fmt.Errorf("every %s flavour runs on demand only; name one of: %s", canonical, strings.Join(FlavourNames(gpus), ", "))
		}
		spec.GPUs = append(spec.GPUs, canonical)
		enable(spec, config.GPUTest)
	}
	if !slices.Contains(spec.Enabled, config.GPUTest) {
		return nil
	}
	spec.AddFlavours(gpus, gpus.Expand(spec.GPUs))
	return CheckStageFlavours(*spec, gpus)
}
