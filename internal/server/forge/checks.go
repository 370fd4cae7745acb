package forge

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/google/go-github/v60/github"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

const (
	maxCheckText   = 65535 // bytes
	externalPrefix = "pr-"
)

// Check is a check run. Summary and Text are cut to GitHub's limit.
type Check struct {
	Name       string
	HeadSHA    string
	ExternalID string // see CheckExternalID
	DetailsURL string
	Status     string // "queued", "in_progress" or "completed"
	Conclusion string // "success", "failure", "neutral", ...; it completes the run
	Title      string
	Summary    string
	Text       string
}

// CheckExternalID is the ExternalID that leads a re-run back to its pull
// request. For a fork's commit, GitHub's event does not name it.
func CheckExternalID(number int) string { return externalPrefix + strconv.Itoa(number) }

// numberInExternalID returns 0 for an ID that CheckExternalID did not make.
func numberInExternalID(id string) int {
	number, err := strconv.Atoi(strings.TrimPrefix(id, externalPrefix))
	if err != nil || number <= 0 || CheckExternalID(number) != id {
		return 0
	}
	return number
}

// CreateCheck starts a check run and returns its ID.
func (r *Repo) CreateCheck(ctx context.Context, check Check) (int64, error) {
	body := github.CreateCheckRunOptions{
		Name: check.Name, HeadSHA: check.HeadSHA, ExternalID: optional(check.ExternalID),
		DetailsURL: optional(check.DetailsURL), Status: optional(check.Status),
		Conclusion: optional(check.Conclusion), Output: check.output(),
	}
	return r.create(ctx, write("create a check", http.MethodPost, body, "check-runs"))
}

// UpdateCheck changes a check run. Empty fields, and the head, stay as they were.
func (r *Repo) UpdateCheck(ctx context.Context, id int64, check Check) error {
	// go-github's type for this call would send an empty name.
	body := struct {
		Name       string                 `json:"name,omitempty"`
		ExternalID string                 `json:"external_id,omitempty"`
		DetailsURL string                 `json:"details_url,omitempty"`
		Status     string                 `json:"status,omitempty"`
		Conclusion string                 `json:"conclusion,omitempty"`
		Output     *github.CheckRunOutput `json:"output,omitempty"`
	}{check.Name, check.ExternalID, check.DetailsURL, check.Status, check.Conclusion, check.output()}
	_, err := r.do(ctx, write("update a check", http.MethodPatch, body, "check-runs/%d", id), nil)
	return err
}

// UnfinishedChecks returns the ids of the App's runs on a commit that have this name and ExternalID, and no conclusion.
func (r *Repo) UnfinishedChecks(ctx context.Context, sha, name, externalID string) (ids []int64, err error) {
	type page struct {
		Runs []struct {
			ID         int64  `json:"id"`
			Status     string `json:"status"`
			ExternalID string `json:"external_id"`
		} `json:"check_runs"`
	}
	identity, err := r.session.app.Identity(ctx)
	if err != nil {
		return nil, err
	}
	c := get("list checks", "commits/%s/check-runs?filter=all&check_name=%s&app_id=%d", segment(sha), url.QueryEscape(name), identity.AppID)
	_, err = eachPage(ctx, r, c, func(p page) (int, bool) {
		for _, run := range p.Runs {
			if run.Status != "completed" && run.ExternalID == externalID {
				ids = append(ids, run.ID)
			}
		}
		return len(p.Runs), false
	})
	return ids, err
}

func (c Check) output() *github.CheckRunOutput {
	if c.Title == "" && c.Summary == "" && c.Text == "" {
		return nil
	}
	return &github.CheckRunOutput{
		Title:   new(cmp.Or(c.Title, c.Name)),
		Summary: new(clipCheckText(c.Summary)),
		Text:    optional(clipCheckText(c.Text)),
	}
}

func clipCheckText(text string) string {
	return safetext.Cut(strings.ToValidUTF8(text, "\uFFFD"), maxCheckText)
}
