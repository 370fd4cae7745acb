package store

import (
	"cmp"
	"time"

	"github.com/pleasetest/pleasetest/config"
)

// Repository is a repository that the App is or was installed on.
type Repository struct {
	ID, InstallationID int64
	// Name is the present "owner/name", and PolicyName the one that the configuration knew.
	Name, PolicyName  string
	Private           bool
	CloneURL, HTMLURL string
	// ServedSince is zero while the App is not installed there, or not configured for it.
	ServedSince time.Time
	SweptAt     time.Time
	// LabelDigest stands for the label definitions last sent to it.
	LabelDigest string
	// Unreachable is set while the App cannot see it, so that Private may be out of date.
	Unreachable bool
	// Shadowed is set from the time that it is put in shadow until it is adopted.
	Shadowed bool
	// AdoptedAt is zero unless it has been taken over from cms-bot. Adoption counts the times.
	AdoptedAt time.Time
	Adoption  int
}

// PolicyIn returns the repository's policy, served or not, or nil. The name that it was configured under outlives a rename.
func (r Repository) PolicyIn(cfg *config.Config) *config.Repository {
	return cmp.Or(cfg.Repository(r.PolicyName), cfg.Repository(r.Name))
}

// ServedPolicy is PolicyIn, but nil for a repository that is not served.
func (r Repository) ServedPolicy(cfg *config.Config) *config.Repository {
	if r.ServedSince.IsZero() {
		return nil
	}
	return r.PolicyIn(cfg)
}

const repositoryColumns = `id, installation_id, name, policy_name, private, clone_url, html_url, served_since, swept_at, label_digest, unreachable,
	shadowed, adopted_at, adoption`

func repositoryFields(r *Repository) []any {
	return []any{&r.ID, &r.InstallationID, &r.Name, &r.PolicyName, &r.Private, &r.CloneURL, &r.HTMLURL,
		instant{&r.ServedSince}, instant{&r.SweptAt}, &r.LabelDigest, &r.Unreachable, &r.Shadowed, instant{&r.AdoptedAt}, &r.Adoption}
}

// Repository returns a repository by id, or ErrNotFound.
func (tx *Tx) Repository(id int64) (Repository, error) {
	return first(tx, repositoryFields, `SELECT `+repositoryColumns+` FROM repositories WHERE id = $1`, id)
}

// repositoryNamed ends a query for the repository that has or had the name $1.
const repositoryNamed = `FROM repositories WHERE LOWER(name) = LOWER($1) OR LOWER(policy_name) = LOWER($1)
	ORDER BY served_since = 0, LOWER(name) <> LOWER($1), id DESC LIMIT 1`

// RepositoryNamed returns the repository that has or had a name, or ErrNotFound.
func (tx *Tx) RepositoryNamed(name string) (Repository, error) {
	return first(tx, repositoryFields, `SELECT `+repositoryColumns+` `+repositoryNamed, name)
}

// Repositories returns every known repository, by name.
func (tx *Tx) Repositories() ([]Repository, error) {
	return collect(tx, repositoryFields, `SELECT `+repositoryColumns+` FROM repositories ORDER BY name, id`)
}

// SaveRepository stores the fields up to ServedSince. Of two times since
// which it has been served, the earlier stays. So do its addresses, which an installation's webhook lacks.
func (tx *Tx) SaveRepository(r Repository) error {
	return tx.do(`INSERT INTO repositories (id, installation_id, name, policy_name, private, clone_url, html_url, served_since)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (id) DO UPDATE SET installation_id = excluded.installation_id, name = excluded.name,
			policy_name = excluded.policy_name, private = excluded.private,
			clone_url = COALESCE(NULLIF(excluded.clone_url, ''), repositories.clone_url),
			html_url = COALESCE(NULLIF(excluded.html_url, ''), repositories.html_url),
			served_since = CASE WHEN repositories.served_since > 0 AND repositories.served_since < excluded.served_since
				THEN repositories.served_since ELSE excluded.served_since END`,
		r.ID, r.InstallationID, r.Name, r.PolicyName, r.Private, r.CloneURL, r.HTMLURL, millis(r.ServedSince))
}

// SetUnreachable records whether the App has lost sight of a repository.
func (tx *Tx) SetUnreachable(id int64, unreachable bool) error {
	return tx.do(`UPDATE repositories SET unreachable = $2 WHERE id = $1`, id, unreachable)
}

// MarkSwept records GitHub's time at a repository's last sweep.
func (tx *Tx) MarkSwept(id int64, at time.Time) error {
	return tx.do(`UPDATE repositories SET swept_at = $2 WHERE id = $1`, id, millis(at))
}

// SetLabelDigest records which label definitions a repository has been given, and
// tells whether that is a change.
func (tx *Tx) SetLabelDigest(id int64, digest string) (bool, error) {
	return tx.changes(`UPDATE repositories SET label_digest = $2 WHERE id = $1 AND label_digest <> $2`, id, digest)
}
