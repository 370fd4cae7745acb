package commands

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
)

// Examples returns comments that give a command with the policy's own names,
// the plainest first. There is none if the policy gives the command no meaning.
func Examples(kind Kind, policy *config.Repository) []string {
	row := rowOf(kind)
	switch {
	case row == nil:
		return nil
	case row.examples == nil:
		return []string{row.names[0]}
	}
	return row.examples(policy)
}

func onlyIf(meaningful bool, examples ...string) []string {
	if meaningful {
		return examples
	}
	return nil
}

// withFirst returns start followed by up to n names, or nothing if there is no name.
func withFirst(start string, n int, names []string) []string {
	return onlyIf(len(names) > 0, start+joined(names[:min(n, len(names))]))
}

func testExamples(policy *config.Repository) []string {
	examples := append([]string{"please test", "please test with #123"}, withFirst("please test ", 1, laterStages(policy))...)
	var target config.Target
	if releases := policy.Targets.Releases; len(releases) > 0 {
		target.Release = releases[0]
	}
	if archs := policy.Targets.Archs; len(archs) > 0 {
		target.Arch = archs[0]
	}
	examples = append(examples, onlyIf(target != config.Target{}, "please test for "+target.String())...)
	examples = append(examples, onlyIf(keyOf(policy, config.FieldWorkflows) != "", "please test workflows 1.0, 4.53")...)
	for _, parameter := range policy.Parameters {
		if at := slices.IndexFunc(parameter.Using, func(phrase config.UsingPhrase) bool { return phrase.Value != "" }); at >= 0 {
			return append(examples, "please test using "+parameter.Using[at].Words)
		}
	}
	return examples
}

func retestExamples(policy *config.Repository) []string {
	return slices.Concat([]string{"please retest"}, withFirst("please retest ", 1, laterStages(policy)), withFirst("please retest ", 1, policy.GPUs.Brands()))
}

// laterStages leaves out the first, which mostly builds. With a pipeline file the policy's stages may never run.
func laterStages(policy *config.Repository) []string {
	if policy.PipelineFile != nil {
		return nil
	}
	names := stageNames(policy)
	return names[min(1, len(names)):]
}

func enableExamples(policy *config.Repository) []string {
	tests := policy.TestNames()
	others := slices.DeleteFunc(slices.Clone(tests), func(name string) bool { return name == config.GPUTest })
	return slices.Concat(
		onlyIf(len(others) < len(tests), "enable "+config.GPUTest),
		withFirst("enable ", 2, others),
		withFirst("enable ", 1, policy.GPUs.Expand(nil)),
		onlyIf(len(tests) > 0, "enable none"),
	)
}

func ignoreExamples(policy *config.Repository) []string {
	checks := policy.IgnorableChecks.Names
	return append(withFirst("ignore ", 1, checks), onlyIf(len(checks) > 0, "ignore none")...)
}

func keyOf(policy *config.Repository, field config.Field) string {
	for _, parameter := range policy.Parameters {
		if parameter.Sets == field {
			return parameter.Keys[0]
		}
	}
	return ""
}

func blockExamples(policy *config.Repository) []string {
	settings := []string{blockHeading}
	add := func(field config.Field, values ...string) {
		if key := keyOf(policy, field); key != "" {
			settings = append(settings, withFirst("- "+key+" = ", 1, values)...)
		}
	}
	add(config.FieldEnable, policy.TestNames()...)
	add(config.FieldGPUs, gpuNames(policy)...)
	add(config.FieldWith, "#123")
	add(config.FieldWorkflows, "1.0, 4.53")
	return onlyIf(len(policy.Parameters) > 0, strings.Join(settings, "\n"))
}

func overrideExamples(policy *config.Repository) []string {
	return withFirst(string(Override)+" with ", 1, policy.OverrideReasons)
}

func precheckExamples(policy *config.Repository) []string {
	return onlyIf(slices.ContainsFunc(policy.Branches, func(b *config.Branch) bool { return b.Precheck != nil }), string(Precheck))
}

func signatureExamples(sign string) func(*config.Repository) []string {
	return func(policy *config.Repository) []string {
		names := policy.CategoryNames()
		return append(onlyIf(len(names) > 0, sign+"1"), withFirst(sign, 1, names)...)
	}
}

func assignExamples(kind Kind) func(*config.Repository) []string {
	return func(policy *config.Repository) []string {
		return withFirst(string(kind)+" ", 2, policy.CategoryNames())
	}
}

func typeExamples(policy *config.Repository) []string {
	labels := policy.LabelNames()
	if len(policy.Types) > 0 {
		labels = []string{policy.Types[0].Label}
	}
	return append(withFirst("type ", 1, labels), withFirst("type -", 1, labels)...)
}
