package main

import (
	"bytes"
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
	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

const pollInterval = 500 * time.Millisecond

// poll repeats step until it is done. It sits out a server's absence, provided
// that the server has been reached before, so that a wrong address fails at once.
func poll(cmd *cobra.Command, reached bool, step func() (done bool, err error)) error {
	for away := false; ; {
		done, err := step()
		switch {
		case cmd.Context().Err() != nil:
			return exitInterrupted
		case err == nil && done:
			return nil
		case err != nil && (!reached || !mayPass(err)):
			return err
		case err != nil && !away:
			cmd.PrintErrf("Waiting for the server: %s\n", safetext.Printable(err.Error()))
		}
		reached, away = true, err != nil
		select {
		case <-cmd.Context().Done():
			return exitInterrupted
		case <-time.After(pollInterval):
		}
	}
}

// mayPass is false for a refusal, and for a failure to write the output.
func mayPass(err error) bool {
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
	cmd     *cobra.Command
	client  *api.Client
	job     string
	follow  bool
	out     io.WriteCloser
	attempt int
	offset  int64
	told    string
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
		return true, r.tell(jobNews(job.JobSummary) + ". Jenkins carries it out, and has its log.")
	case r.attempt == 0 && ended:
		return true, r.tell(jobNews(job.JobSummary) + ". It never ran, so it has no log.")
	case r.attempt == 0 && !r.follow:
		return true, r.tell(jobNews(job.JobSummary) + ". It has no log yet; -f waits for it.")
	case r.attempt == 0:
		return false, r.tell(jobNews(job.JobSummary))
	}
	for {
		current := job.Attempts[r.attempt-1]
		if err := r.copyLog(); err != nil || current.EndedAt.IsZero() {
			return !r.follow, err
		}
		if r.offset == 0 && !r.follow {
			return true, r.tell("The log is empty. Without --server, check that --data-dir is the server's.")
		}
		if !r.follow {
			return true, nil
		}
		if r.attempt == len(job.Attempts) {
			return ended, r.tell(jobNews(job.JobSummary))
		}
		news := fmt.Sprintf("Attempt %d: %s. Attempt %d follows.", r.attempt, joinSet(", ", current.State, current.Detail), r.attempt+1)
		if err := r.tell(news); err != nil {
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

// tell says something once, on a line of its own and apart from the log.
func (r *logReader) tell(news string) error {
	if news == r.told {
		return nil
	}
	r.told = news
	err := r.out.Close()
	r.cmd.PrintErrln(safetext.Printable(news))
	return err
}

// maxHeldLine bounds what labelledLog keeps back for want of a line end.
const maxHeldLine = 16 << 10

// labelledLog writes whole lines after a label, so that the logs of several jobs can share a terminal.
type labelledLog struct {
	out   *termtext.Writer
	label string
	held  []byte
}

func (l *labelledLog) Write(data []byte) (int, error) {
	var whole []byte
	for line := range bytes.Lines(append(l.held, data...)) {
		if l.held = nil; line[len(line)-1] != '\n' && len(line) < maxHeldLine {
			l.held = line
			break
		}
		// Of a progress bar, only what a terminal would have left.
		line = bytes.TrimRight(line, "\r\n")
		whole = fmt.Appendf(whole, "%s%s\n", l.label, line[bytes.LastIndexByte(line, '\r')+1:])
	}
	_, err := l.out.Write(whole)
	return len(data), err
}

func (l *labelledLog) Close() (err error) {
	if len(l.held) > 0 {
		_, err = l.Write([]byte("\n"))
	}
	return errors.Join(err, l.out.Close())
}
