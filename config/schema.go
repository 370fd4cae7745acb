package config

import (
	"encoding/json"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// Schema returns a JSON Schema of the file, for editors. It knows keys and
// the shapes of values; only Parse knows whether they make sense together.
func Schema() []byte {
	schema := yamlfile.SchemaOf[rawFile]()
	schema.Title, schema.Type, schema.Required = "pleasetest configuration", []string{"object"}, []string{"repositories"}
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		panic(err) // the schema is a plain tree
	}
	return append(text, '\n')
}
