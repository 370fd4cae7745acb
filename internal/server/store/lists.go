package store

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// PullEntry is what the lists hold of an open pull request.
type PullEntry struct {
	Summary string
	Author  string
	// Lists names those that it is on, each once. There is at least one.
	Lists []string
}

// ListPull puts a pull request first on its lists, and takes it off the others.
func (tx *Tx) ListPull(id ThreadID, entry PullEntry) error {
	if err := tx.UnlistPull(id); err != nil {
		return err
	}
	tx.step(`INSERT INTO listed_pulls (repository_id, number, summary) VALUES ($1, $2, $3)`,
		id.RepositoryID, id.Number, entry.Summary)
	args := []any{id.RepositoryID, id.Number, millis(tx.Now()), entry.Author}
	rows := make([]string, len(entry.Lists))
	for i, list := range entry.Lists {
		args = append(args, list)
		rows[i] = fmt.Sprintf("($1, $2, $3, $4, $%d)", len(args))
	}
	return tx.do(`INSERT INTO pull_lists (repository_id, number, changed_at, author, list) VALUES `+strings.Join(rows, ", "), args...)
}

// UnlistPull takes a pull request off every list.
func (tx *Tx) UnlistPull(id ThreadID) error {
	tx.step(`DELETE FROM listed_pulls WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
	return tx.do(`DELETE FROM pull_lists WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
}

// PullList is one list of one repository.
type PullList struct {
	RepositoryID int64
	Name         string
	// NotBy, unless empty, leaves out that author's pull requests.
	NotBy string
}

// ListPlace orders lists: by time, then number, then repository, all descending.
type ListPlace struct {
	ChangedAt time.Time
	Thread    ThreadID
}

// PullsAfter returns up to limit places of a list that follow one, or from its start after the zero place.
func (tx *Tx) PullsAfter(list PullList, after ListPlace, limit int) ([]ListPlace, error) {
	at, number := millis(after.ChangedAt), int64(after.Thread.Number)
	if after.ChangedAt.IsZero() {
		at = math.MaxInt64
	} else if list.RepositoryID < after.Thread.RepositoryID {
		number++
	}
	fields := func(p *ListPlace) []any {
		return []any{instant{&p.ChangedAt}, &p.Thread.RepositoryID, &p.Thread.Number}
	}
	return collect(tx, fields, `SELECT changed_at, repository_id, number FROM pull_lists
		WHERE list = $1 AND repository_id = $2 AND (changed_at, number) < ($3, $4) AND (author = '' OR author <> $5)
		ORDER BY changed_at DESC, number DESC LIMIT $6`, list.Name, list.RepositoryID, at, number, list.NotBy, limit)
}

// PullSummary returns that of a listed pull request, or ErrNotFound.
func (tx *Tx) PullSummary(id ThreadID) (string, error) {
	return value[string](tx, `SELECT summary FROM listed_pulls WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
}
