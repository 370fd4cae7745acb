package launcher

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

// maxAnswerBytes is room for the pods of some thousands of runners.
const maxAnswerBytes = 64 << 20

// kubernetes is a Cluster that makes plain calls to an API server.
type kubernetes struct {
	server    string
	namespace string
	token     string
	// tokenFile is read for each call, because an account's token is rotated.
	tokenFile string
	http      *http.Client
}

type apiError struct {
	status  int
	message string
}

func (e *apiError) Error() string {
	return fmt.Sprintf("Kubernetes answered %d: %s", e.status, e.message)
}

// call sends a body and decodes the answer, where they are not nil.
func (k *kubernetes) call(ctx context.Context, method, path string, body object, answer any) error {
	request, err := k.request(ctx, method, path, body)
	if err != nil {
		return err
	}
	response, err := k.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes))
	if response.StatusCode/100 != 2 {
		var status struct{ Message string }
		_ = decoder.Decode(&status) // the code alone will do
		return &apiError{response.StatusCode, cmp.Or(status.Message, http.StatusText(response.StatusCode))}
	}
	if answer == nil {
		answer = &struct{}{}
	}
	if err := decoder.Decode(answer); err != nil {
		return fmt.Errorf("reading the answer of Kubernetes: %w", err)
	}
	return nil
}

func (k *kubernetes) request(ctx context.Context, method, path string, body object) (*http.Request, error) {
	var data []byte
	var err error
	if body != nil {
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, k.server+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "pleasetest-launcher")
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	token := k.token
	if k.tokenFile != "" {
		content, err := os.ReadFile(k.tokenFile)
		if err != nil {
			return nil, fmt.Errorf("reading the token for Kubernetes: %w", err)
		}
		token = strings.TrimSpace(string(content))
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return request, nil
}
