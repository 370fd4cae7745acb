package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot/pages"
	"github.com/pleasetest/pleasetest/internal/server/web"
)

const promisedFile = "testdata/promised.txt"

var release = flag.Bool("release", false, "add all that is offered now to "+promisedFile)

// TestWhatWasReleasedIsStillThere guards names and signatures. What they mean is for other tests.
func TestWhatWasReleasedIsStillThere(t *testing.T) {
	offered := slices.Concat(commandLines(), routeLines(), keyLines(t))
	for _, dir := range []string{"bot", "commands", "config", "labels", "internal/api", "internal/protocol"} {
		offered = append(offered, declarationLines(t, dir)...)
	}
	text, err := os.ReadFile(promisedFile)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range promised {
		if !slices.Contains(offered, line) {
			t.Errorf("this was released, and is gone or changed: %s", line)
		}
	}
	if *release {
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, offered...))))
		if err := os.WriteFile(promisedFile, []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func commandLines() (lines []string) {
	walkCommands(newRootCommand(), func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		lines = append(lines, "command "+cmd.CommandPath())
		cmd.NonInheritedFlags().VisitAll(func(f *pflag.Flag) {
			names := append([]string{"--" + f.Name}, f.Annotations[variableAnnotation]...)
			if f.Shorthand != "" {
				names = append(names, "-"+f.Shorthand)
			}
			for _, name := range names {
				lines = append(lines, "command "+cmd.CommandPath()+" "+name)
			}
		})
	})
	return lines
}

func routeLines() (lines []string) {
	for _, pattern := range web.Patterns(web.New(web.Options{Extension: pages.Extension{}})) {
		lines = append(lines, "route "+pattern)
	}
	return lines
}

type schemaNode struct {
	Properties, Definitions map[string]schemaNode
	AllOf, AnyOf, OneOf     []schemaNode
}

func keyLines(t *testing.T) (lines []string) {
	var root schemaNode
	if err := json.Unmarshal(config.Schema(), &root); err != nil {
		t.Fatal(err)
	}
	var visit func(prefix string, node schemaNode)
	visit = func(prefix string, node schemaNode) {
		for key, child := range node.Properties {
			lines = append(lines, "key "+prefix+key)
			visit(prefix+key+".", child)
		}
		for name, child := range node.Definitions {
			visit(name+".", child)
		}
		for _, child := range slices.Concat(node.AllOf, node.AnyOf, node.OneOf) {
			visit(prefix, child)
		}
	}
	visit("", root)
	return lines
}

// declarations gathers a package's exported names. Of an internal one only the wire format is promised.
type declarations struct {
	pkg      string
	wireOnly bool
	lines    []string
}

func declarationLines(t *testing.T, dir string) []string {
	d := declarations{pkg: filepath.Base(dir), wireOnly: strings.HasPrefix(dir, "internal/")}
	paths, err := filepath.Glob(filepath.Join("../..", dir, "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.FileExports(file)
		ast.Inspect(file, d.visit)
	}
	return d.lines
}

func (d *declarations) add(kind, format string, args ...any) {
	if d.wireOnly == (kind == "wire") {
		d.lines = append(d.lines, strings.TrimSpace(kind+" "+d.pkg+"."+fmt.Sprintf(format, args...)))
	}
}

func (d *declarations) visit(node ast.Node) (descend bool) {
	switch node := node.(type) {
	case *ast.FuncDecl:
		receiver := typesOf(node.Recv)
		if node.Recv == nil || ast.IsExported(strings.TrimLeft(receiver, "(*")) {
			d.add("go", "%s%s%s %s", strings.TrimPrefix(receiver, "()"), node.Name, typesOf(node.Type.Params), typesOf(node.Type.Results))
		}
	case *ast.ValueSpec:
		for i, name := range node.Names {
			d.add("go", "%s", name)
			if i < len(node.Values) && isWireValue(name.Name, node.Values[i]) {
				d.add("wire", "%s = %s", name, types.ExprString(node.Values[i]))
			}
		}
	case *ast.TypeSpec:
		d.addType(node)
	default:
		return true
	}
	return false
}

func isWireValue(name string, value ast.Expr) bool {
	literal, isLiteral := value.(*ast.BasicLit)
	return isLiteral && literal.Kind == token.STRING || strings.HasPrefix(name, "Route")
}

func (d *declarations) addType(spec *ast.TypeSpec) {
	structure, isStruct := spec.Type.(*ast.StructType)
	if !isStruct {
		d.add("go", "%s %s", spec.Name, types.ExprString(spec.Type))
		return
	}
	d.add("go", "%s struct", spec.Name)
	for _, field := range structure.Fields.List {
		for _, name := range field.Names {
			d.add("go", "%s.%s %s", spec.Name, name, types.ExprString(field.Type))
		}
		if field.Tag != nil {
			tag, _ := strconv.Unquote(field.Tag.Value) // the parser has checked it
			if key, _, _ := strings.Cut(reflect.StructTag(tag).Get("json"), ","); key != "-" {
				d.add("wire", "%s.%s", spec.Name, key)
			}
		}
	}
}

// typesOf leaves out the names, which no caller depends on.
func typesOf(fields *ast.FieldList) string {
	var list []string
	if fields != nil {
		for _, field := range fields.List {
			list = append(list, slices.Repeat([]string{types.ExprString(field.Type)}, max(1, len(field.Names)))...)
		}
	}
	return "(" + strings.Join(list, ", ") + ")"
}
