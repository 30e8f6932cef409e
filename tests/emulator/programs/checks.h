// What the self-checking programs share.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

inline int checks_made = 0;

#define CHECK(...) \
  (++checks_made, (__VA_ARGS__) || printf("%s:%d: %s\n", __FILE__, __LINE__, #__VA_ARGS__))
#define OK(...) CHECK((__VA_ARGS__) == hipSuccess)

// Zeroed memory that both sides can use.
template <class T>
T* shared_array(size_t count) {
  T* values = nullptr;
  OK(hipMallocManaged(&values, count * sizeof(T)));
  memset(static_cast<void*>(values), 0, count * sizeof(T));
  return values;
}

inline int finish() {
  OK(hipDeviceSynchronize());
  printf("checked %d\n", checks_made);
  return 0;
}
