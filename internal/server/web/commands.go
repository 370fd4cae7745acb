package web

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/thread/listing"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// showReference describes the policy of the repository asked for, or of the first
// that the viewer sees. With none, it gives the language without any names.
func showReference(c Call) (api.Reference, error) {
	served, err := c.served()
	if err != nil {
		return api.Reference{}, err
	}
	var policy *config.Repository
	if name := strings.TrimSpace(c.URL.Query().Get("repository")); name != "" {
		repo, err := c.ServedNamed(name)
		if err != nil {
			return api.Reference{}, err
		}
		policy = repo.Policy
	} else if len(served) > 0 {
		policy = served[0].Policy
	}
	reference, alike, others := referenceOf(policy), []string{}, []string{}
	for _, repo := range served {
		if reflect.DeepEqual(referenceOf(repo.Policy), reference) {
			alike = append(alike, repo.Name)
		} else {
			others = append(others, repo.Name)
		}
	}
	reference.Repositories, reference.OtherRepositories = alike, others
	return reference, nil
}

// referenceOf leaves out the commands to which a policy gives no meaning, and none if it is nil.
func referenceOf(policy *config.Repository) api.Reference {
	everyCommand := policy == nil
	if everyCommand {
		policy = &config.Repository{}
	}
	reference := api.Reference{
		BotNames: listOf(policy.BotNames), Roles: rolesOf(policy), Vocabulary: vocabularyOf(policy),
	}
	for _, spec := range commands.Table() {
		examples := commands.Examples(spec.Kind, policy)
		if len(examples) == 0 && !everyCommand {
			continue
		}
		if spec.Kind == commands.Merge && policy.ReleaseCategory == "" && !everyCommand {
			spec.Who = []commands.Role{commands.Lead}
		}
		reference.Commands = append(reference.Commands, api.ReferenceCommand{
			Name: string(spec.Kind), Syntax: spec.Syntax, Summary: spec.Summary, Examples: listOf(examples),
			Who: roleNames(spec.Who), WhoOnIssues: roleNames(spec.WhoOnIssues),
		})
	}
	reference.Categories = lists.MapNonNil(listing.Categories(policy), func(category config.Category) api.ReferenceCategory {
		return api.ReferenceCategory{Name: category.Name, Signers: peopleNames(category.Signers)}
	})
	reference.Parameters = lists.MapNonNil(policy.Parameters, func(parameter *config.Parameter) api.ReferenceParameter {
		keys := slices.DeleteFunc(policy.ParameterKeys(), func(key string) bool {
			named, _ := policy.Parameter(key)
			return named != parameter
		})
		return api.ReferenceParameter{Keys: keys, Takes: cmp.Or(fieldTakes[parameter.Sets], parameter.Hint())}
	})
	return reference
}

func roleNames(roles []commands.Role) []string {
	return lists.MapNonNil(roles, func(role commands.Role) string { return string(role) })
}

// fieldTakes describes the values of parameters. Those that set a variable describe their own.
var fieldTakes = map[config.Field]string{
	config.FieldEnable:    "optional tests, as `enable` does",
	config.FieldGPUs:      "GPU brands or flavours",
	config.FieldWith:      "pull requests to test with this one",
	config.FieldTarget:    "a release, an architecture or `release/architecture`",
	config.FieldWorkflows: "a list of workflows",
}

func rolesOf(policy *config.Repository) []api.ReferenceRole {
	var managers config.People
	for _, branch := range policy.Branches {
		managers = managers.Union(branch.ReleaseManagers)
	}
	tester := "A lead, anyone allowed on the pull request, and those listed."
	if policy.Rules.WritersTest {
		tester = "A lead, anyone with write access or allowed on the pull request, and those listed."
	}
	role := func(name commands.Role, meaning string, listed config.People) api.ReferenceRole {
		return api.ReferenceRole{Name: string(name), Meaning: meaning, Listed: peopleNames(listed)}
	}
	return []api.ReferenceRole{
		role(commands.Signer, "Anyone who signs a category.", config.People{}),
		role(commands.ReleaseManager, "A coordinator, and those listed for the base branch.", managers),
		role("coordinator", "A signer of the release category.", policy.Coordinators()),
		role(commands.Lead, "A signer or a release manager.", config.People{}),
		role(commands.Tester, tester, policy.Testers),
		role(commands.HoldManager, "May hold without being a lead.", policy.HoldManagers),
		role(commands.IssueTracker, "Assigns categories, closes issues and waives size limits.", policy.IssueTrackers),
		role(commands.Author, "Whoever opened the pull request or issue.", config.People{}),
	}
}

func vocabularyOf(policy *config.Repository) []api.ReferenceWords {
	flavours := func(onDemand bool) (names []string) {
		for _, flavour := range policy.GPUs.Flavours {
			if flavour.OnDemand == onDemand {
				names = append(names, flavour.Name)
			}
		}
		return names
	}
	return slices.DeleteFunc([]api.ReferenceWords{
		{Kind: "optional_tests", Words: lists.MapNonNil(policy.OptionalTests, func(t config.OptionalTest) string { return t.Name })},
		{Kind: "brands", Words: policy.GPUs.Brands()},
		{Kind: "default_flavours", Words: flavours(false)},
		{Kind: "flavours_on_demand", Words: flavours(true)},
		{Kind: "releases", Words: policy.Targets.Releases},
		{Kind: "architectures", Words: policy.Targets.Archs},
		{Kind: "ignorable_checks", Words: policy.IgnorableChecks.Names},
		{Kind: "override_reasons", Words: policy.OverrideReasons},
		{Kind: "type_labels", Words: lists.MapNonNil(policy.Types, func(t config.TypeLabel) string { return t.Label })},
		{Kind: "path_labels", Words: lists.MapNonNil(policy.PathLabels, func(l config.PathLabel) string { return l.Label })},
	}, func(words api.ReferenceWords) bool { return len(words.Words) == 0 })
}
