package store

// SetAttemptInputs replaces the list of what a locked attempt may download.
func (tx *Tx) SetAttemptInputs(id int64, inputs string) error {
	_, err := tx.exec(`UPDATE attempts SET inputs = $1 WHERE id = $2`, inputs, id)
	return err
}
