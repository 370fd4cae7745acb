package harness

import (
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"
)

// Option changes a World before its bot starts.
type Option func(*World)

// Paced keeps writes to GitHub within the configured budget.
func Paced(w *World) { w.Options.Unpaced = false }

// Polling does without webhooks.
func Polling(w *World) {
	w.Options.Poll, w.Options.WebhookSecret, w.DropWebhooks = time.Minute, nil, true
}

// WithSignIn lets people sign in.
func WithSignIn(w *World) {
	w.Options.ClientID, w.Options.ClientSecret = w.GitHub.ClientID(), []byte(w.GitHub.ClientSecret())
}

// WithLogs records the bot's log from a level up in World.Logs.
func WithLogs(level zapcore.Level) Option {
	return func(w *World) {
		core, logs := observer.New(level)
		w.Options.Logger, w.Logs = zap.New(core), logs
	}
}

// OnDatabase replaces the empty SQLite database.
func OnDatabase(location string) Option { return func(w *World) { w.Options.Database = location } }
