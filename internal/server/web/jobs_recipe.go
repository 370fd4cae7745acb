package web

import (
	"errors"
	"net/http"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/queue"
)

// mayRepeat keeps the server's configuration to its admins. Stages from the repository's own file are no more private than its code.
func (c Call) mayRepeat(run ci.Run) bool { return c.viewer.Admin != "" || run.PipelineFile.Used }

func (s *server) serveRecipe(w http.ResponseWriter, r *http.Request, files jobFiles) error {
	if !files.mayRepeat {
		return api.Errorf(http.StatusForbidden, "its script and variables are part of the server's configuration, so repeating it needs an admin's token")
	}
	recipe, err := s.Queue.Recipe(r.Context(), files.job, files.ID)
	switch {
	case errors.Is(err, queue.ErrExternalJob), errors.Is(err, queue.ErrNoInputs):
		return api.Errorf(http.StatusConflict, "%v", err)
	case err == nil:
		writeJSON(w, http.StatusOK, recipe)
	}
	return err
}
