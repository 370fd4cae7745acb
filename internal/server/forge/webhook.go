package forge

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"mime"
	"net/url"
	"reflect"
	"slices"
	"strings"
)

// VerifySignature checks an X-Hub-Signature-256 header against the raw body.
// With an empty secret nothing passes.
func VerifySignature(secret, header string, body []byte) bool {
	signature := NewSignature(secret, header)
	_, _ = signature.Write(body) // it cannot fail
	return signature.Valid()
}

// Signature is VerifySignature for a body that is written to it piece by piece.
type Signature struct {
	claimed []byte
	// mac is nil if no body can pass.
	mac hash.Hash
}

// NewSignature takes an X-Hub-Signature-256 header.
func NewSignature(secret, header string) Signature {
	digits, found := strings.CutPrefix(header, "sha256=")
	claimed, err := hex.DecodeString(digits)
	if secret == "" || !found || err != nil || len(claimed) != sha256.Size {
		return Signature{}
	}
	return Signature{claimed, hmac.New(sha256.New, []byte(secret))}
}

// Possible tells whether any body could pass.
func (s Signature) Possible() bool { return s.mac != nil }

func (s Signature) Write(p []byte) (int, error) {
	if !s.Possible() {
		return len(p), nil
	}
	return s.mac.Write(p)
}

// Valid tells whether what was written so far is the signed body.
func (s Signature) Valid() bool { return s.Possible() && hmac.Equal(s.claimed, s.mac.Sum(nil)) }

// Payload returns the JSON of a delivery, which a hook may send as a form field.
func Payload(contentType string, body []byte) ([]byte, error) {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	// curl labels any body as a form unless told otherwise.
	if mediaType != "application/x-www-form-urlencoded" || bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return body, nil
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, fmt.Errorf("the body is not a valid form: %w", err)
	}
	if !form.Has("payload") {
		return nil, errors.New(`the form has no field "payload"`)
	}
	return []byte(form.Get("payload")), nil
}

// Trim returns a payload with only the fields that ParseEvent reads, such as a push
// without its commits. It returns the whole if that would not parse as the same event.
func Trim(event string, payload []byte) []byte {
	whole, err := ParseEvent(event, payload)
	if err != nil {
		return payload
	}
	wire, _ := usedEvents[event].decode(payload) // it has just been parsed
	trimmed, err := json.Marshal(wire)
	if err != nil || len(trimmed) >= len(payload) {
		return payload
	}
	if parsed, err := ParseEvent(event, trimmed); err != nil || !reflect.DeepEqual(parsed, whole) {
		return payload
	}
	return trimmed
}

// Routing says where a delivery belongs.
type Routing struct {
	Used           bool // if false, the other fields are empty
	Action         string
	InstallationID int64
	RepoID         int64 // 0 for an event about no repository
	Number         int   // 0 for an event about no thread
	// ActingBot is the bot account that changed a label or edited its own comment.
	ActingBot string
}

// Route reads the few fields of a delivery that intake needs. It fails only if
// the payload is not JSON; ParseEvent reports fields of the wrong type.
func Route(event string, payload []byte) (Routing, error) {
	var look struct {
		Action       string     `json:"action"`
		Installation wireID     `json:"installation"`
		Repository   wireID     `json:"repository"`
		Issue        wireNumber `json:"issue"`
		PullRequest  wireNumber `json:"pull_request"`
		Sender       wireUser   `json:"sender"`
		Comment      struct {
			User wireID `json:"user"`
		} `json:"comment"`
		CheckRun struct {
			ExternalID string `json:"external_id"`
		} `json:"check_run"`
		MergeGroup wireMergeGroup `json:"merge_group"`
	}
	if err := json.Unmarshal(payload, &look); err != nil && !errors.As(err, new(*json.UnmarshalTypeError)) {
		return Routing{}, fmt.Errorf("the payload is not JSON: %w", err)
	}
	if !slices.Contains(usedEvents[event].actions, look.Action) {
		return Routing{}, nil
	}
	routing := Routing{Used: true, Action: look.Action, InstallationID: look.Installation.ID, RepoID: look.Repository.ID}
	switch event {
	case "issues", "issue_comment":
		routing.Number = look.Issue.Number
	case "pull_request", "pull_request_review":
		routing.Number = look.PullRequest.Number
	case "merge_group":
		routing.Number = numberInGroupRef(look.MergeGroup.HeadRef)
	case "check_run":
		routing.Number = numberInExternalID(look.CheckRun.ExternalID)
	}
	ownEdit := event == "issue_comment" && look.Action == "edited" && look.Comment.User.ID == look.Sender.ID
	if sender := look.Sender.user(); sender.Bot && (ownEdit || look.Action == "labeled" || look.Action == "unlabeled") {
		routing.ActingBot = sender.Login
	}
	return routing, nil
}

// IsEcho tells whether a delivery only reports a label or an edit of the App's own.
// It asks GitHub nothing, and is false until Identity has answered.
func (a *App) IsEcho(routing Routing) bool {
	identity := a.identity.Load()
	return identity != nil && strings.EqualFold(routing.ActingBot, identity.BotLogin)
}
