// Every shape and type of mma.sync, on small whole numbers so that all sums are exact. Each runs
// once with all warps together and once with only the odd warps.
#include "probe.cuh"

// Fills a register with `bits`-wide fields, each one of the four codes.
__device__ uint32_t fill(uint32_t seed, int bits, uint4 codes) {
  uint32_t word = 0;
  seed = (seed ^ seed >> 15) * 0x9e3779b1u;
  for (int at = 0; at < 32; at += bits, seed <<= 2) {
    const uint32_t pick = seed >> 30;
    word |= (pick == 0 ? codes.x : pick == 1 ? codes.y : pick == 2 ? codes.z : codes.w) << at;
  }
  return word;
}

struct Fragments {
  uint32_t a[4], b[2], c[8];
};

enum Kind { f16, bf16, tf32, e4m3, e5m2, f32, raw, s32 };

__device__ __noinline__ uint32_t make(Kind kind, uint32_t seed) {
  seed *= 0x85ebca6bu;
  if (kind == f16) return fill(seed, 16, {0x3c00, 0xc000, 0x4200, 0x3800});
  if (kind == bf16) return fill(seed, 16, {0x3f80, 0xc000, 0x4040, 0x3f00});
  if (kind == e4m3) return fill(seed, 8, {0x38, 0xc0, 0x44, 0x80});
  if (kind == e5m2) return fill(seed, 8, {0x3c, 0xc0, 0x42, 0x38});
  if (kind == raw) return (seed ^ seed >> 15) * 0x9e3779b1u;
  if (kind == s32) return seed >> 30 ? seed >> 9 : 0x7fffff00;
  // The low 13 bits of a tf32 are ignored.
  const uint32_t noise = kind == tf32 ? seed >> 19 : 0;
  return fill(seed, 32, {0x3f800000, 0xc0000000, 0x40400000, 0x3f000000}) | noise;
}

__device__ Fragments fragments(int thread, Kind a, Kind b, Kind c) {
  Fragments x;
  for (int i = 0; i < 4; i++) x.a[i] = make(a, 16 * thread + i);
  for (int i = 0; i < 2; i++) x.b[i] = make(b, 16 * thread + 4 + i);
  for (int i = 0; i < 8; i++) x.c[i] = make(c, 16 * thread + 6 + i);
  return x;
}

#define C2 "{%0, %1}"
#define C4 "{%0, %1, %2, %3}"
#define C8 "{%0, %1, %2, %3, %4, %5, %6, %7}"
#define A1 "{%8}, {%12}"
#define A2 "{%8, %9}, {%12}"
#define A4 "{%8, %9, %10, %11}, {%12, %13}"
#define QUADS "{%8, %9}, {%12, %13}"
#define ACCUMULATORS(c) \
  "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3]), "+r"(c[4]), "+r"(c[5]), "+r"(c[6]), "+r"(c[7])

#define MMA(form, sums, factors, a_kind, b_kind, c_kind)                                  \
  {                                                                                       \
    Fragments x = fragments(probe.thread, a_kind, b_kind, c_kind);                        \
    _Pragma("unroll 1") for (int pass = 0; pass <= threadIdx.x / 32 % 2; pass++) {        \
      asm volatile("mma.sync.aligned." form " " sums ", " factors ", " sums ";"           \
                   : ACCUMULATORS(x.c)                                                    \
                   : "r"(x.a[0]), "r"(x.a[1]), "r"(x.a[2]), "r"(x.a[3]), "r"(x.b[0]),     \
                     "r"(x.b[1]));                                                        \
    }                                                                                     \
    uint64_t all = 0;                                                                     \
    for (uint32_t sum : x.c) all = all * 1000003 + sum;                                   \
    probe.put(form, all);                                                                 \
  }

__global__ void products(Results* results) {
  Probe probe(results);
  MMA("m16n8k16.row.col.f32.f16.f16.f32", C4, A4, f16, f16, f32)
  MMA("m16n8k8.row.col.f32.f16.f16.f32", C4, A2, f16, f16, f32)
  MMA("m16n8k16.row.col.f16.f16.f16.f16", C2, A4, f16, f16, f16)
  MMA("m16n8k8.row.col.f16.f16.f16.f16", C2, A2, f16, f16, f16)
  MMA("m16n8k16.row.col.f32.bf16.bf16.f32", C4, A4, bf16, bf16, f32)
  MMA("m16n8k8.row.col.f32.bf16.bf16.f32", C4, A2, bf16, bf16, f32)
  MMA("m16n8k8.row.col.f32.tf32.tf32.f32", C4, A4, tf32, tf32, f32)
  MMA("m16n8k4.row.col.f32.tf32.tf32.f32", C4, A2, tf32, tf32, f32)
  MMA("m16n8k32.row.col.f32.e4m3.e5m2.f32", C4, A4, e4m3, e5m2, f32)
  MMA("m16n8k16.row.col.f32.e5m2.e4m3.f32", C4, A2, e5m2, e4m3, f32)
  MMA("m16n8k32.row.col.f16.e4m3.e4m3.f16", C2, A4, e4m3, e4m3, f16)
  MMA("m16n8k32.row.col.s32.u8.s8.s32", C4, A4, raw, raw, s32)
  MMA("m16n8k16.row.col.satfinite.s32.u8.u8.s32", C4, A2, raw, raw, s32)
  MMA("m8n8k16.row.col.s32.s8.u8.s32", C2, A1, raw, raw, s32)
  MMA("m16n8k64.row.col.s32.s4.u4.s32", C4, A4, raw, raw, s32)
  MMA("m8n8k32.row.col.s32.u4.s4.s32", C2, A1, raw, raw, s32)
  MMA("m16n8k256.row.col.s32.b1.b1.s32.and.popc", C4, A4, raw, raw, s32)
  MMA("m8n8k128.row.col.s32.b1.b1.s32.xor.popc", C2, A1, raw, raw, s32)
  MMA("m8n8k4.row.col.f32.f16.f16.f32", C8, QUADS, f16, f16, f32)
  MMA("m8n8k4.col.row.f16.f16.f16.f16", C4, QUADS, f16, f16, f16)
}

// The metadata keeps elements (0, 1), (0, 3), (1, 2) or (2, 3) of each four.
#define SPARSE(form, sums, factors, kind, c_kind, selector)                                    \
  {                                                                                            \
    Fragments x = fragments(probe.thread, kind, kind, c_kind);                                 \
    asm("mma.sp::ordered_metadata.sync.aligned." form " " sums ", " factors ", " sums          \
        ", %16, " #selector ";"                                                                \
        : ACCUMULATORS(x.c)                                                                    \
        : "r"(x.a[0]), "r"(x.a[1]), "r"(x.a[2]), "r"(x.a[3]), "r"(x.b[0]), "r"(x.b[1]),        \
          "r"(make(kind, ~probe.thread)), "r"(make(kind, 77 * probe.thread)),                  \
          "r"(fill(1 + 31337 * probe.thread, 4, {0x4, 0xc, 0x9, 0xe})));                       \
    probe.put("sparse " form, x.c[0] + 3 * x.c[1] + 5 * x.c[2] + 7 * x.c[3]);                  \
  }
#define SPARSE_16 "{%8, %9}, {%12, %13}"
#define SPARSE_32 "{%8, %9, %10, %11}, {%12, %13, %14, %15}"

// D = A * B + C on matrices in shared memory, which has the same layout on any GPU.
#define WMMA(shape, type, layout, a_registers, b_registers, sum, types, kind, c_kind)          \
  {                                                                                            \
    for (int i = threadIdx.x % 32; i < 768; i += 32) {                                         \
      tiles[i] = make(i < 512 ? kind : c_kind, 4096 * probe.thread + i);                       \
    }                                                                                          \
    __syncwarp();                                                                              \
    asm volatile("{ .reg .b32 a<8>, b<8>, c<8>;"                                               \
                 "wmma.load.a.sync.aligned.row." shape "." type a_registers ", [%0];"          \
                 "wmma.load.b.sync.aligned." layout "." shape "." type b_registers             \
                 ", [%0 + 1024], 32;"                                                          \
                 "wmma.load.c.sync.aligned.col." shape "." sum EIGHT(c) ", [%0 + 2048];"       \
                 "wmma.mma.sync.aligned.row." layout "." shape "." types EIGHT(c) ","          \
                 a_registers "," b_registers "," EIGHT(c) ";"                                  \
                 "wmma.store.d.sync.aligned.row." shape "." sum " [%0]," EIGHT(c) "; }"        \
                 ::"l"(tiles) : "memory");                                                     \
    __syncwarp();                                                                              \
    uint64_t all = 0;                                                                          \
    for (int i = threadIdx.x % 32; i < 256; i += 32) all = all * 1000003 + tiles[i];           \
    probe.put("wmma " shape "." type, all);                                                    \
    __syncwarp();                                                                              \
  }
#define TWO(r) " {" #r "0," #r "1}"
#define FOUR(r) " {" #r "0," #r "1," #r "2," #r "3}"
#define EIGHT(r) " {" #r "0," #r "1," #r "2," #r "3," #r "4," #r "5," #r "6," #r "7}"

__global__ void sparse_and_wmma(Results* results) {
  __shared__ __align__(32) uint32_t storage[kBlock / 32][768];
  uint32_t* tiles = storage[threadIdx.x / 32];
  Probe probe(results);
  SPARSE("m16n8k16.row.col.f32.f16.f16.f32", C4, SPARSE_16, f16, f32, 3)
  SPARSE("m16n8k32.row.col.f32.bf16.bf16.f32", C4, SPARSE_32, bf16, f32, 1)
  SPARSE("m16n8k32.row.col.f16.f16.f16.f16", C2, SPARSE_32, f16, f16, 0)
  WMMA("m16n16k16", "f16", "row", EIGHT(a), EIGHT(b), "f32", "f32.f32", f16, f32)
  WMMA("m32n8k16", "bf16", "col", EIGHT(a), TWO(b), "f32", "f32.bf16.bf16.f32", bf16, f32)
  WMMA("m16n16k8", "tf32", "row", FOUR(a), FOUR(b), "f32", "f32.tf32.tf32.f32", tf32, f32)
  WMMA("m16n16k16", "s8", "col", TWO(a), TWO(b), "s32", "s32.s8.s8.s32", raw, s32)
}

__global__ void doubles(Results* results) {
  Probe probe(results);
  double a[4], b[2], c[4];
  for (int i = 0; i < 4; i++) a[i] = int(make(raw, 8 * probe.thread + i)) >> 12, c[i] = i;
  for (int i = 0; i < 2; i++) b[i] = int(make(raw, 8 * probe.thread + 4 + i)) >> 12;
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
      : "+d"(c[0]), "+d"(c[1]) : "d"(a[0]), "d"(b[0]));
  probe.put("m8n8k4.f64", c[0] + 3 * c[1]);
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 " C4 ", {%4, %5, %6, %7}, {%8, %9}, " C4 ";"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
  probe.put("m16n8k8.f64", c[0] + 3 * c[1] + 5 * c[2] + 7 * c[3]);
  const Inputs in = probe.inputs();
  UNARY("movmatrix.sync.aligned.m8n8.trans.b16", r, r, in.r)
}

int main(int argc, char**) {
  return RUN_PROBE(products) || RUN_PROBE(sparse_and_wmma) || RUN_PROBE(doubles);
}
