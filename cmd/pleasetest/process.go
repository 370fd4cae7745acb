package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// maxSecretFile is far more than any key or token takes.
const maxSecretFile = 64 << 10

// readSecret reads a key, token or secret without the line end, or the byte
// order mark, that an editor may have added.
func readSecret(what, path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the %s: %w", what, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSecretFile+1))
	if err != nil {
		return nil, fmt.Errorf("reading the %s: %w", what, err)
	}
	if len(data) > maxSecretFile {
		return nil, fmt.Errorf("%s is too large to be a %s", path, what)
	}
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); len(data) == 0 {
		return nil, fmt.Errorf("%s is empty, and should hold the %s", path, what)
	}
	return data, nil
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

func programVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
