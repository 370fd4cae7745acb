package fakegithub

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// GitRoute is the Route of the requests that git makes.
const GitRoute = "git"

var gitPath = regexp.MustCompile(`^(?:GET /([^/]+/[^/]+?)(?:\.git)?/info/refs|POST /([^/]+/[^/]+?)(?:\.git)?/git-upload-pack)$`)

// syncMirror brings the bare copy under Options.GitDir up to date, and returns its path.
func (r *Repo) syncMirror() (string, error) {
	if r.server.options.GitDir == "" {
		return "", errors.New("the GitHub stand-in serves git only when GitDir is set")
	}
	r.mirror.Dir = filepath.Join(r.server.options.GitDir, fmt.Sprintf("%d.git", r.id))
	if err := r.mirror.Sync(r.git, "refs/heads/"+r.defaultBranch, r.refs()); err != nil {
		return "", fmt.Errorf("write %s to disk: %w", r.fullName(), err)
	}
	return r.mirror.Dir, nil
}

// serveGit answers a fetch in git's smart HTTP protocol.
func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	match := gitPath.FindStringSubmatch(r.Method + " " + r.URL.Path)
	dir, err := s.admitGit(r, match[1]+match[2])
	if err == nil {
		err = uploadPack(w, r, dir)
	}
	if err != nil {
		refuseGit(w, err)
	}
}

func refuseGit(w http.ResponseWriter, err error) {
	status := asRefusal(err).code
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
	}
	http.Error(w, err.Error(), status)
}

// admitGit checks a fetch's credentials, and returns the directory to serve.
func (s *Server) admitGit(r *http.Request, fullName string) (string, error) {
	defer s.lock()()
	if r.Method == http.MethodGet && r.URL.Query().Get("service") != "git-upload-pack" {
		return "", refuse(http.StatusForbidden, "The GitHub stand-in serves only fetches, by the smart protocol.")
	}
	repo, err := s.readableByGit(r, fullName)
	if err != nil {
		return "", err
	}
	return repo.syncMirror()
}

// readableByGit returns a repository if the request's credentials, or their absence, allow reading it.
func (s *Server) readableByGit(r *http.Request, fullName string) (*Repo, error) {
	repo := s.repoNames[fold(fullName)]
	user, secret, hasCredentials := r.BasicAuth()
	if !hasCredentials && s.options.ThrottleAnonymous {
		return nil, refuse(http.StatusTooManyRequests, "Too many downloads without authentication.")
	}
	if !hasCredentials && repo != nil && !repo.private {
		return repo, nil
	}
	if user != "x-access-token" {
		return nil, refuse(http.StatusUnauthorized, "Invalid username or token.")
	}
	switch t, err := s.checkToken(secret); {
	case err != nil:
		return nil, err
	case repo == nil || repo.private && !t.covers(repo):
		return nil, refuse(http.StatusNotFound, "Repository not found.")
	case repo.private && !t.permissions.allow("contents", "read"):
		return nil, refuse(http.StatusForbidden, "Read access to repository not granted.")
	}
	return repo, nil
}

func uploadPack(w http.ResponseWriter, r *http.Request, dir string) (err error) {
	var input io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if input, err = gzip.NewReader(input); err != nil {
			return refuse(http.StatusBadRequest, "The request is not valid gzip.")
		}
	}
	var output, complaints bytes.Buffer
	protocol, kind := r.Header.Get("Git-Protocol"), "result"
	args := []string{"upload-pack", "--stateless-rpc"}
	if r.Method == http.MethodGet {
		args, kind = append(args, "--advertise-refs"), "advertisement"
		if !strings.Contains(protocol, "version=2") {
			output.WriteString("001e# service=git-upload-pack\n0000")
		}
	}
	git := exec.CommandContext(r.Context(), "git", append(args, dir)...)
	git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_PROTOCOL=" + protocol}
	git.Stdin, git.Stdout, git.Stderr = io.LimitReader(input, maxRequestBytes), &output, &complaints
	// When git refuses a request, such as one for an unknown commit, it tells the client why in its output.
	if err := git.Run(); err != nil && !bytes.Contains(output.Bytes(), []byte("ERR ")) {
		return fmt.Errorf("git upload-pack: %w: %s", err, &complaints)
	}
	w.Header().Set("Content-Type", "application/x-git-upload-pack-"+kind)
	w.Header().Set("Cache-Control", "no-cache")
	_, _ = output.WriteTo(w) // a client that left needs no answer
	return nil
}
