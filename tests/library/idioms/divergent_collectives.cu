// Collectives and barriers that lanes of one warp reach from different branches.
#include <cstdio>

__global__ void two_arms(int* out) {
  int lane = threadIdx.x % 32, v;
  if (lane < 16)
    v = __shfl_xor_sync(0x0000ffff, lane * 3, 5);
  else
    v = __shfl_down_sync(0xffff0000, lane * 7, 2, 16);
  __syncwarp();
  out[threadIdx.x] = v + __popc(__activemask());
}

__global__ void barrier_in_both_arms(int* out) {
  __shared__ int s[96];
  if (threadIdx.x / 32 == 1) {
    s[threadIdx.x] = threadIdx.x * 2;
    __syncthreads();
    out[threadIdx.x] = s[threadIdx.x - 32];
  } else {
    s[threadIdx.x] = threadIdx.x + 1000;
    __syncthreads();
    out[threadIdx.x] = s[32 + threadIdx.x % 32];
  }
}

__global__ void flag_between_warps(int* out) {
  __shared__ volatile int flag, value;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x < 32) {
    while (flag == 0);
    __threadfence_block();
    out[threadIdx.x] = value + threadIdx.x;
  } else {
    if (threadIdx.x == 40) {
      value = 4242;
      __threadfence_block();
      flag = 1;
    }
    out[threadIdx.x] = -1;
  }
}

__global__ void partial_warp(int* out) {
  unsigned active = __activemask();
  out[threadIdx.x] =
      __ballot_sync(active, threadIdx.x & 1) ^ __syncthreads_count(threadIdx.x % 5 == 0);
}

__global__ void switch_by_warp(int* out) {
  __shared__ int s[3];
  switch (threadIdx.x >> 5) {
    case 0:
      s[0] = 5;
      __syncthreads();
      out[threadIdx.x] = s[1];
      break;
    case 1:
      s[1] = 6;
      __syncthreads();
      out[threadIdx.x] = s[2];
      break;
    default:
      s[2] = 7;
      __syncthreads();
      out[threadIdx.x] = s[0];
  }
}

void show(const char* name, int* d, int n) {
  cudaDeviceSynchronize();
  printf("%s:", name);
  for (int i = 0; i < n; i += 5) printf(" %d", d[i]);
  puts("");
}

int main() {
  int* d;
  cudaMallocManaged(&d, 512);
  two_arms<<<1, 96>>>(d);
  show("arms", d, 96);
  barrier_in_both_arms<<<1, 96>>>(d);
  show("barrier", d, 96);
  flag_between_warps<<<1, 64>>>(d);
  show("flag", d, 64);
  partial_warp<<<1, 77>>>(d);
  show("partial", d, 77);
  switch_by_warp<<<1, 96>>>(d);
  show("switch", d, 96);
}
