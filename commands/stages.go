package commands

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/spelling"
)

// A repository's own file may have stages that the policy lacks. So a name is only read here, and is checked
// against the pipeline of the run. The policy's names merely help to tell a command from a sentence.

const only = "only"

// stageWords may come before the stages, and then no name is taken for anything else.
var stageWords = []string{"stage", "stages"}

// fillers are what people put after a request without meaning a stage.
var fillers = strings.Fields(`again all everything here it me now once pr that the them these this too`)

var stageName = regexp.MustCompile(`^[a-z0-9][\w.+-]{0,99}$`)

// stageNames returns those of the pipelines that `test` runs.
func stageNames(policy *config.Repository) (names []string) {
	var seen []*config.Pipeline
	for _, branch := range policy.Branches {
		if branch.Pipeline != nil && !slices.Contains(seen, branch.Pipeline) {
			seen = append(seen, branch.Pipeline)
			names = append(names, lists.Map(branch.Pipeline.Stages, func(s *config.Stage) string { return s.Name })...)
		}
	}
	return names
}

func startsStages(word string) bool { return among(word, only) || among(word, stageWords...) }

// isPlainlyStages tells whether the arguments start with "only stage", as no sentence does.
func (r reader) isPlainlyStages() bool {
	return r.row.takesStages && len(r.args) > 2 && among(r.args[0], only) && among(r.args[1], stageWords...)
}

// isStage tells whether a word is one of the policy's stages, in a command that takes them.
func (r reader) isStage(word string) bool {
	return r.row.takesStages && among(withoutBackticks(word), stageNames(r.policy)...)
}

// mayBeStage tells whether a word that nothing marks as a stage is more likely one than a slip.
func (r reader) mayBeStage(word string) bool {
	if r.isStage(word) {
		return true
	}
	_, nearClause := spelling.Closest(word, clauseWords)
	// A clause has a value, and `retest` has no clause.
	nearClause = nearClause && (r.policy.PipelineFile == nil || r.row.Kind == Test && word != r.args[len(r.args)-1])
	return r.row.takesStages && !r.guessing && !nearClause && stageName.MatchString(strings.ToLower(withoutBackticks(word))) &&
		isOrdinary(word) && !isReserved(word) && !among(word, fillers...) && !among(word, targetNames(r.policy)...)
}

// stagesOf reads stages, and GPU brands or flavours, as in "only unit, lint" and "kernels on nvidia_h100".
func (r reader) stagesOf(list words) (stages, gpus []string, mistake *Mistake) {
	list, _ = list.cut(only)
	marked := len(list) > 0 && among(list[0], stageWords...)
	if marked {
		list = list[1:]
	}
	names := lists.Filter(list, func(word string) bool { return !among(word, comma, "and", "on") || r.isStage(word) })
	switch {
	case len(names) == 0:
		return nil, nil, problem("No stage is named.")
	case len(names) > maxItems:
		return nil, nil, problem("A list may have at most %d items.", maxItems)
	}
	// A pipeline file may call a stage as a GPU is called, such as "cuda". Where a stage is due, the word is one.
	var first []string
	if _, isGPU := r.policy.GPUs.Canonical(withoutBackticks(names[0])); isGPU && r.policy.PipelineFile != nil && (marked || r.row.Kind == Test && len(names) == 1) {
		first, names = []string{strings.ToLower(withoutBackticks(names[0]))}, names[1:]
	}
	for _, word := range names {
		name, known := strings.ToLower(withoutBackticks(word)), r.isStage(word)
		gpu, isGPU := r.policy.GPUs.Canonical(name)
		_, nearGPU := spelling.Closest(name, gpuNames(r.policy))
		meansStage := known && (marked || r.row.Kind == Test)
		switch brands := r.policy.GPUs.Brands(); {
		case r.row.Kind == Retest && name == config.GPUTest && !marked && len(brands) > 0:
			gpus = append(gpus, brands...)
		case isGPU && !meansStage:
			gpus = append(gpus, gpu)
		case known:
			stages = append(stages, name)
		case nearGPU && !marked && r.row.Kind == Retest:
			return nil, nil, r.unknown("GPU brand or flavour", word, gpuNames(r.policy))
		case r.guessing || !stageName.MatchString(name) || isReserved(name) || !marked && !r.mayBeStage(word) || r.readsAsProse():
			return nil, nil, r.notAStage(word)
		default:
			stages = append(stages, name)
		}
	}
	return append(first, sortedSet(stages)...), sortedSet(gpus), nil
}

func (r reader) notAStage(word string) *Mistake {
	mistake := problem("%s is not a stage.", quote(word))
	if nearest, ok := spelling.Closest(word, clauseWords); ok && r.row.Kind == Test {
		return mistake.suggesting(r.replacing(word, nearest))
	}
	if among(word, fillers...) {
		return mistake.suggesting(r.replacing(word, ""))
	}
	return mistake
}

// setStages reads the stages of a partial run, with the cards that they are to run on.
func (r reader) setStages(o *Options, list words) (mistake *Mistake) {
	if o.Stages, o.GPUs, mistake = r.stagesOf(list); mistake == nil && len(o.Stages) == 0 {
		return problem("%s is a kind of GPU, and no stage. Enable it first, and then ask for the tests.", quote(o.GPUs[0])).
			suggesting(string(Enable) + " " + joined(o.GPUs))
	}
	return mistake
}

func readRetest(r reader) (command Command, mistake *Mistake) {
	if len(r.args) == 0 {
		return command, nil
	}
	var asked []string
	command.Options.Stages, asked, mistake = r.stagesOf(r.args)
	for _, flavour := range r.policy.GPUs.Flavours {
		if slices.Contains(asked, flavour.Name) || slices.Contains(asked, flavour.Brand) {
			command.Flavours = append(command.Flavours, flavour.Name)
		}
	}
	return command, mistake
}

// stagesWording reads back whatever the stages are called.
func stagesWording(stages, gpus []string) string {
	if len(stages) == 0 {
		return joined(gpus)
	}
	return only + " " + stageWords[min(len(stages), 2)-1] + " " + joined(slices.Concat(stages, gpus))
}
