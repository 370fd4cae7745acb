package playground

import (
	"regexp"
	"strings"
	"testing"
)

func TestMarkdownKeepsFoldsAndLeavesOtherHTMLAsText(t *testing.T) {
	for source, want := range map[string]string{
		"<details><summary>Of <code>a &amp; &lt;b&gt;</code></summary>\n\n**x**\n\n</details>": "<details><summary>Of <code>a &amp; &lt;b&gt;</code></summary>\n<p><strong>x</strong></p>\n</details>",
		"one\ntwo <sub>small</sub>\n\n<!-- key\n-->":                                           "<p>one<br>\ntwo <sub>small</sub></p>",
		"<script>alert(1)</script>":                                                            "&lt;script&gt;alert(1)&lt;/script&gt;",
		`<details open ontoggle="x">`:                                                          "&lt;details open ontoggle=&#34;x&#34;&gt;",
		"</div></li> <code>":                                                                   "&lt;/div&gt;&lt;/li&gt; &lt;code&gt;",
		"a <img src=x> ![picture](/x.png)":                                                     "<p>a &lt;img src=x&gt; picture</p>",
		"`<details>` and &lt;details&gt;":                                                      "<p><code>&lt;details&gt;</code> and &lt;details&gt;</p>",
		"[a](javascript:alert(1)) <javascript:go>":                                             `<p><a href="">a</a> <a href="">javascript:go</a></p>`,
		"| n |\n|--:|": "<table>\n<thead>\n<tr>\n<th align=\"right\">n</th>\n</tr>\n</thead>\n</table>",
	} {
		got, err := markdown(source)
		if err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("%q:\n got %q, %v\nwant %q", source, got, err, want)
		}
	}
}

func FuzzMarkdownWritesOnlyKnownTags(f *testing.F) {
	known := regexp.MustCompile(`</?(p|br|hr|h[1-6]|em|strong|del|code|pre|blockquote|ul|ol|li|a|table|thead|tbody|tr|th|td|details|summary|sub)` +
		`( (href|title|class|align|start)="[^"<>]*")*>`)
	for _, seed := range []string{"<details>\n<b>", "<!-- a --><i>", "[a](b \"<c>\")", "```a\"><b>\n<i>", "<sub><code><x></code>", "3. www.a.example/<b>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		got, err := markdown(source)
		if err != nil || strings.Contains(known.ReplaceAllString(string(got), ""), "<") {
			t.Errorf("%q gives %q, %v", source, got, err)
		}
	})
}
