package plan

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// maxFileProblems is how many problems of a pipeline file a run keeps.
const maxFileProblems = 20

// FromFile returns the pipeline that a version of a repository's file makes of the server's.
// If the file is broken that is the server's, and a run of it starts no job.
func FromFile(policy *config.PipelineFile, version ci.FileVersion, server *config.Pipeline) (*config.Pipeline, ci.PipelineFile) {
	if !policy.MayReplace(server) {
		return server, ci.PipelineFile{}
	}
	file := ci.PipelineFile{Path: policy.Path, Conflict: version.Fault == ci.FileConflicts}
	own, err := OwnPipelines(policy, version)
	if problems, broken := errors.AsType[config.Problems](err); broken {
		for _, problem := range problems[:min(len(problems), maxFileProblems)] {
			file.Problems = append(file.Problems, problem.String())
		}
		if more := len(problems) - maxFileProblems; more > 0 {
			file.Problems = append(file.Problems, fmt.Sprintf("and %d more, which `pleasetest config check` lists", more))
		}
	}
	pipeline := config.Replacement(own, server)
	file.Used = pipeline != server
	return pipeline, file
}

// OwnPipelines returns those in a version of a repository's file. The error is config.Problems.
func OwnPipelines(policy *config.PipelineFile, version ci.FileVersion) ([]*config.Pipeline, error) {
	switch {
	case version.Fault != "":
		cause, fix := version.Fault.Explain()
		return nil, config.Problems{{File: policy.Path, Line: 1, Column: 1, Cause: cause, Fix: fix}}
	case version.Text == nil:
		return nil, nil
	}
	return policy.Parse(version.Text)
}

// DescribeFile says in a sentence what a version without problems holds.
func DescribeFile(path string, version ci.FileVersion, own []*config.Pipeline) string {
	switch {
	case version.Text == nil:
		return "there is no " + path + ", so the server's stages run"
	case len(own) == 0:
		return path + " is valid, and names no pipeline, so the server's stages run"
	}
	return path + " is valid, and has the stages of " + strings.Join(lists.Map(own, func(p *config.Pipeline) string { return p.Name }), ", ")
}
