package config

import (
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const defaultStageTimeout = time.Hour

func (l *loader) definePipelines(entries yamlfile.Map[rawPipeline]) {
	if len(entries) == 0 {
		l.Add(yamlfile.Pos{}, "the file has no pipeline", `add one, as in "pipelines: {default: {stages: {test: make test}}}"`)
	}
	seen := l.unique("pipeline")
	for _, entry := range entries {
		if pipeline := l.pipeline(keyOf(entry), entry.Value); seen.add(keyOf(entry)) {
			l.pipelines = append(l.pipelines, pipeline)
		}
	}
}

func (l *loader) pipelineNames() []string {
	return lists.Map(l.pipelines, func(p *Pipeline) string { return p.Name })
}

func (l *loader) pipelineNamed(reference text) *Pipeline {
	if reference.V == "" {
		return nil
	}
	names := l.pipelineNames()
	if name := l.oneOf("pipeline", reference, names...); name != "" {
		return l.pipelines[slices.Index(names, name)]
	}
	return nil
}

func (l *loader) pipeline(name text, raw rawPipeline) *Pipeline {
	pipeline := &Pipeline{Name: l.word("pipeline", name)}
	switch {
	case raw.Jenkins.Set && len(raw.Stages) > 0:
		l.Add(name.Pos, "pipeline "+quote(name.V)+" has stages and is handed to Jenkins", `keep either "stages" or "jenkins"`)
	case raw.Jenkins.Set && len(raw.Env) > 0:
		l.Add(raw.Env[0].Pos, "a pipeline that is handed to Jenkins has no variables", `move them to "parameters", under "jenkins"`)
	case raw.Jenkins.Set:
		pipeline.Jenkins = l.jenkins(raw.Jenkins)
	case len(raw.Stages) == 0:
		l.Add(name.Pos, "pipeline "+quote(name.V)+" has no stage", `list them under "stages"`)
	}
	graph := stageGraph{loader: l, stages: map[string]*stageNode{}}
	seen := l.unique("stage")
	names := lists.Map(raw.Stages, func(e yamlfile.Entry[rawStage]) string { return keyOf(e).V })
	buildIsMarked := slices.ContainsFunc(raw.Stages, func(e yamlfile.Entry[rawStage]) bool { return e.Value.Build.V })
	for _, entry := range raw.Stages {
		seen.add(keyOf(entry))
		stage := l.stage(keyOf(entry), entry.Value, names)
		stage.Env = l.variables(raw.Env, entry.Value.Env)
		stage.Build = entry.Value.Build.Or(!buildIsMarked && stage.GPU == nil && len(stage.Needs) == 0)
		graph.stages[stage.Name] = &stageNode{Stage: stage, at: entry.Pos}
	}
	for _, name := range names {
		graph.visit(name)
	}
	graph.checkJobs(name)
	pipeline.Stages = graph.ordered
	return pipeline
}

func (l *loader) stage(name text, raw rawStage, siblings []string) *Stage {
	stage := &Stage{
		Name:          l.word("stage", name),
		Run:           raw.Run,
		Tags:          l.words("tag", raw.Tags),
		Timeout:       l.timeLimit(raw.Timeout, defaultStageTimeout),
		QueueDeadline: l.timeLimit(raw.QueueDeadline, defaultQueueDeadline),
		Optional:      raw.Optional,
		When:          Condition{Paths: l.patterns(raw.When.Paths)},
		GPU:           l.gpuNeed(raw.GPU),
		Image:         l.image(raw.Image),
		Artifacts:     l.workspaceGlobs(raw.Artifacts),
		Secrets:       l.someOf("secret", raw.Secrets, l.secretNames),
		Cache:         l.cachePaths(raw.Cache),
		Grace:         l.grace(raw.Grace),
		Reports:       l.workspaceGlobs(raw.Reports),
		Matrix:        l.matrix(raw.Matrix),
		Shards:        l.atLeast(1, raw.Shards, 0),
		Retries:       l.retries(raw.Retries),

		IgnoreLogFailures: raw.IgnoreLogFailures,
	}
	if raw.Investigate.Set {
		stage.Investigate = &raw.Investigate.V
	}
	if strings.TrimSpace(raw.Run) == "" {
		l.Add(name.Pos, "stage "+quote(name.V)+" has nothing to run", `add "run:" with a shell command`)
	}
	if stage.GPU != nil && raw.QueueDeadline.Set {
		l.Add(raw.QueueDeadline.Pos, "a GPU stage waits as long as its flavour allows", `move "queue_deadline" to the flavour, under "gpus"`)
	}
	for _, reference := range raw.Needs {
		if need := l.oneOf("stage", reference, siblings...); need != "" && !slices.Contains(stage.Needs, need) {
			stage.Needs = append(stage.Needs, need)
		}
	}
	return stage
}

// variables lays a stage's over its pipeline's.
func (l *loader) variables(ofPipeline, ofStage yamlfile.Map[string]) (env map[string]string) {
	for _, entry := range slices.Concat(ofPipeline, ofStage) {
		if env == nil {
			env = map[string]string{}
		}
		env[l.stageVariable(keyOf(entry))] = entry.Value
	}
	return env
}

// stageGraph orders stages so that each comes after those it needs, and otherwise as written.
type stageGraph struct {
	*loader
	stages  map[string]*stageNode
	ordered []*Stage
	// path leads to the stage being visited.
	path []string
}

type stageNode struct {
	*Stage
	at            yamlfile.Pos
	entered, done bool
}

func (g *stageGraph) visit(name string) {
	node := g.stages[name]
	if node.done {
		return
	}
	if node.entered {
		cycle := append(slices.Clone(g.path[slices.Index(g.path, name):]), name)
		g.Add(node.at, "stages need each other: "+strings.Join(cycle, " -> "), `remove one of these from "needs"`)
		return
	}
	node.entered, g.path = true, append(g.path, name)
	for _, need := range node.Needs {
		g.visit(need)
	}
	node.done, g.path = true, g.path[:len(g.path)-1]
	g.ordered = append(g.ordered, node.Stage)
}

// checkConditions resolves the names in each stage's "when". It comes last,
// because the repositories define them, and a misspelt one would skip the stage for ever.
func (l *loader) checkConditions(entries yamlfile.Map[rawPipeline], repositories []*Repository) {
	var tests, releases, archs []string
	for _, r := range repositories {
		tests = append(tests, r.TestNames()...)
		releases, archs = append(releases, r.Targets.Releases...), append(archs, r.Targets.Archs...)
	}
	tests, releases, archs = sortedSet(tests), sortedSet(releases), sortedSet(archs)
	for _, entry := range entries {
		pipeline := l.pipelineNamed(keyOf(entry))
		for _, raw := range entry.Value.Stages {
			if stage := pipeline.Stage(keyOf(raw).V); stage != nil {
				stage.When.Enabled = l.someOf("optional test", raw.Value.When.Enabled, tests)
				stage.When.Releases = l.someOf("release", raw.Value.When.Releases, releases)
				stage.When.Archs = l.someOf("architecture", raw.Value.When.Archs, archs)
			}
		}
	}
}

// checkBaselineArtifacts resolves stages of the integration builds' pipelines, which need not be the stage's own.
func (l *loader) checkBaselineArtifacts(entries yamlfile.Map[rawPipeline], builds []*IntegrationBuild) {
	var known []string
	for _, build := range builds {
		if build.Pipeline == nil {
			return
		}
		for _, stage := range build.Pipeline.Stages {
			if len(stage.Artifacts) > 0 {
				known = append(known, stage.Name)
			}
		}
	}
	known = sortedSet(known)
	for _, entry := range entries {
		for _, raw := range entry.Value.Stages {
			references := raw.Value.BaselineArtifacts
			if len(references) > 0 && len(known) == 0 {
				l.Add(references[0].Pos, "no integration build leaves artifacts", `add one under "integration_builds", and give that stage "artifacts"`)
				continue
			}
			names := l.someOf("stage with artifacts in an integration build", references, known)
			if stage := l.pipelineNamed(keyOf(entry)).Stage(keyOf(raw).V); stage != nil {
				stage.BaselineArtifacts = names
			}
		}
	}
}
