package replay

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// publicURL appears in the bot's links. Nothing listens there: requests go straight to the handler.
const publicURL = "https://pleasetest.example"

// server is the bot under test, across restarts.
type server struct {
	options bot.Options
	bot     *bot.Bot
	handler http.Handler
}

func (s *server) start(ctx context.Context) error {
	started, err := bot.New(ctx, s.options)
	if err != nil {
		return fmt.Errorf("starting the server: %w", err)
	}
	s.bot, s.handler = started, started.Handler()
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

func (s *server) serve(request *http.Request) *httptest.ResponseRecorder {
	if request.Body == nil {
		request.Body = http.NoBody
	}
	answer := httptest.NewRecorder()
	s.handler.ServeHTTP(answer, request)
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
