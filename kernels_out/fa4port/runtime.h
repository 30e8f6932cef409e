// What nvcc includes in every file: the runtime API and the built-in functions.
#pragma once

#include <cassert>
#include <cctype>
#include <climits>
#include <cstdio>
#include <ctime>
#include <new>
#include <utility>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base.h"
#include "runtime_calls.h"

namespace fa4port {

// CUDA's `Vector{value}`: a copy of a vector, or a scalar followed by zeros. HIP would repeat it.
template <class Vector, class Value>
FA4PORT_HOST_DEVICE Vector from_first(const Value& value) {
  if constexpr (std::is_convertible_v<Value, Vector>) {
    return value;
  } else {
    Vector vector{};
    vector.x = value;
    return vector;
  }
}

}  // namespace fa4port

#ifdef __HIP__
#include "math_overloads.h"

// Lets a program's own overload win over, and not redefine, one that HIP has and CUDA does not:
// operators on vector types, or atomicMax on float.
#define FA4PORT_PREFERRED __attribute__((enable_if(true, "")))

// CUDA lets a program ignore an error code in silence.
#pragma clang diagnostic ignored "-Wunused-result"
#pragma clang diagnostic ignored "-Wunused-value"

namespace fa4port {

[[noreturn]] FA4PORT_DEVICE void trap() { __builtin_trap(); }

// CUDA promises only a sleep between 0 and twice the time asked for, and at most 1 ms.
FA4PORT_DEVICE void nanosleep(unsigned nanoseconds) {
  constexpr unsigned longest = 1000000, step = 512, step_in_64_clocks = 15;
  __builtin_amdgcn_s_sleep(1);
  for (unsigned slept = step; slept <= nanoseconds && slept <= longest; slept += step) {
    __builtin_amdgcn_s_sleep(step_in_64_clocks);
  }
}

// threadIdx or one of its kin as a whole value, which CUDA converts to dim3 and to uint3.
struct IndexVector : dim3 {
  FA4PORT_DEVICE operator uint3() const { return make_uint3(x, y, z); }
};

template <class Builtin>
FA4PORT_DEVICE IndexVector as_vector(const Builtin& variable) {
  return {dim3(variable.x, variable.y, variable.z)};
}

// For programmatic dependent launch. A port runs a stream's kernels strictly one after another.
FA4PORT_DEVICE void dependent_launch_marker() {}

}  // namespace fa4port
#else
#define FA4PORT_PREFERRED
#endif
