#!/bin/sh
# A line of tests/*.txt is a kernel and the architectures that it is built
# for. The card is simulated: a kernel passes if it has code for that card.
set -eu
: "${PLEASETEST_TESTS:=}" "${PLEASETEST_RUNNER:=}" "${DEMO_BAD_CARD:=}"
. ci/say.sh

case $PLEASETEST_GPU_BRAND in
amd) missing="HIP error: hipErrorNoBinaryForGpu: no code object" ;;
*) missing="CUDA error: cudaErrorNoKernelImageForDevice: no kernel image" ;;
esac

say $yellow "[ CARD     ]" "A simulated $PLEASETEST_GPU_BRAND card, $PLEASETEST_GPU_ARCH"
# Long enough for someone to comment while the tests run.
[ -n "$PLEASETEST_TESTS" ] || sleep 1

# Once the story has made this file, the first card to get here goes bad.
[ ! -e "$DEMO_BAD_CARD" ] || [ -s "$DEMO_BAD_CARD" ] || echo "$PLEASETEST_RUNNER" >"$DEMO_BAD_CARD"
bad=$(cat "$DEMO_BAD_CARD" 2>/dev/null || true)

status=0
while read -r kernel archs; do
	[ -n "$kernel" ] || continue
	# An investigation names the tests that it asks about.
	[ -z "$PLEASETEST_TESTS" ] || printf '%s\n' "$PLEASETEST_TESTS" | grep -qxF "Kernels.$kernel" || continue
	say $green "[ RUN      ]" "Kernels.$kernel"
	say $cyan "  built for" "$archs"
	case " $archs " in
	*" $PLEASETEST_GPU_ARCH "*) error= ;;
	*) error="$missing for $PLEASETEST_GPU_ARCH" ;;
	esac
	[ "$kernel $PLEASETEST_RUNNER" != "prefix_scan $bad" ] || error="CUDA error: uncorrectable ECC error encountered"
	if [ -z "$error" ]; then
		say $green "[       OK ]" "Kernels.$kernel"
	else
		say $red "$error" ""
		say $red "[  FAILED  ]" "Kernels.$kernel"
		status=1
	fi
done <<END
$(cat tests/*.txt)
END
exit $status
