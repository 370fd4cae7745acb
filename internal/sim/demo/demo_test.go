package demo

import (
	"io"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestOnlyLoopbackAddressesAreAccepted(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "127.0.0.1", "8080", ""} {
		listener, err := listenOnLoopback(address)
		if err == nil {
			listener.Close()
		}
		if err == nil || !strings.Contains(err.Error(), "loopback only") {
			t.Errorf("%q: got %v, want a refusal", address, err)
		}
	}
	for _, address := range []string{"127.0.0.1:0", "localhost:0"} {
		listener, err := listenOnLoopback(address)
		if err != nil {
			t.Fatalf("%q: %v", address, err)
		}
		listener.Close()
	}
}

func TestAStoryThatEndsUnsignedFails(t *testing.T) {
	listener, err := listenOnLoopback("127.0.0.1:0")
	must.OK(t, err)
	defer listener.Close()
	w := &world{log: zap.NewNop()}
	defer w.close()
	must.OK(t, w.start(t.Context(), listener))
	err = newPlayer(w, &terminal{out: io.Discard}, 0).play(t.Context(), story()[:2])
	must.Fail(t, err, "did not end fully-signed")
}

func TestCommentsReadAsPlainText(t *testing.T) {
	got := plainText("**Failed** on [a\\_b](http://127.0.0.1/1)\x1b\n\n\n| Job | State |\n|---|---|\n| gpu-tests | failed |\n\n```\nretest\n```\n<details><summary>More</summary>\n\ntext\n</details>\n\n<!-- key -->")
	want := []string{"Failed on [a_b]", "", "Job        State", "gpu-tests  failed", "", "retest", "▸ More"}
	must.Equal(t, got, want)
	must.Equal(t, wrap("- one two three", 9), []string{"- one two", "  three"})
}
