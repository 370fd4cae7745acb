package fakegithub

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
)

const tagPrefix = "refs/tags/"

// Tag returns the commit that a tag is on, or "" if there is no such tag.
func (r *Repo) Tag(name string) string {
	defer r.server.lock()()
	return string(r.tags[name])
}

// CreateTag puts a lightweight tag on a branch or commit.
func (r *Repo) CreateTag(name, at string) error { return r.pushTag(name, at, false) }

// CreateAnnotatedTag is CreateTag for a tag that the API shows as an object of its own.
func (r *Repo) CreateAnnotatedTag(name, at string) error { return r.pushTag(name, at, true) }

func (r *Repo) pushTag(name, at string, annotated bool) error {
	defer r.server.lock()()
	commit := r.resolve(at)
	if commit == nil || r.tags[name] != "" {
		return fmt.Errorf("%s has no commit %q, or has the tag %q already", r.fullName(), at, name)
	}
	r.tags[name] = commit.ID
	object := commit.ID
	if annotated {
		admin := r.server.admin()
		object = r.git.PutTag(name, commit.ID, admin.login, admin.email(), r.created)
		r.annotated[name] = object
	}
	r.emitTag(r.server.admin(), name, object)
	return nil
}

// DeleteTag removes a tag, without a webhook.
func (r *Repo) DeleteTag(name string) {
	defer r.server.lock()()
	delete(r.tags, name)
	delete(r.annotated, name)
}

func (c *call) getTag() (any, error) {
	id := gitmem.ID(c.params["tag_sha"])
	var name string
	for tag, object := range c.repo.annotated {
		if object == id {
			name = tag
		}
	}
	if name == "" {
		return nil, errNotFound
	}
	admin := c.server.admin()
	return struct {
		Tag     string        `json:"tag"`
		SHA     gitmem.ID     `json:"sha"`
		NodeID  string        `json:"node_id"`
		URL     string        `json:"url"`
		Message string        `json:"message"`
		Tagger  signatureJSON `json:"tagger"`
		Object  objectJSON    `json:"object"`
	}{
		name, id, nodeID("TA", string(id)), c.repo.apiURL() + "/git/tags/" + string(id), name,
		signatureJSON{Name: admin.login, Email: admin.email(), Date: c.repo.created}, c.repo.objectJSON("commit", c.repo.tags[name]),
	}, nil
}

type refRequest struct {
	Ref string    `json:"ref"`
	SHA gitmem.ID `json:"sha"`
}

func (c *call) createRef(request refRequest) (any, error) {
	switch name, isTag := strings.CutPrefix(request.Ref, tagPrefix); {
	case !isTag:
		return nil, refuse(http.StatusNotImplemented, "The GitHub stand-in creates no refs but tags")
	case checkBranchName(name) != nil:
		return nil, refuse(http.StatusUnprocessableEntity, request.Ref+" is not a valid ref name.")
	case c.repo.git.Commit(request.SHA) == nil:
		return nil, refuse(http.StatusUnprocessableEntity, "Object does not exist")
	case c.repo.tags[name] != "":
		return nil, refuse(http.StatusUnprocessableEntity, "Reference already exists")
	case c.checkWorkflows(c.repo.compare(request.SHA, c.repo.branches[c.repo.defaultBranch])) != nil:
		// The workflows have changed since that commit, so the tag would bring back old ones.
		return nil, errNotAccessible
	default:
		c.repo.tags[name] = request.SHA
		c.repo.emitTag(c.server.bot, name, request.SHA)
	}
	c.status, c.params["ref"] = http.StatusCreated, strings.TrimPrefix(request.Ref, "refs/")
	return c.getRef()
}
