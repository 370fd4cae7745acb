package intake_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/server/thread/intake"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// padded is the delivery of a new comment, with so many bytes more.
func padded(p harness.Thread, w *harness.World, text string, padding int) fakegithub.Delivery {
	p.Write("core-signer", text)
	original := w.GitHub.TakeDeliveries()[0]
	d := signed(w.GitHub.WebhookSecret(), original.Event, `{"padding":"`+strings.Repeat("x", padding)+`",`+string(original.Body[1:]))
	d.GUID = original.GUID
	return d
}

// startPost sends all of a delivery but its last byte, and finish sends that.
func startPost(w *harness.World, d fakegithub.Delivery, chunked bool) (finish func() int) {
	request := must.Get(d.Request(w.Context(), harness.PublicURL+"/webhook"))
	body, sender := io.Pipe()
	if request.Body = body; chunked {
		request.ContentLength = -1
	}
	status := make(chan int)
	go func() { status <- w.Serve(request).Code }()
	last := len(d.Body) - 1
	must.Get(sender.Write(d.Body[:last]))
	must.Get(sender.Write(nil)) // returns once the rest has been dealt with
	return func() int {
		must.Get(sender.Write(d.Body[last:]))
		sender.Close()
		return <-status
	}
}

func TestDeliveriesGetInPastStalledRequestsThatHaveAllTheRoom(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	bodies := intake.BodiesOf(w.Bot.Parts().Webhook)
	*bodies.SpoolLimit = 4 * intake.SmallBody
	var stalled []func() int
	for range 2 * intake.MemoryBytes / intake.SmallBody {
		stalled = append(stalled, startPost(w, signed("another", "push", strings.Repeat("x", intake.SmallBody)), false))
	}
	w.Equal("bytes on disk are within the limit", *bodies.SpoolUsed > 0 && *bodies.SpoolUsed <= *bodies.SpoolLimit, true)
	w.Equal("named files", len(must.Get(filepath.Glob(filepath.Join(w.Options.DataDir, ".delivery*")))), 0)
	for _, padding := range []int{0, 5 * intake.ChunkBytes, 2 * intake.SmallBody} {
		for _, chunked := range []bool{false, true} {
			w.Equal("status", startPost(w, padded(pull, w, "Looking at it.", padding), chunked)(), http.StatusAccepted)
		}
	}
	w.Equal("status", w.PostWebhook(padded(pull, w, "hold", 3*intake.SmallBody)), http.StatusAccepted)
	w.RunUntilIdle()
	pull.OnlyComment("hold")
	for _, finish := range stalled {
		w.Equal("an unsigned request, kept or not", finish(), http.StatusUnauthorized)
	}
	w.Equal("bytes on disk", *bodies.SpoolUsed, int64(0))
	w.Equal("all memory is free", bodies.Small.TryAcquire(intake.MemoryBytes) && bodies.Large.TryAcquire(maxDelivery), true)
}

func TestADeliveryThatLostItsRoomGetsInAtItsNextTry(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	*intake.BodiesOf(w.Bot.Parts().Webhook).SpoolLimit = 3 * intake.SmallBody
	hold, unsigned := padded(pull, w, "hold", 2*intake.SmallBody), signed("another", "push", strings.Repeat("x", 2*intake.SmallBody))
	for _, want := range []int{http.StatusServiceUnavailable, http.StatusAccepted} {
		finish := startPost(w, hold, true)
		w.Equal("a newer request", w.PostWebhook(unsigned), http.StatusUnauthorized)
		w.Equal("status", finish(), want)
	}
	w.RunUntilIdle()
	pull.OnlyComment("hold")
}

func TestDeliveriesGetInWhileTheDataDirectoryIsUnusable(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	*intake.BodiesOf(w.Bot.Parts().Webhook).SpoolDir = filepath.Join(os.DevNull, "data")
	w.Equal("small", w.PostWebhook(padded(pull, w, "Looking at it.", intake.SmallBody/2)), http.StatusAccepted)
	w.Equal("chunked", startPost(w, padded(pull, w, "Still looking.", 0), true)(), http.StatusAccepted)
	large := padded(pull, w, "hold", intake.SmallBody)
	w.Equal("large", w.PostWebhook(large), http.StatusServiceUnavailable)
	forged := large
	forged.Body = []byte(strings.Replace(string(large.Body), "x", "y", 1))
	w.Equal("another body under its signature", w.PostWebhook(forged), http.StatusUnauthorized)
	w.Equal("large, again", w.PostWebhook(large), http.StatusServiceUnavailable)
	w.Equal("large, awaited", w.PostWebhook(large), http.StatusAccepted)
}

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
