package contract

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
)

var loadGraphQL = sync.OnceValues(func() (*ast.Schema, error) {
	text, err := os.ReadFile(filepath.Join(os.Getenv(variable), "schema.graphql"))
	if err != nil {
		return nil, err
	}
	return gqlparser.LoadSchema(&ast.Source{Input: string(text)})
})

// checkQuery holds a request to the GraphQL API against its schema.
func checkQuery(body []byte) (problems []string) {
	var request struct{ Query string }
	schema, err := loadGraphQL()
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if err != nil {
		return []string{err.Error()}
	}
	_, faults := gqlparser.LoadQueryWithRules(schema, request.Query, nil)
	for _, fault := range faults {
		problems = append(problems, fault.Message)
	}
	return problems
}
