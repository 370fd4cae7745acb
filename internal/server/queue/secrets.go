package queue

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/textfile"
)

// maxSecretsBytes bounds a job's secrets together, as they travel, to fit its assignment.
const maxSecretsBytes = protocol.MaxMessageBytes / 4

// secretsFor reads those of the named secrets that the run may have. Its error is
// shown on pull requests, so where a secret is kept goes only to the log.
func (q *Queue) secretsFor(run ci.RunSpec, names []string) (map[string]string, error) {
	access := run.Secrets()
	if access == ci.NoSecrets {
		return nil, nil
	}
	defined := q.config().Secrets
	values := map[string]string{}
	for _, name := range names {
		i := slices.IndexFunc(defined, func(s config.Secret) bool { return s.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("the secret %s is no longer in the server's configuration", name)
		}
		if access < ci.AllSecrets && !defined[i].PullRequests {
			continue
		}
		value, err := ReadSecret(defined[i])
		if err != nil {
			q.log.Error("cannot read a secret", zap.String("secret", name),
				zap.String("file", defined[i].File), zap.String("env", defined[i].Variable), zap.Error(err))
			return nil, fmt.Errorf("the secret %s is missing or unusable on the server, whose log says why", name)
		}
		values[name] = value
	}
	if len(encode(values)) > maxSecretsBytes {
		return nil, fmt.Errorf("the stage's secrets are over the limit of %d bytes", maxSecretsBytes)
	}
	return values, nil
}

// ReadSecret reads a value from its file or variable, without the white space around it.
func ReadSecret(secret config.Secret) (string, error) {
	value := os.Getenv(secret.Variable)
	if secret.File != "" {
		var err error
		if value, err = textfile.Read(secret.File, plan.MaxValueBytes); err != nil {
			return "", err
		}
	}
	if len(value) > plan.MaxValueBytes {
		return "", fmt.Errorf("it is over the limit of %d bytes", plan.MaxValueBytes)
	}
	value = strings.TrimSpace(textfile.Normalize(value))
	switch {
	case value == "":
		return "", errors.New("it is empty or not set")
	case !utf8.ValidString(value) || strings.Contains(value, "\x00"):
		return "", errors.New("it is not UTF-8 text")
	}
	return value, nil
}
