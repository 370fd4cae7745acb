#!/bin/sh
# Checks that each recipe names a version and its libraries.
set -eu

for recipe in *.spec; do
	version=$(sed -n 's/^version //p' "$recipe")
	libraries=$(sed -n 's/^libraries //p' "$recipe")
	if [ -z "$version" ] || [ -z "$libraries" ]; then
		echo "$recipe: error: a recipe needs a version and libraries" >&2
		exit 1
	fi
	echo "${recipe%.spec} $version: $libraries"
done

# The bot compares this with the integration build's. Each library counts for 120 MB.
echo "package size MB = $((120 * $(sed -n 's/^libraries //p' ./*.spec | wc -w)))" >>"$PLEASETEST_NUMBERS"
