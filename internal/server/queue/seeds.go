package queue

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// seedLife is how long a seed is kept that no job is offered.
const seedLife = 14 * 24 * time.Hour

// seed is the cache that a job of an integration build left. Its file is one line of JSON and
// then the archive, so that one rename replaces both, and a reader has either whole.
type seed struct {
	Version string `json:"version"`
	// Started is when the build did.
	Started time.Time  `json:"started"`
	Run     ci.RunSpec `json:"run"`
	Secrets []string   `json:"secrets,omitempty"`
	Recipe  string     `json:"recipe"`
	Shard   int        `json:"shard,omitempty"`

	id string
	// offset and size are the archive's.
	offset, size int64
}

// seedFiles are in a directory for each product. A file's time is that of its last use. The database knows
// nothing of them, so they can be deleted at any time.
type seedFiles struct {
	dir   string
	limit int64
}

func (q *Queue) seeds() seedFiles {
	return seedFiles{filepath.Join(q.options.DataDir, "caches"), q.storage().MaxCacheBytes}
}

func (f seedFiles) open(product, id string) (seed, *os.File, error) {
	file, err := os.OpenInRoot(filepath.Join(f.dir, product), id)
	if err != nil {
		return seed{}, nil, err
	}
	s := seed{id: id}
	line, lineErr := bufio.NewReader(io.LimitReader(file, protocol.MaxMessageBytes)).ReadBytes('\n')
	info, statErr := file.Stat()
	if err := errors.Join(lineErr, statErr, json.Unmarshal(line, &s)); err != nil {
		return seed{}, nil, errors.Join(fmt.Errorf("%s: %w", file.Name(), err), file.Close())
	}
	s.offset, s.size = int64(len(line)), info.Size()-int64(len(line))
	return s, file, nil
}

func (f seedFiles) read(product, id string) (seed, error) {
	s, file, err := f.open(product, id)
	if err != nil {
		return s, err
	}
	return s, file.Close()
}

// list returns those that can be read, even with an error.
func (f seedFiles) list(product string) (seeds []seed, problems error) {
	entries, err := os.ReadDir(filepath.Join(f.dir, product))
	if !errors.Is(err, fs.ErrNotExist) {
		problems = err
	}
	for _, entry := range entries {
		if s, err := f.read(product, entry.Name()); err == nil {
			seeds = append(seeds, s)
		} else if !errors.Is(err, fs.ErrNotExist) {
			problems = errors.Join(problems, err)
		}
	}
	return seeds, problems
}

func (f seedFiles) touch(product, id string) {
	_ = os.Chtimes(filepath.Join(f.dir, product, id), time.Time{}, time.Now()) // at worst it goes sooner
}

// save writes to file until the archive is whole. It keeps a later build's seed.
func (f seedFiles) save(product string, s seed, archive io.Reader, stated int64, file *partialFile) error {
	tooLarge := fmt.Errorf("%w: it is over the server's limit of %d bytes (storage.max_caches)", protocol.ErrTooLarge, f.limit)
	if err := file.receive(io.MultiReader(strings.NewReader(encode(s)+"\n"), archive), stated, f.limit, tooLarge); err != nil {
		return err
	}
	if kept, err := f.read(product, s.id); err == nil && kept.Started.After(s.Started) {
		return nil
	}
	defer f.touch(product, s.id)
	return file.moveTo(filepath.Join(f.dir, product, s.id))
}

type seedFile struct {
	path string
	fs.FileInfo
}

// byLastUse lists all of them, the latest first.
func (f seedFiles) byLastUse() (all []seedFile) {
	eachFile(func(path string, info fs.FileInfo) { all = append(all, seedFile{path, info}) }, f.dir+string(filepath.Separator))
	slices.SortFunc(all, func(a, b seedFile) int { return b.ModTime().Compare(a.ModTime()) })
	return all
}

// trimSeeds removes the least recently used. A runner that is fetching one has it open, and gets all of it.
func (q *Queue) trimSeeds(ctx context.Context) error {
	cutoff, problems := store.Get(ctx, q.store, func(tx *store.Tx) (time.Time, error) { return filesOlderThan(tx, seedLife), nil })
	if problems != nil {
		return problems
	}
	var total int64
	seeds := q.seeds()
	for _, file := range seeds.byLastUse() {
		if total += file.Size(); total > seeds.limit || file.ModTime().Before(cutoff) {
			problems = errors.Join(problems, q.remove(file.path))
		}
	}
	return problems
}
