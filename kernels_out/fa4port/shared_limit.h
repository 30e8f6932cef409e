// A request for shared memory whose size is known only at run time.
#pragma once

#include <cstdio>

namespace fa4port {

constexpr int lds_bytes = 65536;

// HIP refuses a request that is too large, but a program that checks no errors would go on
// without its kernel having run.
inline int checked_shared_bytes(long long bytes) {
  if (bytes > lds_bytes) {
    std::fprintf(stderr,
                 "fa4port: a kernel asks for %lld bytes of shared memory, but gfx942 "
                 "has %d bytes of LDS. It cannot be launched with that much.\n",
                 bytes, lds_bytes);
  }
  return static_cast<int>(bytes);
}

}  // namespace fa4port
