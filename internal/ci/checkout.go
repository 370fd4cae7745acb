package ci

import "slices"

// Omission is a submodule, or some LFS files, that a job's checkout lacks. Its JSON form is stored data.
type Omission struct {
	// Repository is the checkout's, and Path starts at its root.
	Repository string `json:"repository"`
	Path       string `json:"path"`
	// Reason may quote the pull request's text.
	Reason string `json:"reason"`
}

// LFSContent starts the reason of an omission of LFS files.
const LFSContent = "its content in LFS"

// Omissions lists, once each, what the checkouts of the run's jobs lacked.
func (r Run) Omissions() (all []Omission) {
	for _, job := range r.Jobs {
		for _, omission := range job.Omissions {
			if !slices.Contains(all, omission) {
				all = append(all, omission)
			}
		}
	}
	return all
}

// Local describes a checkout that `run local` takes from someone's working tree.
type Local struct {
	// Origin is the repository's address on GitHub, from which the addresses of submodules count.
	Origin string `json:"origin"`
	// Submodules gives a repository on this machine for each one that is checked out, by its path from the root.
	Submodules map[string]string `json:"submodules,omitempty"`
	// LFS are directories on this machine that hold LFS objects.
	LFS []string `json:"lfs,omitempty"`
	// Offline leaves out the submodules and LFS files that are not on this machine.
	Offline bool `json:"offline,omitempty"`
	// Repeats says that the job is a server's, so there is no need to foretell what a server would do.
	Repeats bool `json:"repeats,omitempty"`
}

// Reads tells whether the run has a private repository, as a checkout or as a submodule.
func (s RunSpec) Reads(repositoryID int64) bool {
	return slices.ContainsFunc(s.Checkouts, func(c Checkout) bool { return c.Private && c.Repository.ID == repositoryID }) ||
		slices.ContainsFunc(s.PrivateSubmodules, func(r Repository) bool { return r.ID == repositoryID })
}

// OnlyMerged tells whether all of the run's code is on its branches.
func (s RunSpec) OnlyMerged() bool { return !s.hasPullRequest() }

// WhyUnreadable is one reason for two cases, so that a pull request cannot tell them apart.
func WhyUnreadable(repository string) string {
	return repository + " does not exist, or is private and this run may not read it; see checkout.private"
}
