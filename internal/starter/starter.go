// Package starter writes a project's first configuration.
package starter

import (
	"bytes"
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/codeowners"
)

// SchemaFile is where the configuration tells editors to find its schema.
const SchemaFile = "pleasetest.schema.json"

// Project is what the configuration is made from.
type Project struct {
	Repository, Branch string
	// Test is a shell command. Without one, the stage fails and says what to do.
	Test string
	// Owners, if there is such a file, give the categories. Otherwise Signers sign for everything.
	Owners  *codeowners.File
	Signers []string
}

//go:embed starter.yaml.tmpl
var layoutText string

var layout = template.Must(template.New("").Funcs(template.FuncMap{"text": yamlText, "list": yamlList}).Parse(layoutText))

// Configuration returns the text of a valid configuration.
func (p Project) Configuration() ([]byte, error) {
	view := struct {
		Project
		ownership
		Schema string
	}{Project: p, Schema: SchemaFile}
	if p.Owners != nil {
		view.ownership = ownershipOf(p.Owners.Rules)
	}
	var text bytes.Buffer
	if err := layout.Execute(&text, view); err != nil {
		return nil, err
	}
	if _, err := config.Parse("the new file", text.Bytes()); err != nil {
		return nil, fmt.Errorf("the configuration would not be valid, so none is written:\n%w", err)
	}
	return text.Bytes(), nil
}

var (
	needsNoQuotes = regexp.MustCompile(`^[A-Za-z][\w./-]*( [\w./&-]+)*$`)
	yamlKeyword   = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

func yamlText(text string) string {
	if needsNoQuotes.MatchString(text) && !yamlKeyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text) // YAML's escapes include Go's
}

func yamlList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = yamlText(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
