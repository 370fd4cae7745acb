// Package gitmem keeps real git objects in memory, with the ids that git itself
// would give them, and computes histories, diffs and merges without a process.
// A Store is not safe for concurrent use.
package gitmem

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// ID is an object's SHA-1 in hexadecimal.
type ID string

// Mode is a tree entry's mode, as GitHub's API prints it.
type Mode string

// The modes that a tree entry can have.
const (
	Regular    Mode = "100644"
	Executable Mode = "100755"
	Symlink    Mode = "120000"
	Submodule  Mode = "160000"
	Directory  Mode = "040000"
)

// Entry is what a path holds. The zero Entry means that the path is absent.
type Entry struct {
	Mode Mode
	ID   ID
}

// Tree maps the names in one directory to their entries.
type Tree map[string]Entry

// Commit is a commit whose author and committer are the same person.
type Commit struct {
	ID      ID
	Tree    ID
	Parents []ID
	Name    string
	Email   string
	Time    time.Time
	Message string

	generation int // greater than that of every ancestor
}

type object struct {
	id         ID
	kind, body string
}

func (o object) encode() []byte {
	return fmt.Appendf(nil, "%s %d\x00%s", o.kind, len(o.body), o.body)
}

// Store holds the objects of a repository and its forks. Nothing is ever removed.
type Store struct {
	objects []object // in order of creation, so that exports can be incremental
	index   map[ID]int
	trees   map[ID]Tree
	commits map[ID]*Commit
	lender  Lender
}

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{index: map[ID]int{}, trees: map[ID]Tree{}, commits: map[ID]*Commit{}}
}

func (s *Store) put(kind, body string) ID {
	o := object{kind: kind, body: body}
	sum := sha1.Sum(o.encode())
	o.id = ID(hex.EncodeToString(sum[:]))
	if _, known := s.index[o.id]; !known {
		s.index[o.id] = len(s.objects)
		s.objects = append(s.objects, o)
	}
	return o.id
}

// PutBlob stores a file's content.
func (s *Store) PutBlob(content string) ID { return s.put("blob", content) }

// Blob returns a stored file's content.
func (s *Store) Blob(id ID) (string, bool) {
	i, known := s.index[id]
	if !known {
		return s.borrowed("blob", id)
	}
	if s.objects[i].kind != "blob" {
		return "", false
	}
	return s.objects[i].body, true
}

// Content returns what git compares for an entry: a file's bytes, a link's
// target, or a line naming a submodule's commit.
func (s *Store) Content(e Entry) string {
	if e.Mode == Submodule {
		return "Subproject commit " + string(e.ID) + "\n"
	}
	content, _ := s.Blob(e.ID)
	return content
}

// Tree returns a stored tree, which must not be changed.
func (s *Store) Tree(id ID) (Tree, bool) {
	tree := s.tree(id)
	return tree, tree != nil
}

// Names lists a tree in git's order, where a directory sorts as "name/".
func (t Tree) Names() []string {
	key := func(name string) string {
		if t[name].Mode == Directory {
			return name + "/"
		}
		return name
	}
	return slices.SortedFunc(maps.Keys(t), func(a, b string) int { return strings.Compare(key(a), key(b)) })
}

func (s *Store) putTree(tree Tree) ID {
	var body []byte
	for _, name := range tree.Names() {
		entry := tree[name]
		body = append(body, strings.TrimPrefix(string(entry.Mode), "0")+" "+name+"\x00"...)
		body, _ = hex.AppendDecode(body, []byte(entry.ID)) // Edit has checked the id
	}
	id := s.put("tree", string(body))
	s.trees[id] = tree
	return id
}

// Commit returns a stored commit, or nil. It must not be changed.
func (s *Store) Commit(id ID) *Commit { return s.commits[id] }

// PutCommit stores a commit, whose tree and parents must be in the store already.
func (s *Store) PutCommit(c Commit) ID {
	var body strings.Builder
	fmt.Fprintf(&body, "tree %s\n", c.Tree)
	for _, parent := range c.Parents {
		fmt.Fprintf(&body, "parent %s\n", parent)
		c.generation = max(c.generation, s.commits[parent].generation+1)
	}
	c.Time = c.Time.UTC().Truncate(time.Second)
	signature := fmt.Sprintf("%s <%s> %d +0000", c.Name, c.Email, c.Time.Unix())
	fmt.Fprintf(&body, "author %s\ncommitter %s\n\n%s\n", signature, signature, c.Message)
	c.ID = s.put("commit", body.String())
	s.commits[c.ID] = &c
	return c.ID
}

// PutTag stores an annotated tag of a commit. Its message is its name.
func (s *Store) PutTag(name string, commit ID, tagger, email string, at time.Time) ID {
	return s.put("tag", fmt.Sprintf("object %s\ntype commit\ntag %s\ntagger %s <%s> %d +0000\n\n%[2]s\n", commit, name, tagger, email, at.Unix()))
}

// ancestors returns a commit and all that it descends from; nothing for an unknown id.
func (s *Store) ancestors(id ID) map[ID]*Commit {
	seen := map[ID]*Commit{}
	for todo := []ID{id}; len(todo) > 0; todo = todo[1:] {
		if commit := s.commits[todo[0]]; commit != nil && seen[commit.ID] == nil {
			seen[commit.ID] = commit
			todo = append(todo, commit.Parents...)
		}
	}
	return seen
}

func olderFirst(a, b *Commit) int {
	return cmp.Or(cmp.Compare(a.generation, b.generation), cmp.Compare(a.ID, b.ID))
}

// MergeBase returns a best common ancestor of two commits, or nil if they have none.
func (s *Store) MergeBase(a, b ID) *Commit {
	var best *Commit
	ofA := s.ancestors(a)
	for id, commit := range s.ancestors(b) {
		if ofA[id] != nil && (best == nil || olderFirst(best, commit) < 0) {
			best = commit
		}
	}
	return best
}

// Between lists the commits that head has and base lacks, parents first.
func (s *Store) Between(base, head ID) []*Commit {
	commits := s.ancestors(head)
	for id := range s.ancestors(base) {
		delete(commits, id)
	}
	return slices.SortedFunc(maps.Values(commits), olderFirst)
}
