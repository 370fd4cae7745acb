package localrun

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// ChooseRepository finds the policy by name or, without one, by the checkout's remotes.
func (t Tree) ChooseRepository(ctx context.Context, cfg *config.Config, name string) (*config.Repository, error) {
	for _, remote := range t.remotes(ctx) {
		if name == "" && cfg.Repository(remote) != nil {
			name = remote
		}
	}
	return plan.ChooseRepository(cfg, name)
}

// ChooseBranch guesses the base branch that the work is meant for.
func (t Tree) ChooseBranch(ctx context.Context, policy *config.Repository) string {
	guesses := append(t.branches(ctx), "main", "master")
	for _, name := range guesses {
		if branch := policy.Branch(name); branch != nil && branch.Pipeline != nil {
			return name
		}
	}
	return guesses[0]
}

// plan enables the GPU tests unless told not to, so that leaving them out is never silent.
func (o Options) plan(ctx context.Context, checkout ci.Checkout) (ci.RunSpec, error) {
	file, err := ReadPipelineFile(o.Tree.Root, o.Policy.PipelineFile)
	if err != nil {
		return ci.RunSpec{}, err
	}
	if policy := o.Policy.PipelineFile; policy != nil {
		if own, err := plan.OwnPipelines(policy, file); err == nil {
			o.Note("In this tree, " + plan.DescribeFile(policy.Path, file, own) + ".")
		}
	}
	specOf := func(request plan.Request) (ci.RunSpec, error) {
		return plan.Spec(o.Config, o.Policy, plan.Source{Checkout: checkout, File: file}, request)
	}
	if o.NoGPU || len(o.Request.Flavours) > 0 {
		return specOf(o.Request)
	}
	cards, unknown, err := o.cards(ctx)
	if err != nil {
		return ci.RunSpec{}, err
	}
	request := o.Request
	if request.Flavours = cards; len(cards) == 0 {
		request.Flavours = o.Policy.GPUs.Expand(nil)
	}
	spec, err := specOf(request)
	if err == nil && !slices.ContainsFunc(spec.Pipeline.Stages, func(s *config.Stage) bool { return s.GPU != nil }) {
		return specOf(o.Request)
	}
	if len(unknown) > 0 {
		o.Note(fmt.Sprintf("The configuration has no flavour %s. --as-flavour lets such cards stand for one that it has.", strings.Join(unknown, " or ")))
	}
	// Nobody named these, so one that no stage takes is no mistake.
	spec.GPUs = nil
	return spec, err
}

// cards returns the flavours of this machine: those that are configured, and the others.
func (o Options) cards(ctx context.Context) (known, unknown []string, err error) {
	claimed := slices.Clone(o.Runner.SimulatedGPUs)
	if o.Runner.Flavour != "" {
		claimed = append(claimed, o.Runner.Flavour)
	}
	for _, name := range claimed {
		if _, ok := o.Policy.GPUs.Flavour(name); !ok {
			return nil, nil, plan.Unknown("flavour", name, plan.FlavourNames(o.Policy.GPUs))
		}
	}
	if len(claimed) > 0 || o.Runner.Probe == nil {
		return claimed, nil, nil
	}
	for _, card := range o.Runner.ProbeCards(ctx, "").GPUs {
		if _, ok := o.Policy.GPUs.Flavour(card.Flavour); ok {
			known = append(known, card.Flavour)
		} else if !slices.Contains(unknown, card.Flavour) {
			unknown = append(unknown, card.Flavour)
		}
	}
	return known, unknown, nil
}

// withOwnSecrets returns the configuration with only the secrets that were given,
// and takes the others out of the stages. A checkout's configuration could name any
// file of this user's as a secret, so where it says that they are is never read.
func (o Options) withOwnSecrets(pipeline *config.Pipeline) (*config.Config, error) {
	own := *o.Config
	own.Secrets = nil
	defined := lists.Map(o.Config.Secrets, func(secret config.Secret) string { return secret.Name })
	for _, name := range o.Secrets {
		if !slices.Contains(defined, name) {
			// It is not repeated, as it may hold the value.
			return nil, fmt.Errorf("--secret takes the name of a configured secret; there are: %s", cmp.Or(strings.Join(defined, ", "), "none"))
		}
		if os.Getenv(name) == "" {
			return nil, fmt.Errorf("--secret %s takes its value from $%[1]s, which is not set", name)
		}
		own.Secrets = append(own.Secrets, config.Secret{Name: name, Variable: name})
	}
	for _, stage := range pipeline.Stages {
		stage.Secrets = slices.DeleteFunc(slices.Clone(stage.Secrets), func(name string) bool {
			withheld := !slices.Contains(o.Secrets, name)
			if withheld {
				o.Note(fmt.Sprintf("The stage %s does not get its secret %s without --secret %[2]s.", stage.Name, name))
			}
			return withheld
		})
	}
	return &own, nil
}
