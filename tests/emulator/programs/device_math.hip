// AMD's math library against the host's. It was tuned on the hardware's own approximations.
#include <cmath>
#include <limits>
#include <random>

#include "checks.h"

#ifdef __HIP_DEVICE_COMPILE__
using Wide = double;
#else
using Wide = long double;
#endif

constexpr int kCount = 1024;

template <class T, class Function>
__global__ void apply(const T* in, T* out, Function function) {
  out[threadIdx.x] = function(in[threadIdx.x], in[kCount - 1 - threadIdx.x]);
}

// The units are those that OpenCL allows, which is what the library is written to.
template <class T, class Function>
void check(const char* name, int units, Function function) {
  using Limits = std::numeric_limits<T>;
  static T *in = shared_array<T>(kCount), *out = shared_array<T>(kCount);
  std::mt19937 random(1);
  for (int index = 0; index < kCount; ++index) {
    const int reach = index % 4 ? 6 : Limits::max_exponent + Limits::digits;
    const T fraction = std::uniform_real_distribution<T>(-1, 1)(random);
    in[index] = std::ldexp(fraction, std::uniform_int_distribution(-reach, reach)(random));
  }
  apply<<<1, kCount>>>(in, out, function);
  OK(hipDeviceSynchronize());
  for (int index = 0; index < kCount; ++index) {
    const T x = in[index], y = in[kCount - 1 - index], got = out[index];
    // An exact function must not be rounded twice.
    const T expected = units ? T(function(Wide(x), Wide(y))) : function(x, y);
    const T unit = std::max(std::abs(expected) * Limits::epsilon(), Limits::denorm_min());
    const bool close = std::isfinite(expected) && std::abs(got - expected) <= units * unit;
    if (close || got == expected || (std::isnan(got) && std::isnan(expected))) continue;
    printf("%s at %a, %a in %zu bytes: %a, not %a\n", name, x, y, sizeof x, got, expected);
    return;
  }
}

#define BOTH_SIZES(expression, units)                                               \
  check<float>(#expression, units, [](auto x, auto y) { return std::expression; }); \
  check<double>(#expression, units, [](auto x, auto y) { return std::expression; })

int main() {
  BOTH_SIZES(exp(x), 3);
  BOTH_SIZES(exp2(x), 3);
  BOTH_SIZES(expm1(x), 3);
  BOTH_SIZES(log(x), 3);
  BOTH_SIZES(log2(x), 3);
  BOTH_SIZES(log1p(x), 2);
  BOTH_SIZES(sin(x), 4);
  BOTH_SIZES(cos(x), 4);
  BOTH_SIZES(tan(x), 5);
  BOTH_SIZES(asin(x), 4);
  BOTH_SIZES(atan2(x, y), 6);
  BOTH_SIZES(sinh(x), 4);
  BOTH_SIZES(tanh(x), 5);
  BOTH_SIZES(erf(x), 16);
  BOTH_SIZES(cbrt(x), 2);
  BOTH_SIZES(hypot(x, y), 4);
  BOTH_SIZES(pow(x, y), 16);
  BOTH_SIZES(fmod(x, y), 0);
  BOTH_SIZES(remainder(x, y), 0);
  BOTH_SIZES(fabs(x) / y, 0);
  BOTH_SIZES(sqrt(x), 0);
  BOTH_SIZES(logb(x), 0);
  return finish();
}
