// Package starter writes a project's first configuration.
package starter

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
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
	// Reports are the files that Test writes.
	Reports []string
	// Setup is a line of shell that comes before Test, and Cache the directories to keep.
	Setup string
	Cache []string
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

// Complete fills in from the checkout what the flags left out, and says what it guessed.
func (p *Project) Complete(ctx context.Context, dir string, out io.Writer) (err error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a directory; name a checkout, or give --repository owner/name", dir)
	}
	checkout := inspect(ctx, dir)
	files := os.DirFS(cmp.Or(checkout.Root, dir))
	p.Repository = strings.TrimPrefix(strings.TrimSpace(cmp.Or(p.Repository, checkout.Repository)), "https://github.com/")
	p.Branch = cmp.Or(p.Branch, checkout.Branch, "main")
	account, _, named := strings.Cut(p.Repository, "/")
	if !named {
		return errors.New("no repository: run this in a git checkout with a GitHub remote, or give --repository owner/name")
	}
	fmt.Fprintf(out, "Repository: %s, branch %s\n", p.Repository, p.Branch)
	if p.Test == "" {
		p.take(guessTest(files), out)
	}
	if p.Cache = guessCache(files); len(p.Cache) > 0 {
		fmt.Fprintf(out, "Cache: %s\n", strings.Join(p.Cache, ", "))
	}
	if len(p.Signers) > 0 {
		return nil
	}
	if p.Owners, err = codeowners.Read(files, account); err != nil {
		return err
	}
	if owners := p.Owners; owners != nil {
		for _, problem := range owners.Problems {
			fmt.Fprintf(out, "%s:%d: %s\n", owners.Name, problem.Line, problem.Text)
		}
		if len(owners.Rules) > 0 {
			fmt.Fprintf(out, "Signers: from %s\n", owners.Name)
			return nil
		}
		if len(owners.Problems) > 0 {
			return fmt.Errorf("%s has no valid line; mend it, or give --signer", owners.Name)
		}
	}
	p.Signers = []string{account}
	fmt.Fprintf(out, "Signers: %s, the repository's owner. If that is an organisation, put people or a team in its place\n", account)
	return nil
}

func (p *Project) take(g guess, out io.Writer) {
	if p.Test = g.command; p.Test == "" {
		fmt.Fprintln(out, "Tests: no build file suggests a command, so the stage fails until you write one")
		return
	}
	p.Setup = ccacheSetups[g.file]
	if g.report != "" {
		p.Reports = []string{g.report}
	}
	fmt.Fprintf(out, "Tests: `%s`, guessed from %s\n", p.Test, g.file)
	fmt.Fprintf(out, "Reports: %s\n", cmp.Or(g.report, "none, so the tests are read from the log"))
}
