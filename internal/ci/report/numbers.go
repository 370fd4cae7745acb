package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
	"github.com/pleasetest/pleasetest/internal/text/textfile"
)

// Limits on the file of numbers.
const (
	maxNumbersBytes    = 1 << 20
	maxNumberNameBytes = 200
)

// decimal leaves out what else Go would parse: NaN, Inf, hexadecimal and underscores.
var decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

// AddNumbers reads lines of `name value` or `name = value`, or a flat JSON object.
// What is wrong becomes a problem that names the line, and the other numbers are kept.
func (c *Collector) AddNumbers(file io.Reader) {
	data, err := readText(file, maxNumbersBytes)
	switch {
	case err != nil:
		c.AddProblem("numbers: " + err.Error())
	case len(data) > maxNumbersBytes:
		c.AddProblem(fmt.Sprintf("numbers: the file is larger than the limit of %d MiB", maxNumbersBytes>>20))
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		c.addJSONNumbers(data)
	default:
		for i, line := range strings.Split(string(data), "\n") {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				name, value := splitNumber(line)
				c.addNumber(name, value, line, i+1)
			}
		}
	}
}

// readText returns up to one byte more than the limit, in UTF-8 and with plain line ends.
func readText(file io.Reader, limit int64) ([]byte, error) {
	in, err := decoded(file)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(in, limit+1))
	if int64(len(data)) > limit {
		return data, err
	}
	return []byte(textfile.Normalize(string(data))), err
}

// splitNumber takes the last word for the value, since names may hold spaces and equals signs.
func splitNumber(line string) (name, value string) {
	line = strings.Join(strings.Fields(line), " ")
	// All that follows a free-standing equals sign is the value, so that "1 200" is refused and not misread.
	if at := strings.LastIndex(line, " = "); at >= 0 {
		return line[:at], line[at+len(" = "):]
	}
	at := strings.LastIndexAny(line, " =")
	if at < 0 {
		return line, ""
	}
	name = strings.TrimSpace(line[:at])
	return strings.TrimSuffix(strings.TrimSuffix(name, "="), ":"), line[at+1:]
}

func (c *Collector) addJSONNumbers(data []byte) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	line, counted := 1, int64(0)
	currentLine := func() int {
		line += bytes.Count(data[counted:decoder.InputOffset()], []byte("\n"))
		counted = decoder.InputOffset()
		return line
	}
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		var value json.RawMessage
		if key, err = decoder.Token(); err == nil {
			err = decoder.Decode(&value)
		}
		if name, ok := key.(string); ok && err == nil {
			c.addNumber(name, string(value), name, currentLine())
		}
	}
	if err == nil {
		_, err = decoder.Token()
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		err = errors.New("more follows the object")
	}
	if err != nil {
		c.AddProblem(fmt.Sprintf("numbers: line %d: broken JSON: %v", currentLine(), err))
	}
}

// addNumber quotes source in a problem. It is neither split nor escaped, so that a secret in it can be masked.
func (c *Collector) addNumber(name, text, source string, line int) {
	name = safetext.OneLine(termtext.Plain(name), maxNumbersBytes)
	value, err := strconv.ParseFloat(text, 64)
	earlier, repeated := c.results.Numbers[name]
	var problem string
	switch {
	case name == "" || text == "":
		problem = "write a name and a number, as in `peak memory = 1200`"
	case len(name) > maxNumberNameBytes:
		problem = fmt.Sprintf("the name is longer than the limit of %d bytes", maxNumberNameBytes)
	case err != nil || !decimal.MatchString(text):
		problem = "the value is not a finite number such as 1200 or 1.5e3, and a unit belongs in the name: " + source
	case repeated && earlier != value:
		problem = "the name was given before, with another value: " + source
	case !repeated && len(c.results.Numbers) == maxNumbers:
		problem = fmt.Sprintf("there are more than the limit of %d numbers", maxNumbers)
	default:
		if c.results.Numbers == nil {
			c.results.Numbers = map[string]float64{}
		}
		c.results.Numbers[name] = value
		return
	}
	c.AddProblem(fmt.Sprintf("numbers: line %d: %s", line, problem))
}
