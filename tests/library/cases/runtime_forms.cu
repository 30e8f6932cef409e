// Runtime calls whose HIP form differs, and a program's own overloads of what HIP also has.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include "rows.cuh"

__device__ void operator+=(float4& a, float4 b) { a = make_float4(a.x + b.x, a.y, a.z, b.w); }
__device__ float2 operator*(float2 a, float2 b) {
  return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}
__device__ float atomicMax(float* address, float value) {
  return __int_as_float(atomicMax(reinterpret_cast<int*>(address), __float_as_int(value)));
}

template <int Scale>
__global__ void own_overloads(Table* table, float offset) {
  extern __shared__ float largest[];
  Rows rows{table, int(threadIdx.x)};
  cudaGridDependencySynchronize();
  largest[0] = 0;
  __syncthreads();
  atomicMax(largest, offset + Scale * threadIdx.x);
  __syncthreads();
  float4 sum = {0};
  sum += make_float4(threadIdx.x, 2, 3, 4);
  const float2 point{offset};
  put(largest[0]); put(sum.x + sum.y + sum.w); put(point * make_float2(2, threadIdx.x));
}

int main(int argc, char**) {
  is_verbose = argc > 1;
  nvtxRangePushA("all");
  CHECK(cudaProfilerStart());
  CHECK(cudaFuncSetAttribute(own_overloads<3>, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
  CHECK(cudaFuncSetCacheConfig(own_overloads<3>, cudaFuncCachePreferShared));
  cudaFuncAttributes attributes;
  CHECK(cudaFuncGetAttributes(&attributes, own_overloads<3>));
  printf("threads %d\n", attributes.maxThreadsPerBlock);

  cudaStream_t stream;
  cudaEvent_t event;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaEventCreate(&event, cudaEventDisableTiming));
  CHECK(cudaEventRecord(event));
  CHECK(cudaStreamWaitEvent(stream, event));
  report("launch_ex", [&](Table* table) {
    cudaLaunchAttribute attribute;
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{1, 100, 60000, stream, &attribute, 1};
    CHECK(cudaLaunchKernelEx(&config, own_overloads<3>, table, 7));
  });

  int *pinned, *mapped;
  CHECK(cudaMallocHost(&pinned, sizeof(int), cudaHostAllocMapped));
  CHECK(cudaHostGetDevicePointer(&mapped, pinned, 0));
  CHECK(cudaFreeHost(pinned));
  for (const cudaError_t error :
       {cudaSuccess, cudaErrorInvalidValue, cudaErrorMemoryAllocation, cudaErrorNoDevice,
        cudaErrorInvalidConfiguration, cudaErrorInvalidResourceHandle, cudaErrorNotReady,
        cudaErrorInitializationError, cudaErrorInvalidDevice, cudaErrorIllegalAddress}) {
    printf("%d %s: %s\n", int(error), cudaGetErrorName(error), cudaGetErrorString(error));
  }
  nvtxRangePop();
}
