package pydata

import "slices"

// neverFirst are marks with which no Python statement starts.
var neverFirst = []string{"<", "<<", ">", ">>", "=", "==", "/", "//", "|", "%", "&", ",", ":", "!"}

// foreignText finds what is not Python at all. Python would refuse the whole file, and
// the lines around it, such as both sides of a merge conflict, do not mean what they say.
func foreignText(lines []logicalLine, block []*stmt) *syntaxError {
	for _, line := range lines {
		if first := line.tokens[0]; first.kind == markToken && slices.Contains(neverFirst, first.text) {
			return &syntaxError{first.line, "no statement starts with " + first.text + ", but the marks of a merge conflict or a comment in another language may"}
		}
	}
	if len(block) > 0 && !slices.ContainsFunc(block, isMeaningful) {
		return &syntaxError{block[0].at.Line, "it defines nothing, as when a link is checked out as text"}
	}
	return nil
}

// signsOfCode are tokens that a path or a line of prose lacks.
var signsOfCode = []string{"=", "(", "import", "class"}

func isMeaningful(st *stmt) bool {
	switch {
	case st.kind == unreadStmt:
		return slices.ContainsFunc(st.lines, func(line logicalLine) bool {
			return slices.ContainsFunc(line.tokens, func(t token) bool { return slices.Contains(signsOfCode, t.text) })
		})
	case st.kind == assignStmt && len(st.targets) == 0:
		return st.value.kind == callExpr || st.value.kind == constantExpr
	}
	return true
}
