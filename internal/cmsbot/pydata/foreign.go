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
	if len(lines) == 1 && len(block) == 1 && definesNothing(block[0]) {
		return &syntaxError{block[0].at.Line, "its one line defines nothing, as when a link is checked out as text"}
	}
	return nil
}

func definesNothing(st *stmt) bool {
	isBare := st.kind == assignStmt && len(st.targets) == 0
	return st.kind == unreadStmt || isBare && st.value.kind != callExpr && st.value.kind != constantExpr
}
