package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/spelling"
)

// Request is what an admin asks for with `run start` or `run local`.
// Whatever is empty is as for `please test` on the branch.
type Request struct {
	Pipeline string
	// Stages leave out all but themselves and those that they need.
	Stages []string
	// Flavours are flavours or brands. Naming one enables the GPU tests.
	Flavours []string
	Enable   []string
	// Parameters are by their keys in a `test parameters` block.
	Parameters map[string]string
	Target     config.Target
}

// Source is the code that a ref stands for.
type Source struct {
	Checkout ci.Checkout
	// Beside are the repositories of the branch's standing `with`.
	Beside []ci.Checkout
	// ChangedPaths are those of a pull request.
	ChangedPaths []string
	// Unmerged is as in ci.RunSpec.
	Unmerged bool
	// File is the repository's pipeline file in that code, if it has one.
	File ci.FileVersion
}

// Spec checks an admin's request against the policy. The result lacks only its requester and its owner's
// sequence, and has its own copy of the pipeline. An error says what to change in the request.
func Spec(cfg *config.Config, policy *config.Repository, source Source, request Request) (spec ci.RunSpec, err error) {
	branch := cmp.Or(policy.Branch(source.Checkout.BaseBranch), &config.Branch{})
	pipeline, err := choosePipeline(Pipelines(cfg, policy), branch.Pipeline, request.Pipeline, source.Checkout.BaseBranch)
	if err != nil {
		return spec, err
	}
	if pipeline.Jenkins != nil {
		return spec, fmt.Errorf("the pipeline %s is handed to Jenkins, so it has no stages to run: "+
			"comment `please test` on a pull request, use `pleasetest ib trigger`, or give another --pipeline", pipeline.Name)
	}
	pipeline, file := FromFile(policy.PipelineFile, source.File, pipeline)
	if file.Broken() {
		return spec, errors.New(strings.Join(file.Problems, "\n"))
	}
	spec = ci.NewRunSpec(ci.Owner{Origin: ci.OriginAdmin}, ci.KindTest, pipeline, source.Checkout)
	spec.Checkouts = append(spec.Checkouts, source.Beside...)
	spec.ChangedPaths, spec.Unmerged, spec.PipelineFile = source.ChangedPaths, source.Unmerged, file
	err = cmp.Or(
		setTarget(&spec, policy.Targets, branch.Target, request.Target),
		setVariables(&spec, policy, request.Parameters),
		setEnabled(&spec, policy, request.Enable),
	)
	if err != nil {
		return spec, err
	}
	if err := SetStages(&spec, pipeline, request.Stages); err != nil {
		return spec, err
	}
	return spec, setFlavours(&spec, policy.GPUs, request)
}

// ChooseRepository returns the named policy or, without a name, the only one.
func ChooseRepository(cfg *config.Config, name string) (*config.Repository, error) {
	names := RepositoryNames(cfg)
	switch policy := cfg.Repository(name); {
	case policy != nil:
		return policy, nil
	case name != "":
		return nil, Unknown("repository", name, names)
	case len(names) == 1:
		return cfg.Repositories[0], nil
	}
	return nil, fmt.Errorf("name the repository with --repo: %s", strings.Join(names, ", "))
}

// RepositoryNames lists the configured repositories.
func RepositoryNames(cfg *config.Config) []string {
	return lists.Map(cfg.Repositories, func(r *config.Repository) string { return r.Name })
}

// Pipelines returns those that a repository's branches and integration builds use.
func Pipelines(cfg *config.Config, policy *config.Repository) (pipelines []*config.Pipeline) {
	add := func(p *config.Pipeline) {
		if p != nil && !slices.Contains(pipelines, p) {
			pipelines = append(pipelines, p)
		}
	}
	for _, branch := range policy.Branches {
		add(branch.Pipeline)
		add(branch.Precheck)
	}
	for _, build := range cfg.IntegrationBuilds {
		if strings.EqualFold(build.Repository(), policy.Name) {
			add(build.Pipeline)
		}
	}
	return pipelines
}

func choosePipeline(all []*config.Pipeline, usual *config.Pipeline, name, branch string) (*config.Pipeline, error) {
	names := lists.Map(all, func(p *config.Pipeline) string { return p.Name })
	switch i := slices.Index(names, name); {
	case i >= 0:
		return all[i], nil
	case name != "":
		return nil, Unknown("pipeline", name, names)
	case usual != nil:
		return usual, nil
	case len(all) == 1:
		return all[0], nil
	}
	return nil, fmt.Errorf("the branch %.80q has no pipeline; give --branch, or --pipeline with one of: %s", branch, strings.Join(names, ", "))
}

func indexFold(list []string, word string) int {
	return slices.IndexFunc(list, func(item string) bool { return strings.EqualFold(item, word) })
}

// Unknown refuses a name, and offers the nearest or all of the known ones.
func Unknown(what, name string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("there is no %s %.80q; the configuration has none", what, name)
	}
	if guess, ok := spelling.Closest(name, known); ok {
		return fmt.Errorf("there is no %s %.80q; did you mean %s?", what, name, guess)
	}
	return fmt.Errorf("there is no %s %.80q; the configuration has: %s", what, name, strings.Join(known, ", "))
}
