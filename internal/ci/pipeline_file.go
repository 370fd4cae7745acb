package ci

import (
	"fmt"

	"github.com/pleasetest/pleasetest/config"
)

// FileVersion is a repository's pipeline file in a Checkout. Without Text or a Fault there is no such file.
type FileVersion struct {
	// Text is empty, and not nil, for an empty file.
	Text  []byte
	Fault FileFault
	// ChangedBy are the pull requests, among the heads, that make it differ from the base's.
	ChangedBy []int
}

// FileFault is why a path gives no text. Its value is stored data.
type FileFault string

// The faults. FileIsLink is also for a link or a submodule on the way to the file.
const (
	FileIsLink      FileFault = "link"
	FileIsDirectory FileFault = "directory"
	FileIsTooLarge  FileFault = "too_large"
	FileConflicts   FileFault = "conflict"
)

// Explain returns what is wrong, and what is likely to correct it.
func (f FileFault) Explain() (cause, fix string) {
	switch f {
	case FileIsLink:
		return "the path is, or leads through, a symbolic link or a submodule", "keep the file itself there"
	case FileIsDirectory:
		return "the path is a directory", "keep the pipelines in one file there"
	case FileIsTooLarge:
		return fmt.Sprintf("the file is larger than %d KiB", config.MaxPipelineFileBytes>>10), "move long scripts into files of their own"
	}
	return "the changes to the file do not merge with those of the base branch or of a companion", "merge that into the pull request, or rebase it"
}

// PipelineFile is what a repository's pipeline file meant for one run. Its JSON form is stored data.
type PipelineFile struct {
	Path string `json:"path"`
	// Used says that the run's stages are the file's.
	Used bool `json:"used,omitempty"`
	// Unread are the first of the file's keys that have no effect.
	Unread []string `json:"unread,omitempty"`
	// Problems, each as "path:line:column: cause; fix", end the run before any job.
	Problems []string `json:"problems,omitempty"`
	Conflict bool     `json:"conflict,omitempty"`

	// Changed says that the run's pull request changes the file, and Companions are the others that do.
	Changed    bool  `json:"changed,omitempty"`
	Companions []int `json:"companions,omitempty"`
	// Dropped are the stages that the base's pipeline requires, and the run's does not, or not in full.
	Dropped []string `json:"dropped,omitempty"`
}

// Broken tells whether the file gave the run no pipeline.
func (f PipelineFile) Broken() bool { return len(f.Problems) > 0 }

// Outcome is that of a run whose file is Broken.
func (f PipelineFile) Outcome() Outcome {
	if f.Conflict {
		return OutcomeConflict
	}
	return OutcomeFailed
}
