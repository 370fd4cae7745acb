package intake_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// It does not run in parallel, since it counts what the whole process allocates.
func TestAnUnsignedBodyIsNotReadIntoMemory(t *testing.T) {
	b := must.Get(bot.New(t.Context(), bot.Options{
		Config: harness.ParseConfig(harness.Manual), Database: filepath.Join(t.TempDir(), "bot.db"), DataDir: t.TempDir(),
		AppID: 1, PrivateKey: fakegithub.AppKeyPEM(), WebhookSecret: []byte("secret"), Volatile: true,
	}))
	defer b.Close()
	body := make([]byte, maxDelivery)
	for _, signature := range []string{"", signed("another", "push", "").Signature} {
		for _, length := range []int64{maxDelivery, -1} {
			request, answer := httptest.NewRequest(http.MethodPost, "/webhook", bytes.NewReader(body)), httptest.NewRecorder()
			request.ContentLength = length
			request.Header.Set("X-Hub-Signature-256", signature)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			b.Handler().ServeHTTP(answer, request)
			runtime.ReadMemStats(&after)
			if allocated := after.TotalAlloc - before.TotalAlloc; answer.Code != http.StatusUnauthorized || allocated > maxDelivery/10 {
				t.Errorf("signature %q, length %d: status %d after allocating %d bytes", signature, length, answer.Code, allocated)
			}
		}
	}
}
