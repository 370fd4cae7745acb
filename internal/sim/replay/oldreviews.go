package replay

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// oldReviews makes reviews name an earlier commit, as those do that were begun
// before a push. The stand-in itself reviews only the present head.
type oldReviews struct {
	github    *fakegithub.Server
	intercept sync.Once
	commits   sync.Map // by the review's id, as text
}

type jsonObject = map[string]json.RawMessage

func (o *oldReviews) add(id int64, commit string) {
	o.commits.Store(strconv.FormatInt(id, 10), json.RawMessage(strconv.Quote(commit)))
	o.intercept.Do(func() { o.github.Intercept(o.amendList) })
}

func (o *oldReviews) amend(review jsonObject) bool {
	stored, _ := o.commits.Load(string(review["id"]))
	commit, ok := stored.(json.RawMessage)
	if ok {
		review["commit_id"] = commit
	}
	return ok
}

func (o *oldReviews) amendList(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if !strings.HasSuffix(r.URL.Path, "/reviews") {
		next.ServeHTTP(w, r)
		return
	}
	answer := httptest.NewRecorder()
	next.ServeHTTP(answer, r)
	body := answer.Body.Bytes()
	var reviews []jsonObject
	if json.Unmarshal(body, &reviews) == nil {
		for _, review := range reviews {
			o.amend(review)
		}
		body = []byte(toJSON(reviews))
	}
	maps.Copy(w.Header(), answer.Header())
	w.Header().Del("Content-Length")
	w.WriteHeader(answer.Code)
	_, _ = w.Write(body)
}

func (o *oldReviews) amendDelivery(delivery fakegithub.Delivery) fakegithub.Delivery {
	var event, review jsonObject
	if delivery.Event != "pull_request_review" || json.Unmarshal(delivery.Body, &event) != nil ||
		json.Unmarshal(event["review"], &review) != nil || !o.amend(review) {
		return delivery
	}
	event["review"] = json.RawMessage(toJSON(review))
	delivery.Body = []byte(toJSON(event))
	signature := hmac.New(sha256.New, []byte(o.github.WebhookSecret()))
	signature.Write(delivery.Body)
	delivery.Signature = "sha256=" + hex.EncodeToString(signature.Sum(nil))
	return delivery
}
