package bot

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// padded is the delivery of a new comment, with so many bytes more.
func (p thread) padded(w *world, text string, padding int) fakegithub.Delivery {
	p.write("core-signer", text)
	original := w.github.TakeDeliveries()[0]
	d := signed(w.github.WebhookSecret(), original.Event, `{"padding":"`+strings.Repeat("x", padding)+`",`+string(original.Body[1:]))
	d.GUID = original.GUID
	return d
}

// startPost sends all of a delivery but its last byte, and finish sends that.
func (w *world) startPost(d fakegithub.Delivery, chunked bool) (finish func() int) {
	request := must(d.Request(w.Context(), publicURL+"/webhook"))
	body, sender := io.Pipe()
	if request.Body = body; chunked {
		request.ContentLength = -1
	}
	status := make(chan int)
	go func() { status <- w.serve(request).Code }()
	last := len(d.Body) - 1
	must(sender.Write(d.Body[:last]))
	must(sender.Write(nil)) // returns once the rest has been dealt with
	return func() int {
		must(sender.Write(d.Body[last:]))
		sender.Close()
		return <-status
	}
}

func TestDeliveriesGetInPastStalledRequestsThatHaveAllTheRoom(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	spool := w.bot.bodies.spool
	spool.limit = 4 * smallBody
	var stalled []func() int
	for range 2 * memoryBytes / smallBody {
		stalled = append(stalled, w.startPost(signed("another", "push", strings.Repeat("x", smallBody)), false))
	}
	w.equal("bytes on disk are within the limit", spool.used > 0 && spool.used <= spool.limit, true)
	w.equal("named files", len(must(filepath.Glob(filepath.Join(w.options.DataDir, ".delivery*")))), 0)
	for _, padding := range []int{0, 5 * chunkBytes, 2 * smallBody} {
		for _, chunked := range []bool{false, true} {
			w.equal("status", w.startPost(pull.padded(w, "Looking at it.", padding), chunked)(), http.StatusAccepted)
		}
	}
	w.equal("status", w.post(pull.padded(w, "hold", 3*smallBody)), http.StatusAccepted)
	w.settle()
	pull.only("hold")
	for _, finish := range stalled {
		w.equal("an unsigned request, kept or not", finish(), http.StatusUnauthorized)
	}
	w.equal("bytes on disk", spool.used, int64(0))
	w.equal("all memory is free", w.bot.bodies.small.TryAcquire(memoryBytes) && w.bot.bodies.large.TryAcquire(maxDelivery), true)
}

func TestADeliveryThatLostItsRoomGetsInAtItsNextTry(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.bot.bodies.spool.limit = 3 * smallBody
	hold, unsigned := pull.padded(w, "hold", 2*smallBody), signed("another", "push", strings.Repeat("x", 2*smallBody))
	for _, want := range []int{http.StatusServiceUnavailable, http.StatusAccepted} {
		finish := w.startPost(hold, true)
		w.equal("a newer request", w.post(unsigned), http.StatusUnauthorized)
		w.equal("status", finish(), want)
	}
	w.settle()
	pull.only("hold")
}

func TestDeliveriesGetInWhileTheDataDirectoryIsUnusable(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.bot.bodies.spool.dir = filepath.Join(os.DevNull, "data")
	w.equal("small", w.post(pull.padded(w, "Looking at it.", smallBody/2)), http.StatusAccepted)
	w.equal("chunked", w.startPost(pull.padded(w, "Still looking.", 0), true)(), http.StatusAccepted)
	large := pull.padded(w, "hold", smallBody)
	w.equal("large", w.post(large), http.StatusServiceUnavailable)
	forged := large
	forged.Body = []byte(strings.Replace(string(large.Body), "x", "y", 1))
	w.equal("another body under its signature", w.post(forged), http.StatusUnauthorized)
	w.equal("large, again", w.post(large), http.StatusServiceUnavailable)
	w.equal("large, awaited", w.post(large), http.StatusAccepted)
}
