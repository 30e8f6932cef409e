// Output that depends on the order in which workgroups run.
#include "checks.h"

__global__ void formats() {
  printf("%d %u %lld %#x %c|%5s|%-4d|%+.2f %e %g %*d %%\n", -1, 2u, -3000000000ll, 255, 'z', "ab",
         7, 1.5f, 1e10, 0.25, 3, 9);
  printf("%s\n", "a text that is longer than the fifty-six bytes of one packet, by some way");
}

// Early workgroups take longest, so on several cores they would finish last.
__global__ void in_order(float* sum, int* tickets) {
  float value = threadIdx.x + 1;
  for (int step = 0; step < 50 * (gridDim.x - blockIdx.x); ++step) value = value * 1.001f + 1;
  atomicAdd(sum, value);
  if (threadIdx.x % 64 == 0)
    printf("%d.%d:%d ", blockIdx.x, threadIdx.x / 64, atomicAdd(tickets, 1));
}

int main() {
  formats<<<1, 1>>>();
  printf("the host comes first\n");
  OK(hipDeviceSynchronize());
  float* sum = shared_array<float>(1);
  in_order<<<100, 64>>>(sum, shared_array<int>(1));
  OK(hipDeviceSynchronize());
  printf("\n%a\n", *sum);
}
