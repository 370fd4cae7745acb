#!/bin/sh
# A line of tests/*.txt is a kernel and the architectures that it is built
# for. The card is simulated: a kernel passes if it has code for that card.
set -eu
. ci/say.sh

case $PLEASETEST_GPU_BRAND in
amd) missing="HIP error: hipErrorNoBinaryForGpu: no code object" ;;
*) missing="CUDA error: cudaErrorNoKernelImageForDevice: no kernel image" ;;
esac

say $yellow "[ CARD     ]" "A simulated $PLEASETEST_GPU_BRAND card, $PLEASETEST_GPU_ARCH"
# Long enough for someone to comment while the tests run.
sleep 1

status=0
while read -r kernel archs; do
	[ -n "$kernel" ] || continue
	say $green "[ RUN      ]" "Kernels.$kernel"
	say $cyan "  built for" "$archs"
	case " $archs " in
	*" $PLEASETEST_GPU_ARCH "*) say $green "[       OK ]" "Kernels.$kernel" ;;
	*)
		say $red "$missing" "for $PLEASETEST_GPU_ARCH"
		say $red "[  FAILED  ]" "Kernels.$kernel"
		status=1
		;;
	esac
done <<END
$(cat tests/*.txt)
END
exit $status
