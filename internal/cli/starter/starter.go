// Package starter writes a project's first configuration.
package starter

import (
	"bytes"
	_ "embed"
	"fmt"
	"text/template"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cli/codeowners"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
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

var layout = template.Must(template.New("").Funcs(template.FuncMap{"text": yamlfile.Text, "list": yamlfile.List}).Parse(layoutText))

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
