package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// A repository may keep its stages in a file of its own. The state holds the versions of it that its runs
// rest on, each under the commits that it was read from, and the policy of the moment makes pipelines of them.

// pipelineFiles is stored data, like the types in stored.go.
type pipelineFiles struct {
	Versions []fileVersion `json:"versions,omitempty"`
	// Failure is that of the last read for a run that no command waits for, which is tried again at RetryAt.
	Failure  string `json:"failure,omitempty"`
	Failures int    `json:"failures,omitempty"`
	RetryAt  int64  `json:"retry_at,omitempty"`
}

type fileVersion struct {
	Pins      filePins `json:"pins"`
	Text      []byte   `json:"text"`
	Fault     string   `json:"fault,omitempty"`
	ChangedBy []int    `json:"changed_by,omitempty"`
}

// filePins name a version: the file with Heads merged onto Base.
type filePins struct {
	Path  string     `json:"path"`
	Base  string     `json:"base"`
	Heads []fileHead `json:"heads,omitempty"`
}

type fileHead struct {
	// Number is that of a companion, and 0 for the thread's own head.
	Number int    `json:"number,omitempty"`
	SHA    string `json:"sha"`
}

// NeedPipelineFile asks for the file at Path with Heads merged onto Base. The thread's own head has the number 0.
type NeedPipelineFile struct {
	Path, Base string
	Heads      []ci.Head
}

func (NeedPipelineFile) need() {}

// PipelineFile answers NeedPipelineFile.
type PipelineFile struct {
	Asked NeedPipelineFile
	ci.FileVersion
}

func (f PipelineFile) apply(st *step) {
	pins := filePins{Path: f.Asked.Path, Base: f.Asked.Base}
	pins.Heads = lists.Map(f.Asked.Heads, func(h ci.Head) fileHead { return fileHead{h.PullRequest, h.SHA} })
	others := without(st.PipelineFiles.Versions, pins.name)
	st.PipelineFiles = pipelineFiles{Versions: append(others, fileVersion{pins, f.Text, string(f.Fault), f.ChangedBy})}
	// The base has gained some of the pull request's commits since its files were listed, and the rest change the file.
	if slices.Contains(f.ChangedBy, 0) && st.policy.PipelineFile != nil && !st.changesPipelineFile() {
		st.Content.Head = ""
	}
}

func (p filePins) name(v fileVersion) bool {
	return p.Path == v.Pins.Path && p.Base == v.Pins.Base && slices.Equal(p.Heads, v.Pins.Heads)
}

func (p filePins) onBaseAlone() filePins { return filePins{Path: p.Path, Base: p.Base} }

func (r *reading) version(pins filePins) (ci.FileVersion, bool) {
	v, known := lists.Find(r.PipelineFiles.Versions, pins.name)
	return ci.FileVersion{Text: v.Text, Fault: ci.FileFault(v.Fault), ChangedBy: v.ChangedBy}, known
}

func (r *reading) versionNeed(pins filePins) Need {
	if _, known := r.version(pins); known {
		return nil
	}
	heads := lists.Map(pins.Heads, func(h fileHead) ci.Head { return ci.Head{PullRequest: h.Number, SHA: h.SHA} })
	return NeedPipelineFile{Path: pins.Path, Base: pins.Base, Heads: heads}
}

// serverPipeline is what a run has without a pipeline file.
func (r *reading) serverPipeline(of run) *config.Pipeline {
	switch branch := r.branch(); {
	case branch == nil:
		return nil
	case of.isKind(PrecheckRun):
		return branch.Precheck
	default:
		return branch.Pipeline
	}
}

// usesFile tells whether the pipeline file has a say in a run. Shadow mode starts no job, so it reads none.
func (r *reading) usesFile(of run) bool {
	return !r.policy.Shadow && r.policy.PipelineFile.MayReplace(r.serverPipeline(of))
}

// pinsOf names the version that a run on the present head gets. A pre-check starts unasked, so it gets the base's.
func (r *reading) pinsOf(of run) filePins {
	pins := filePins{Path: r.policy.PipelineFile.Path, Base: of.BaseTip}
	if of.isKind(PrecheckRun) {
		return pins
	}
	pins.Heads = []fileHead{{SHA: r.Head.SHA}}
	for _, o := range of.With {
		// One that was merged is in the base already.
		if o.SameRepository && (ThreadState(o.State) != Merged || o.Base != r.Head.Base) {
			pins.Heads = append(pins.Heads, fileHead{o.Ref.Number, o.Head})
		}
	}
	return pins
}

// pipelineNeed returns what must be read before a run, whose kind, base and companions are set, has a pipeline.
func (r *reading) pipelineNeed(of run) Need {
	if !r.usesFile(of) {
		return nil
	}
	pins := r.pinsOf(of)
	if version, _ := r.version(pins); len(version.ChangedBy) > 0 {
		// What is dropped shows only beside the base's.
		return r.versionNeed(pins.onBaseAlone())
	}
	return r.versionNeed(pins)
}

// requirePipeline lets a command go on once pipelineOf can answer for its run.
func (j *judging) requirePipeline(planned run) *outcome {
	if need := j.pipelineNeed(planned); need != nil {
		return &outcome{need: need}
	}
	return nil
}

// pipelineOf returns the pipeline of a run that has no pipelineNeed. If the file is Broken the run starts no job.
func (r *reading) pipelineOf(of run) (*config.Pipeline, ci.PipelineFile) {
	if !r.usesFile(of) {
		return r.serverPipeline(of), ci.PipelineFile{}
	}
	pins := r.pinsOf(of)
	pipeline, file := r.pipelineAt(pins, of)
	if of.isKind(PrecheckRun) {
		if file.Broken() && r.changesPipelineFile() {
			// Tests wait for the pre-check, so nothing could ever repair the base's file.
			return r.serverPipeline(of), ci.PipelineFile{Path: file.Path, Changed: true}
		}
		return pipeline, file
	}
	version, _ := r.version(pins)
	file.Changed = r.changesPipelineFile()
	file.Companions = without(version.ChangedBy, func(number int) bool { return number == 0 })
	if len(version.ChangedBy) > 0 && !file.Broken() {
		onBase, _ := r.pipelineAt(pins.onBaseAlone(), of)
		file.Dropped = r.droppedStages(onBase, pipeline, of)
	}
	return pipeline, file
}

func (r *reading) pipelineAt(pins filePins, of run) (*config.Pipeline, ci.PipelineFile) {
	version, _ := r.version(pins)
	return plan.FromFile(r.policy.PipelineFile, version, r.serverPipeline(of))
}

// readDuePipelines reads the file for the runs that start without a command: a due pre-check, and a waiting run whose base was renewed.
func (st *step) readDuePipelines() Need {
	files := &st.PipelineFiles
	var need Need
	if st.isOpen() && st.standing() == Ready {
		for _, due := range st.dueRuns() {
			if need == nil {
				need = st.pipelineNeed(due)
			}
		}
	}
	switch {
	case need == nil:
		files.Failure, files.Failures, files.RetryAt = "", 0, 0
	case st.now < files.RetryAt:
		return nil
	case st.failure != "":
		files.Failure, files.RetryAt, st.failure = st.failure, st.retryAt(files.Failures), ""
		files.Failures++
		return nil
	}
	return need
}

// dueRuns returns those that lack at most their pipeline to start.
func (r *reading) dueRuns() []run {
	if due, ok := r.duePrecheck(); ok {
		return []run{due}
	}
	return lists.Filter(r.Runs, func(waiting run) bool { return waiting.is(RunWaiting) && !r.awaitsPrecheck() })
}

// forgetUnusedVersions keeps those that a run on the present head rests on, or was checked against.
func (st *step) forgetUnusedVersions() {
	var used []filePins
	for _, r := range st.Runs {
		if st.usesFile(r) && st.onHead(r) && !st.isMerged() {
			used = append(used, st.pinsOf(r), st.pinsOf(r).onBaseAlone(), st.pinsToMeet(r))
		}
	}
	st.PipelineFiles.Versions = without(st.PipelineFiles.Versions, func(v fileVersion) bool {
		return !slices.ContainsFunc(used, func(pins filePins) bool { return pins.name(v) })
	})
}
