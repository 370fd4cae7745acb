package config

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/spelling"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const (
	// MaxPipelineFileBytes bounds what is read of a pipeline file. A thread's state keeps the versions that its runs used.
	MaxPipelineFileBytes = 128 << 10
	// maxParsed is how many versions of one repository's file stay parsed.
	maxParsed = 16
)

// PipelineFile lets a repository keep the stages of its pipelines beside its code.
type PipelineFile struct {
	// Path starts at the repository's root.
	Path string

	repository *Repository
	// server holds the pipelines that the repository uses, and builds its integration builds.
	server []*Pipeline
	builds []*IntegrationBuild
	// granted is what the key itself allows.
	granted allowance

	// parsed spares the state machine, which asks at each step, from parsing again.
	mu     sync.Mutex
	parsed map[[sha256.Size]byte]parsedFile
}

type parsedFile struct {
	own OwnPipelines
	err error
}

// OwnPipelines is what a pipeline file holds. It is read-only.
type OwnPipelines struct {
	Pipelines []*Pipeline
	// Unread are the keys that have no effect, such as "secrets" or "pipelines.default.jenkins".
	Unread []string
}

// rawOwnPipelines is a pipeline file as written.
type rawOwnPipelines struct {
	Pipelines yamlfile.Map[rawOwnPipeline]  `yaml:"pipelines"`
	Others    yamlfile.Map[yamlfile.Unread] `yaml:",others"`
}

// rawOwnPipeline takes no other keys, since one would most likely be a stage that is indented too little.
type rawOwnPipeline struct {
	Stages  yamlfile.Map[rawStage]          `yaml:"stages"`
	Env     yamlfile.Map[string]            `yaml:"env"`
	Jenkins yamlfile.Value[yamlfile.Unread] `yaml:"jenkins"`
}

// PipelineFileSchema is Schema for a pipeline file. It has only the keys that are read.
func PipelineFileSchema() []byte {
	schema := yamlfile.SchemaOf[struct {
		Pipelines yamlfile.Map[rawPipeline] `yaml:"pipelines" doc:"The pipelines whose stages replace the server's, by name."`
	}]()
	schema.Title, schema.Type = "pleasetest pipeline file", []string{"object"}
	for _, definition := range schema.Definitions {
		delete(definition.Properties, "jenkins")
	}
	return schemaText(schema)
}

// MayReplace tells whether the file has a say in a pipeline. It has none in one that is handed to Jenkins, and a nil file has none at all.
func (f *PipelineFile) MayReplace(pipeline *Pipeline) bool {
	return f != nil && pipeline != nil && pipeline.Jenkins == nil
}

// Granted returns the tags and the number of cards that the key itself allows, for whoever sets up runners for any stage.
func (f *PipelineFile) Granted() (tags []string, cards int) {
	if f == nil {
		return nil, 0
	}
	return f.granted.tags, max(f.granted.gpus, 0)
}

// Parse reads a text of the file. The error is Problems.
func (f *PipelineFile) Parse(data []byte) (OwnPipelines, error) {
	key := sha256.Sum256(data)
	f.mu.Lock()
	defer f.mu.Unlock()
	result, known := f.parsed[key]
	if !known {
		if f.parsed == nil || len(f.parsed) >= maxParsed {
			f.parsed = map[[sha256.Size]byte]parsedFile{}
		}
		result.own, result.err = f.parse(data)
		f.parsed[key] = result
	}
	return result.own, result.err
}

func (f *PipelineFile) parse(data []byte) (OwnPipelines, error) {
	l := &loader{Report: &yamlfile.Report{File: f.Path}, gpus: f.repository.GPUs, compiled: map[*text]Patterns{}}
	var file rawOwnPipelines
	if !yamlfile.Decode(l.Report, data, &file) {
		return OwnPipelines{}, l.Err()
	}
	taken, unread := f.sortOut(l, file)
	if !l.withinFileLimits(taken) {
		return OwnPipelines{}, l.Err()
	}
	for _, entry := range taken {
		l.pipelines = append(l.pipelines, f.pipeline(l, entry, f.serverPipeline(entry.Key)))
	}
	l.checkBaselineArtifacts(taken, lists.Map(f.builds, func(b *IntegrationBuild) *IntegrationBuild {
		return &IntegrationBuild{Pipeline: Replacement(l.pipelines, b.Pipeline)}
	}))
	l.checkConditions(taken, []*Repository{f.repository})
	if err := l.Err(); err != nil {
		return OwnPipelines{}, err
	}
	return OwnPipelines{l.pipelines, unread}, nil
}

// Replacement returns the one of a file's pipelines that replaces the server's, or else the server's.
func Replacement(own []*Pipeline, server *Pipeline) *Pipeline {
	if pipeline, found := lists.Find(own, func(p *Pipeline) bool { return p.Name == server.Name }); found {
		return pipeline
	}
	return server
}

func (f *PipelineFile) serverPipeline(name string) *Pipeline {
	pipeline, _ := lists.Find(f.server, func(p *Pipeline) bool { return strings.EqualFold(p.Name, name) })
	return pipeline
}

// sortOut returns the pipelines that replace the server's, and the keys that are not read. A key is refused where
// it looks like a slip that would leave the server's stages in force: if the file replaces nothing, or it is misspelt.
func (f *PipelineFile) sortOut(l *loader, file rawOwnPipelines) (taken yamlfile.Map[rawPipeline], unread []string) {
	names := lists.Map(f.server, func(p *Pipeline) string { return p.Name })
	kept := lists.Filter(names, func(name string) bool {
		return !slices.ContainsFunc(file.Pipelines, func(e yamlfile.Entry[rawOwnPipeline]) bool { return strings.EqualFold(keyOf(e).V, name) })
	})
	replacesNone := !slices.ContainsFunc(file.Pipelines, func(e yamlfile.Entry[rawOwnPipeline]) bool { return f.MayReplace(f.serverPipeline(keyOf(e).V)) })
	for _, other := range file.Others {
		if unread = append(unread, other.Key); len(file.Pipelines) == 0 {
			l.Unknown(other.Pos, "key", other.Key, []string{"pipelines"})
		}
	}
	seen := l.unique("pipeline")
	for _, entry := range file.Pipelines {
		name, raw := keyOf(entry), entry.Value
		replaced := f.serverPipeline(name.V)
		_, misspelt := spelling.Closest(name.V, kept)
		switch {
		case replaced == nil && (replacesNone || misspelt):
			l.Add(name.Pos, "the server has no pipeline "+quote(name.V)+" to replace", "use one of: "+strings.Join(names, ", "))
		case !f.MayReplace(replaced) && replacesNone:
			l.Add(name.Pos, "the server hands the pipeline "+quote(name.V)+" to Jenkins, so it has no stages to replace", "remove it from this file")
		case !f.MayReplace(replaced):
			unread = append(unread, "pipelines."+name.V)
		case raw.Jenkins.Set && len(raw.Stages) == 0:
			l.Add(raw.Jenkins.Pos, "only the server can hand a pipeline to Jenkins", `write "stages" in place of "jenkins"`)
		case seen.add(name):
			taken = append(taken, yamlfile.Entry[rawPipeline]{Pos: entry.Pos, Key: replaced.Name, Value: rawPipeline{Stages: raw.Stages, Env: raw.Env}})
			if raw.Jenkins.Set {
				unread = append(unread, "pipelines."+name.V+".jenkins")
			}
		}
	}
	return taken, unread
}

// pipeline loads an entry as the server's are loaded, and holds its stages to what the server allows.
func (f *PipelineFile) pipeline(l *loader, entry yamlfile.Entry[rawPipeline], replaced *Pipeline) *Pipeline {
	allowed, raw := f.allowanceFor(replaced), entry.Value
	// Secrets are resolved against the allowance, so that no message tells which others exist.
	withoutSecrets := raw
	withoutSecrets.Stages = slices.Clone(raw.Stages)
	for i := range withoutSecrets.Stages {
		withoutSecrets.Stages[i].Value.Secrets = nil
	}
	pipeline := l.pipeline(keyOf(entry), withoutSecrets)
	isPrecheck := slices.ContainsFunc(f.repository.Branches, func(b *Branch) bool { return b.Precheck == replaced })
	for _, written := range raw.Stages {
		stage := pipeline.Stage(keyOf(written).V)
		l.limitRunners(stage, written.Value, allowed)
		l.limitTimes(stage, written.Value, allowed)
		stage.Secrets = sortedSet(lists.Map(written.Value.Secrets, func(name text) string { return l.allowedSecret(stage, name, allowed) }))
		if isPrecheck && stage.GPU != nil {
			l.Add(written.Value.GPU.Pos, "a pre-check runs code that nobody has vouched for, so it gets no GPU", `remove "gpu"`)
		}
	}
	return pipeline
}

// askAdmin is the fix for something that a key under pipeline_file can allow.
func askAdmin(key string, allowed []string) string {
	fix := `ask an admin to allow it with "` + key + `" under "pipeline_file"`
	if len(allowed) == 0 {
		return fix
	}
	return "use " + strings.Join(allowed, ", ") + ", or " + fix
}

func (l *loader) limitRunners(stage *Stage, raw rawStage, allowed allowance) {
	for _, tag := range raw.Tags {
		if !slices.Contains(allowed.tags, lower(tag).V) {
			l.Add(tag.Pos, "the server does not allow the tag "+quote(tag.V)+" here", askAdmin("tags", allowed.tags))
		}
	}
	if stage.Image != "" && !allowed.hasImage(stage.Image) {
		l.Add(raw.Image.Pos, "the server does not allow the image "+quote(stage.Image)+" here", askAdmin("images", allowed.images))
	}
	if stage.GPU != nil && stage.GPU.Count > allowed.gpus {
		at := raw.GPU.Pos
		if raw.GPU.V.Count.Set {
			at = raw.GPU.V.Count.Pos
		}
		l.Add(at, fmt.Sprintf("the server limits the cards of a job to %d here", allowed.gpus), askAdmin("max_gpus", nil))
	}
}

// limitTimes refuses a longer time that is written, and shortens a default.
func (l *loader) limitTimes(stage *Stage, raw rawStage, allowed allowance) {
	if raw.Timeout.V > allowed.timeout {
		l.Add(raw.Timeout.Pos, fmt.Sprintf("the server limits a timeout to %s here", allowed.timeout), "shorten it, or "+askAdmin("max_timeout", nil))
	}
	if raw.QueueDeadline.V > allowed.queueDeadline {
		l.Add(raw.QueueDeadline.Pos, fmt.Sprintf("the server limits a queue deadline to %s here", allowed.queueDeadline), "shorten it")
	}
	stage.Timeout, stage.QueueDeadline = min(stage.Timeout, allowed.timeout), min(stage.QueueDeadline, allowed.queueDeadline)
}

// allowedSecret returns the secret that a reference means, if the stage may have it.
func (l *loader) allowedSecret(stage *Stage, reference text, allowed allowance) string {
	isMeant := func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(reference.V)) }
	if name, granted := lists.Find(allowed.secrets, isMeant); granted {
		return name
	}
	var needs []string
	for _, model := range allowed.models {
		name, has := lists.Find(model.Secrets, isMeant)
		if !has {
			continue
		}
		needs = lists.Map(model.Tags, func(tag string) string { return "the tag " + tag })
		if model.Image != "" {
			needs = append(needs, "the image "+model.Image)
		}
		lacksTag := slices.ContainsFunc(model.Tags, func(tag string) bool { return !slices.Contains(stage.Tags, tag) })
		if !lacksTag && (model.Image == "" || model.Image == stage.Image) {
			return name
		}
	}
	cause := "the server does not allow the secret " + quote(reference.V) + " here"
	if len(needs) > 0 {
		cause = "the server allows the secret " + quote(reference.V) + " only in a stage with " + strings.Join(needs, " and ")
	}
	l.Add(reference.Pos, cause, askAdmin("secrets", nil))
	return ""
}
