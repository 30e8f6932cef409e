// Rounding-mode, integer, SIMD and dynamic-programming intrinsics, and min and max.
#include "rows.cuh"

// Special values, then any bits, then values that are tiny, huge, or close to each other.
template <class Float>
__device__ Float operand(int column, int which) {
  constexpr bool is_float = sizeof(Float) == 4;
  using Bits = std::conditional_t<is_float, uint32_t, uint64_t>;
  const Float largest = is_float ? 0x1.fffffep127 : 0x1.fffffffffffffp1023;
  const Float specials[] = {0, -Float(0), INFINITY, NAN, 1, -1, largest, from_bits<Float>(Bits{1})};
  const Bits random = uint64_t(scramble(column + 999 * which)) << 32 | scramble(7 * column + which);
  if (column < 64) return specials[(which == 0 ? column : which == 1 ? column / 8 : random) % 8];
  if (column < 128) return from_bits<Float>(random);
  const Float moderate = Float(std::make_signed_t<Bits>(random)) / Float(Bits{1} << 30);
  const int edge = is_float ? 68 : 530;
  if (column < 160) return ldexp(moderate, which == 2 ? -2 * edge : -edge - (is_float ? 0 : 32));
  return column < 192 ? rint(moderate * 4) / 2 : moderate;
}

#define ROUNDINGS(name, ...)                                   \
  put(name##_rn(__VA_ARGS__)); put(name##_rz(__VA_ARGS__));    \
  put(name##_ru(__VA_ARGS__)); put(name##_rd(__VA_ARGS__))
#define FLOATING(prefix, Float, fma)                                                        \
  {                                                                                         \
    const Float a = operand<Float>(rows.column, 0), b = operand<Float>(rows.column, 1);     \
    ROUNDINGS(prefix##add, a, b); ROUNDINGS(prefix##sub, a, b); ROUNDINGS(prefix##mul, a, b); \
    ROUNDINGS(prefix##div, a, b); ROUNDINGS(prefix##rcp, a); ROUNDINGS(prefix##sqrt, a);    \
    ROUNDINGS(fma, a, b, operand<Float>(rows.column, 2));                                   \
    ROUNDINGS(__##Float##2int, a); ROUNDINGS(__##Float##2uint, a);                          \
    ROUNDINGS(__##Float##2ll, a); ROUNDINGS(__##Float##2ull, a);                            \
  }

__global__ void floats(Table* table) {
  Rows rows{table, int(threadIdx.x)};
  FLOATING(__f, float, __fmaf)
  FLOATING(__d, double, __fma)
  const float x = operand<float>(rows.column, 0);
  const double wide = operand<double>(rows.column, 0);
  const long long integer = bits_of(wide);
  ROUNDINGS(__double2float, wide); ROUNDINGS(__ll2float, integer); ROUNDINGS(__ull2double, integer);
  put(__saturatef(x)); put(__frsqrt_rn(x));
  put(__fdividef(rows.column, 0x1p127f)); put(isnan(__powf(-2.0f - rows.column, 2.0f + rows.column)));
}

#define UNARY(name) put(__v##name##2(a)); put(__v##name##4(a))
#define BINARY(name) put(__v##name##2(a, b)); put(__v##name##4(a, b))
#define SIGNS(name) BINARY(name##s); BINARY(name##u)
#define DPX(op)                                                                            \
  put(__vi##op##3_s32(a, b, c)); put(__vi##op##3_u16x2(a, b, c));                          \
  put(__vi##op##3_s16x2_relu(a, b, c)); put(__vi##op##_s32_relu(a, b));                    \
  put(__viadd##op##_u32(a, b, c)); put(__viadd##op##_s16x2(a, b, c));                      \
  put(__viadd##op##_s32_relu(a, b, c)); put(__vib##op##_s32(a, b, &high)); put(high);      \
  put(__vib##op##_u16x2(a, b, &high, &low)); put(2 * high + low)

__global__ void integers(Table* table) {
  Rows rows{table, int(threadIdx.x)};
  const int t = rows.column;
  const unsigned specials[] = {0, ~0u, 0x80000000, 0x7fffffff, 0x80808080, 0x7f7f8000, 1, 0x8000ff};
  const unsigned a = t < 64 ? specials[t % 8] : scramble(t);
  const unsigned b = t < 64 ? specials[t / 8] : scramble(~t), c = scramble(t + 1000);
  UNARY(abs); UNARY(absss); UNARY(neg); UNARY(negss);
  BINARY(add); BINARY(addss); BINARY(addus); BINARY(sub); BINARY(subss); BINARY(subus);
  BINARY(haddu); BINARY(cmpeq); BINARY(cmpne); BINARY(seteq); BINARY(setne);
  SIGNS(avg); SIGNS(absdiff); SIGNS(max); SIGNS(min); SIGNS(sad);
  SIGNS(cmpge); SIGNS(cmpgt); SIGNS(cmple); SIGNS(cmplt);
  SIGNS(setge); SIGNS(setgt); SIGNS(setle); SIGNS(setlt);
  bool high, low;
  DPX(max); DPX(min);
  put(__popc(a) - __popc(b)); put(__popcll(a) - 20); put(__ffs(a) - 1); put(__ffsll(size_t(a) << 9));
  put(__clz(a)); put(__clzll(a)); put(__brevll(a)); put(__mul24(a, b)); put(__umul24(a, b));
  put(__mul64hi(uint64_t(a) << 32 | b, -1ll * c)); put(__umul64hi(uint64_t(a) << 32 | b, c));
  put(__hadd(int(a), int(b))); put(__rhadd(a, b)); put(__uhadd(a, b)); put(__urhadd(a, b));
  put(__sad(a, b, c)); put(__usad(a, b, c)); put(__fns(a, c % 32, t % 13 - 6));
  put(__byte_perm(a, b, c)); put(__funnelshift_lc(a, b, t)); put(__funnelshift_r(a, b, t));
  put(__dp2a_hi(a, b, c)); put(__dp4a(from_bits<char4>(a), from_bits<char4>(b), t));
}

__host__ __device__ void extremes(Rows rows) {
  const int t = rows.column - 100;
  put(min(t, 7u)); put(max(0.25f * t, 1.5f)); put(min(0.5f * t, 2.25)); put(max(t * 1e10, -3.5));
  put(min(size_t(t) << 33, size_t(1) << 36)); put(max(t * (1ll << 40), 5ll)); put(umin(t, 9));
  put(llmax(t, -4)); put(min(short(t), short(3))); put(rsqrtf(ldexpf(1, 2 * (t % 9))));
}

__global__ void extremes_on_device(Table* table) { extremes({table, int(threadIdx.x)}); }

int main(int argc, char**) {
  is_verbose = argc > 1;
  report("floats", [](Table* table) { floats<<<1, COLUMNS>>>(table); });
  report("integers", [](Table* table) { integers<<<1, COLUMNS>>>(table); });
  report("extremes", [](Table* table) { extremes_on_device<<<1, COLUMNS>>>(table); });
  report_on_host("host_extremes", extremes);
}
