package web

import (
	"errors"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// searchesFor describes the searches for a build's failures, but for those of an earlier build that the viewer may not see.
func (c Call) searchesFor(b ib.Build) (described []api.Search, _ error) {
	searches, err := baseline.SearchesFor(c.tx, c.queue, b)
	if err != nil {
		return nil, err
	}
	var builds []int64
	cases := map[int64][]culprit.Case{}
	for _, s := range searches {
		if cases[s.Build] = append(cases[s.Build], s.Case); len(cases[s.Build]) == 1 {
			builds = append(builds, s.Build)
		}
	}
	for _, id := range builds {
		began, err := ib.ByID(c.tx, id)
		if err == nil {
			err = c.checkIB(c.server.Config(), began)
		}
		if errors.Is(err, ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, same := range wording.GroupCases(cases[id]) {
			described = append(described, describeSearch(began, same))
		}
	}
	return described, nil
}

// describeSearch takes cases of which the same is said.
func describeSearch(began ib.Build, cases []culprit.Case) api.Search {
	c := cases[0]
	s := api.Search{
		JobKey: c.Group.JobKey, Tests: []string{}, Build: began.Name, Run: began.RunID,
		Answer: api.Searching, Text: wording.Search(c, unquoted), Suspects: lists.Map(c.Remaining(), describeSuspect),
	}
	if c.Test != "" {
		s.Tests = lists.Map(cases, func(c culprit.Case) string { return c.Test })
	}
	if c.Finding != nil {
		s.Answer, s.Logs, s.ParentLogs = string(c.Finding.Kind), c.Finding.Logs, c.Finding.ParentLogs
	}
	if found, blamed := c.Culprit(); blamed {
		s.Culprit = new(describeSuspect(found))
	}
	return s
}

func describeSuspect(s culprit.Suspect) api.Suspect {
	return api.Suspect{Repository: s.Repository, Commit: s.SHA, PullRequest: s.PullRequest, Title: s.Title, Author: s.Author}
}
