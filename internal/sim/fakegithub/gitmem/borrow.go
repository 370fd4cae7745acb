package gitmem

import (
	"encoding/hex"
	"fmt"
	"strings"
)

// Lender is a repository on disk, whose trees and files a Store reads as it needs them.
type Lender interface {
	// Objects is its directory of objects.
	Objects() string
	// Read returns the content of an object of that kind.
	Read(kind string, id ID) (body string, found bool)
}

// Borrow adds commits of the lender's, given parents first. A Store has one lender.
func (s *Store) Borrow(lender Lender, commits []Commit) {
	s.lender = lender
	for _, c := range commits {
		for _, parent := range c.Parents {
			c.generation = max(c.generation, s.commits[parent].generation+1)
		}
		s.commits[c.ID] = &c
	}
}

// tree is nil if there is no such tree.
func (s *Store) tree(id ID) Tree {
	if _, known := s.trees[id]; !known {
		if body, found := s.borrowed("tree", id); found {
			s.trees[id] = parseTree(body)
		}
	}
	return s.trees[id]
}

func (s *Store) borrowed(kind string, id ID) (string, bool) {
	if raw, err := hex.DecodeString(string(id)); s.lender == nil || err != nil || len(raw) != idBytes {
		return "", false
	}
	return s.lender.Read(kind, id)
}

const idBytes = 20

// parseTree reads entries of the form "mode name", a zero byte, and the id.
func parseTree(body string) Tree {
	tree := Tree{}
	for {
		head, rest, _ := strings.Cut(body, "\x00")
		mode, name, ok := strings.Cut(head, " ")
		if !ok || len(rest) < idBytes {
			return tree
		}
		tree[name], body = Entry{Mode(fmt.Sprintf("%06s", mode)), ID(hex.EncodeToString([]byte(rest[:idBytes])))}, rest[idBytes:]
	}
}
