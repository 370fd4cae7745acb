package store

// OpenPullRequests lists the numbers of a repository's newest open pull requests.
func (tx *Tx) OpenPullRequests(repositoryID int64, limit int) ([]int, error) {
	// The sum keeps the query on the index of open threads.
	return column[int](tx, `SELECT number FROM threads WHERE repository_id = $1 AND is_open AND pull_request ORDER BY number + 0 DESC LIMIT $2`,
		repositoryID, limit)
}

// SetRunSpec replaces a run's request, which SaveRun leaves alone.
func (tx *Tx) SetRunSpec(id int64, spec string) error {
	return tx.do(`UPDATE runs SET spec = $1 WHERE id = $2`, spec, id)
}

// SetJobClass replaces what a job asks of a runner, which SaveJob leaves alone.
func (tx *Tx) SetJobClass(id int64, class string) error {
	return tx.do(`UPDATE jobs SET class = $1 WHERE id = $2`, class, id)
}
