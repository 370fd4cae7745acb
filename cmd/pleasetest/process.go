package main

import (
	"fmt"
	"io"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/pleasetest/pleasetest/internal/text/textfile"
)

// maxSecretFile is far more than any key or token takes.
const maxSecretFile = 64 << 10

// readSecret reads a key, token or secret without the white space around it.
func readSecret(what, path string) ([]byte, error) {
	text, err := textfile.Read(path, maxSecretFile)
	if err != nil {
		return nil, fmt.Errorf("reading the %s: %w", what, err)
	}
	if text = strings.TrimSpace(text); text == "" {
		return nil, fmt.Errorf("%s is empty, and should hold the %s", path, what)
	}
	return []byte(text), nil
}

// newLogger writes lines for people, or JSON for a log collector.
func newLogger(w io.Writer, asJSON bool) *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	if asJSON {
		settings := zap.NewProductionEncoderConfig()
		settings.EncodeTime = zapcore.RFC3339NanoTimeEncoder
		encoder = zapcore.NewJSONEncoder(settings)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(w)), zap.InfoLevel))
}
