package plan

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

const (
	// maxFileProblems is how many problems of a pipeline file a run keeps, and how many unread keys.
	maxFileProblems = 20
	maxKeyBytes     = 100
)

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
	pipeline := config.Replacement(own.Pipelines, server)
	file.Used, file.Unread = pipeline != server, unreadKeys(own)
	return pipeline, file
}

func unreadKeys(own config.OwnPipelines) (keys []string) {
	for _, key := range own.Unread[:min(len(own.Unread), maxFileProblems)] {
		keys = append(keys, safetext.OneLine(key, maxKeyBytes))
	}
	return keys
}

// OwnPipelines returns those in a version of a repository's file. The error is config.Problems.
func OwnPipelines(policy *config.PipelineFile, version ci.FileVersion) (config.OwnPipelines, error) {
	switch {
	case version.Fault != "":
		cause, fix := version.Fault.Explain()
		return config.OwnPipelines{}, config.Problems{{File: policy.Path, Line: 1, Column: 1, Cause: cause, Fix: fix}}
	case version.Text == nil:
		return config.OwnPipelines{}, nil
	}
	return policy.Parse(version.Text)
}

// DescribeFile says in a sentence what a version without problems holds.
func DescribeFile(path string, version ci.FileVersion, own config.OwnPipelines) string {
	switch {
	case version.Text == nil:
		return "there is no " + path + ", so the server's stages run"
	case len(own.Pipelines) == 0:
		return path + " is valid, and names no pipeline, so the server's stages run"
	}
	text := path + " is valid, and has the stages of " + strings.Join(lists.Map(own.Pipelines, func(p *config.Pipeline) string { return p.Name }), ", ")
	if len(own.Unread) > 0 {
		text += "; not read: " + strings.Join(unreadKeys(own), ", ")
	}
	return text
}
