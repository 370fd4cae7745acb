package wording

import (
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/labels"
)

// addPipelineFile says what a reviewer has to know of the file that a run's stages came from.
func addPipelineFile(p *page, run labels.Run, file ci.PipelineFile) {
	path := Code(file.Path)
	if run.Kind == labels.PrecheckRun && file.Changed {
		p.addf("%s is broken on %s, and this pull request changes it, so the pre-check has the server's stages.", path, Code(run.Base))
		return
	}
	var sentences []string
	if file.Changed {
		sentences = append(sentences, "**This pull request changes "+path+"**, which decides how it is tested.")
	}
	for _, number := range file.Companions {
		sentences = append(sentences, fmt.Sprintf("**The companion #%d changes %s.**", number, path))
	}
	if len(sentences) > 0 && !file.Used && !file.Broken() {
		sentences = append(sentences, "The run has the server's stages, as the file has none for this pipeline.")
	}
	if len(sentences) > 0 && len(file.Unread) > 0 {
		sentences = append(sentences, "Only the stages of the server's pipelines are read from it, not "+codes(file.Unread, 20)+".")
	}
	if len(file.Dropped) > 0 {
		sentences = append(sentences, fmt.Sprintf("**It drops %s** that %s has, in whole or in part: %s.",
			Plural(len(file.Dropped), "required stage"), Code(run.Base), codes(file.Dropped, 20)))
	}
	p.add(joinSentences(sentences...))
	if file.Broken() {
		p.add("No job ran, because " + path + " cannot be used:")
		p.add(block(strings.Join(file.Problems, "\n")))
	}
}

func nextAfterBrokenFile(run labels.Run, file ci.PipelineFile) string {
	switch {
	case run.Kind == labels.PrecheckRun:
		return "The pre-check's stages come from " + Code(run.Base) + ". Once the file is mended there, comment `code-checks`."
	case file.Changed || len(file.Companions) > 0:
		return "Push a fix. `pleasetest config check` finds such problems in a checkout."
	}
	return "The file is as on " + Code(run.Base) + ". Once it is mended there, comment `please test`."
}
