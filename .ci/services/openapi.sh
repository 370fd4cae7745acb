# GitHub's own descriptions of its API and webhooks, which the client and the stand-in are checked against.

export PLEASETEST_TEST_OPENAPI=$scratch/openapi
mkdir "$PLEASETEST_TEST_OPENAPI"
command -v npm >/dev/null || apt_install npm

# fetch_description PACKAGE FILE SHA256 unpacks one file, since a whole package takes 400 MB.
fetch_description() {
	local archive
	archive=$(env -C "$scratch" npm pack --loglevel error "$1")
	tar -xzOf "$scratch/$archive" package/generated/api.github.com.json >"$PLEASETEST_TEST_OPENAPI/$2"
	rm "$scratch/$archive"
	sha256sum --check <<<"$3  $PLEASETEST_TEST_OPENAPI/$2"
}

fetch_description @octokit/openapi@24.0.0 rest.json 711f6171fc1095c572ee485dfaffd85888b890e19648dba786ebb7dc2fd157c2
fetch_description @octokit/openapi-webhooks@12.1.0 webhooks.json 0a86fcfad6f38c696f2f1967311e61a4009adca58adac52d7df52e003d187b26
