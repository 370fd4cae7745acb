package fakegithub

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
)

// LFSRoute is the Route of the requests for files in Git LFS.
const LFSRoute = "lfs"

const (
	lfsObjectPrefix = "/lfs-objects/"
	maxLFSBatch     = 100
)

var lfsBatchPath = regexp.MustCompile(`^POST /([^/]+/[^/]+?)(?:\.git)?/info/lfs/objects/batch$`)

// PutLFS stores a file's content in Git LFS, and returns the pointer to commit in its place.
func (r *Repo) PutLFS(content string) (pointer string) {
	defer r.server.lock()()
	oid := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	r.lfs[oid] = content
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid, len(content))
}

type lfsBatchJSON struct {
	Operation string          `json:"operation,omitempty"`
	Objects   []lfsObjectJSON `json:"objects"`
}

type lfsObjectJSON struct {
	OID     string                   `json:"oid"`
	Size    int64                    `json:"size"`
	Actions map[string]lfsActionJSON `json:"actions,omitempty"`
	Error   *lfsErrorJSON            `json:"error,omitempty"`
}

type lfsActionJSON struct {
	Href string `json:"href"`
}

type lfsErrorJSON struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (s *Server) serveLFSBatch(w http.ResponseWriter, r *http.Request) {
	var batch lfsBatchJSON
	err := json.NewDecoder(io.LimitReader(r.Body, maxRequestBytes)).Decode(&batch)
	switch {
	case err != nil || batch.Operation != "download":
		err = refuse(http.StatusUnprocessableEntity, "The GitHub stand-in serves only downloads.")
	case len(batch.Objects) > maxLFSBatch:
		err = refuse(http.StatusRequestEntityTooLarge, "More than 100 objects specified.")
	default:
		err = s.offerLFS(r, batch.Objects)
	}
	if err != nil {
		refuseGit(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	_ = json.NewEncoder(w).Encode(lfsBatchJSON{Objects: batch.Objects}) // a client that left needs no answer
}

// offerLFS gives each object an address that needs no credentials, as GitHub's storage does.
func (s *Server) offerLFS(r *http.Request, objects []lfsObjectJSON) error {
	defer s.lock()()
	repo, err := s.readableByGit(r, lfsBatchPath.FindStringSubmatch(r.Method + " " + r.URL.Path)[1])
	if err != nil {
		return err
	}
	for i, object := range objects {
		content, found := repo.lfs[object.OID]
		if !found {
			objects[i].Error = &lfsErrorJSON{http.StatusNotFound, "Object does not exist on the server"}
			continue
		}
		path := lfsObjectPrefix + rand.Text()
		s.lfsOffers[path] = content
		objects[i].Actions = map[string]lfsActionJSON{"download": {s.url + path}}
	}
	return nil
}

func (s *Server) serveLFSObject(w http.ResponseWriter, r *http.Request) {
	unlock := s.lock()
	content, found := s.lfsOffers[r.URL.Path]
	unlock()
	switch {
	case !found:
		http.NotFound(w, r)
	case r.Header.Get("Authorization") != "":
		http.Error(w, "A signed address takes no other credentials.", http.StatusBadRequest)
	default:
		_, _ = io.WriteString(w, content) // a client that left needs no answer
	}
}
