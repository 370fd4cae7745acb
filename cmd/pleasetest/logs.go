package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

const pollInterval = 500 * time.Millisecond

// poll repeats step until it is done. It waits for an unreachable server only if that has been reached before, so
// that a wrong address fails at once.
func poll(cmd *cobra.Command, reached bool, step func() (done bool, err error)) error {
	for unreachable := false; ; {
		done, err := step()
		switch {
		case cmd.Context().Err() != nil:
			return exitInterrupted
		case err == nil && done:
			return nil
		case err != nil && (!reached || !isTransient(err)):
			return err
		case err != nil && !unreachable:
			cmd.PrintErrf("Waiting for the server: %s\n", safetext.Printable(err.Error()))
		}
		reached, unreachable = true, err != nil
		select {
		case <-cmd.Context().Done():
			return exitInterrupted
		case <-time.After(pollInterval):
		}
	}
}

// isTransient is false for a refusal, and for a failure to write the output.
func isTransient(err error) bool {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Status >= http.StatusInternalServerError || refusal.Status == http.StatusTooManyRequests
	}
	_, ours := errors.AsType[*fs.PathError](err)
	return !ours
}

// showsColours is true for a terminal whose user has not asked for none.
func showsColours(out io.Writer) bool {
	return isTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

type unfiltered struct{ io.Writer }

func (unfiltered) Close() error { return nil }

func newLogsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs JOB",
		Short: "Print a job's log, or follow it",
		Long: "Print a job's log, or follow it. `pleasetest run show RUN` lists a run's jobs.\n\n" +
			"Escape sequences are dropped, but for colours on a terminal.",
		Example: "  pleasetest logs -f 137\n  pleasetest logs 137 --attempt 1 --raw > first-try.log",
		Args:    oneID("job"),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "wait for the job, and go on through its retries until it ends")
	raw := cmd.Flags().Bool("raw", false, "print the exact bytes, with which a job could drive a terminal")
	attempt := cmd.Flags().Uint16("attempt", 0, "the `number` of an earlier attempt, from 1")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		r := &logReader{cmd: cmd, client: client, job: args[0], follow: *follow, attempt: int(*attempt), out: unfiltered{cmd.OutOrStdout()}}
		if !*raw {
			r.out = termtext.NewWriter(cmd.OutOrStdout(), showsColours(cmd.OutOrStdout()))
		}
		err := poll(cmd, false, r.step)
		return cmp.Or(r.out.Close(), err)
	})
}

// logReader has printed the log of one attempt up to offset.
type logReader struct {
	cmd        *cobra.Command
	client     *api.Client
	job        string
	follow     bool
	out        io.WriteCloser
	attempt    int
	offset     int64
	lastNotice string
}

// step reads the job before its log, so that the log of one that has ended is whole.
func (r *logReader) step() (done bool, err error) {
	job, err := fetchByID[api.Job](r.cmd.Context(), r.client, "job", r.job)
	if err != nil {
		return false, err
	}
	ended := !job.EndedAt.IsZero()
	switch r.attempt = cmp.Or(r.attempt, job.Attempt); {
	case r.attempt > len(job.Attempts):
		return false, api.Errorf(http.StatusNotFound, "job %s has no attempt %d; it has had %d", r.job, r.attempt, len(job.Attempts))
	case job.Run.External != "" && r.attempt == 0:
		return true, r.notify(output.JobStatus(job.JobSummary) + ". Jenkins carries it out, and has its log.")
	case r.attempt == 0 && ended:
		return true, r.notify(output.JobStatus(job.JobSummary) + ". It never ran, so it has no log.")
	case r.attempt == 0 && !r.follow:
		return true, r.notify(output.JobStatus(job.JobSummary) + ". It has no log yet; -f waits for it.")
	case r.attempt == 0:
		return false, r.notify(output.JobStatus(job.JobSummary))
	}
	for {
		current := job.Attempts[r.attempt-1]
		if err := r.copyLog(); err != nil || current.EndedAt.IsZero() {
			return !r.follow, err
		}
		if r.offset == 0 && !r.follow {
			return true, r.notify("The log is empty. Without --server, check that --data-dir is the server's.")
		}
		if !r.follow {
			return true, nil
		}
		if r.attempt == len(job.Attempts) {
			return ended, r.notify(output.JobStatus(job.JobSummary))
		}
		notice := fmt.Sprintf("Attempt %d: %s. Attempt %d follows.", r.attempt, output.Join(", ", current.State, current.Detail), r.attempt+1)
		if err := r.notify(notice); err != nil {
			return false, err
		}
		r.attempt, r.offset = r.attempt+1, 0
	}
}

func (r *logReader) copyLog() error {
	path := fmt.Sprintf("jobs/%s/log?attempt=%d&offset=%d", url.PathEscape(r.job), r.attempt, r.offset)
	response, err := r.client.Open(r.cmd.Context(), http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	n, err := io.Copy(r.out, response.Body)
	r.offset += n
	return err
}

// notify prints a notice once, on its own line and apart from the log.
func (r *logReader) notify(notice string) error {
	if notice == r.lastNotice {
		return nil
	}
	r.lastNotice = notice
	err := r.out.Close()
	r.cmd.PrintErrln(safetext.Printable(notice))
	return err
}
