package jenkins

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
)

// Build is what a request became. Its JSON form is stored data.
type Build struct {
	Job string `json:"job"`
	// Item is its id in the queue, and Number is 0 until it is known to have left that.
	Item   int64 `json:"item"`
	Number int64 `json:"number,omitempty"`
}

func (b Build) String() string {
	if b.Number == 0 {
		return fmt.Sprintf("queue item %d of the Jenkins job %s", b.Item, b.Job)
	}
	return fmt.Sprintf("build %d of the Jenkins job %s", b.Number, b.Job)
}

func (b Build) path() string { return jobPath(b.Job) + "/" + strconv.FormatInt(b.Number, 10) }

// Result is how a build ended, in Jenkins's words. It is empty until then.
type Result string

// The results that say something of their own. There is also NOT_BUILT.
const (
	Success  Result = "SUCCESS"
	Unstable Result = "UNSTABLE"
	Failure  Result = "FAILURE"
	Aborted  Result = "ABORTED"
)

// errForgotten means that a build is neither in the queue nor among the job's latest.
var errForgotten = errors.New("neither the queue nor the job's latest builds have it")

type listedBuild struct {
	Number, QueueID int64
	Result          Result
	Actions         actions
}

// builds lists a job's latest, of which Jenkins gives a hundred.
func (c *Client) builds(ctx context.Context, job, moreFields string) ([]listedBuild, error) {
	listed, err := get[struct{ Builds []listedBuild }](ctx, c, "the job "+job, jobPath(job), "builds[number,queueId,result"+moreFields+"]")
	return listed.Builds, err
}

// Look returns a build, with its number if it has one by now, and its result.
// One that was taken out of the queue counts as Aborted.
func (c *Client) Look(ctx context.Context, b Build) (Build, Result, error) {
	if b.Number == 0 {
		item, err := get[struct {
			Cancelled  bool
			Executable struct{ Number int64 }
		}](ctx, c, b.String(), "/queue/item/"+strconv.FormatInt(b.Item, 10), "cancelled,executable[number]")
		if b.Number = item.Executable.Number; isNotFound(err) {
			// Jenkins forgets an item five minutes after it has left the queue.
			b.Number, err = c.numberOf(ctx, b)
		}
		if item.Cancelled {
			return b, Aborted, nil
		}
		if err != nil || b.Number == 0 {
			return b, "", err
		}
	}
	state, err := get[struct {
		Building bool
		Result   Result
	}](ctx, c, b.String(), b.path(), "building,result")
	if state.Building {
		// A result that is set early can still get worse.
		state.Result = ""
	}
	return b, state.Result, err
}

func (c *Client) numberOf(ctx context.Context, b Build) (int64, error) {
	builds, err := c.builds(ctx, b.Job, "")
	if err != nil {
		return 0, err
	}
	for _, listed := range builds {
		if listed.QueueID == b.Item {
			return listed.Number, nil
		}
	}
	return 0, fmt.Errorf("%s: %w", b, errForgotten)
}

// Stop takes a build out of the queue or aborts it, unless it has ended.
func (c *Client) Stop(ctx context.Context, b Build) error {
	b, result, err := c.Look(ctx, b)
	if err != nil || result != "" {
		return err
	}
	if b.Number == 0 {
		cancelled, err := c.call(ctx, http.MethodPost, "/queue/cancelItem", url.Values{"id": {strconv.FormatInt(b.Item, 10)}})
		if err != nil {
			return err
		}
		// Old versions answer 404 for a success, and the build may have begun meanwhile.
		if b, result, err = c.Look(ctx, b); err != nil || result != "" {
			return err
		}
		if b.Number == 0 && cancelled.status >= http.StatusBadRequest && cancelled.status != http.StatusNotFound {
			return cancelled.failure(b.String())
		} else if b.Number == 0 {
			return fmt.Errorf("%s still waits", b)
		}
	}
	// Jenkins answers with a redirect to the build's page.
	stopped, err := c.call(ctx, http.MethodPost, b.path()+"/stop", nil)
	if err == nil && stopped.status >= http.StatusBadRequest {
		return stopped.failure(b.String())
	}
	return err
}
