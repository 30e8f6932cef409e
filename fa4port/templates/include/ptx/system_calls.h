// The functions that NVIDIA's driver supplies to PTX modules. Like lifted functions, they get the
// address of their result, then the address of each argument.
#pragma once

#include "memory.h"

extern "C" {
__device__ uint64_t __ockl_printf_begin(uint64_t version);
__device__ uint64_t __ockl_printf_append_string_n(uint64_t message, const char* text,
                                                  uint64_t length, uint32_t is_last);
__device__ uint64_t __ockl_printf_append_args(uint64_t message, uint32_t count, uint64_t, uint64_t,
                                              uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                                              uint32_t is_last);
}

namespace fa4port::ptx {

template <class T>
__device__ inline T argument(const void* address) {
  return as<T>(ld<UnsignedOfSize<T>>(generic(address)));
}

// Walks a printf format from one argument to the next.
struct FormatReader {
  enum Kind { end, word, long_word, string };
  const char* next;
  bool in_conversion = false, is_long = false;

  __device__ Kind next_argument() {
    while (const char c = *next) {
      next++;
      if (c == '%') {
        in_conversion = !in_conversion;
        is_long = false;
      } else if (in_conversion && c == '*') {
        return word;
      } else if (in_conversion && is_among(c, "lzjt")) {
        is_long = true;
      } else if (in_conversion && !is_among(c, "0123456789.+- #h")) {
        in_conversion = false;
        return c == 's' ? string : is_long || is_among(c, "aAeEfFgGp") ? long_word : word;
      }
    }
    return end;
  }

  static __device__ bool is_among(char c, const char* set) {
    while (*set && *set != c) set++;
    return *set != 0;
  }
};

__device__ inline uint64_t append_string(uint64_t message, const char* text, bool is_last) {
  uint64_t length = 0;
  while (text && text[length++]) {
  }
  return __ockl_printf_append_string_n(message, text, length, is_last);
}

// The values lie in one buffer, each aligned to its own size.
inline __device__ void call_printf(void* result, const void* format, const void* values) {
  FormatReader reader{argument<const char*>(format)};
  const char* buffer = argument<const char*>(values);
  auto kind = reader.next_argument();
  uint64_t message = __ockl_printf_begin(0);
  message = append_string(message, argument<const char*>(format), kind == reader.end);
  uint32_t count = 0;
  for (uint32_t offset = 0; kind != reader.end; count++) {
    const uint32_t size = kind == reader.word ? 4 : 8;
    offset = (offset + size - 1) / size * size;
    const uint64_t value = size == 4 ? ld<int32_t>(buffer + offset) : ld<int64_t>(buffer + offset);
    offset += size;
    const bool is_string = kind == reader.string;
    kind = reader.next_argument();
    const bool is_last = kind == reader.end;
    message = is_string ? append_string(message, as<const char*>(value), is_last)
                        : __ockl_printf_append_args(message, 1, value, 0, 0, 0, 0, 0, 0, is_last);
  }
  st<uint32_t>(generic(result), count);
}

inline __device__ void call_assert_fail(const void* text, const void* file, const void* line,
                                        const void* function, const void*) {
  __assert_fail(argument<const char*>(text), argument<const char*>(file), argument<uint32_t>(line),
                argument<const char*>(function));
}

inline __device__ void call_malloc(void* result, const void* size) {
  st<uint64_t>(generic(result), as<uint64_t>(malloc(argument<uint64_t>(size))));
}
inline __device__ void call_free(const void* pointer) { free(argument<void*>(pointer)); }

}  // namespace fa4port::ptx
