#!/bin/sh
# Builds the kernel for each NVIDIA architecture of the run.
set -eu

# Machine code only. With PTX beside it the driver would compile for a newer
# card at run time, and hide a build for the wrong architecture.
for arch in $(echo "${PLEASETEST_GPU_ARCHS:-}" | tr , ' '); do
	case $arch in
	sm_*) set -- "$@" -gencode "arch=compute_${arch#sm_},code=$arch" ;;
	esac
done

mkdir -p build
set -x
nvcc "$@" -o build/saxpy saxpy.cu
