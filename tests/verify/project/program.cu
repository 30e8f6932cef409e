// Squares the floats in data/numbers.bin, and exits with the count of its arguments.
#include <chrono>
#include <cstdio>

#include "shapes.h"

__global__ void square(float* values) { values[threadIdx.x] *= values[threadIdx.x]; }

int main(int argc, char** argv) {
  float* values;
  cudaMallocManaged(&values, 8 * sizeof(float));
  FILE* input = fopen("data/numbers.bin", "rb");
  const int count = fread(values, sizeof(float), 8, input);
  square<<<blocks_for(count), count>>>(values);
  cudaDeviceSynchronize();

  printf("%s: %d values, the last %.7f\n", argv[1], count, values[count - 1]);
  printf("clock %lld\n", (long long)std::chrono::steady_clock::now().time_since_epoch().count());
  fwrite(values, sizeof(float), count, fopen("squares.bin", "wb"));
  fprintf(fopen("first.txt", "w"), "first=%e\n", values[0]);
  return argc - 1;
}
