package store

// SaveConfiguration keeps the text of the configuration that is in force.
func (tx *Tx) SaveConfiguration(source []byte) error {
	return tx.do(`INSERT INTO configuration (id, source) VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET source = excluded.source`, source)
}

// Configuration returns what SaveConfiguration kept, or ErrNotFound if no server has run yet.
func (tx *Tx) Configuration() (source []byte, err error) {
	return value[[]byte](tx, `SELECT source FROM configuration`)
}
