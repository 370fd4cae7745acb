package commands

import (
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func gpuNames(policy *config.Repository) []string { return policy.GPUs.Names() }

func enableChoices(policy *config.Repository) []string {
	return slices.Concat(policy.TestNames(), gpuNames(policy))
}

func readEnable(r reader) (Command, *Mistake) {
	var command Command
	mistake := r.setEnable(&command.Options, r.args)
	return command, mistake
}

func (r reader) setEnable(o *Options, list words) *Mistake {
	o.SetsEnable, o.Enable, o.GPUs = true, nil, nil
	if isNone(list) {
		return nil
	}
	items, mistake := listOf(list, "test", enableChoices(r.policy))
	tests := r.policy.TestNames()
	for _, item := range items {
		if test, ok := findName(item, tests); ok {
			o.Enable = append(o.Enable, test)
		} else if gpu, ok := r.policy.GPUs.Canonical(item); ok {
			o.GPUs = append(o.GPUs, gpu)
		} else if among(item, none) {
			return problem(`"none" cannot be part of a list.`)
		} else {
			return r.unknown("test", item, enableChoices(r.policy))
		}
	}
	if len(o.GPUs) > 0 {
		// Naming a card narrows the run, unless "gpu" asks for the usual ones as well.
		if slices.Contains(o.Enable, config.GPUTest) {
			o.GPUs = append(o.GPUs, defaultBrands(r.policy)...)
		}
		o.Enable = append(o.Enable, config.GPUTest)
	}
	o.Enable, o.GPUs = sortedSet(o.Enable), sortedSet(o.GPUs)
	return mistake
}

func defaultBrands(policy *config.Repository) []string {
	defaults := lists.Filter(policy.GPUs.Flavours, func(f config.Flavour) bool { return !f.OnDemand })
	return lists.Map(defaults, func(f config.Flavour) string { return f.Brand })
}

// gpusOf reads a list of brands and flavours.
func (r reader) gpusOf(list words) ([]string, *Mistake) {
	return r.namesOf(list, "GPU brand or flavour", gpuNames(r.policy), r.policy.GPUs.Canonical)
}

func readIgnore(r reader) (Command, *Mistake) {
	if isNone(r.args) {
		return Command{}, nil
	}
	known := r.policy.IgnorableChecks.Names
	checks, mistake := r.namesOf(r.args, "check", known, func(item string) (string, bool) { return findName(item, known) })
	return Command{Options: Options{Ignore: checks}}, mistake
}

func readOverride(r reader) (Command, *Mistake) {
	reasons := r.policy.OverrideReasons
	written, _ := r.args.cut("with")
	if len(written) == 0 {
		return Command{}, problem("No reason is named.").offering(reasons)
	}
	reason, ok := findName(written.String(), reasons)
	if !ok {
		return Command{}, r.unknown("reason", written.String(), reasons)
	}
	return Command{Reason: reason}, nil
}
