package forge

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestLabelNamesStayOnePathSegment(t *testing.T) {
	s := newStub(t)
	s.reply("DELETE "+stubRepo+"/issues/1/labels/{name}", 200, `[]`)
	for name, escaped := range map[string]string{
		"c#x": "c%23x", "area/gpu": "area%2Fgpu", "why?": "why%3F", "100%": "100%25", "a b": "a%20b", ".": "%2E", "..": "%2E%2E",
	} {
		must.Equal(t, must.Get(s.repo.RemoveLabel(t.Context(), 1, name)), []string{})
		s.expect("DELETE /issues/1/labels/" + escaped)
	}
	must.Equal(t, kindOf(s.repo.RemoveLabel(t.Context(), 1, "")), "refused")
	s.expect()
}

func TestPartialListOfLabelsIsNotReturned(t *testing.T) {
	s := newStub(t)
	s.reply("POST "+stubRepo+"/issues/1/labels", 200, `[{"name":"a"}]`, "Link", `<`+s.url+`/x?page=2>; rel="next"`)
	must.Equal(t, must.Get(s.repo.AddLabels(t.Context(), 1, []string{"z"})), nil)
}

func TestCreateLabelFitsGitHubsRules(t *testing.T) {
	s := newStub(t)
	s.reply("POST "+stubRepo+"/labels", 422, `{"message":"Validation Failed","errors":[{"code":"invalid","field":"name"}]}`)
	_, err := s.repo.CreateLabel(t.Context(), Label{Name: "x", Colour: "#00ff00", Description: strings.Repeat("é", 101)})
	must.Equal(t, err.Error(), "create a label: refused with status 422: Validation Failed; name invalid")
	s.expect(`POST /labels {"name":"x","color":"00ff00","description":"` + strings.Repeat("é", 99) + `…"}`)
}

func TestMergeOutcomes(t *testing.T) {
	s := newStub(t)
	for number, c := range []struct {
		status        int
		message, want string
	}{
		{409, "Head branch was modified. Review and try the merge again.", "head moved"},
		{405, "Base branch was modified. Review and try the merge again.", "temporary"},
		{405, "Pull Request is not mergeable", "refused"},
		{403, "refusing to allow a GitHub App to create or update workflow", "refused"},
		{200, "not merged after all", "refused"},
	} {
		s.reply(fmt.Sprintf("PUT %s/pulls/%d/merge", stubRepo, number), c.status, fmt.Sprintf(`{"message":%q}`, c.message))
		_, err := s.repo.Merge(t.Context(), number, "abc", "squash")
		must.Equal(t, kind(err), c.want)
		must.Equal(t, errors.Is(err, ErrBaseModified), c.want == "temporary")
		if refused := new(RefusedError); errors.As(err, &refused) {
			must.Equal(t, refused.Message, c.message)
		}
		s.expect(fmt.Sprintf(`PUT /pulls/%d/merge {"sha":"abc","merge_method":"squash"}`, number))
	}
	must.Equal(t, kindOf(s.repo.Merge(t.Context(), 1, "", "merge")), "refused")
	s.expect()
}

func TestPullRequestKeepsNullsApart(t *testing.T) {
	s := newStub(t)
	for number, c := range []struct {
		mergeable string
		want      *bool
	}{{"null", nil}, {"false", new(false)}, {"true", new(true)}} {
		s.reply(fmt.Sprint("GET ", stubRepo, "/pulls/", number), 200,
			`{"user":null,"body":null,"milestone":null,"merged_at":null,"state":"open","head":{"sha":"abc","repo":null},"mergeable":`+c.mergeable+`}`)
		must.Equal(t, must.Get(s.repo.PullRequest(t.Context(), number)),
			Thread{IsPullRequest: true, State: StateOpen, HeadSHA: "abc", Mergeable: c.want, ReadAt: s.serverNow()})
	}
}

func TestCommentsKeepATieAndTheFirstPagesDate(t *testing.T) {
	s := newStub(t)
	comments := []wireComment{{ID: 1, UpdatedAt: epoch.Add(-time.Second)}}
	for id := range int64(150) {
		comments = append(comments, wireComment{ID: id + 2, UpdatedAt: epoch})
	}
	s.mux.HandleFunc("GET "+stubRepo+"/issues/1/comments", func(w http.ResponseWriter, r *http.Request) {
		s.advance(time.Second)
		servePage(w, r, comments)
	})
	started := s.serverNow()
	got, date, err := s.repo.Comments(t.Context(), 1, epoch.Add(time.Millisecond).In(time.FixedZone("", 3600)))
	must.OK(t, err)
	must.Equal(t, len(got), 150)
	must.Equal(t, date, started)
	const first = "GET /issues/1/comments?since=2026-03-01T11:59:59Z&per_page=100"
	s.expect(first, first+"&page=2")
}

func TestUpdatedThreadsStopsAtSinceAndReusesPages(t *testing.T) {
	var statuses []int
	s := newStub(t, func(o *Options) { o.OnRequest = func(info RequestInfo) { statuses = append(statuses, info.Status) } })
	var issues []wireIssue
	for i := range 350 {
		issues = append(issues, wireIssue{wireThread: wireThread{Number: i + 1, UpdatedAt: epoch.Add(-time.Duration(i) * time.Minute)}})
	}
	issues[100].Number = 100 // pushed down from the first page
	s.mux.HandleFunc("GET "+stubRepo+"/issues", func(w http.ResponseWriter, r *http.Request) { servePage(w, r, issues) })
	const first = "GET /issues?state=all&sort=updated&direction=desc&per_page=100"
	sweep := func(minutes, threads int, unchanged bool, requests ...string) {
		t.Helper()
		s.advance(time.Second)
		statuses = nil
		list, date, err := s.repo.UpdatedThreads(t.Context(), epoch.Add(-time.Duration(minutes)*time.Minute))
		must.OK(t, err)
		must.Equal(t, len(list), threads)
		must.Equal(t, slices.Equal(statuses, slices.Repeat([]int{http.StatusNotModified}, len(requests))), unchanged)
		must.Equal(t, date, s.serverNow())
		s.expect(requests...)
	}
	sweep(2, 3, false, first)
	sweep(0, 1, true, first)
	sweep(150, 150, false, first, first+"&page=2")
	sweep(150, 150, true, first, first+"&page=2")
}

func TestPageAfterAnUnchangedFullOneIsFound(t *testing.T) {
	s := newStub(t)
	s.mux.HandleFunc("GET /app/installations", func(w http.ResponseWriter, r *http.Request) {
		servePage(w, r, make([]wireInstallation, pageSize+s.elapsed.Load()))
	})
	must.Equal(t, len(must.Get(s.app.Installations(t.Context()))), pageSize)
	s.advance(1)
	must.Equal(t, len(must.Get(s.app.Installations(t.Context()))), pageSize+1)
}

func TestTeamMembership(t *testing.T) {
	s := newStub(t)
	s.reply("GET /orgs/", 404, ``)
	s.reply("GET /orgs/acme/teams/core", 200, `{}`)
	s.reply("GET /orgs/acme/teams/core/memberships/member", 200, `{"state":"active"}`)
	s.reply("GET /orgs/acme/teams/core/memberships/invited", 200, `{"state":"pending"}`)
	for login, want := range map[string]bool{"member": true, "invited": false, "stranger": false} {
		must.Equal(t, must.Get(s.app.TeamMember(t.Context(), stubInstallation, "acme/core", login)), want)
	}
	s.take()
	must.Equal(t, must.Get(s.app.TeamMember(t.Context(), stubInstallation, "acme/core", "visitor")), false)
	s.expect("GET /orgs/acme/teams/core/memberships/visitor")

	_, err := s.app.TeamMember(t.Context(), stubInstallation, "acme/hidden", "member")
	must.FailWith(t, err, ErrTeamUnreadable)
	must.Equal(t, kindOf(s.app.TeamMember(t.Context(), stubInstallation, "core", "member")), "refused")
}

func TestOnlyAnExplained404IsAnAnswer(t *testing.T) {
	s := newStub(t)
	s.reply("GET "+stubRepo+"/", 404, `{"message":"Not Found"}`)
	s.reply("GET "+stubRepo+"/collaborators/nobody/permission", 404, `{"message":"nobody is not a user"}`)
	s.reply("GET "+stubRepo+"/compare/a...b", 404, `{"message":"No common ancestor between a and b."}`)
	must.Equal(t, must.Get(s.repo.Permission(t.Context(), "nobody")), PermissionNone)
	must.Equal(t, must.Get(s.repo.IsAncestor(t.Context(), "a", "b")), false)
	must.Equal(t, kindOf(s.repo.Permission(t.Context(), "somebody")), "not found")
	must.Equal(t, kindOf(s.repo.IsAncestor(t.Context(), "a", "c")), "not found")
}

func TestMilestonesAreFoundByTitleFirst(t *testing.T) {
	s := newStub(t)
	s.reply("GET "+stubRepo+"/milestones", 200, `[{"number":2,"title":"Next"},{"number":3,"title":"2"}]`)
	s.reply("PATCH "+stubRepo+"/issues/1", 200, `{}`)
	const list = "GET /milestones?state=all&per_page=100"
	for _, name := range []string{"next", "2", "3"} {
		must.OK(t, s.repo.SetMilestone(t.Context(), 1, name))
	}
	must.Equal(t, kind(s.repo.SetMilestone(t.Context(), 1, "Later")), "not found")
	s.expect(list, `PATCH /issues/1 {"milestone":2}`, `PATCH /issues/1 {"milestone":3}`, `PATCH /issues/1 {"milestone":3}`)
	s.advance(milestoneMissKeptFor)
	must.Equal(t, kind(s.repo.SetMilestone(t.Context(), 1, "Later")), "not found")
	s.expect(list)
}

func TestCheckUpdateSendsOnlyWhatIsSet(t *testing.T) {
	s := newStub(t)
	s.reply("PATCH "+stubRepo+"/check-runs/4", 200, `{}`)
	must.OK(t, s.repo.UpdateCheck(t.Context(), 4, Check{HeadSHA: "abc", Conclusion: "success"}))
	s.expect(`PATCH /check-runs/4 {"conclusion":"success"}`)
}

func TestCheckTextIsCutBetweenCharacters(t *testing.T) {
	for padding := range 3 {
		got := clipCheckText(strings.Repeat("x", padding) + strings.Repeat("€", 30000))
		if len(got) > maxCheckText || len(got) < maxCheckText-3 || !utf8.ValidString(got) {
			t.Errorf("cut to %d bytes, valid: %v", len(got), utf8.ValidString(got))
		}
	}
}
