package pydata

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func textsOf(values []Value) (texts []string, ok bool) {
	for _, v := range values {
		text, ok := v.(Str)
		if !ok {
			return nil, false
		}
		texts = append(texts, text.Text)
	}
	return texts, true
}

// join counts the result's size before it is made.
func (r *Reader) join(at Pos, parts []string, separator string) Str {
	for _, part := range parts {
		r.spend(1 + (len(part)+len(separator))/bytesPerStep)
	}
	return Str{at, strings.Join(parts, separator)}
}

// onTexts is a function of Python's whose arguments are all text. It returns nil for one that is not known.
func (r *Reader) onTexts(at Pos, name string, args []string) Value {
	first := r.join(at, args[:1], "").Text
	switch {
	case name == "os.path.join":
		for i := len(args) - 1; i > 0; i-- {
			if path.IsAbs(args[i]) {
				args = args[i:]
				break
			}
		}
		for i := range len(args) - 1 {
			args[i] = strings.TrimSuffix(args[i], "/")
		}
		return r.join(at, args, "/")
	case name == "re.match" && len(args) == 2:
		return r.match(at, first, args[1])
	case len(args) > 1:
		return nil
	case name == "re.compile":
		return Regexp{at, first}
	case name == "open":
		return openFile{at, first}
	case name == "os.path.basename":
		return Str{at, first[strings.LastIndex(first, "/")+1:]}
	case name == "os.path.dirname":
		return Str{at, first[:max(strings.LastIndex(first, "/"), 0)]}
	case (name == "os.path.abspath" || name == "os.path.realpath") && path.IsAbs(first):
		return Str{at, path.Clean(first)}
	}
	return nil
}

// match is re.match, with True in place of a match object.
func (r *Reader) match(at Pos, pattern, text string) Value {
	r.spend(20 + len(pattern) + len(pattern)*len(text)/(16*bytesPerStep))
	re, err := CompilePrefix(pattern)
	switch {
	case err != nil:
		return r.unreadable(at, "this regular expression", err.Error())
	case re.MatchString(text):
		return Bool{at, true}
	}
	return None{at}
}

// onText is a method of text. It returns nil for one that is not known.
func (r *Reader) onText(at Pos, text, name string, args []Value) Value {
	r.spend(len(text) / bytesPerStep)
	switch {
	case name == "format":
		format, fields := fromBraces(text)
		if strings.Join(fields, "") == "" {
			return r.percent(at, format, &List{Items: args, kind: tupleList})
		}
	case name == "join" && len(args) == 1:
		list := r.items(at, args[0])
		if parts, ok := textsOf(list.Items); ok && !list.shuffled {
			return r.join(at, parts, text)
		}
	case name == "split" && len(args) > 0:
		return r.split(at, text, args)
	}
	switch texts, ok := textsOf(args); {
	case !ok:
	case name == "lower" && len(texts) == 0:
		return Str{at, strings.ToLower(text)}
	case name == "upper" && len(texts) == 0:
		return Str{at, strings.ToUpper(text)}
	case name == "strip" && len(texts) == 0:
		return Str{at, strings.TrimSpace(text)}
	case name == "split":
		return r.textList(at, strings.Fields(text))
	case name == "startswith" && len(texts) == 1:
		return Bool{at, strings.HasPrefix(text, texts[0])}
	case name == "endswith" && len(texts) == 1:
		return Bool{at, strings.HasSuffix(text, texts[0])}
	case name == "replace" && len(texts) == 2 && texts[0] != "":
		return r.join(at, strings.Split(text, texts[0]), texts[1])
	}
	return nil
}

func (r *Reader) split(at Pos, text string, args []Value) Value {
	separator, _ := args[0].(Str)
	most, ok := append(args, Int{N: -1})[1].(Int)
	if separator.Text == "" || !ok {
		return nil
	}
	if most.N < 0 {
		most.N = len(text)
	}
	return r.textList(at, strings.SplitN(text, separator.Text, most.N+1))
}

func (r *Reader) textList(at Pos, texts []string) *List {
	r.spend(len(texts))
	return &List{Pos: at, Items: lists.Map(texts, func(text string) Value { return Str{at, text} })}
}

var (
	percentField = regexp.MustCompile(`(?s)%.?`)
	braceField   = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}?|%`)
)

// percent knows %s, %d and %%. It returns an Unknown for anything else.
func (r *Reader) percent(at Pos, format string, operand Value) Value {
	r.spend(len(format) / 4)
	args := []Value{operand}
	if tuple, ok := operand.(*List); ok && tuple.kind == tupleList {
		args = tuple.Items
	}
	rest, ok := args, true
	text := percentField.ReplaceAllStringFunc(format, func(field string) string {
		if field == "%%" {
			return "%"
		}
		if len(rest) > 0 {
			next := rest[0]
			rest = rest[1:]
			if text, isText := next.(Str); isText && field == "%s" {
				return r.join(at, []string{text.Text}, "").Text
			} else if n, isNumber := next.(Int); isNumber && (field == "%s" || field == "%d") {
				return strconv.Itoa(n.N)
			}
		}
		ok = false
		return ""
	})
	if !ok || len(rest) > 0 {
		return r.unknownFrom(at, "this format", args...)
	}
	return Str{at, text}
}

// fromBraces rewrites "{a}" as "%s", and returns what stood in the braces.
func fromBraces(text string) (format string, fields []string) {
	format = braceField.ReplaceAllStringFunc(text, func(field string) string {
		switch field {
		case "{{", "}}":
			return field[:1]
		case "%":
			return "%%"
		}
		fields = append(fields, strings.TrimSuffix(field[1:], "}"))
		return "%s"
	})
	return format, fields
}
