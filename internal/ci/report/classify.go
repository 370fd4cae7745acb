package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// ruleSet has a bit for each demotion, and then one for each rule.
type ruleSet uint64

type key struct {
	text string
	// rules are tried wherever the text is, and words only where it is a word of its own.
	rules, words ruleSet
}

const keyStart = 3

// keysByStart finds keys by a hash of their first three letters.
var keysByStart = indexKeys()

func hashStart(a, b, c byte) uint16 {
	const lower = 0x20
	return (uint16(a|lower)<<9 ^ uint16(b|lower)<<5 ^ uint16(c|lower)) % (1 << 14)
}

func indexKeys() *[1 << 14][]key {
	keys := map[string]key{}
	for i, rule := range slices.Concat(demotions, rules) {
		for _, text := range rule.keys {
			k := keys[text]
			if k.text = text; rule.pattern == nil {
				k.words |= 1 << i
			} else {
				k.rules |= 1 << i
			}
			keys[text] = k
		}
	}
	var index [1 << 14][]key
	for text, k := range keys {
		hash := hashStart(text[0], text[1], text[2])
		index[hash] = append(index[hash], k)
	}
	return &index
}

// startsKey says which of keysByStart have any, in a table that fits the processor's cache.
var startsKey = func() (has [len(keysByStart)]bool) {
	for hash, keys := range keysByStart {
		has[hash] = len(keys) > 0
	}
	return has
}()

// nextKeyStart returns the next place at which a key may start, or -1.
func nextKeyStart(line string, from int) int {
	for rest := line[from:]; len(rest) >= keyStart; rest = rest[1:] {
		if startsKey[hashStart(rest[0], rest[1], rest[2])] {
			return len(line) - len(rest)
		}
	}
	return -1
}

// candidates returns the rules whose keys are in a line, and where the first key is.
func candidates(line string) (set ruleSet, first int) {
	for i := nextKeyStart(line, 0); i >= 0; i = nextKeyStart(line, i+1) {
		for _, key := range keysByStart[hashStart(line[i], line[i+1], line[i+2])] {
			end := i + len(key.text)
			if end > len(line) || line[end-1]|0x20 != key.text[len(key.text)-1]|0x20 || !strings.EqualFold(line[i:end], key.text) || inFlagOrPath(line, i) {
				continue
			}
			if set == 0 {
				first = i
			}
			if set |= key.rules; key.words != 0 && isWord(line, i, end) {
				set |= key.words
			}
		}
	}
	return set, first
}

// inFlagOrPath spares the patterns the long command lines of a build, with their -Werror and /cuda/.
func inFlagOrPath(line string, at int) bool {
	before := line[:at]
	return strings.HasSuffix(before, "/") || strings.HasSuffix(before, "-W") || strings.HasSuffix(before, "-Wno-")
}

func isWord(line string, start, end int) bool {
	return (start == 0 || strings.IndexByte(" \t([", line[start-1]) >= 0) &&
		(end == len(line) || strings.IndexByte(" \t:,;!)]", line[end]) >= 0 || line[end:] == ".")
}

// classify ranks a trimmed line. It also returns the part of the line that matters.
func (r *Reader) classify(line string) (rank, string) {
	if matchesAny(r.headlines, line) && !matchesAny(r.noise, line) {
		return rankConfigured, line
	}
	found, part := r.ranks.of(line)
	if found > rankNone && matchesAny(r.noise, line) {
		return rankNone, line
	}
	return found, part
}

func matchesAny(patterns []*regexp.Regexp, line string) bool {
	return slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(line) })
}

// builtInRank is classify without the configured patterns.
func builtInRank(line string) (rank, string) { return rankCache(nil).of(line) }

// rankCache spares the patterns the lines that differ from an earlier one only in digits, as when every thread
// prints an error. It is for one file, and a nil one remembers nothing.
type rankCache map[string]rank

const maxCachedRanks = 4096

func (c rankCache) of(line string) (rank, string) {
	// A shell's trace, a configure step's probes and a compiler's source lines quote errors that have not happened.
	if strings.HasPrefix(line[leading(line, digits):], " | ") || hasAnyPrefix(line, "+ ", "++", "checking ", "-- Looking for", "-- Performing Test") {
		return rankNone, line
	}
	set, first := candidates(line)
	message, level := withoutLogPrefix(line)
	least := max(level.rank(), placeRank(message))
	if set == 0 && least == rankNone {
		return rankNone, line
	}
	if first > maxHeadlineBytes-100 {
		line = safetext.Ellipsis + strings.ToValidUTF8(line[first-100:], "")
		message, c = line, nil
	}
	if len(line) > maxHeadlineBytes || c == nil {
		line, message = safetext.Cut(line, 2*maxHeadlineBytes), safetext.Cut(message, 2*maxHeadlineBytes)
		return rankByRules(set, line, message, level, least), line
	}
	form := []byte(line)
	for i, b := range form {
		if b > '1' && b <= '9' {
			form[i] = '1'
		}
	}
	found, cached := c[string(form)]
	if !cached {
		if len(c) == maxCachedRanks {
			clear(c)
		}
		found = rankByRules(set, line, message, level, least)
		c[string(form)] = found
	}
	return found, line
}

// rankByRules tries a set of rules on a line, and on its message without the logger's prefix.
func rankByRules(set ruleSet, line, message string, level logLevel, least rank) rank {
	matches := func(i int, rule rule) bool {
		return set&(1<<i) != 0 && (rule.pattern == nil || rule.pattern.MatchString(message) || len(message) < len(line) && rule.pattern.MatchString(line))
	}
	found := least
	for i, rule := range rules {
		if rule.rank > least && matches(len(demotions)+i, rule) {
			found = rule.rank
			break
		}
	}
	// ThreadSanitizer and Go's race detector call their findings warnings.
	if strings.Contains(line, "WARNING: DATA RACE") || strings.Contains(line, "WARNING: ThreadSanitizer") {
		return found
	}
	for i, rule := range demotions {
		// A line that no rule took needs no demotion, but may yet be an echo.
		if (found > rankNone || rule.rank == rankEcho) && matches(i, rule) {
			return rule.rank
		}
	}
	if level == levelInfo && found == rankVague {
		return rankHint
	}
	return found
}

var lintCode = regexp.MustCompile(`^([A-Z]{1,4}\d{3,4}|[CWEF]:) `)

// placeRank ranks a line by its starting with "file.ext:line:", as linters' lines do.
func placeRank(line string) rank {
	word := line
	if end := strings.IndexByte(line, ' '); end >= 0 {
		word = line[:end]
	}
	file, rest, _ := strings.Cut(word, ":")
	n := leading(rest, digits)
	if n == 0 || len(word) == len(line) || !strings.HasPrefix(rest[n:], ":") || !strings.Contains(file, ".") || leading(file, digits+".") == len(file) {
		return rankNone
	}
	message := line[len(word)+1:]
	switch {
	case lintCode.MatchString(message):
		return rankCause
	case leading(rest[n+1:], digits) > 0 && !strings.HasPrefix(message, " "):
		return rankHint
	}
	return rankNone
}
