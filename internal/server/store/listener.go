package store

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// quietTime is how long the listener trusts an idle connection.
	quietTime         = 30 * time.Second
	maxReconnectPause = 2 * time.Second
)

// listener hears the notifications of other replicas. A payload is the
// sender's id, a space and a topic.
type listener struct {
	config  *pgx.ConnConfig
	channel string
	sender  string
	topics  *topics
	stop    func()
}

func (l *listener) start(ctx context.Context, conn *pgx.Conn) error {
	if _, err := conn.Exec(ctx, "LISTEN "+l.channel); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	l.stop = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		for conn != nil {
			l.relay(ctx, conn)
			_ = conn.Close(ctx)
			if conn = l.reconnect(ctx); conn != nil {
				l.topics.wakeAll()
			}
		}
	}()
	return nil
}

// relay returns when the connection or ctx ends.
func (l *listener) relay(ctx context.Context, conn *pgx.Conn) {
	for {
		wait, cancel := context.WithTimeout(ctx, quietTime)
		notification, err := conn.WaitForNotification(wait)
		cancel()
		if err != nil {
			if !answers(ctx, conn) {
				return
			}
			continue
		}
		if sender, topic, _ := strings.Cut(notification.Payload, " "); sender != l.sender {
			l.topics.wake(topic)
		}
	}
}

func answers(ctx context.Context, conn *pgx.Conn) bool {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return conn.Ping(ctx) == nil
}

// reconnect returns nil once ctx has ended.
func (l *listener) reconnect(ctx context.Context) *pgx.Conn {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, maxReconnectPause) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		conn, err := pgx.ConnectConfig(ctx, l.config)
		if err != nil {
			continue
		}
		if _, err := conn.Exec(ctx, "LISTEN "+l.channel); err == nil {
			return conn
		}
		_ = conn.Close(ctx)
	}
}
