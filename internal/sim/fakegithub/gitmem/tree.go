package gitmem

import (
	"encoding/hex"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Lookup returns the entry at a slash-separated path, or the zero Entry.
func (s *Store) Lookup(tree ID, path string) Entry {
	entry := Entry{Directory, tree}
	for name := range strings.SplitSeq(path, "/") {
		entry = s.tree(entry.ID)[name]
	}
	return entry
}

// Walk yields every path under a tree, each directory before what it holds.
func (s *Store) Walk(tree ID) iter.Seq2[string, Entry] {
	return func(yield func(string, Entry) bool) { s.walk(tree, "", yield) }
}

func (s *Store) walk(id ID, prefix string, yield func(string, Entry) bool) bool {
	tree := s.tree(id)
	for _, name := range tree.Names() {
		entry := tree[name]
		if !yield(prefix+name, entry) {
			return false
		}
		if entry.Mode == Directory && !s.walk(entry.ID, prefix+name+"/", yield) {
			return false
		}
	}
	return true
}

// Edit returns the tree with the given paths set; the zero Entry deletes one.
// The empty ID stands for the empty tree.
func (s *Store) Edit(tree ID, edits map[string]Entry) (ID, error) {
	for path, entry := range edits {
		if err := checkEdit(path, entry); err != nil {
			return "", err
		}
	}
	edited, err := s.edit(tree, edits)
	if err != nil {
		return "", err
	}
	return s.putTree(edited), nil
}

func checkEdit(path string, entry Entry) error {
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." || strings.EqualFold(name, ".git") || strings.Contains(name, "\x00") {
			return fmt.Errorf("git cannot store the path %q", path)
		}
	}
	if entry == (Entry{}) {
		return nil
	}
	if !slices.Contains([]Mode{Regular, Executable, Symlink, Submodule}, entry.Mode) {
		return fmt.Errorf("%s: %q is not a file mode", path, entry.Mode)
	}
	if raw, err := hex.DecodeString(string(entry.ID)); err != nil || len(raw) != idBytes {
		return fmt.Errorf("%s: %q is not an object id", path, entry.ID)
	}
	return nil
}

func (s *Store) edit(id ID, edits map[string]Entry) (Tree, error) {
	tree := Tree{}
	maps.Copy(tree, s.tree(id))
	below := map[string]map[string]Entry{}
	files := Tree{}
	for path, entry := range edits {
		name, rest, nested := strings.Cut(path, "/")
		switch {
		case nested && below[name] == nil:
			below[name] = map[string]Entry{rest: entry}
		case nested:
			below[name][rest] = entry
		case entry == Entry{}:
			delete(tree, name)
		default:
			files[name] = entry
		}
	}
	for name, nested := range below {
		if err := s.editDirectory(tree, name, nested); err != nil {
			return nil, err
		}
	}
	for name, entry := range files {
		if tree[name].Mode == Directory {
			return nil, fmt.Errorf("%q would be both a file and a directory", name)
		}
		tree[name] = entry
	}
	return tree, nil
}

func (s *Store) editDirectory(parent Tree, name string, edits map[string]Entry) error {
	old, exists := parent[name]
	tree, err := s.edit(old.ID, edits)
	switch {
	case err != nil:
		return err
	case exists && old.Mode != Directory:
		if len(tree) > 0 {
			return fmt.Errorf("%q would be both a file and a directory", name)
		}
	case len(tree) == 0:
		delete(parent, name)
	default:
		parent[name] = Entry{Directory, s.putTree(tree)}
	}
	return nil
}
