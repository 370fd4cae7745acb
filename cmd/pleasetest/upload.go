package main

import (
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
)

const uploadTokenVariable = "PLEASETEST_UPLOAD_TOKEN"

// uploadFlags each fill a field of the form.
var uploadFlags = []struct{ flag, field, usage string }{
	{"pull-request", api.UploadPullRequest, "the pull request, as `owner/name#number`; of a list, the first"},
	{"commit", api.UploadCommit, "the pull request's `commit` that was tested"},
	{"release", api.UploadRelease, "the `release` that it was tested for, if the request named one"},
	{"ib", api.UploadIB, "the `name` of an integration build, in place of a pull request"},
	{"arch", api.UploadArch, "the `architecture`"},
	{"stage", api.UploadStage, "the `name` of the stage, as in its commit status"},
	{"flavour", api.UploadFlavour, "the stage's GPU `flavour`"},
	{"end", api.UploadEnd, "end the integration build with this `outcome`: passed or failed"},
}

func newUploadCommand() *cobra.Command {
	var server, tokenFile, log string
	var buildOnly, asJSON bool
	cmd := &cobra.Command{
		Use:   "upload [REPORT...]",
		Short: "Send the test reports and the log of a Jenkins job, to get triage",
		Example: `  pleasetest upload --pull-request "$PULL_REQUESTS" --commit "$COMMIT" --arch "$ARCHITECTURE" --stage unittest junit.xml` + "\n" +
			`  pleasetest upload --ib "$RELEASE_NAME" --arch "$ARCHITECTURE" --stage unittest --log tests.log --end passed junit.xml`,
		RunE: func(cmd *cobra.Command, reports []string) error {
			if server == "" {
				return errors.New("give the server's address with --server")
			}
			client, err := clientWithToken(server, tokenFile, uploadTokenVariable)
			if err != nil {
				return err
			}
			form := uploadForm{fields: map[string]string{api.UploadBuildOnly: fmt.Sprint(buildOnly)}, reports: reports, log: log}
			for _, f := range uploadFlags {
				form.fields[f.field] = cmd.Flag(f.flag).Value.String()
			}
			answer, err := form.send(cmd, client)
			if err != nil {
				return err
			}
			return show(cmd, answer, asJSON, output.Uploaded)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&server, "server", "", "the server's `URL`")
	flags.StringVar(&tokenFile, "token-file", "", "`file` that holds an uploader's token (default: $"+uploadTokenVariable+")")
	for _, f := range uploadFlags {
		flags.String(f.flag, "", f.usage)
	}
	flags.BoolVar(&buildOnly, "build-only", false, "the run is that of a build command")
	flags.StringVar(&log, "log", "", "the stage's log `file`; without a report, its tests are read from this")
	flags.BoolVar(&asJSON, "json", false, "print the answer as JSON")
	allowEnvironment(flags, "server")
	return cmd
}

type uploadForm struct {
	fields  map[string]string
	reports []string
	log     string
}

// send streams the files. One that cannot be read breaks the request off, so that the server keeps nothing.
func (f uploadForm) send(cmd *cobra.Command, client *api.Client) (api.Uploaded, error) {
	body, pipe := io.Pipe()
	form, written := multipart.NewWriter(pipe), make(chan error, 1)
	go func() {
		err := f.write(form)
		pipe.CloseWithError(err)
		written <- err
	}()
	answer, err := api.Call[api.Uploaded](cmd.Context(), client, http.MethodPost, "uploads", api.Body{ContentType: form.FormDataContentType(), Reader: body})
	body.Close()
	if unwritten := <-written; unwritten != nil && !errors.Is(unwritten, io.ErrClosedPipe) {
		err = unwritten
	}
	return answer, err
}

func (f uploadForm) write(form *multipart.Writer) error {
	for name, value := range f.fields {
		if err := form.WriteField(name, value); err != nil {
			return err
		}
	}
	for _, path := range f.reports {
		if err := writeFormFile(form, api.UploadReport, path); err != nil {
			return err
		}
	}
	if f.log != "" {
		if err := writeFormFile(form, api.UploadLog, f.log); err != nil {
			return err
		}
	}
	return form.Close()
}

func writeFormFile(form *multipart.Writer, field, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	part, err := form.CreateFormFile(field, path)
	if err == nil {
		_, err = io.Copy(part, file)
	}
	return err
}
