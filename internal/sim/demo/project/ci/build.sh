#!/bin/sh
# Checks that each recipe names a version and its libraries.
set -eu
. ci/say.sh

for recipe in *.spec; do
	version=$(sed -n 's/^version //p' "$recipe")
	libraries=$(sed -n 's/^libraries //p' "$recipe")
	if [ -z "$version" ] || [ -z "$libraries" ]; then
		say $red "$recipe: error:" "a recipe needs a version and libraries" >&2
		exit 1
	fi
	say $cyan "==>" "Reading $recipe"
	say $green "==>" "${recipe%.spec} $version: $libraries"
done

# The bot compares this with the integration build's. Each library counts for 120 MB.
size=$((120 * $(sed -n 's/^libraries //p' ./*.spec | wc -w)))
say $green "==>" "The package has $size MB"
echo "package size MB = $size" >>"$PLEASETEST_NUMBERS"
