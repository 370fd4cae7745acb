package runner

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

var testSecrets = map[string]string{
	"KEY":   "ab'cd-1234",
	"URL":   "s3://bucket/a&b<c",
	"PIN":   "0012345678",
	"SHORT": "abc-123",
	"PEM":   "-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEIGV4YW1wbGUg\nb25seQ==\n-----END PRIVATE KEY-----",
}

func TestASecretInAnArtifactFailsTheJobAndNothingIsStored(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	start(t, newTestRunner(t, s.options()))
	for script, detail := range map[string]string{
		`env | grep ^KEY= >out/z`:                                         `the file "out/z" holds the secret KEY`,
		`echo "$KEY" >out/z; exit 3`:                                      `exit code 3; the artifacts were not kept: the file "out/z" holds the secret KEY`,
		`(head -c 65531 /dev/zero; printf %s "$KEY") >out/z`:              `the file "out/z" holds the secret KEY`,
		`(set -x; export COPY="$KEY"; export -p | grep COPY) >out/z 2>&1`: `the file "out/z" holds the secret KEY`,
		`printf "user:%s" "$KEY" | base64 >out/z`:                         `the file "out/z" holds the secret KEY`,
		`echo "$PEM" | sed 's/^/    /; s/$/\r/' >out/z`:                   `the file "out/z" holds the secret PEM`,
		`echo "$PEM" | sed -n 2p >out/z`:                                  `the file "out/z" holds the secret PEM`,
		`seq 999 >z; echo "$KEY" >>z; tar czf out/z.tgz z`:                `the compressed file "out/z.tgz" holds the secret KEY`,
		`touch "out/z-$KEY.txt"`:                                          `the name "out/z-***.txt" holds the secret KEY`,
		`mkdir "out/$KEY"`:                                                `the name "out/***" holds the secret KEY`,
		`ln -s "/$KEY" out/z`:                                             `the target of the link "out/z" holds the secret KEY`,
		`echo "$KEY" >~/z; ln -s ~/z out/z`:                               `the file "out/z" holds the secret KEY`,
		`ln -s "$URL" out/z`:                                              `the target of the link "out/z" holds the secret URL`,
	} {
		job := s.add(protocol.Assignment{Secrets: testSecrets, Artifacts: []string{"out"}, Zstd: true, Script: "mkdir out; echo fine >out/a; " + script})
		result, log := s.awaitResult(job)
		if result.Outcome != protocol.OutcomeFailed || !strings.Contains(result.Detail, detail) || !strings.Contains(log, detail) {
			t.Errorf("%s: %s, %q", script, result.Outcome, result.Detail)
		}
		s.with(func() { must.Equal(t, len(job.archive), 0) })
	}
}

func TestArtifactsThatOnlyResembleASecretAreKept(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	start(t, newTestRunner(t, s.options()))
	job := s.add(protocol.Assignment{Secrets: testSecrets, Artifacts: []string{"out"}, Script: `mkdir out; echo "$KEY" >elsewhere
		echo "$SHORT" >out/short; echo "$PEM" | grep -e ----- >out/armour; printf "ab'cd" >out/x; printf %s -1234 >out/y
		printf '\037\213 broken' >out/z.gz; ln -s "/$KEY" out/link`})
	result, log := s.awaitResult(job)
	must.Equal(t, result, passed)
	must.Contain(t, log, `the link "out/link" leads to "/***"`)
	s.with(func() { must.Equal(t, len(job.archive) > 0, true) })
}

func TestASecretInNoFormLeavesInTheLogOrTheResults(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	s := newTestServer(t)
	start(t, newTestRunner(t, s.options()))
	result, results, log := s.awaitResults(s.add(protocol.Assignment{Secrets: testSecrets, Reports: []string{"r.xml"}, Script: `
		bash -xc ': "$KEY"'
		bash -c 'printf "key %q" "$KEY"' >"$PLEASETEST_SUMMARY"
		printf 'pin %s\nlonger 7%s.5\nspeed 12\n' "$PIN" "$PIN" >"$PLEASETEST_NUMBERS"
		echo '<testsuite><testcase name="get ab%27cd-1234"><failure><![CDATA[error: s3://bucket/a&amp;b&lt;c]]></failure></testcase></testsuite>' >r.xml
		exit 1`}))
	must.Contain(t, log, "+ : '***'\n")
	must.Contain(t, log, "Left out the number pin")
	must.Equal(t, result.Detail, "exit code 1: error: ***")
	must.Equal(t, results.Summary, "key ***")
	must.Equal(t, results.Numbers, map[string]float64{"speed": 12})
	sent := must.Get(json.Marshal(results))
	for _, part := range []string{"cd-1234", "bucket", "12345678"} {
		if all := log + string(sent); strings.Contains(all, part) {
			t.Errorf("%s is in %s", part, all)
		}
	}
}
