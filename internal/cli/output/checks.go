package output

import (
	"fmt"
	"io"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cli/doctor"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// Findings prints the doctor's findings.
func Findings(out io.Writer, report doctor.Report) error {
	var text strings.Builder
	for _, finding := range report.Findings {
		status := string(finding.Status)
		if finding.Status == doctor.Fault {
			status = strings.ToUpper(status)
		}
		fmt.Fprintf(&text, "%-8s %-14s %s\n", status, finding.Check, safetext.Printable(finding.Detail))
		if finding.Fix != "" {
			fmt.Fprintf(&text, "%23s to mend: %s\n", "", safetext.Printable(finding.Fix))
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// ConfigSummary counts what a configuration holds.
func ConfigSummary(c *config.Config) string {
	categories, pipelines := map[string]bool{}, map[*config.Pipeline]bool{}
	for _, repository := range c.Repositories {
		for _, category := range repository.Categories {
			categories[category.Name] = true
		}
		for _, branch := range repository.Branches {
			pipelines[branch.Pipeline], pipelines[branch.Precheck] = true, true
		}
	}
	delete(pipelines, nil)
	count := func(n int, one, many string) string {
		if n == 1 {
			return "1 " + one
		}
		return fmt.Sprintf("%d %s", n, many)
	}
	return fmt.Sprintf("%s, %s, %s, %s, %s",
		count(len(c.Repositories), "repository", "repositories"),
		count(len(categories), "category", "categories"),
		count(len(c.Logins()), "login", "logins"),
		count(len(pipelines), "pipeline in use", "pipelines in use"),
		count(len(c.GPUs.Flavours), "GPU flavour", "GPU flavours"))
}
