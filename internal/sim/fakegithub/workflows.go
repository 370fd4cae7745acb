package fakegithub

import (
	"fmt"
	"net/http"
	"strings"
)

// checkWorkflows refuses an App a change to a workflow of GitHub Actions, unless it has the permission for that.
func (c *call) checkWorkflows(change *comparison) error {
	for _, file := range change.files {
		if strings.HasPrefix(file.Path, ".github/workflows/") && !c.token.permissions.allow("workflows", "write") {
			return refuse(http.StatusForbidden, fmt.Sprintf("refusing to allow a GitHub App to create or update workflow `%s` without `workflows` permission", file.Path))
		}
	}
	return nil
}
