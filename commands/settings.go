package commands

import (
	"slices"

	"github.com/pleasetest/pleasetest/config"
)

func gpuNames(policy *config.Repository) []string { return policy.GPUs.Names() }

func testNames(policy *config.Repository) []string {
	var names []string
	for _, test := range policy.OptionalTests {
		names = append(names, test.Name)
	}
	if len(policy.GPUs.Flavours) > 0 && !slices.Contains(names, config.GPUTest) {
		names = append(names, config.GPUTest)
	}
	return names
}

func enableChoices(policy *config.Repository) []string {
	return slices.Concat(testNames(policy), gpuNames(policy))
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
	tests := testNames(r.policy)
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
	var brands []string
	for _, flavour := range policy.GPUs.Flavours {
		if !flavour.OnDemand {
			brands = append(brands, flavour.Brand)
		}
	}
	return brands
}

// gpusOf reads a list of brands and flavours.
func (r reader) gpusOf(list words) ([]string, *Mistake) {
	items, mistake := listOf(list, "GPU brand or flavour", gpuNames(r.policy))
	for i, item := range items {
		name, ok := r.policy.GPUs.Canonical(item)
		if !ok {
			return nil, r.unknown("GPU brand or flavour", item, gpuNames(r.policy))
		}
		items[i] = name
	}
	return sortedSet(items), mistake
}

func readRetest(r reader) (Command, *Mistake) {
	if len(r.args) == 0 {
		return Command{}, nil
	}
	list := r.args
	if brands := r.policy.GPUs.Brands(); len(brands) > 0 && len(list) == 1 && among(list[0], config.GPUTest) {
		list = wordsOf(joined(brands))
	}
	asked, mistake := r.gpusOf(list)
	if mistake != nil && among(list.String(), "this", "it", "now", "again", "all") {
		mistake.Suggestion = r.lineOf(r.name)
	}
	var command Command
	for _, flavour := range r.policy.GPUs.Flavours {
		if slices.Contains(asked, flavour.Name) || slices.Contains(asked, flavour.Brand) {
			command.Flavours = append(command.Flavours, flavour.Name)
		}
	}
	return command, mistake
}

func readIgnore(r reader) (Command, *Mistake) {
	if isNone(r.args) {
		return Command{}, nil
	}
	checks, mistake := r.namesOf(r.args, "check", r.policy.IgnorableChecks.Names)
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
