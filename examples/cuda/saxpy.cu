// Computes y = a*x + y on the GPU, and checks every element on the CPU.
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call) check((call), __LINE__)

static void check(cudaError_t error, int line) {
  if (error != cudaSuccess) {
    std::fprintf(stderr, "%s:%d: CUDA error %s: %s\n", __FILE__, line, cudaGetErrorName(error), cudaGetErrorString(error));
    std::exit(1);
  }
}

__global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

int main() {
  cudaDeviceProp card;
  CHECK(cudaGetDeviceProperties(&card, 0));
  std::printf("running on %s, sm_%d%d\n", card.name, card.major, card.minor);
  std::fflush(stdout);

  // Every value is a whole number below 2^24, so floats hold it exactly.
  const int n = 1 << 20, threads = 256;
  const size_t bytes = n * sizeof(float);
  std::vector<float> x(n), y(n, 1);
  for (int i = 0; i < n; i++) x[i] = i;

  float *deviceX, *deviceY;
  CHECK(cudaMalloc(&deviceX, bytes));
  CHECK(cudaMalloc(&deviceY, bytes));
  CHECK(cudaMemcpy(deviceX, x.data(), bytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy(deviceY, y.data(), bytes, cudaMemcpyHostToDevice));
  saxpy<<<(n + threads - 1) / threads, threads>>>(n, 2, deviceX, deviceY);
  CHECK(cudaGetLastError());  // a launch reports its failure nowhere else
  CHECK(cudaMemcpy(y.data(), deviceY, bytes, cudaMemcpyDeviceToHost));

  for (int i = 0; i < n; i++) {
    if (y[i] != 2 * x[i] + 1) {
      std::fprintf(stderr, "error: y[%d] is %g, not %g\n", i, y[i], 2 * x[i] + 1);
      return 1;
    }
  }
  std::printf("all %d elements are right\n", n);
}
