package config

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// rawPipelineFile is the policy key. What the file itself holds is rawOwnPipelines.
type rawPipelineFile struct {
	Path       text     `yaml:"path,short" doc:"The file, from the repository's root, such as .pleasetest.yaml."`
	Secrets    texts    `yaml:"secrets" doc:"Secrets that any of its stages may name."`
	Tags       texts    `yaml:"tags" doc:"Runner tags that its stages may name, besides those of the server's stages."`
	Images     texts    `yaml:"images" doc:"Images that its stages may name, besides those of the server's stages. * stands for any text without a slash."`
	MaxTimeout duration `yaml:"max_timeout" doc:"The longest timeout of its stages."`
	MaxGPUs    number   `yaml:"max_gpus" doc:"The most cards for a job of its stages."`
}

// asOnServer leaves the number of cards to the server's stages.
const asOnServer = -1

// allowance is what the stages of a pipeline file may ask for.
type allowance struct {
	secrets, tags, images []string
	// models are the server's stages. A stage may have the secrets of one if it keeps to that one's runners.
	models                 []*Stage
	timeout, queueDeadline time.Duration
	gpus                   int
}

// pipelineFile returns nil for a repository without one. completePipelineFiles adds what the server's stages allow.
func (l *loader) pipelineFile(raw rawPipelineFile) *PipelineFile {
	granted := allowance{
		secrets: l.someOf("secret", raw.Secrets, l.secretNames), tags: l.words("tag", raw.Tags),
		timeout: l.timeLimit(raw.MaxTimeout, 0), gpus: l.atLeast(0, raw.MaxGPUs, asOnServer),
	}
	for _, image := range raw.Images {
		pattern := strings.TrimSpace(image.V)
		if !imagePattern.MatchString(strings.ReplaceAll(pattern, "*", "x")) {
			l.Add(image.Pos, quote(pattern)+" is not the name of an image", `write it in full, or with a star, as in "nvidia/cuda:*"`)
		}
		granted.images = append(granted.images, pattern)
	}
	written := strings.TrimSpace(raw.Path.V)
	on, isSwitch := yamlfile.Bool(written)
	if !raw.Path.Set || isSwitch && !on {
		return nil
	}
	name := strings.TrimPrefix(strings.TrimPrefix(written, "./"), "/")
	if isSwitch || name == "." || !fs.ValidPath(name) || strings.ContainsAny(name, globLetters) || strings.ContainsFunc(name, unicode.IsControl) {
		l.Add(raw.Path.Pos, quote(written)+" is not the path of a file in the repository", `write it from the root, as in .pleasetest.yaml, or write "false" for none`)
	}
	return &PipelineFile{Path: name, granted: granted}
}

// completePipelineFiles comes last, because the integration builds use pipelines too.
func (l *loader) completePipelineFiles(config *Config) {
	for _, r := range config.Repositories {
		f := r.PipelineFile
		if f == nil {
			continue
		}
		f.repository = r
		f.builds = lists.Filter(config.IntegrationBuilds, func(b *IntegrationBuild) bool { return b.Repository() == r.Name })
		// Other repositories' pipelines are not for this one's readers to see, even in a message.
		f.server = lists.Filter(l.pipelines, func(p *Pipeline) bool {
			return f.isForPullRequests(p) || slices.ContainsFunc(f.builds, func(b *IntegrationBuild) bool { return b.Pipeline == p })
		})
	}
}

func (f *PipelineFile) isForPullRequests(p *Pipeline) bool {
	return slices.ContainsFunc(f.repository.Branches, func(b *Branch) bool { return b.Pipeline == p || b.Precheck == p })
}

// allowanceFor returns what the file's stages of one pipeline may ask for. The pipelines that pull requests
// run get nothing from those that only integration builds do, or a pull request would reach their runners.
func (f *PipelineFile) allowanceFor(pipeline *Pipeline) allowance {
	a := allowance{secrets: f.granted.secrets, tags: slices.Clone(f.granted.tags), images: slices.Clone(f.granted.images)}
	for _, p := range f.server {
		if f.isForPullRequests(p) || !f.isForPullRequests(pipeline) {
			a.models = append(a.models, p.Stages...)
		}
	}
	for _, stage := range a.models {
		a.tags = append(a.tags, stage.Tags...)
		a.timeout, a.queueDeadline = max(a.timeout, stage.Timeout), max(a.queueDeadline, stage.QueueDeadline)
		if stage.Image != "" {
			a.images = append(a.images, stage.Image)
		}
		if stage.GPU != nil {
			a.gpus = max(a.gpus, stage.GPU.Count)
		}
	}
	a.tags, a.images = sortedSet(a.tags), sortedSet(a.images)
	a.timeout = cmp.Or(f.granted.timeout, a.timeout)
	// Whether a run has cards at all is for its request to say, and for the runners' tokens.
	a.gpus = max(a.gpus, 1)
	if f.granted.gpus != asOnServer {
		a.gpus = f.granted.gpus
	}
	return a
}

func (a allowance) hasImage(image string) bool {
	return slices.ContainsFunc(a.images, func(pattern string) bool {
		matches, _ := path.Match(pattern, image) // its only mark is the star
		return matches && (image == pattern || !slices.Contains(strings.Split(image, "/"), ".."))
	})
}
