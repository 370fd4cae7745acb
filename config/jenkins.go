package config

import "time"

// Jenkins tells how a pipeline's runs are handed to jobs that were written for cms-bot.
type Jenkins struct {
	// Either Directory takes .properties files, or URL is the Jenkins whose remote API is called.
	Directory, URL string
	// User and Token sign in to URL. The token has no Name.
	User  string
	Token Secret
	Jobs  JenkinsJobs

	// UserTests names the files of test requests as cms-bot does for a user's repository.
	UserTests bool
	// Parameters go with every request, but RUN_LABEL not with an abort. What a request itself sets takes precedence.
	Parameters map[string]string
	// Timeout is how long a run may take, from the request to the result.
	Timeout time.Duration

	// These are as in CMSBot. One that is not set is the repository's.
	Account, Context, Results string
	Settle                    time.Duration
}

// JenkinsJobs are the full names, such as "folder/job", of what the remote API starts.
type JenkinsJobs struct {
	// Without Abort, an abort stops the build that was started.
	Test, Abort, Precheck, IB string
}
