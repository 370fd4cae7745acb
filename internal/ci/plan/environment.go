package plan

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/ci"
)

const (
	ownPrefix = "PLEASETEST_"
	// MaxValueBytes bounds the value of one of a job's variables.
	MaxValueBytes = 64 << 10
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	commitSHA    = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// requestVariables describe a run to its jobs. All are always set, if only to "".
func requestVariables(run ci.RunSpec) map[string]string {
	var own ci.Checkout
	var head ci.Head
	pullRequest := ""
	if len(run.Checkouts) > 0 {
		own = run.Checkouts[0]
	}
	if len(own.Heads) > 0 {
		head = own.Heads[0]
		pullRequest = strconv.Itoa(head.PullRequest)
	}
	var flavours, archs []string
	for _, flavour := range run.Flavours {
		flavours = append(flavours, flavour.Name)
		if flavour.Arch != "" && !slices.Contains(archs, flavour.Arch) {
			archs = append(archs, flavour.Arch)
		}
	}
	return map[string]string{
		ci.VariableIB:             run.Variables[ci.VariableIB],
		"PLEASETEST_KIND":         string(run.Kind),
		"PLEASETEST_REPOSITORY":   run.Repository.Name,
		"PLEASETEST_PULL_REQUEST": pullRequest,
		"PLEASETEST_HEAD_SHA":     head.SHA,
		"PLEASETEST_BASE_SHA":     own.BaseSHA,
		"PLEASETEST_BASE_BRANCH":  own.BaseBranch,
		"PLEASETEST_RELEASE":      run.Target.Release,
		"PLEASETEST_ARCH":         run.Target.Arch,
		"PLEASETEST_ENABLED":      strings.Join(run.Enabled, ","),
		"PLEASETEST_WORKFLOWS":    strings.Join(run.Workflows, ","),
		"PLEASETEST_WITH":         strings.Join(run.With, ","),
		"PLEASETEST_FLAVOURS":     strings.Join(flavours, ","),
		"PLEASETEST_GPU_ARCHS":    strings.Join(archs, ","),
	}
}

// Environment returns a job's variables: the request's over the stage's, and its cell's and pleasetest's own over both.
func Environment(run ci.Run, job ci.Job, stageEnv map[string]string) map[string]string {
	env := map[string]string{}
	maps.Copy(env, stageEnv)
	maps.Copy(env, run.Variables)
	maps.Copy(env, job.Cell.Variables())
	maps.Copy(env, requestVariables(run.RunSpec))
	shard, shards := strconv.Itoa(job.Shard), strconv.Itoa(max(job.Shards, 1))
	env["PLEASETEST_SHARD"], env["PLEASETEST_SHARDS"] = shard, shards
	if job.Shards > 0 {
		env["GTEST_SHARD_INDEX"], env["GTEST_TOTAL_SHARDS"] = shard, shards
	}
	env["PLEASETEST_RUN"] = strconv.FormatInt(run.ID, 10)
	env["PLEASETEST_JOB"] = strconv.FormatInt(job.ID, 10)
	env["PLEASETEST_STAGE"] = job.Stage
	env["PLEASETEST_TESTS"] = ""
	if slices.Contains(run.Stages, job.Stage) {
		// The stages that it needs run whole, as other trials use what they build.
		env["PLEASETEST_TESTS"] = strings.Join(run.Tests, "\n")
	}
	env["PLEASETEST_FLAVOUR"] = job.Flavour
	env["PLEASETEST_GPU_BRAND"], env["PLEASETEST_GPU_ARCH"] = "", ""
	for _, flavour := range run.Flavours {
		if flavour.Name == job.Flavour {
			env["PLEASETEST_GPU_BRAND"], env["PLEASETEST_GPU_ARCH"] = flavour.Brand, flavour.Arch
		}
	}
	return env
}

// Check refuses a request with something that must not reach a job.
func Check(run ci.RunSpec) error {
	rules := run.Owner.Origin.Rules()
	if rules == (ci.Rules{}) {
		return fmt.Errorf("%.60q is not an origin of runs", run.Owner.Origin)
	}
	for _, name := range slices.Sorted(maps.Keys(run.Variables)) {
		namesBuild := name == ci.VariableIB && rules.Listener == ci.IBListener
		if !variableName.MatchString(name) || strings.HasPrefix(name, ownPrefix) && !namesBuild {
			return fmt.Errorf("%.60q cannot name a variable of a request", name)
		}
	}
	variables := requestVariables(run)
	maps.Copy(variables, run.Variables)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := variables[name]
		if len(value) > MaxValueBytes || !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
			return fmt.Errorf("%s must be one line of text, of at most %d bytes", name, MaxValueBytes)
		}
	}
	return checkPins(run.Checkouts)
}

func checkPins(checkouts []ci.Checkout) error {
	var problems []error
	for _, checkout := range checkouts {
		if !commitSHA.MatchString(checkout.BaseSHA) {
			problems = append(problems, fmt.Errorf("the base of %s is not pinned to a commit", checkout.Repository.Name))
		}
		for _, head := range checkout.Heads {
			if !commitSHA.MatchString(head.SHA) {
				problems = append(problems, fmt.Errorf("%s#%d is not pinned to a commit", checkout.Repository.Name, head.PullRequest))
			}
		}
	}
	return errors.Join(problems...)
}
