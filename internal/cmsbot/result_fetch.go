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
)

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
