// Asynchronous warpgroup products: A from registers, B from a swizzled tile in shared memory.
#pragma once

#include <type_traits>

#include "../common/element.cuh"
#include "../common/fragment.cuh"
#include "../common/shared_tile.cuh"

namespace fa4 {

__device__ __forceinline__ void wgmma_fence() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void wgmma_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Keeps the compiler from moving work on the fragment across this point.
template <int kColumns>
__device__ __forceinline__ void pin(Fragment<kColumns>& fragment) {
  fragment.for_each([](float& element, int, int, int) { asm volatile("" : "+f"(element)); });
}

// Waits until at most kPending groups are in flight; `result` is what the others computed.
template <int kPending, int kColumns>
__device__ __forceinline__ void wgmma_wait(Fragment<kColumns>& result) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
  pin(result);
}

// Describes B, which starts `offset` bytes into a tile: 128-byte swizzle, 1,024 bytes from one
// group of 8 rows to the next, and kPanelBytes from one panel of 64 columns to the next.
template <typename Tile>
__device__ __forceinline__ uint64_t matrix_descriptor(const Tile& tile, int offset) {
  constexpr uint64_t kSwizzle128 = uint64_t{1} << 62;
  constexpr uint64_t kRowGroupStride = uint64_t{1024 / 16} << 32;
  constexpr uint32_t kPanelStride = (Tile::kPanelBytes / 16) << 16;
  const uint32_t start = shared_address(tile.bytes) % (1 << 18) / 16;
  return kSwizzle128 | kRowGroupStride | (kPanelStride + start + offset / 16);
}

#define FA4_SUMS_8(n) "+f"(d[n][0]), "+f"(d[n][1]), "+f"(d[n][2]), "+f"(d[n][3])
#define FA4_SUMS_32(n) FA4_SUMS_8(n), FA4_SUMS_8(n + 1), FA4_SUMS_8(n + 2), FA4_SUMS_8(n + 3)
#define FA4_INPUTS \
  "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(int{accumulate}), "n"(int{kTransposeB})
#define FA4_OPERANDS_0_TO_31                                               \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define FA4_OPERANDS_32_TO_63                                                        \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"

#define FA4_WGMMA_N64(type)                                                              \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %37, 0;\n"                                \
               "wgmma.mma_async.sync.aligned.m64n64k16.f32." type "." type               \
               " {" FA4_OPERANDS_0_TO_31 "}, {%32, %33, %34, %35}, %36, p, 1, 1, %38; }" \
               : FA4_SUMS_32(0), FA4_SUMS_32(4)                                          \
               : FA4_INPUTS)

#define FA4_WGMMA_N128(type)                                                     \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %69, 0;\n"                        \
               "wgmma.mma_async.sync.aligned.m64n128k16.f32." type "." type      \
               " {" FA4_OPERANDS_0_TO_31 ", " FA4_OPERANDS_32_TO_63 "}, "        \
               "{%64, %65, %66, %67}, %68, p, 1, 1, %70; }"                      \
               : FA4_SUMS_32(0), FA4_SUMS_32(4), FA4_SUMS_32(8), FA4_SUMS_32(12) \
               : FA4_INPUTS)

// sums (64 x kColumns) = a (64x16) * b, plus the old sums if `accumulate`. The tile's rows are the
// columns of the result, or with kTransposeB the 16 terms of each sum.
template <typename Element, bool kTransposeB, int kColumns>
__device__ __forceinline__ void wgmma(Fragment<kColumns>& sums, const uint32_t (&a)[4], uint64_t b,
                                      bool accumulate) {
  static_assert(kColumns == 64 || kColumns == 128, "only these widths are spelled out");
  constexpr bool kIsFp16 = std::is_same<Element, Fp16>::value;
  auto& d = sums.value;
  if constexpr (kColumns == 64 && kIsFp16) FA4_WGMMA_N64("f16");
  if constexpr (kColumns == 64 && !kIsFp16) FA4_WGMMA_N64("bf16");
  if constexpr (kColumns == 128 && kIsFp16) FA4_WGMMA_N128("f16");
  if constexpr (kColumns == 128 && !kIsFp16) FA4_WGMMA_N128("bf16");
}

}  // namespace fa4
