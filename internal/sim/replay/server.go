package replay

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// publicURL appears in the bot's links. Nothing listens there: requests go straight to the handler.
const publicURL = "https://pleasetest.example"

// server is the bot under test, across restarts.
type server struct {
	options bot.Options
	bot     *bot.Bot
	// serving is the latest bot, for the runners' goroutines.
	serving atomic.Pointer[bot.Bot]
}

func (s *server) start(ctx context.Context) error {
	started, err := bot.New(ctx, s.options)
	if err != nil {
		return fmt.Errorf("starting the server: %w", err)
	}
	s.bot = started
	s.serving.Store(started)
	return nil
}

func (s *server) stop() error {
	if s.bot == nil {
		return nil
	}
	stopping := s.bot
	s.bot = nil
	return stopping.Close()
}

func (s *server) restart(ctx context.Context) error {
	if err := s.stop(); err != nil {
		return err
	}
	return s.start(ctx)
}

// queue is the bot's own, which tells it of what is done there.
func (s *server) queue() *queue.Queue { return s.bot.Parts().Queue }

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.serving.Load().Handler().ServeHTTP(w, r)
}

func (s *server) serve(request *http.Request) *httptest.ResponseRecorder {
	if request.Body == nil {
		request.Body = http.NoBody
	}
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, request)
	return answer
}

// RoundTrip carries the runners' requests.
func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	return s.serve(request.Clone(request.Context())).Result(), nil
}

func (s *server) deliver(ctx context.Context, delivery fakegithub.Delivery) error {
	request, err := delivery.Request(ctx, publicURL+"/webhook")
	if err != nil {
		return err
	}
	if answer := s.serve(request); answer.Code >= http.StatusMultipleChoices {
		return fmt.Errorf("the server answered %d to a %s webhook: %s", answer.Code, delivery.Event, strings.TrimSpace(answer.Body.String()))
	}
	return nil
}
