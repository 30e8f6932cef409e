// The fp16 and bf16 functions and operators, on every pair of special values and on random ones.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "rows.cuh"

__host__ __device__ uint64_t bits_of(__half x) { return bits_of(__half2float(x)); }
__host__ __device__ uint64_t bits_of(__nv_bfloat16 x) { return bits_of(__bfloat162float(x)); }
__host__ __device__ uint64_t bits_of(__half2 x) { return bits_of(x.x) ^ bits_of(x.y) << 32; }
__host__ __device__ uint64_t bits_of(__nv_bfloat162 x) { return bits_of(x.x) ^ bits_of(x.y) << 32; }

// Columns below 100 go through all pairs of ten special values.
template <class T>
__host__ __device__ T operand(int column, int which) {
  constexpr bool is_half = std::is_same_v<T, __half>;
  constexpr uint16_t infinity = is_half ? 0x7c00 : 0x7f80, one = is_half ? 0x3c00 : 0x3f80;
  const uint16_t specials[] = {0,   0x8000,       infinity,     infinity | 0x8000, 0x7fff,
                               one, one | 0x8000, infinity - 1, 1,                 one + 1};
  const uint32_t random = scramble(3 * column + which);
  if (column < 100 && which < 2) return from_bits<T>(specials[which ? column / 10 : column % 10]);
  if (column < 140) return from_bits<T>(uint16_t(random));
  return from_bits<T>(uint16_t((one - 0x300 + random % 0x700) | (random >> 16 & 0x8000)));
}

#define COMPARISON(name) \
  put(__h##name(a, b) + 2 * __hb##name##2(p, q) + 4ull * __h##name##2_mask(p, q)); \
  put(__h##name##2(p, q))
#define ARITHMETIC(name) \
  put(__h##name(a, b)); put(__h##name##_sat(a, b)); put(__h##name##2_rn(p, q)); \
  put(__h##name##2_sat(p, q))
#define OPERATORS(x, y) \
  put(x + y); put(x - y); put(x * y); put(-x); \
  put((x == y) + 2 * (x != y) + 4 * (x < y) + 8 * (x <= y) + 16 * (x > y) + 32 * (x >= y))

template <class T, class Pair>
__host__ __device__ void everywhere(Rows& rows) {
  const T a = operand<T>(rows.column, 0), b = operand<T>(rows.column, 1);
  const Pair p(a, b), q(b, operand<T>(rows.column, 2));
  COMPARISON(eq); COMPARISON(ne); COMPARISON(lt); COMPARISON(le); COMPARISON(gt); COMPARISON(ge);
  COMPARISON(equ); COMPARISON(neu); COMPARISON(ltu); COMPARISON(leu); COMPARISON(gtu);
  COMPARISON(geu);
  ARITHMETIC(add); ARITHMETIC(sub); ARITHMETIC(mul);
  OPERATORS(a, b); OPERATORS(p, q);
  put(__hmax(a, b)); put(__hmin2(p, q)); put(__hmax2_nan(p, q)); put(__hmin_nan(a, b));
  put(__hisinf(a)); put(__hisnan2(p)); put(__habs2(p)); put(__lowhigh2highlow(p));
  T stepped = a;
  Pair changed = p;
  put(stepped++); put(--stepped); put(stepped *= b); put(changed -= q); put(++changed);
  put(T(rows.column * 77777ll)); put(T(1 + rows.column * 0x1p-12)); put(bool(a));
}

template <class T, class Pair>
__global__ void functions(Table* table) {
  Rows rows{table, int(threadIdx.x)};
  everywhere<T, Pair>(rows);
  const T a = operand<T>(rows.column, 0), b = operand<T>(rows.column, 1);
  const T c = operand<T>(rows.column, 2);
  const Pair p(a, b), q(b, c), r(c, a);
  put(__hfma(a, b, c)); put(__hfma2_sat(p, q, r)); put(__hfma_relu(a, b, c));
  put(__hcmadd(p, q, r)); put(__hadd_rn(__hmul_rn(a, b), c));
  put(hceil(a)); put(h2floor(p)); put(hrint(a)); put(htrunc(a));
  put(int(a)); put(unsigned(a)); put(__shfl_xor_sync(FULL, a, 3)); put(__ldg(&table->lines[500]));
  // NVIDIA's elementary functions may be one step off, so only moderate values are compared.
  const T x = T(0.25f * (1 + rows.column % 16));
  const auto coarse = [](T value) { return int(float(value) * 4 + 0.3f); };
  put(coarse(hexp(-x))); put(coarse(hlog2(x))); put(coarse(hrsqrt(x))); put(coarse(h2sin({x, x}).y));
  put(coarse(htanh(x))); put(coarse(x / T(3)));
}

#define ROUNDINGS(name, x) put(name##_rn(x)); put(name##_rz(x)); put(name##_ru(x)); put(name##_rd(x))
#define CONVERSIONS(name, T)                                                              \
  {                                                                                       \
    const T a = operand<T>(rows.column, 0);                                               \
    ROUNDINGS(__##name##2short, a); ROUNDINGS(__##name##2ushort, a);                      \
    ROUNDINGS(__##name##2int, a); ROUNDINGS(__##name##2ull, a);                           \
    put(__##name##2uint_ru(a)); put(__##name##2ll_rd(a));                                 \
    put(__##name##2char_rz(a)); put(__##name##2uchar_rz(a));                              \
    ROUNDINGS(__float2##name, anything); ROUNDINGS(__float2##name, moderate);             \
    ROUNDINGS(__int2##name, int(wide)); ROUNDINGS(__ull2##name, wide);                    \
    put(__short2##name##_rd(short(wide))); put(__ll2##name##_ru(wide));                   \
    put(__double2##name(double(moderate) * (1 + 0x1p-40)));                               \
  }

__global__ void conversions(Table* table) {
  Rows rows{table, int(threadIdx.x)};
  const uint32_t random = scramble(rows.column);
  const float anything = from_bits<float>(rows.column % 4 ? random : random & 0x80ffffff);
  const float moderate = ldexpf(int(random) >> 19, rows.column % 48 - 40);
  const long long wide = (long long)(uint64_t(random) << 32 | scramble(random)) >> rows.column % 64;
  CONVERSIONS(half, __half)
  CONVERSIONS(bfloat16, __nv_bfloat16)
  const __half_raw raw{0x3c01};
  const __half2_raw raw_pair = __floats2half2_rn(moderate, 2);
  put(__half(raw)); put(raw_pair.x + raw_pair.y); put(CUDART_MAX_NORMAL_FP16); put(CUDART_INF_BF16);
}

int main(int argc, char**) {
  is_verbose = argc > 1;
  report("fp16", [](Table* table) { functions<half, half2><<<1, COLUMNS>>>(table); });
  report("bf16", [](Table* table) { functions<nv_bfloat16, nv_bfloat162><<<1, COLUMNS>>>(table); });
  report("conversions", [](Table* table) { conversions<<<1, COLUMNS>>>(table); });
  report_on_host("host_fp16", [](Rows rows) { everywhere<half, half2>(rows); });
  report_on_host("host_bf16", [](Rows rows) { everywhere<nv_bfloat16, nv_bfloat162>(rows); });
}
