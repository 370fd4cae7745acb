package mask

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/url"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// awkward values start with QZ and end with ZQ, or with punctuation beyond those.
var awkward = []string{
	"QZ'cd-12ZQ",
	`'QZ''b c$d"e\f` + "`g!h'''ZQ'",
	`~QZ#b,c=d:~e^f%41{h}*?[x]<&amp;>/+@;|(\n)ZQ\`,
	"QZ päss'wörd €😀\u00a0\u200b\u0085\u2028ZQ",
	"QZ\x01\a\b\t\v\f\x1b\x7f'ZQ",
	"QZ-first 'line'\n{\n    \"key\": \"a/b\",\n\n}\nlast-ZQ",
	"QZ" + strings.Repeat("long?>~", 30) + "ZQ",
}

// hidesAll wants nothing but quoting left of a form between <<< and >>>.
func hidesAll(t *testing.T, secrets *Secrets, how, text string) {
	t.Helper()
	forms := regexp.MustCompile(`(?s)<<<(.*?)>>>`).FindAllStringSubmatch(text, -1)
	if len(forms) == 0 {
		t.Errorf("%s gave no form: %q", how, text)
	}
	for _, form := range forms {
		masked := inChunks(t, form[1], 5, secrets)
		if strings.Trim(masked, "'\"$\\ \n") != replacement || !detects(form[1], 5, secrets) {
			t.Errorf("%s: %q is masked as %q; detected: %t", how, form[1], masked, detects(form[1], 5, secrets))
		}
	}
}

func TestFormsThatProgramsWrite(t *testing.T) {
	// Each script writes a form between the marks, which show and trace add.
	const helpers = `show() { printf '<<<%s>>>' "$1"; }; trace() { t=$( { eval "set -x; $3"; } 2>&1 ); t=${t#*"$1"}; show "${t%"$2"*}"; }; `
	for program, script := range map[string]string{
		"dash": `trace 'L ' ' R' ': L "$K" R'; t=$(env -i K="$K" PWD=/ "$0" -c 'unset PWD; export -p'); show "${t#*K=}"`,
		"bash": `trace 'L ' ' R' ': L "$K" R'; trace L= =R 'J="L=$K=R"'; set -f; trace 'L ' ' R' ': L $K R'
			trace '== \L' '\R ]]' '[[ a == "L${K}R" ]]'
			show "$(printf %q "$K")"; show "${K@Q}"; t=$(declare -p K); show "${t#*K=}"; t=$(printf %q "$K"$'\1'); show "${t%\\001*}"
			t=$(printf %q "$K"); trace 'L ' ' R' ': L "$t" R'
			show "$(printf %s "$K" | base64)"; show "$(echo "$K" | base64)"; show "$(echo $(echo "$K" | base64))"`,
		"jq": `jq -nj 'env.K | (@json, @uri, @sh, @html, @base64, (@json|@sh), (@json|@json), (@json|@uri|.[3:-3]), (@uri|@uri)) | "<<<\(.)>>>"'`,
		"python3": `python3 -c 'import os, json, shlex, html, urllib.parse as u
k = os.environb[b"K"].decode()
for form in json.dumps(k), json.dumps(k, ensure_ascii=False), shlex.quote(k), repr(k), ascii(k), repr(k.encode())[1:], u.quote(k), u.quote_plus(k), html.escape(k):
    os.write(1, b"<<<%s>>>" % form.encode())'`,
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			shell := "sh"
			if strings.HasSuffix(program, "sh") {
				shell = program
			}
			if _, err := exec.LookPath(program); err != nil {
				t.Skip("it is not installed")
			}
			for _, value := range awkward {
				secrets := secretsOf(value)
				for _, locale := range []string{"C", "C.UTF-8"} {
					if shell == "sh" && locale == "C" {
						continue
					}
					command := exec.CommandContext(t.Context(), shell, "-c", helpers+script)
					command.Env = append(command.Environ(), "K="+value, "LC_ALL="+locale)
					out, err := command.Output()
					if err != nil {
						t.Fatalf("%v: %s", err, out)
					}
					hidesAll(t, secrets, locale, string(out))
				}
			}
		})
	}
}

func TestFormsThatGoWrites(t *testing.T) {
	for _, value := range awkward {
		marshalled, _ := json.Marshal(value)
		forms := []string{
			string(marshalled), strconv.Quote(value), strconv.QuoteToASCII(value), html.EscapeString(value),
			url.QueryEscape(value), url.PathEscape(value), (&url.URL{Path: value}).EscapedPath(), url.User(value).String(),
		}
		if !strings.Contains(value, "\x01") { // which XML cannot hold
			var escaped strings.Builder
			_ = xml.EscapeText(&escaped, []byte(value))
			forms = append(forms, escaped.String())
		}
		hidesAll(t, secretsOf(value), "Go", "<<<"+strings.Join(forms, ">>><<<")+">>>")
	}
}

func TestBase64InsideALongerText(t *testing.T) {
	for _, value := range awkward {
		secrets := secretsOf(value)
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			for _, before := range []int{0, 1, 2, 5, 42, 46, 50, 54, 55} {
				digits := encoding.EncodeToString([]byte(strings.Repeat("u", before) + value + ":and more"))
				// Each digit that has a bit of the value goes.
				if got, want := secrets.String(digits), digits[:before*8/6]+replacement+digits[((before+len(value))*8+5)/6:]; got != want {
					t.Fatalf("after %d bytes, %s is masked as %s, want %s", before, digits, got, want)
				}
				for _, text := range []string{wrap(digits, 64, "\r\n"), wrap(digits, 76, "\n"), wrap(digits, 76, "\n    "), strconv.Quote(wrap(digits, 76, "\n")), url.QueryEscape(digits)} {
					if !detects(text, 7, secrets) || strings.Count(inChunks(t, text, 7, secrets), replacement) != 1 {
						t.Fatalf("%q is masked as %q", text, secrets.String(text))
					}
				}
			}
		}
	}
}

func wrap(text string, width int, end string) string {
	if len(text) <= width {
		return text + end
	}
	return text[:width] + end + wrap(text[width:], width, end)
}

// BenchmarkSecrets sets the masker and the detector beside a search for the exact
// values, on a compiler's log and on random bytes, in writes of 32 KiB.
func BenchmarkSecrets(b *testing.B) {
	random := rand.NewChaCha8([32]byte{})
	noise := func(n int) []byte {
		data := make([]byte, n)
		_, _ = random.Read(data)
		return data
	}
	var log []byte
	for i := 0; len(log) < 32<<10; i++ {
		log = fmt.Appendf(log, "[%3d%%] Building CXX object src/module%d/CMakeFiles/lib.dir/source_%x.cc.o -DNAME=\"value\"\n", i%100, i, noise(3))
	}
	key := "-----BEGIN KEY-----\n" + wrap(base64.StdEncoding.EncodeToString(noise(1200)), 64, "\n") + "-----END KEY-----"
	tokens := []string{"ab'cd-1234", fmt.Sprintf("ghp_%x", noise(18)), base64.StdEncoding.EncodeToString(noise(30))}
	for name, values := range map[string][]string{"tokens": tokens, "key": {key}} {
		secrets := secretsOf(values...)
		var exact exactSearch
		for _, value := range values {
			exact = append(exact, parts(value)...)
		}
		for kind, text := range map[string][]byte{"log": log, "random": noise(32 << 10)} {
			for use, w := range map[string]io.Writer{"exact": exact, "mask": secrets.NewWriter(io.Discard), "detect": secrets.NewDetector()} {
				b.Run(name+"/"+kind+"/"+use, func(b *testing.B) {
					b.SetBytes(int64(len(text)))
					for b.Loop() {
						if _, err := w.Write(text); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}

type exactSearch []string

func (s exactSearch) Write(p []byte) (int, error) {
	for _, value := range s {
		if bytes.Contains(p, []byte(value)) {
			return 0, &FoundError{value}
		}
	}
	return len(p), nil
}
