package forge

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v60/github"
)

var (
	// ErrNotFound matches a *RefusedError of status 404 or 410. GitHub also
	// answers 404 for what exists but is out of the App's reach.
	ErrNotFound = errors.New("not found on GitHub")
	// ErrNoCommit matches a *RefusedError that names a commit which GitHub does not have.
	// Just after a push, above all to a fork, that only means "too soon".
	ErrNoCommit = errors.New("GitHub does not have the commit")
	// ErrSlowDiff means that GitHub gave up on a comparison's patches. Asking again rarely helps.
	ErrSlowDiff = errors.New("this diff is taking too long to generate")
	// ErrSuspended means that the installation cannot be used at all.
	ErrSuspended = errors.New("the App's installation is suspended or removed")
	// ErrOutOfReach means that the repository has left the installation, as by a transfer.
	ErrOutOfReach = errors.New("the repository is no longer in the App's installation")
	// ErrHeadMoved means that a merge named a commit that is no longer the head.
	// The error is also a *RefusedError.
	ErrHeadMoved = errors.New("the pull request's head has moved")
	// ErrBaseModified means that a merge raced with another. It is temporary.
	ErrBaseModified = errors.New("the base branch was modified during the merge")
)

// TriesOfNewCommit is how often a request that meets ErrNoCommit is repeated: with the usual back-off, for about 20 minutes.
const TriesOfNewCommit = 11

// RateLimitError says that the installation must make no request before Until,
// which is on the clock of Options.Now.
type RateLimitError struct {
	Until time.Time
	// Unsent says that the limit was known already, so GitHub was not asked.
	Unsent bool
	// Secondary says that GitHub answered with a limit other than the hourly one on requests.
	Secondary bool
	// OnContent says that its words are those of the limit on new content.
	OnContent bool
}

func (e *RateLimitError) Error() string {
	return "GitHub's rate limit is reached until " + e.Until.UTC().Format(time.RFC3339)
}

// RefusedError is an answer that sending the same request again will not change.
type RefusedError struct {
	Status  int
	Message string
	// MissingPermission is what GitHub says the call needs, such as "issues=write".
	MissingPermission string

	codes []string // of a validation failure
}

func (e *RefusedError) Error() string {
	text := fmt.Sprintf("refused with status %d: %s", e.Status, e.Message)
	if e.MissingPermission != "" {
		text += " (the App needs the permission " + e.MissingPermission + ")"
	}
	return text
}

// Is makes errors.Is work for ErrNotFound and ErrNoCommit.
func (e *RefusedError) Is(target error) bool {
	if target == ErrNoCommit {
		return e.Status == http.StatusUnprocessableEntity && mentions(e.Message, "no commit found", "object does not exist")
	}
	return target == ErrNotFound && (e.Status == http.StatusNotFound || e.Status == http.StatusGone)
}

// invalid refuses an argument that GitHub would reject or, worse, misread.
func invalid(format string, args ...any) error {
	return &RefusedError{Status: http.StatusUnprocessableEntity, Message: fmt.Sprintf(format, args...)}
}

// refusedWith reports whether err is a refusal whose message holds the phrase.
func refusedWith(err error, phrase string) bool {
	refused, ok := errors.AsType[*RefusedError](err)
	return ok && mentions(refused.Message, phrase)
}

func mentions(message string, phrases ...string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(message, p) })
}

var finalStatuses = []int{
	http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed,
	http.StatusConflict, http.StatusGone, http.StatusRequestEntityTooLarge,
	http.StatusUnprocessableEntity, http.StatusUnavailableForLegalReasons,
}

// failure turns an unsuccessful answer into one of the package's kinds of error.
func (a *answer) failure() error {
	if wait, limited := a.rateLimitWait(); limited {
		onContent := a.status == http.StatusUnprocessableEntity || mentions(a.message, "content creation", "submitted too quickly")
		return &RateLimitError{Until: a.received.Add(wait), Secondary: !a.isPrimaryLimit(), OnContent: onContent}
	}
	if a.status == http.StatusForbidden && mentions(a.message, "suspended") {
		return fmt.Errorf("%w: %s", ErrSuspended, a.message)
	}
	if mentions(a.message, "diff is taking too long") {
		return fmt.Errorf("GitHub answered with status %d: %w", a.status, ErrSlowDiff)
	}
	if !slices.Contains(finalStatuses, a.status) {
		return fmt.Errorf("GitHub answered with status %d: %s", a.status, a.message)
	}
	refused := &RefusedError{Status: a.status, Message: a.message, codes: a.codes}
	if a.status == http.StatusForbidden && mentions(a.message, "not accessible") {
		// The header comes with other refusals too, where it is not the cause.
		refused.MissingPermission = a.header.Get("X-Accepted-GitHub-Permissions")
	}
	return refused
}

// lacksPermission includes a change to a workflow file, whose refusal has words of its own.
func (a *answer) lacksPermission() bool {
	return a.status == http.StatusForbidden && mentions(a.message, "not accessible", "refusing to allow")
}

// explain extracts GitHub's own words from one of go-github's errors.
func explain(err error) (message string, codes []string) {
	if primary, ok := errors.AsType[*github.RateLimitError](err); ok {
		return primary.Message, nil
	}
	if secondary, ok := errors.AsType[*github.AbuseRateLimitError](err); ok {
		return "secondary rate limit: " + secondary.Message, nil
	}
	plain, ok := errors.AsType[*github.ErrorResponse](err)
	if !ok {
		return "", nil
	}
	message = cmp.Or(plain.Message, asyncMergeMessage(plain.Response))
	for _, detail := range plain.Errors {
		codes = append(codes, detail.Code)
		message += "; " + cmp.Or(detail.Message, strings.TrimSpace(detail.Field+" "+detail.Code))
	}
	return message, codes
}

// IsRefusal tells whether err is a *RefusedError.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[*RefusedError](err)
	return refused
}

// IgnoreNotFound returns nil for ErrNotFound, and any other error as it is.
func IgnoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
