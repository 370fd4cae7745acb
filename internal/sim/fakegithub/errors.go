package fakegithub

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
)

// apiError is a refusal in GitHub's shape. People's acts return the same ones.
type apiError struct {
	Message          string       `json:"message"`
	Errors           []fieldError `json:"errors,omitempty"`
	DocumentationURL string       `json:"documentation_url"`

	code int
}

type fieldError struct {
	Resource string `json:"resource"`
	Field    string `json:"field"`
	Code     string `json:"code"`
	Message  string `json:"message,omitempty"`
}

func (e *apiError) Error() string {
	text := e.Message
	for _, cause := range e.Errors {
		text += fmt.Sprintf(": %s %s: %s", cause.Resource, cause.Field, cause.Code)
		if cause.Message != "" {
			text += " (" + cause.Message + ")"
		}
	}
	return text
}

func refuse(code int, message string, causes ...fieldError) *apiError {
	return &apiError{Message: message, Errors: causes, DocumentationURL: "https://docs.github.com/rest", code: code}
}

// asRefusal makes any other error a 500.
func asRefusal(err error) *apiError {
	refusal, _ := errors.AsType[*apiError](err)
	return cmp.Or(refusal, refuse(http.StatusInternalServerError, err.Error()))
}

func invalid(resource, field, code, message string) error {
	return refuse(http.StatusUnprocessableEntity, "Validation Failed", fieldError{resource, field, code, message})
}

var (
	errNotFound      = refuse(http.StatusNotFound, "Not Found")
	errNotAccessible = refuse(http.StatusForbidden, "Resource not accessible by integration")
	errSuspended     = refuse(http.StatusForbidden, "This installation has been suspended")
)
