package weburl

import "testing"

func TestOnlyAPlainAddressIsTaken(t *testing.T) {
	for _, text := range []string{
		"", "ci.example", "ftp://ci.example", "https://", "https://:443", "https://me:secret@ci.example",
		"https://ci.example?", "https://ci.example/#top", "https://ci.example/a b", "http://[::1",
	} {
		if _, ok := Plain(text); ok {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestPlainHTTPIsExposedBeyondLoopback(t *testing.T) {
	for text, want := range map[string]bool{
		"https://ci.example/bot": false, "http://LocalHost:8080": false, "http://127.0.0.2": false, "http://[::1]:80": false,
		"http://ci.example": true, "HTTP://ci.example": true, "http://localhost.example": true, "http://192.0.2.1": true,
	} {
		if u, ok := Plain(text); !ok || Exposed(u) != want {
			t.Errorf("%s: taken %t, want it taken and exposed %t", text, ok, want)
		}
	}
}
