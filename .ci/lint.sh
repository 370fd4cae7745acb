linter_version=2.12.2

# install_linter sets $linter. conda-forge's build takes seconds, and compiling it minutes.
install_linter() {
	linter=$scratch/lint/bin/golangci-lint
	# Cached findings name the files of the checkout that made them. If that has gone, so have their //nolint lines.
	export GOLANGCI_LINT_CACHE=$scratch/lint-cache
	if command -v micromamba >/dev/null &&
		quietly micromamba create -y -p "$scratch/lint" -c conda-forge "golangci-lint=$linter_version"; then
		return
	fi
	GOBIN=$scratch/lint/bin quietly go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$linter_version"
}
