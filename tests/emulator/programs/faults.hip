// One planted fault in each kernel. The argument picks one; tests find lines by their comments.
#include <cassert>
#include <string>

#include "checks.h"

__device__ float element(const float* values, int index) {
  return values[index];  // read past the end
}

__global__ void read_past_end(float* data) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  data[0] = element(data, index == 5 * 128 + 70 || blockIdx.x > 5 ? 1000 : 1);  // its caller
}

__global__ void write_before_start(float* data) {
  data[int(threadIdx.x) - 1] = 1;  // write before the start
}

__global__ void increment(float* data) {
  data[threadIdx.x] += 1;  // increment
}

__global__ void lds_past_end(float* data, int stride) {
  extern __shared__ float tile[];
  tile[threadIdx.x * stride] = 1;  // LDS past the end
  __syncthreads();
  data[0] = tile[0];
}

__device__ __attribute__((noinline)) float descend(int depth) {
  volatile float frame[64];
  frame[depth % 64] = depth;
  return depth ? descend(depth - 1) + frame[depth % 64] : 0;
}

__global__ void overflow_stack(float* data, int depth) {
  data[0] = descend(depth);  // recursion
}

__global__ void read_unwritten(float* data) {
  __shared__ float tile[128];
  if (threadIdx.x != 77) tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[127 - threadIdx.x];  // unwritten
}

__global__ void forget_barrier(float* data) {
  __shared__ float tile[128];
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = data[threadIdx.x] + 1;    // racing write
  data[threadIdx.x] = tile[127 - threadIdx.x];  // racing read
}

__global__ void forget_wait(float* data) {
  float value;
  asm volatile("global_load_dword %0, %1, off" : "=v"(value) : "v"(data));  // unawaited load
  asm volatile("v_add_f32 %0, 1.0, %0" : "+v"(value));                      // early use
  data[threadIdx.x] = value;
}

__global__ void wait_for_too_little(float* data) {
  float first, second;
  asm volatile("global_load_dword %0, %2, off\n global_load_dword %1, %2, off\n s_waitcnt vmcnt(1)"
               : "=&v"(first), "=&v"(second)
               : "v"(data));
  asm volatile("v_add_f32 %0, 1.0, %0" : "+v"(first));
  asm volatile("v_add_f32 %0, 1.0, %0" : "+v"(second));  // use of the later load
  data[threadIdx.x] = first + second;
}

__global__ void wait_behind_barrier() {
  __shared__ volatile int ready;
  ready = 0;
  __syncthreads();
  if (threadIdx.x >= 64) {
    while (!ready) continue;  // spin on LDS
  }
  __syncthreads();  // barrier
  ready = 1;
}

__global__ void wait_for_nobody(volatile float* flag, int* spins) {
  int count = 0;
  while (*flag == 0) count += spins != nullptr;  // spin on global memory
  *spins = count;
}

__global__ void fail_assert(int wrong) {
  assert(threadIdx.x != wrong);  // assert
}

__global__ void unknown_instruction(float* data) {
  asm volatile("v_cubeid_f32 %0, %0, %0, %0" : "+v"(data[0]));  // unknown
}

int main(int, char** arguments) {
  const std::string fault = arguments[1];
  float *data, on_host[64];
  OK(hipMalloc(&data, 1000 * sizeof(float)));
  printf("started\n");
  if (fault == "read-past-end") read_past_end<<<40, 128>>>(data);
  if (fault == "write-before-start") write_before_start<<<1, 64>>>(data);
  if (fault == "host-pointer") increment<<<1, 64>>>(on_host);
  if (fault == "null-pointer") increment<<<1, 64>>>(nullptr);
  if (fault == "use-after-free") {
    float* later;
    OK(hipFree(data));
    OK(hipMalloc(&later, 1000 * sizeof(float)));
    increment<<<1, 64>>>(data);
  }
  if (fault == "lds-past-end") lds_past_end<<<1, 64, 256>>>(data, 2);
  if (fault == "stack-overflow") overflow_stack<<<1, 64>>>(data, 10);
  if (fault == "unwritten") read_unwritten<<<3, 128>>>(data);
  if (fault == "race") forget_barrier<<<1, 128>>>(data);
  if (fault == "no-wait") forget_wait<<<1, 64>>>(data);
  if (fault == "short-wait") wait_for_too_little<<<1, 64>>>(data);
  if (fault == "lds-deadlock") wait_behind_barrier<<<1000, 128>>>();
  if (fault == "global-deadlock") wait_for_nobody<<<3, 64>>>(data, nullptr);
  if (fault == "counting-deadlock") wait_for_nobody<<<3, 64>>>(data, reinterpret_cast<int*>(data));
  if (fault == "assert") fail_assert<<<1, 128>>>(67);
  if (fault == "unknown-instruction") unknown_instruction<<<1, 64>>>(data);
  if (fault == "missing-call") OK(hipIpcCloseMemHandle(data));
  float first;
  OK(hipMemcpy(&first, data, sizeof first, hipMemcpyDeviceToHost));
  printf("first is %g\n", first);
}
