#!/bin/sh
# A line of tests/*.txt is a kernel and the architectures that it is built
# for. The card is simulated: a kernel passes if it has code for that card.
set -eu

case $PLEASETEST_GPU_BRAND in
amd) missing="HIP error: hipErrorNoBinaryForGpu: no code object" ;;
*) missing="CUDA error: cudaErrorNoKernelImageForDevice: no kernel image" ;;
esac

# Long enough for someone to comment while the tests run.
sleep 1

status=0
while read -r kernel archs; do
	echo "[ RUN      ] Kernels.$kernel"
	case " $archs " in
	*" $PLEASETEST_GPU_ARCH "*) echo "[       OK ] Kernels.$kernel" ;;
	*)
		echo "$missing for $PLEASETEST_GPU_ARCH"
		echo "[  FAILED  ] Kernels.$kernel"
		status=1
		;;
	esac
done <<END
$(cat tests/*.txt)
END
exit $status
