package demo

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"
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
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	w := &world{log: zap.NewNop()}
	defer w.close()
	if err := w.start(t.Context(), listener); err != nil {
		t.Fatal(err)
	}
	err = newPlayer(w, &terminal{out: io.Discard}, 0).play(t.Context(), story()[:2])
	if err == nil || !strings.Contains(err.Error(), "did not end fully-signed") {
		t.Errorf("got %v", err)
	}
}

func TestCommentsReadAsPlainText(t *testing.T) {
	got := plainText("**Failed** on [a\\_b](http://127.0.0.1/1)\x1b\n\n\n| Job | State |\n|---|---|\n| gpu-tests | failed |\n\n```\nretest\n```\n<details><summary>More</summary>\n\ntext\n</details>\n\n<!-- key -->")
	want := []string{"Failed on [a_b]", "", "Job        State", "gpu-tests  failed", "", "retest", "▸ More"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"- one two", "  three"}, wrap("- one two three", 9)); diff != "" {
		t.Error(diff)
	}
}
