package forge

import (
	"encoding/json"

	fast "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lenient spares the checks that encoding/json does not make either.
var lenient = fast.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// decode picks a few fields out of GitHub's large objects, in one pass where
// encoding/json takes two slow ones. Faulty input goes to encoding/json after all,
// which reads on past a field of the wrong type, and whose errors callers know.
func decode(data []byte, into any) error {
	if fast.Unmarshal(data, into, lenient) == nil {
		return nil
	}
	return json.Unmarshal(data, into)
}
