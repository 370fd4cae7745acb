package forge

import "context"

// OpenPullRequests lists the numbers of the open pull requests, newest first. A page that
// has not changed costs no quota.
func (r *Repo) OpenPullRequests(ctx context.Context) ([]int, error) {
	type item struct {
		Number int `json:"number"`
	}
	all, _, err := listAll[item](ctx, r, polled("list open pull requests", "pulls?state=open&sort=created&direction=desc"))
	return convert(all, func(pull item) int { return pull.Number }), err
}
