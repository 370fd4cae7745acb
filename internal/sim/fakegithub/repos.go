package fakegithub

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
)

// RepoOptions describes a new repository.
type RepoOptions struct {
	Private bool
	// DefaultBranch is "main" unless set.
	DefaultBranch string
	// Files is the content of the first commit, by path. It may be empty.
	Files map[string]string
	// Modes are as in a Change.
	Modes map[string]string
	// History, if set, comes first, and Files are a commit on top of it only if there are any.
	History *History
	// LastNumber keeps the numbers up to it for threads that ask for them.
	LastNumber int
}

// Repo is a repository. It stays valid when the repository is renamed.
type Repo struct {
	server        *Server
	id            int64
	owner         *account
	name          string
	private       bool
	parent        *Repo // of a fork
	defaultBranch string
	created       time.Time
	pushed        time.Time
	lag           Lag
	roles         map[*account]Role

	git      *gitmem.Store // shared with forks
	branches map[string]gitmem.ID
	tags     map[string]gitmem.ID
	// annotated has the object of each annotated tag, by its name.
	annotated map[string]gitmem.ID
	lfs       map[string]string // content, by oid
	mirror    gitmem.Mirror

	threads        map[int]*Thread
	lastNumber     int
	comments       map[int64]*comment
	labels         []*label
	milestones     []*milestone
	checkRuns      []*checkRun
	statuses       []*status
	checkSuites    map[gitmem.ID]*suite
	requiredChecks map[string][]string    // by branch
	queues         map[string]*mergeQueue // by branch
	checkDelay     time.Duration
	asyncPolls     int
}

var repoNamePattern = regexp.MustCompile(`^[\w-]+/[\w.-]+$`)

// CreateRepo creates "owner/name" with one commit. An owner that is not yet known becomes an organisation.
func (s *Server) CreateRepo(fullName string, options RepoOptions) (*Repo, error) {
	defer s.lock()()
	if err := s.checkRepoName(fullName); err != nil {
		return nil, err
	}
	owner, name, _ := strings.Cut(fullName, "/")
	r := s.newRepo(s.organization(owner), name, gitmem.NewStore())
	r.private, r.defaultBranch, r.lastNumber = options.Private, cmp.Or(options.DefaultBranch, "main"), options.LastNumber
	if err := checkBranchName(r.defaultBranch); err != nil {
		return nil, err
	}
	root, err := r.firstTip(options)
	if err != nil {
		return nil, err
	}
	r.branches[r.defaultBranch] = root
	s.register(r)
	return r, nil
}

func (s *Server) checkRepoName(fullName string) error {
	if !repoNamePattern.MatchString(fullName) {
		return fmt.Errorf("%q is not a repository name of the form owner/name", fullName)
	}
	if r := s.repoNames[fold(fullName)]; r != nil && strings.EqualFold(r.fullName(), fullName) {
		return fmt.Errorf("the repository %s exists already", fullName)
	}
	return nil
}

func (s *Server) newRepo(owner *account, name string, git *gitmem.Store) *Repo {
	return &Repo{
		server: s, id: s.nextID(), owner: owner, name: name, created: s.now(), pushed: s.now(), git: git,
		roles: map[*account]Role{}, branches: map[string]gitmem.ID{}, threads: map[int]*Thread{},
		tags: map[string]gitmem.ID{}, annotated: map[string]gitmem.ID{}, lfs: map[string]string{},
		comments: map[int64]*comment{}, checkSuites: map[gitmem.ID]*suite{}, requiredChecks: map[string][]string{},
		queues: map[string]*mergeQueue{},
	}
}

func (s *Server) register(r *Repo) {
	s.repos = append(s.repos, r)
	s.repoNames[fold(r.fullName())] = r
	if i := r.installation(); i != nil {
		i.emitRepos("added", []*Repo{r}, nil)
	}
	r.emit("repository", s.admin(), &envelope{Action: "created"})
}

// forkOf finds or creates somebody's fork.
func (r *Repo) forkOf(owner *account) *Repo {
	s := r.server
	if fork := first(s.repos, func(f *Repo) bool { return f.parent == r && f.owner == owner }); fork != nil {
		return fork
	}
	name := r.name
	for n := 1; s.repoNames[fold(owner.login+"/"+name)] != nil; n++ {
		name = fmt.Sprintf("%s-%d", r.name, n)
	}
	fork := s.newRepo(owner, name, r.git)
	fork.parent, fork.private, fork.defaultBranch = r, r.private, r.defaultBranch
	fork.branches[r.defaultBranch] = r.branches[r.defaultBranch]
	s.register(fork)
	return fork
}

// Repo finds a repository by its present or a former full name. It returns nil if there is none.
func (s *Server) Repo(fullName string) *Repo {
	defer s.lock()()
	return s.repoNames[fold(fullName)]
}

// ID is the repository's id.
func (r *Repo) ID() int64 { return r.id }

// FullName is "owner/name".
func (r *Repo) FullName() string {
	defer r.server.lock()()
	return r.fullName()
}

// Rename gives the repository a new name under the same owner. The old name
// redirects until another repository takes it.
func (r *Repo) Rename(name string) error {
	defer r.server.lock()()
	if err := r.server.checkRepoName(r.owner.login + "/" + name); err != nil {
		return err
	}
	changes := &changesJSON{Repository: &repoChangesJSON{Name: fromJSON{r.name}}}
	r.name = name
	r.server.repoNames[fold(r.fullName())] = r
	r.emit("repository", r.server.admin(), &envelope{Action: "renamed", Changes: changes})
	return nil
}

// Transfer gives the repository to another account, and only that one's installation
// hears of it. The old name redirects until another repository takes it.
func (r *Repo) Transfer(owner string) error {
	defer r.server.lock()()
	if err := r.server.checkRepoName(owner + "/" + r.name); err != nil {
		return err
	}
	former := &ownerChangesJSON{}
	if former.From.Organization = r.server.organizationJSON(r.owner); former.From.Organization == nil {
		former.From.User = &r.owner.json
	}
	r.owner = r.server.organization(owner)
	r.server.repoNames[fold(r.fullName())] = r
	r.emit("repository", r.server.admin(), &envelope{Action: "transferred", Changes: &changesJSON{Owner: former}})
	return nil
}

func (r *Repo) fullName() string { return r.owner.login + "/" + r.name }
func (r *Repo) apiURL() string   { return r.server.url + "/repos/" + r.fullName() }
func (r *Repo) htmlURL() string  { return r.server.url + "/" + r.fullName() }

func (c *call) getRepo() (any, error) {
	return struct {
		repoJSON
		SubscribersCount int `json:"subscribers_count"`
		NetworkCount     int `json:"network_count"`
	}{repoJSON: c.repo.json()}, nil
}

// SetPrivate changes the repository's visibility.
func (r *Repo) SetPrivate(private bool) {
	defer r.server.lock()()
	r.private = private
	action := "publicized"
	if private {
		action = "privatized"
	}
	r.emit("repository", r.server.admin(), &envelope{Action: action})
}
