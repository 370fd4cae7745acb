package fakegithub

import (
	"fmt"
	"net/url"
	"reflect"
	"time"
)

// emptyList is encoded as [], for lists that the stand-in never fills.
type emptyList [0]struct{}

// fillLinks sets each field that has a link tag to base plus that tag.
func fillLinks(payload any, base string) {
	for field, value := range reflect.ValueOf(payload).Elem().Fields() {
		if suffix, ok := field.Tag.Lookup("link"); ok {
			value.SetString(base + suffix)
		}
	}
}

func nodeID[T int64 | string](kind string, id T) string { return fmt.Sprintf("%s_%v", kind, id) }

// nodeJSON is an object's id in the REST API, and its id in GraphQL.
type nodeJSON struct {
	ID     int64  `json:"id"`
	NodeID string `json:"node_id"`
}

func node(kind string, id int64) nodeJSON { return nodeJSON{id, nodeID(kind, id)} }

// nullable is encoded as null for the zero value.
func nullable[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

type userJSON struct {
	Login string `json:"login"`
	nodeJSON
	Type              string `json:"type"`
	SiteAdmin         bool   `json:"site_admin"`
	GravatarID        string `json:"gravatar_id"`
	HTMLURL           string `json:"html_url"`
	URL               string `json:"url" link:""`
	AvatarURL         string `json:"avatar_url" link:"/avatar"`
	FollowersURL      string `json:"followers_url" link:"/followers"`
	FollowingURL      string `json:"following_url" link:"/following{/other_user}"`
	GistsURL          string `json:"gists_url" link:"/gists{/gist_id}"`
	StarredURL        string `json:"starred_url" link:"/starred{/owner}{/repo}"`
	SubscriptionsURL  string `json:"subscriptions_url" link:"/subscriptions"`
	OrganizationsURL  string `json:"organizations_url" link:"/orgs"`
	ReposURL          string `json:"repos_url" link:"/repos"`
	EventsURL         string `json:"events_url" link:"/events{/privacy}"`
	ReceivedEventsURL string `json:"received_events_url" link:"/received_events"`
}

func (s *Server) userJSON(a *account, kind string) userJSON {
	login := url.PathEscape(a.login)
	payload := userJSON{Login: a.login, nodeJSON: node("U", a.id), Type: kind, HTMLURL: s.url + "/" + login}
	fillLinks(&payload, s.url+"/users/"+login)
	return payload
}

func (a *account) jsonOrNull() *userJSON {
	if a == nil {
		return nil
	}
	return &a.json
}

type profileJSON struct {
	userJSON
	Name        *string   `json:"name"`
	Company     *string   `json:"company"`
	Blog        *string   `json:"blog"`
	Location    *string   `json:"location"`
	Email       *string   `json:"email"`
	Bio         *string   `json:"bio"`
	Hireable    *bool     `json:"hireable"`
	PublicRepos int       `json:"public_repos"`
	PublicGists int       `json:"public_gists"`
	Followers   int       `json:"followers"`
	Following   int       `json:"following"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
}

type organizationJSON struct {
	Login string `json:"login"`
	nodeJSON
	Description      *string `json:"description"`
	URL              string  `json:"url" link:""`
	AvatarURL        string  `json:"avatar_url" link:"/avatar"`
	ReposURL         string  `json:"repos_url" link:"/repos"`
	EventsURL        string  `json:"events_url" link:"/events"`
	HooksURL         string  `json:"hooks_url" link:"/hooks"`
	IssuesURL        string  `json:"issues_url" link:"/issues"`
	MembersURL       string  `json:"members_url" link:"/members{/member}"`
	PublicMembersURL string  `json:"public_members_url" link:"/public_members{/member}"`
}

// organizationJSON is nil for a user.
func (s *Server) organizationJSON(a *account) *organizationJSON {
	if a.json.Type != "Organization" {
		return nil
	}
	payload := &organizationJSON{Login: a.login, nodeJSON: a.json.nodeJSON}
	fillLinks(payload, s.url+"/orgs/"+a.login)
	return payload
}

type teamJSON struct {
	nodeJSON
	Name            string `json:"name"`
	Slug            string `json:"slug"`
	Privacy         string `json:"privacy"`
	Permission      string `json:"permission"`
	HTMLURL         string `json:"html_url"`
	URL             string `json:"url" link:""`
	MembersURL      string `json:"members_url" link:"/members{/member}"`
	RepositoriesURL string `json:"repositories_url" link:"/repos"`
}

func (s *Server) teamJSON(t *team) teamJSON {
	payload := teamJSON{
		nodeJSON: node("T", t.id), Name: t.slug, Slug: t.slug, Privacy: "closed", Permission: "pull",
		HTMLURL: s.url + "/orgs/" + t.org.login + "/teams/" + t.slug,
	}
	fillLinks(&payload, fmt.Sprintf("%s/teams/%d", s.url, t.id))
	return payload
}

type fullTeamJSON struct {
	teamJSON
	Description  *string       `json:"description"`
	Type         string        `json:"type"`
	MembersCount int           `json:"members_count"`
	ReposCount   int           `json:"repos_count"`
	Organization teamOwnerJSON `json:"organization"`
	CreatedAt    time.Time     `json:"created_at"`
	UpdatedAt    time.Time     `json:"updated_at"`
}

type teamOwnerJSON struct {
	*organizationJSON
	Type                    string     `json:"type"`
	HTMLURL                 string     `json:"html_url"`
	HasOrganizationProjects bool       `json:"has_organization_projects"`
	HasRepositoryProjects   bool       `json:"has_repository_projects"`
	PublicRepos             int        `json:"public_repos"`
	PublicGists             int        `json:"public_gists"`
	Followers               int        `json:"followers"`
	Following               int        `json:"following"`
	CreatedAt               time.Time  `json:"created_at"`
	UpdatedAt               time.Time  `json:"updated_at"`
	ArchivedAt              *time.Time `json:"archived_at"`
}

func (s *Server) fullTeamJSON(t *team) fullTeamJSON {
	return fullTeamJSON{
		teamJSON: s.teamJSON(t), Type: "organization", MembersCount: len(t.members), CreatedAt: s.started, UpdatedAt: s.started,
		Organization: teamOwnerJSON{
			organizationJSON: s.organizationJSON(t.org), Type: t.org.json.Type, HTMLURL: t.org.json.HTMLURL,
			CreatedAt: s.started, UpdatedAt: s.started,
		},
	}
}

var defaultEvents = []string{"check_run", "issue_comment", "issues", "membership", "merge_group", "pull_request", "pull_request_review", "push", "repository", "status"}

type appJSON struct {
	nodeJSON
	ClientID    string      `json:"client_id"`
	Slug        string      `json:"slug"`
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Owner       userJSON    `json:"owner"`
	ExternalURL string      `json:"external_url"`
	HTMLURL     string      `json:"html_url"`
	Permissions Permissions `json:"permissions"`
	Events      []string    `json:"events"`
	CreatedAt   time.Time   `json:"created_at"`
	UpdatedAt   time.Time   `json:"updated_at"`
}

func (s *Server) appJSON() *appJSON {
	slug := s.options.AppSlug
	return &appJSON{
		nodeJSON: node("A", appID), ClientID: s.ClientID(), Slug: slug, Name: slug, Owner: s.appOwner().json,
		ExternalURL: s.url + "/apps/" + slug, HTMLURL: s.url + "/apps/" + slug,
		Permissions: s.appPermissions(), Events: s.appEvents(), CreatedAt: s.started, UpdatedAt: s.started,
	}
}

type installationJSON struct {
	ID                  int64       `json:"id"`
	Account             userJSON    `json:"account"`
	AppID               int64       `json:"app_id"`
	AppSlug             string      `json:"app_slug"`
	TargetID            int64       `json:"target_id"`
	TargetType          string      `json:"target_type"`
	RepositorySelection string      `json:"repository_selection"`
	Permissions         Permissions `json:"permissions"`
	Events              []string    `json:"events"`
	SingleFileName      *string     `json:"single_file_name"`
	AccessTokensURL     string      `json:"access_tokens_url"`
	RepositoriesURL     string      `json:"repositories_url"`
	HTMLURL             string      `json:"html_url"`
	CreatedAt           time.Time   `json:"created_at"`
	UpdatedAt           time.Time   `json:"updated_at"`
	SuspendedAt         *time.Time  `json:"suspended_at"`
	SuspendedBy         *userJSON   `json:"suspended_by"`
}

func (i *Installation) json() installationJSON {
	s := i.server
	return installationJSON{
		ID: i.id, Account: i.owner.json, AppID: appID, AppSlug: s.options.AppSlug,
		TargetID: i.owner.id, TargetType: i.owner.json.Type, RepositorySelection: selection(i.all),
		Permissions: i.permissions, Events: s.appEvents(),
		AccessTokensURL: fmt.Sprintf("%s/app/installations/%d/access_tokens", s.url, i.id),
		RepositoriesURL: s.url + "/installation/repositories",
		HTMLURL:         fmt.Sprintf("%s/settings/installations/%d", s.url, i.id),
		CreatedAt:       i.created, UpdatedAt: i.updated, SuspendedAt: nullable(i.suspendedAt), SuspendedBy: i.suspendedBy.jsonOrNull(),
	}
}
