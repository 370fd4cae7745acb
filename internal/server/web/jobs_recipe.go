package web

import (
	"errors"
	"net/http"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/queue"
)

func (s *server) serveRecipe(w http.ResponseWriter, r *http.Request, files jobFiles) error {
	recipe, err := s.Queue.Recipe(r.Context(), files.job, files.ID)
	switch {
	case errors.Is(err, queue.ErrExternalJob), errors.Is(err, queue.ErrNoInputs):
		return api.Errorf(http.StatusConflict, "%v", err)
	case err == nil:
		writeJSON(w, http.StatusOK, recipe)
	}
	return err
}
