package pages

import (
	"context"
	"errors"
	"io"
	"math"
	"mime/multipart"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	maxUploadParts = 5000
	maxFieldBytes  = 4096
)

var (
	uploadedPull   = regexp.MustCompile(`^([\w.-]+/[\w.-]+)#([1-9]\d{0,8})(\s|$)`)
	uploadedCommit = regexp.MustCompile(`^[0-9a-f]{7,64}$`)
	uploadedName   = regexp.MustCompile(`^(\w[\w./+ -]{0,99})?$`)

	errUploadTooLarge = api.Errorf(http.StatusRequestEntityTooLarge, "an upload is at most %d MiB, in at most %d parts", api.MaxUploadBytes>>20, maxUploadParts)
)

// upload is a form whose reports have been read, and are not kept.
type upload struct {
	pullRequest, commit, release, buildOnly string
	ib, arch, end                           string
	job                                     ci.JobKey
	// repository and number are those of pullRequest.
	repository string
	number     int

	reports int
	results report.Results
	log     *os.File
}

func (u *upload) logReader() io.Reader { return io.NewSectionReader(u.log, 0, math.MaxInt64) }

// watchedBody remembers why a body ended early, since a reader of reports takes that for a broken report.
type watchedBody struct {
	io.ReadCloser
	failure error
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		b.failure = err
	}
	return n, err
}

// readUpload takes the parts in any order. The caller closes the log, even after an error.
func (s uploads) readUpload(w http.ResponseWriter, r *http.Request, from queue.Uploader, u *upload) error {
	if r.ContentLength > api.MaxUploadBytes {
		return errUploadTooLarge
	}
	body := &watchedBody{ReadCloser: http.MaxBytesReader(w, r.Body, api.MaxUploadBytes)}
	r.Body = body
	parts, err := r.MultipartReader()
	if err != nil {
		return api.Errorf(http.StatusBadRequest, "the body must be multipart/form-data, as `curl -F` sends it")
	}
	reader, err := report.NewReader(report.Patterns(s.Config().LogPatterns))
	if err != nil {
		return err
	}
	collector := reader.Collect()
	err = s.readParts(r.Context(), parts, collector, u)
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](body.failure); {
	case tooLarge:
		return errUploadTooLarge
	case body.failure != nil || errors.Is(err, io.ErrUnexpectedEOF):
		return api.Errorf(http.StatusBadRequest, "the upload broke off; send it again")
	case queue.IsNoRoom(err):
		return api.Errorf(http.StatusInsufficientStorage, "nothing was taken, as the server has no room for the log; the reports can be sent without it")
	case err != nil:
		return err
	}
	if err := u.check(); err != nil {
		return err
	}
	if u.log != nil {
		// Storing the upload reports a run that cannot be found.
		if run, err := store.Get(r.Context(), s.Store, func(tx *store.Tx) (ci.Run, error) { return s.findRun(tx, from, u) }); err == nil {
			collector.UseBaseline(s.Queue.BaselineLines(r.Context(), run.ID, run.RunSpec, u.job))
		}
		log := collector.AddLog(u.logReader(), u.reports == 0)
		// A log without tests that are counted may still say that some failed.
		if u.reports == 0 && log.Counts.Tests() == 0 && len(log.Problems) > 0 && collector.Results().Fault(false) == "" {
			collector.AddProblem(log.Problems[0])
		}
	}
	u.results = collector.Results().Clean(nil)
	return nil
}

func (s uploads) readParts(ctx context.Context, parts *multipart.Reader, collector *report.Collector, u *upload) error {
	fields := map[string]*string{
		api.UploadPullRequest: &u.pullRequest, api.UploadCommit: &u.commit, api.UploadRelease: &u.release, api.UploadBuildOnly: &u.buildOnly,
		api.UploadIB: &u.ib, api.UploadArch: &u.arch, api.UploadStage: &u.job.Stage, api.UploadFlavour: &u.job.Flavour, api.UploadEnd: &u.end,
	}
	for range maxUploadParts + 1 {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a form that is cut short gives a wrapped EOF
			return nil
		} else if err != nil {
			return api.Errorf(http.StatusBadRequest, "the form is broken or cut short: %v", err)
		}
		switch name := part.FormName(); {
		case fields[name] != nil:
			err = readField(part, fields[name])
		case name != api.UploadReport && name != api.UploadLog:
			err = api.Errorf(http.StatusBadRequest, "the form has no field %.60q", name)
		case part.FileName() == "":
			err = api.Errorf(http.StatusBadRequest, "%s must be a file, as in `curl -F %[1]s=@PATH`", name)
		case name == api.UploadReport:
			u.reports++
			collector.AddReport(part.FileName(), part)
		case u.log != nil:
			err = api.Errorf(http.StatusBadRequest, "a stage has one log")
		default:
			u.log, err = s.Queue.SpoolLog(ctx, part)
		}
		if err != nil {
			return err
		}
	}
	return errUploadTooLarge
}

func readField(part *multipart.Part, into *string) error {
	text, err := io.ReadAll(io.LimitReader(part, maxFieldBytes+1))
	if len(text) > maxFieldBytes || *into != "" {
		return api.Errorf(http.StatusBadRequest, "give %s once, in at most %d bytes", part.FormName(), maxFieldBytes)
	}
	*into = strings.TrimSpace(string(text))
	return err
}

func (u *upload) check() error {
	u.commit, u.job.Flavour = strings.ToLower(u.commit), strings.ToLower(u.job.Flavour)
	u.end, u.buildOnly = strings.ToLower(u.end), strings.ToLower(u.buildOnly)
	pull := uploadedPull.FindStringSubmatch(u.pullRequest)
	if pull != nil {
		u.repository = pull[1]
		u.number, _ = strconv.Atoi(pull[2]) // the pattern took only digits
	}
	var problem string
	switch hasFiles := u.reports > 0 || u.log != nil; {
	case (u.pullRequest == "") == (u.ib == ""):
		problem = "name the run by either pull_request and commit, or ib"
	case u.ib == "" && pull == nil:
		problem = "write pull_request as owner/name#number"
	case u.ib == "" && !uploadedCommit.MatchString(u.commit):
		problem = "give the pull request's commit that was tested, in at least 7 hexadecimal digits"
	case u.ib == "" && u.end != "":
		problem = "only an integration build is ended by an upload; a pull request's run ends by its commit statuses"
	case u.end != "" && u.end != "passed" && u.end != "failed":
		problem = "end is passed or failed"
	case u.buildOnly != "" && u.buildOnly != "true" && u.buildOnly != "false":
		problem = "build_only is true or false"
	case slices.ContainsFunc([]string{u.ib, u.arch, u.job.Stage, u.job.Flavour}, func(name string) bool { return !uploadedName.MatchString(name) }):
		problem = "a name is up to 100 letters, digits, spaces and . / + - _"
	case hasFiles && u.job.Stage == "":
		problem = "name the stage that the files are from"
	case !hasFiles && (u.end == "" || u.job.Stage != ""):
		problem = "send a report or a log"
	default:
		return nil
	}
	return api.Errorf(http.StatusBadRequest, "%s", problem)
}
