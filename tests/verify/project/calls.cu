// Entry points with signatures of many kinds.
#include <cuda_fp16.h>

#include <cstring>

#include "shapes.h"

__global__ void run_job(Job job) {
  const int64_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= job.count) return;
  const double operand = job.weights[i % 3] * job.pair.scale + job.pair.shift;
  job.output[i] = job.operation == Operation::kAdd ? job.input[i] + operand : job.input[i] * operand;
}

__global__ void scale_in_place(__half* values, __half factor, Pair pair) {
  values[threadIdx.x] = __hmul(values[threadIdx.x], factor);
  if (threadIdx.x == pair.shift) values[threadIdx.x] = __float2half(pair.scale);
}

__global__ void gather(const int* table, const uint8_t* order, int* out) {
  out[threadIdx.x] = table[order[threadIdx.x]];
}

namespace jobs {
void by_value(Job job, cudaStream_t stream) {
  run_job<<<blocks_for(job.count), 64, 0, stream>>>(job);
}
}  // namespace jobs

int64_t by_reference(const Job& job) {
  jobs::by_value(job, nullptr);
  return -job.count;
}

extern "C" float small_values(__half values[], __half factor, Pair pair, unsigned count) {
  scale_in_place<<<1, count>>>(values, factor, pair);
  return pair.scale / 3;
}

extern "C" bool host_memory(const char* text, const int* table, const uint8_t* order, int* out,
                            const int* sizes, size_t* length) {
  gather<<<1, sizes[1]>>>(table, order, out);
  *length = strlen(text);
  return true;
}
