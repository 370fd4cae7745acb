package protocol

import "context"

// RouteUpcomingAccess is RouteAccess for a job that the runner was told to prepare.
const RouteUpcomingAccess = "POST " + Prefix + "upcoming/{job}/access"

// AccessRequest asks whether a job may read a repository on GitHub that a .gitmodules or an .lfsconfig names.
type AccessRequest struct {
	// Repository is "owner/name".
	Repository string `json:"repository"`
	// NamedBy is the repository that holds that file, or empty if that is on another host.
	NamedBy string `json:"named_by,omitempty"`
}

// Access answers AccessRequest.
type Access struct {
	// Refusal, unless empty, says why the job must not have the repository, not even from a mirror.
	Refusal string `json:"refusal,omitempty"`
	// Repository and CloneURL are its present ones. Without them it is fetched as it was named.
	Repository string `json:"repository,omitempty"`
	CloneURL   string `json:"clone_url,omitempty"`
	// CloneToken reads no other private repository, and none at all if Public is set. The job never sees it.
	CloneToken string `json:"clone_token,omitempty"`
	Public     bool   `json:"public,omitempty"`
	// Outage, unless empty, says that the server cannot tell, as GitHub does not answer it.
	Outage string `json:"outage,omitempty"`
}

// Access asks for a repository that the attempt's checkouts name.
func (c *Client) Access(ctx context.Context, lease Lease, request AccessRequest) (Access, error) {
	return decodeAnswer[Access](c.postJSON(ctx, attemptPath(lease, "access"), request))
}
