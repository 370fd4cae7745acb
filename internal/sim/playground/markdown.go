package playground

import (
	"html"
	"html/template"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
)

var converter = goldmark.New(
	goldmark.WithExtensions(extension.Linkify, extension.Strikethrough,
		// The default is a style attribute, which the content security policy forbids.
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
	// A lower number goes before goldmark's own renderer, at 1000.
	goldmark.WithRendererOptions(goldhtml.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(sanitizer{}, 0))),
)

// markdown renders a comment as GitHub would, but with little HTML and no images.
func markdown(source string) (template.HTML, error) {
	var out strings.Builder
	err := converter.Convert([]byte(source), &out)
	return template.HTML(out.String()), err
}

var (
	htmlComment = regexp.MustCompile(`(?s)<!--.*?-->`)
	// These match escaped text. The comment's container ends any of the first that is
	// left open, but a browser would carry an open <code> on through the page.
	allowedTag  = regexp.MustCompile(`&lt;(/?(?:details|summary|sub))&gt;`)
	allowedCode = regexp.MustCompile(`&lt;code&gt;([^<]*?)&lt;/code&gt;`)
	entity      = regexp.MustCompile(`&amp;(#?\w+;)`)
)

// sanitize escapes all of some HTML, and then restores the tags that the bot writes.
func sanitize(raw []byte) string {
	text := html.EscapeString(htmlComment.ReplaceAllString(string(raw), ""))
	text = allowedCode.ReplaceAllString(allowedTag.ReplaceAllString(text, "<$1>"), "<code>$1</code>")
	return entity.ReplaceAllString(text, "&$1")
}

// sanitizer renders the nodes that could bring markup or outside content into a page.
type sanitizer struct{}

func (sanitizer) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	registry.Register(ast.KindHTMLBlock, renderHTML)
	registry.Register(ast.KindRawHTML, renderHTML)
	// An image leaves its description.
	registry.Register(ast.KindImage, func(util.BufWriter, []byte, ast.Node, bool) (ast.WalkStatus, error) {
		return ast.WalkContinue, nil
	})
}

func renderHTML(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering {
		return ast.WalkContinue, nil
	}
	var raw []byte
	switch node := node.(type) {
	case *ast.RawHTML:
		raw = node.Segments.Value(source)
	case *ast.HTMLBlock:
		if raw = node.Lines().Value(source); node.HasClosure() {
			raw = append(raw, node.ClosureLine.Value(source)...)
		}
	}
	_, err := w.WriteString(sanitize(raw))
	return ast.WalkSkipChildren, err
}
