package fakejenkins

import (
	"encoding/json"
	"net/http"
	"strings"
)

// object is JSON on its way out.
type object map[string]any

// tree is the query parameter that chooses fields, as in "a,b[c,d]".
type tree map[string]tree

func writeObject(w http.ResponseWriter, r *http.Request, o object) {
	if text := r.URL.Query().Get("tree"); text != "" {
		chosen, rest := parseTree(text)
		if rest != "" || strings.Count(text, "[") != strings.Count(text, "]") {
			http.Error(w, "the tree is not well formed", http.StatusInternalServerError)
			return
		}
		o = chosen.prune(o)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(o)
}

// parseTree reads up to the bracket that closes its level.
func parseTree(text string) (t tree, rest string) {
	for t = (tree{}); text != "" && text[0] != ']'; text = strings.TrimPrefix(text, ",") {
		end := strings.IndexAny(text+",", ",[]")
		name := text[:end]
		if t[name], text = nil, text[end:]; strings.HasPrefix(text, "[") {
			t[name], text = parseTree(text[1:])
			text = strings.TrimPrefix(text, "]")
		}
	}
	return t, text
}

func (t tree) prune(o object) object {
	kept := object{}
	for name, value := range o {
		below, chosen := t[name]
		if !chosen && name != "_class" {
			continue
		}
		switch inner := value.(type) {
		case object:
			value = below.prune(inner)
		case []object:
			list := []object{}
			for _, element := range inner {
				list = append(list, below.prune(element))
			}
			value = list
		}
		kept[name] = value
	}
	return kept
}
