package report

import "strings"

// logLevel is the severity that a logging library puts before a message.
type logLevel int

const (
	levelNone logLevel = iota
	// levelInfo is any level below an error.
	levelInfo
	levelError
	// levelFatal is glog's, which ends the program.
	levelFatal
)

func (l logLevel) rank() rank {
	return [...]rank{levelError: rankError, levelFatal: rankCause}[l]
}

func levelNamed(word string) logLevel {
	switch word {
	case "TRACE", "DEBUG", "INFO", "WARN", "WARNING", "debug", "info", "warn":
		return levelInfo
	case "ERROR", "FATAL", "CRITICAL", "SEVERE", "error":
		return levelError
	}
	// glog writes a letter and the date, as in E0304.
	if len(word) < len("E304") || leading(word[1:], digits) != len(word)-1 {
		return levelNone
	}
	switch word[0] {
	case 'I', 'W':
		return levelInfo
	case 'E':
		return levelError
	case 'F':
		return levelFatal
	}
	return levelNone
}

// withoutLogPrefix drops what a logging library puts before a message: fields in brackets, a level, a date and a time.
func withoutLogPrefix(line string) (message string, level logLevel) {
	message = line
	for range 8 {
		field, rest := firstLogField(message)
		if field == "" {
			break
		}
		word, after, _ := strings.Cut(strings.Trim(field, "[]: "), " ")
		// Without a time after it, E501 is a linter's code.
		if named := levelNamed(word); level == levelNone && named != levelNone && (leading(word[1:], digits) == 0 || timeLength(after) > 0) {
			level = named
		}
		message = strings.TrimLeft(rest, " :|")
	}
	if message == "" && level == levelError {
		return line, levelNone
	}
	return message, level
}

// firstLogField splits off the first field of a log prefix, or returns an empty one.
func firstLogField(text string) (field, rest string) {
	const maxFieldBytes = 120
	if text == "" {
		return "", ""
	}
	head := text[:min(len(text), maxFieldBytes)]
	word, after, _ := strings.Cut(head, " ")
	n := 0
	switch {
	case head[0] == '[':
		n = strings.IndexByte(head, ']') + 1
	case head[0] == '(':
		n = strings.IndexByte(head, ')') + 1
	case head[0] <= '9':
		if leading(word, digits+"-/:.,+TZ") == len(word) && (word == "-" || strings.Count(word, ":") > 1 || strings.ContainsAny(word, "-/")) {
			n = len(word)
		}
	case head[0] > 'Z' || levelNamed(strings.TrimSuffix(word, ":")) == levelNone:
	case leading(word[1:], digits) == 0:
		n = len(word)
	case timeLength(after) > 0:
		n = strings.IndexByte(head, ']') + 1
	}
	return text[:n], text[n:]
}
