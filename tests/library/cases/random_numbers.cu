// cuRAND's device API gives the same numbers for the same seed.
#include <curand_kernel.h>

#include "rows.cuh"

template <class State>
__global__ void draw(Table* table) {
  Rows rows{table, int(threadIdx.x)};
  State state;
  curand_init(0x123456789abull * (1 + threadIdx.x / 8), threadIdx.x % 8, threadIdx.x % 3, &state);
  put(curand(&state)); put(curand_uniform(&state)); put(curand_uniform_double(&state));
  // Normal values go through approximate sines, so their last digits may differ.
  for (int i = 0; i < 3; i++) put(int(100 * curand_normal(&state)));
  for (int i = 0; i < 2; i++) put(int(1e6 * curand_normal_double(&state)));
  put(int(10 * curand_log_normal(&state, 1.0f, 0.5f)));
  skipahead(5, &state);
  put(curand(&state));
  if constexpr (std::is_same_v<State, curandStatePhilox4_32_10_t>) {
    put(curand4(&state).z); put(curand_uniform4(&state).w); put(int(100 * curand_normal4(&state).z));
    put(curand_uniform2_double(&state).y);
  }
}

int main(int argc, char**) {
  is_verbose = argc > 1;
  report("xorwow", [](Table* table) { draw<curandState><<<1, 64>>>(table); });
  report("philox", [](Table* table) { draw<curandStatePhilox4_32_10_t><<<1, 64>>>(table); });
}
