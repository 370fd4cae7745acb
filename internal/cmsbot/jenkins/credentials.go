package jenkins

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/queue"
)

// These mean that a secret cannot be read on this machine.
var (
	errNoToken  = errors.New("the Jenkins token cannot be read")
	errNoHeader = errors.New("the value of the Jenkins header cannot be read")
)

// credentials are a user with its API token, a sign-on header, or both.
type credentials struct {
	user, token   string
	header, value string
}

func readCredentials(settings *config.Jenkins) (c credentials, err error) {
	c.user, c.header = settings.User, settings.Header.Name
	if c.user != "" {
		if c.token, err = queue.ReadSecret(settings.Token); err != nil {
			return c, fmt.Errorf("%w: %w", errNoToken, err)
		}
	}
	if c.header != "" {
		if c.value, err = queue.ReadSecret(settings.Header); err != nil {
			return c, fmt.Errorf("%w: %w", errNoHeader, err)
		}
		if strings.ContainsFunc(c.value, unicode.IsControl) {
			return c, fmt.Errorf("%w: it must be one line of text", errNoHeader)
		}
	}
	return c, nil
}

func (c credentials) addTo(request *http.Request) {
	if c.user != "" {
		request.SetBasicAuth(c.user, c.token)
	}
	if c.header != "" {
		request.Header.Set(c.header, c.value)
	}
}

// String holds no secret.
func (c credentials) String() string {
	switch {
	case c.header == "":
		return "the user and token"
	case c.user == "":
		return "the sign-on header"
	}
	return "the sign-on header with the user and token"
}

// addCrumb adds Jenkins's proof against forged requests. Only an API token is exempt from it, and
// beside a header Jenkins may not look at the token.
func (c *Client) addCrumb(request *http.Request) error {
	if c.credentials.header == "" {
		return nil
	}
	issued, err := get[struct{ Crumb, CrumbRequestField string }](request.Context(), c, "a crumb", "/crumbIssuer", "crumb,crumbRequestField")
	if isNotFound(err) {
		return nil // this Jenkins asks for none
	} else if err == nil {
		request.Header.Set(issued.CrumbRequestField, issued.Crumb)
	}
	return err
}
