package checkout

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	// lfsDir has a directory for each server, so that knowing an object's id does not give it to another repository.
	lfsDir         = "lfs"
	lfsMediaType   = "application/vnd.git-lfs+json"
	lfsBatchSize   = 100
	maxBatchAnswer = 4 << 20
)

// findLFS adds to sources the objects that dir has.
func findLFS(dir string, files []lfsFile, sources map[lfsObject]string) {
	for _, f := range files {
		if info, err := os.Stat(f.in(dir)); err == nil && info.Size() == f.Size {
			sources[f.lfsObject] = f.in(dir)
		}
	}
}

// obtainLFS brings the files into the cache, and adds them to sources.
func (b *builder) obtainLFS(ctx context.Context, c *clone, address string, files []lfsFile, sources map[lfsObject]string) error {
	server, err := b.lfsServer(ctx, c, address)
	if err != nil {
		return err
	}
	dir := filepath.Join(b.cache.dir, lfsDir, server.cacheKey())
	var wanted []lfsFile
	seen := map[lfsObject]bool{}
	for _, f := range files {
		// The time of an object says when it was last used.
		_ = os.Chtimes(f.in(dir), time.Time{}, time.Now())
	}
	findLFS(dir, files, sources)
	for _, f := range files {
		if sources[f.lfsObject] == "" && !seen[f.lfsObject] {
			wanted, seen[f.lfsObject] = append(wanted, lfsFile{f.lfsObject, path.Join(c.path, f.path)}), true
		}
	}
	if len(wanted) > 0 {
		b.logf("Fetching %d of %d LFS files from %s", len(wanted), len(files), server.name)
		defer b.Fetching.begin(dir)()
	}
	for batch := range slices.Chunk(wanted, lfsBatchSize) {
		if err := server.fetchLFS(ctx, batch, dir); err != nil {
			return err
		}
		findLFS(dir, batch, sources)
	}
	return nil
}

// lfsOffer is what the batch API says of one object.
type lfsOffer struct {
	OID     string `json:"oid"`
	Actions struct {
		Download struct {
			Href   string            `json:"href"`
			Header map[string]string `json:"header"`
		} `json:"download"`
	} `json:"actions"`
	Error struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

func (r remote) fetchLFS(ctx context.Context, files []lfsFile, dir string) error {
	offers, err := r.askLFS(ctx, lists.Map(files, func(f lfsFile) lfsObject { return f.lfsObject }))
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFetches)
	for _, f := range files {
		offer, _ := lists.Find(offers, func(o lfsOffer) bool { return o.OID == f.OID })
		group.Go(func() error {
			if err := r.download(ctx, f.lfsObject, offer, dir); err != nil {
				return fmt.Errorf("the LFS file %s: %w", f.path, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (r remote) askLFS(ctx context.Context, objects []lfsObject) ([]lfsOffer, error) {
	const batch = "/objects/batch"
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	body, _ := json.Marshal(map[string]any{"operation": "download", "transfers": []string{"basic"}, "objects": objects}) // plain values
	for range maxRedirects + 1 {
		response, err := r.send(ctx, func() (*http.Request, error) {
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url+batch, bytes.NewReader(body))
			if err == nil {
				request.Header = http.Header{"Accept": {lfsMediaType}, "Content-Type": {lfsMediaType}}
			}
			return request, err
		})
		if err != nil {
			return nil, r.failed(fmt.Errorf("the LFS server of %s cannot be reached: %w", r.name, err), true)
		}
		var answer struct {
			Objects []lfsOffer `json:"objects"`
			Message string     `json:"message"`
		}
		err = json.NewDecoder(io.LimitReader(response.Body, maxBatchAnswer)).Decode(&answer)
		response.Body.Close()
		if response.StatusCode == http.StatusOK && err == nil {
			return answer.Objects, nil
		}
		next, down := "", r.isDown(response.StatusCode) || response.StatusCode == http.StatusOK // which broke off
		if r.unconfirmed && !down {
			if next, err = r.redirection(response, lfsSuffix+batch); err != nil {
				return nil, err
			}
		}
		if next == "" {
			return nil, r.failed(fmt.Errorf("the LFS server of %s gave no list of files: HTTP %d %.300s", r.name, response.StatusCode, r.hide(answer.Message)), down)
		}
		r = r.movedTo(next + lfsSuffix)
	}
	return nil, &refusalError{r.name + " redirects too often"}
}

// authorize adds the token to a request for something under the remote's own address.
func (r remote) authorize(request *http.Request) {
	own, err := url.Parse(r.url)
	to := request.URL
	if err == nil && r.token != "" && request.Header.Get("Authorization") == "" &&
		to.Scheme == own.Scheme && to.Host == own.Host && strings.HasPrefix(path.Clean(to.Path), own.Path+"/") {
		request.Header.Set("Authorization", "Basic "+git{token: r.token}.credentials())
	}
}

func (r remote) hide(text string) string { return git{token: r.token}.hideToken(text) }

func (r remote) download(ctx context.Context, object lfsObject, offer lfsOffer, dir string) error {
	switch code := offer.Error.Code; {
	case code == http.StatusNotFound || code == http.StatusGone || code == http.StatusUnprocessableEntity:
		return faultf("%s has no object %s of %d bytes; has it been pushed?", r.name, object.OID, object.Size)
	case offer.Actions.Download.Href == "":
		return r.failed(fmt.Errorf("%s did not offer it: %d %.300s", r.name, code, r.hide(offer.Error.Message)), r.isDown(code))
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := stallTimer{time.AfterFunc(answerTimeout, func() { cancel(fmt.Errorf("nothing has come for %s", answerTimeout)) })}
	defer stall.Stop()
	content, err := r.openLFS(ctx, offer)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := os.MkdirAll(filepath.Dir(object.in(dir)), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "incoming-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, sum, stall), io.LimitReader(content, object.Size+1))
	if _, local := errors.AsType[*fs.PathError](err); err != nil && !local {
		err = r.failed(err, true)
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	switch intact := hex.EncodeToString(sum.Sum(nil)) == object.OID; {
	case size > object.Size || intact && size < object.Size:
		return faultf("its pointer says %d bytes, which is not its size", object.Size)
	case !intact:
		return r.failed(fmt.Errorf("%s sent other content than %s", r.name, object.OID), false)
	}
	return os.Rename(file.Name(), object.in(dir))
}

// stallTimer starts again with each write. Without it a silent server would look like a job that takes too long.
type stallTimer struct{ *time.Timer }

func (s stallTimer) Write(p []byte) (int, error) {
	s.Reset(answerTimeout)
	return len(p), nil
}

// openLFS takes an allowed server's word for where it stores its objects, as GitHub keeps them on other hosts.
// The offer's headers stay on the offer's host. No error quotes an address, which may hold a signature.
func (r remote) openLFS(ctx context.Context, offer lfsOffer) (io.ReadCloser, error) {
	address, offeredHost := offer.Actions.Download.Href, ""
	for range maxRedirects + 1 {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil || request.URL.Scheme != "https" && !strings.HasPrefix(r.url, request.URL.Scheme+"://") {
			return nil, fmt.Errorf("%s offers it at an address that is not https", r.name)
		}
		if offeredHost = cmp.Or(offeredHost, request.URL.Host); request.URL.Host == offeredHost {
			for name, value := range offer.Actions.Download.Header {
				request.Header.Set(name, value)
			}
		}
		r.authorize(request)
		response, err := web.Do(request)
		if failure, ok := errors.AsType[*url.Error](err); ok {
			return nil, r.failed(fmt.Errorf("%s cannot be reached: %w", request.URL.Host, failure.Err), true)
		}
		if response.StatusCode == http.StatusOK {
			return response.Body, nil
		}
		response.Body.Close()
		location, _ := response.Location()
		if location == nil || response.StatusCode/100 != 3 {
			return nil, r.failed(fmt.Errorf("%s answered HTTP %d", request.URL.Host, response.StatusCode), r.isDown(response.StatusCode))
		}
		address = location.String()
	}
	return nil, fmt.Errorf("%s redirects too often", r.name)
}
