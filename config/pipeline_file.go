package config

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pleasetest/pleasetest/internal/text/lists"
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
	// server holds every pipeline of the configuration, and builds the repository's integration builds.
	server []*Pipeline
	builds []*IntegrationBuild
	// granted is what the key itself allows.
	granted allowance

	// parsed spares the state machine, which asks at each step, from parsing again.
	mu     sync.Mutex
	parsed map[[sha256.Size]byte]parsedFile
}

type parsedFile struct {
	pipelines []*Pipeline
	err       error
}

// rawOwnPipelines is a pipeline file as written.
type rawOwnPipelines struct {
	Pipelines yamlfile.Map[rawPipeline] `yaml:"pipelines" doc:"The pipelines whose stages replace the server's, by name."`
}

// PipelineFileSchema is Schema for a pipeline file.
func PipelineFileSchema() []byte {
	schema := yamlfile.SchemaOf[rawOwnPipelines]()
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

// Parse returns the pipelines in a text of the file, which are read-only. The error is Problems.
func (f *PipelineFile) Parse(data []byte) ([]*Pipeline, error) {
	key := sha256.Sum256(data)
	f.mu.Lock()
	defer f.mu.Unlock()
	result, known := f.parsed[key]
	if !known {
		if f.parsed == nil || len(f.parsed) >= maxParsed {
			f.parsed = map[[sha256.Size]byte]parsedFile{}
		}
		result.pipelines, result.err = f.parse(data)
		f.parsed[key] = result
	}
	return result.pipelines, result.err
}

func (f *PipelineFile) parse(data []byte) ([]*Pipeline, error) {
	l := &loader{Report: &yamlfile.Report{File: f.Path}, gpus: f.repository.GPUs, compiled: map[*text]Patterns{}}
	var file rawOwnPipelines
	if !yamlfile.Decode(l.Report, data, &file) || !l.withinFileLimits(file.Pipelines) {
		return nil, l.Err()
	}
	var taken yamlfile.Map[rawPipeline]
	seen := l.unique("pipeline")
	for _, entry := range file.Pipelines {
		replaced := f.replacedBy(l, entry)
		if replaced == nil || !seen.add(keyOf(entry)) {
			continue
		}
		entry.Key = replaced.Name
		l.pipelines, taken = append(l.pipelines, f.pipeline(l, entry, replaced)), append(taken, entry)
	}
	l.checkBaselineArtifacts(taken, lists.Map(f.builds, func(b *IntegrationBuild) *IntegrationBuild {
		return &IntegrationBuild{Pipeline: Replacement(l.pipelines, b.Pipeline)}
	}))
	l.checkConditions(taken, []*Repository{f.repository})
	if err := l.Err(); err != nil {
		return nil, err
	}
	return l.pipelines, nil
}

// Replacement returns the one of a file's pipelines that replaces the server's, or else the server's.
func Replacement(own []*Pipeline, server *Pipeline) *Pipeline {
	if pipeline, found := lists.Find(own, func(p *Pipeline) bool { return p.Name == server.Name }); found {
		return pipeline
	}
	return server
}

// replacedBy returns the server's pipeline that an entry is for, or reports why there is none.
// An unknown name is refused, because a misspelt one would leave the server's stages in force unnoticed.
func (f *PipelineFile) replacedBy(l *loader, entry yamlfile.Entry[rawPipeline]) *Pipeline {
	name := keyOf(entry)
	replaced, known := lists.Find(f.server, func(p *Pipeline) bool { return strings.EqualFold(p.Name, name.V) })
	switch {
	case !known:
		l.Add(name.Pos, "the server has no pipeline "+quote(name.V)+" to replace", "use one of: "+strings.Join(f.usedNames(), ", "))
	case entry.Value.Jenkins.Set:
		l.Add(entry.Value.Jenkins.Pos, "only the server can hand a pipeline to Jenkins", `remove "jenkins"`)
	case !f.MayReplace(replaced):
		l.Add(name.Pos, "the server hands the pipeline "+quote(name.V)+" to Jenkins, so it has no stages to replace", "remove it from this file")
	default:
		return replaced
	}
	return nil
}

// usedNames leaves out the pipelines of other repositories, which are not for this one's readers to see.
func (f *PipelineFile) usedNames() (names []string) {
	used := lists.Map(f.builds, func(b *IntegrationBuild) *Pipeline { return b.Pipeline })
	for _, branch := range f.repository.Branches {
		used = append(used, branch.Pipeline, branch.Precheck)
	}
	for _, pipeline := range f.server {
		if slices.Contains(used, pipeline) {
			names = append(names, pipeline.Name)
		}
	}
	return names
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
