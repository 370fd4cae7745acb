package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/server/repos"
)

// checkPipelineFiles finds what would fail every run, such as a tag that the configuration no longer allows.
func (e *checker) checkPipelineFiles(ctx context.Context, report reporter) {
	for _, r := range e.installed {
		policy := r.policy.PipelineFile
		if policy == nil {
			continue
		}
		where := r.policy.Name + " at " + r.usualBranch() + ": "
		version, err := e.readPipelineFile(ctx, r)
		if err != nil {
			report(Warning, fmt.Sprintf("%s%s is not checked: %v", where, policy.Path, err), tryAgain)
			continue
		}
		own, err := plan.OwnPipelines(policy, version)
		problems, _ := errors.AsType[config.Problems](err)
		for _, p := range problems[:min(len(problems), maxUnmatched)] {
			report(Fault, fmt.Sprintf("%s%s:%d:%d: %s", where, p.File, p.Line, p.Column, p.Cause), p.Fix)
		}
		if err == nil {
			report(OK, where+plan.DescribeFile(policy.Path, version, own), "")
		}
	}
}

func (e *checker) readPipelineFile(ctx context.Context, r installedRepo) (ci.FileVersion, error) {
	client := e.App.Repo(r.installationID, r.repository)
	tip, err := client.BranchTip(ctx, r.usualBranch())
	if err != nil {
		return ci.FileVersion{}, err
	}
	return repos.ReadPipelineFile(ctx, client, r.policy.PipelineFile.Path, tip, nil)
}
