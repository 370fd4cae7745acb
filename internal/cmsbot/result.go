package cmsbot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/textfile"
)

// Result is what a result comment or a result text says.
type Result struct {
	// Precheck marks "+code-checks" and "-code-checks", which name no commit.
	Precheck bool
	Passed   bool
	// Commit is the one that the text says was tested, in lower case and perhaps cut short. It may be empty.
	Commit string
	// Standalone marks a result with "Tested at:", whose job may post no statuses.
	Standalone bool
}

var commitLine = regexp.MustCompile("(?m)^[ \t*_]*(Tested at|COMMIT)[*_]*:[ \t*_`]*([0-9a-fA-F]{7,64})\\b")

// ReadResult tells whether a text of the reporting account's is a result, and what it says.
// Commit is read even from one that has no verdict on its first line.
func ReadResult(text string) (result Result, isResult bool) {
	text = strings.TrimSpace(textfile.Normalize(text))
	if match := commitLine.FindStringSubmatch(text); match != nil {
		result.Commit, result.Standalone = strings.ToLower(match[2]), match[1] == "Tested at"
	}
	first, _, _ := strings.Cut(text, "\n")
	switch verdict := strings.ToLower(strings.TrimSpace(first)); verdict {
	case "+1", "-1", "+" + precheckContext, "-" + precheckContext:
		result.Passed, result.Precheck = verdict[0] == '+', verdict[1:] == precheckContext
		return result, true
	}
	return result, false
}

// Contradicts tells whether the result names another commit than head.
func (r Result) Contradicts(head string) bool { return !strings.HasPrefix(head, r.Commit) }

const (
	// maxResultBytes is how much of a result text is read.
	maxResultBytes = 48 << 10
	fetchTimeout   = 10 * time.Second
	maxRedirects   = 3
)

var (
	artifactsURL = regexp.MustCompile(`^(.+/SDT/)(jenkins-artifacts/pull-request-integration/PR-[0-9a-f]+/[0-9]+)(?:[/?#].*)?$`)
	// plainPath has no escape, nor any segment that a server could take for "..".
	plainPath = regexp.MustCompile(`^(/[\w~+-][\w.~+-]*)+/?$`)

	errElsewhere = errors.New("it is redirected away from the configured address")
)

func isUnder(address, base string) bool {
	rest, cut := strings.CutPrefix(address, base)
	return base != "" && cut && plainPath.MatchString(rest)
}

// ResultAddress returns where a run's result text is, or "" if no status leads to one under base.
func (r Run) ResultAddress(base string) string {
	urls := r.URLs
	if len(r.Stages) > 0 {
		// A stage of an earlier run that lives on would lead to that run's text.
		urls = slices.Concat([]string{r.Stages[0].URL}, urls)
	}
	for _, url := range urls {
		if parts := artifactsURL.FindStringSubmatch(url); parts != nil {
			if address := parts[1] + "cgi-bin/get_pr_results/" + parts[2] + "/pr-result"; isUnder(address, base) {
				return address
			}
		}
	}
	return ""
}

// FetchResult reads a result text, and never leaves base. Its errors name no address, so they can be shown.
func FetchResult(ctx context.Context, address, base string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || !isUnder(address, base) {
		return "", errors.New("it is not under the configured address")
	}
	client := http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects || !isUnder(next.URL.String(), base) {
			return errElsewhere
		}
		return nil
	}}
	answer, err := client.Do(request)
	if errors.Is(err, errElsewhere) {
		return "", errElsewhere
	} else if err != nil {
		return "", errors.New("its server did not answer")
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return "", fmt.Errorf("its server answered %d", answer.StatusCode)
	}
	text, err := io.ReadAll(io.LimitReader(answer.Body, maxResultBytes+1))
	if err != nil {
		return "", errors.New("its server broke off")
	}
	if len(text) > maxResultBytes {
		return string(text[:maxResultBytes]) + "\n[The rest is left out.]", nil
	}
	return string(text), nil
}
