// Error codes, pointer attributes, callbacks, 3D copies and a captured graph.
#include <cuda_runtime.h>
#include <cstdio>
#include <stdexcept>
#include <string>
#define CHECK(call)                                                               \
  do {                                                                            \
    cudaError_t e_ = (call);                                                      \
    if (e_ != cudaSuccess)                                                        \
      throw std::runtime_error(std::string(#call ": ") + cudaGetErrorString(e_)); \
  } while (0)
#define API(name) cuda##name

struct Params {
  float scale;
  int3 offset;
};

__constant__ Params params;
__device__ __managed__ int counter;

__global__ void add(int* p, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) p[i] += i * params.scale + params.offset.z;
  if (!i) atomicAdd_system(&counter, 1);
}

static void CUDART_CB done(void* text) { puts((const char*)text); }

int main() {
  int* d;
  CHECK(API(Malloc)(&d, 400));
  CHECK(cudaMemset(d, 0, 400));
  Params p{2, make_int3(1, 2, 3)};
  CHECK(cudaMemcpyToSymbol(params, &p, sizeof p));
  add<<<1, 2000>>>(d, 1);
  cudaError_t e = cudaPeekAtLastError();
  printf("%d %d\n", e != cudaSuccess, cudaGetLastError() == e);
  printf("%d\n", (int)cudaGetLastError());
  void* big;
  e = cudaMalloc(&big, size_t(1) << 50);
  printf("%d %s: %s\n", e, cudaGetErrorName(e), cudaGetErrorString(e));
  cudaGetLastError();
  e = cudaSetDevice(77);
  printf("%d %s\n", e, cudaGetErrorName(e));
  cudaGetLastError();
  cudaPointerAttributes at;
  CHECK(cudaPointerGetAttributes(&at, d));
  printf("%d\n", at.type == cudaMemoryTypeDevice);
  cudaStream_t s;
  CHECK(cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking));
  cudaGraph_t g;
  cudaGraphExec_t x;
  CHECK(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
  add<<<4, 32, 0, s>>>(d, 100);
  add<<<1, 64, 0, s>>>(d, 50);
  CHECK(cudaStreamEndCapture(s, &g));
  CHECK(cudaGraphInstantiate(&x, g, 0));
  for (int i = 0; i < 3; ++i) CHECK(cudaGraphLaunch(x, s));
  CHECK(cudaLaunchHostFunc(s, done, (void*)"cudaMalloc in a string"));
  CHECK(cudaStreamSynchronize(s));
  int h[100];
  CHECK(cudaMemcpyAsync(h, d, 400, cudaMemcpyDeviceToHost, cudaStreamPerThread));
  CHECK(cudaDeviceSynchronize());
  printf("%d %d %d\n", h[10], h[99], counter);
  cudaPitchedPtr v;
  cudaExtent ext = make_cudaExtent(5 * sizeof(int), 4, 5);
  CHECK(cudaMalloc3D(&v, ext));
  cudaMemcpy3DParms c = {0};
  c.srcPtr = make_cudaPitchedPtr(h, 20, 5, 4);
  c.dstPtr = v;
  c.extent = ext;
  c.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&c));
  int one;
  CHECK(cudaMemcpy(&one, (char*)v.ptr + v.pitch * 7 + 8, 4, cudaMemcpyDeviceToHost));
  printf("%d\n", one);
  int blocks, threads;
  CHECK(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, add));
  printf("%d\n", threads % 32);
  cudaFuncAttributes fa;
  CHECK(cudaFuncGetAttributes(&fa, add));
  CHECK(cudaFuncSetCacheConfig(add, cudaFuncCachePreferL1));
  cudaDeviceProp prop;
  CHECK(cudaGetDeviceProperties(&prop, 0));
  printf("%d %d %d\n", prop.warpSize, prop.major >= 8, prop.maxThreadsPerBlock);
  try {
    CHECK(cudaMemcpy(nullptr, h, 4, cudaMemcpyHostToDevice));
  } catch (const std::exception& x) {
    puts("caught");
  }
  cudaGetLastError();
  CHECK(cudaDeviceReset());
}
