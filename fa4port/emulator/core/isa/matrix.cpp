// MFMA: D = A * B + C on `blocks` independent matrices, in all 64 lanes whatever EXEC says.
//
// The matrices of a result are square, of side N. The lanes form groups of N * blocks, and each
// lane holds a run of consecutive k:
//   A[block][i][k] is in lane  i + N * (block + blocks * (k / run)),  item k % run;
//   B[block][k][j] likewise, with j for i.
// A row of C and D lies in N adjacent lanes of one register; `place_of_row` says where.
#include <cstdio>

#include "isa/fp8.h"
#include "isa/lanes.h"

namespace emulator {
namespace {

enum Format : u8 { kF32, kXf32, kF16, kBf16, kE4m3, kE5m2, kI8, kByModifier };

struct Shape {
  u8 depth, blocks;
  Format a, b;
};

constexpr int kLongestRun = 32;

// One array of lanes for each item of an operand.
template <class T>
struct Items {
  alignas(32) T of[kLongestRun][kLanes];
};

// The lanes of an operand's `index`th register. A constant stands for all of them.
Source<u32> register_of(const Wave& wave, Operand operand, int index) {
  operand.first += index;
  return {wave, operand};
}

template <int kPerWord, class T, class Decode>
void unpack(const Wave& wave, const Operand& operand, int run, Items<T>& items, Decode decode) {
  for (int word = 0; word < run / kPerWord; ++word) {
    const Source<u32> words = register_of(wave, operand, word);
#pragma unroll
    for (int part = 0; part < kPerWord; ++part) {
      T* values = items.of[word * kPerWord + part];
      EACH_LANE(lane) values[lane] = decode(words[lane] >> 32 / kPerWord * part);
    }
  }
}

void decode(const Wave& wave, const Operand& operand, Format format, int run, Items<f32>& items) {
  if (format == kE4m3 || format == kE5m2) {
    const Fp8Format& fp8 = Fp8Format::of(wave.chip, format == kE4m3 ? kFp8 : kBf8);
    unpack<4>(wave, operand, run, items, [&](u32 bits) { return fp8.decode(bits); });
  } else if (format == kF32 || format == kXf32) {
    const u32 kept = format == kXf32 ? ~0u << 13 : ~0u;
    unpack<1>(wave, operand, run, items, [=](u32 bits) { return bit_cast<f32>(bits & kept); });
  } else if (wave.chip == Chip::Gfx90a) {
    // Its matrix cores take 16-bit denormals for zero.
    unpack<2>(wave, operand, run, items, [=](u32 bits) {
      return format == kF16 ? f32(flushed(bit_cast<f16>(u16(bits)))) : flushed(from_bf16(bits));
    });
  } else if (format == kF16) {
    unpack<2>(wave, operand, run, items, [](u32 bits) { return from_f16(bits); });
  } else {
    unpack<2>(wave, operand, run, items, [](u32 bits) { return from_bf16(bits); });
  }
}

void decode(const Wave& wave, const Operand& operand, Format, int run, Items<i32>& items) {
  unpack<4>(wave, operand, run, items, [](u32 bits) { return i8(bits); });
}

// The blgp modifier: which lanes' B each lane uses.
template <class T>
void broadcast_b(Items<T>& items, int run, int pattern) {
  for (int item = 0; item < run; ++item) {
    T original[kLanes];
    memcpy(original, items.of[item], sizeof original);
    for (int lane = 0; lane < kLanes; ++lane) {
      const int sources[] = {lane, lane % 32, lane % 32 + 32, (lane + 16) % 64};
      items.of[item][lane] =
          original[pattern < 4 ? sources[pattern] : lane % 16 + pattern % 4 * 16];
    }
  }
}

struct RowPlace {
  int index, first_lane;  // of the register
};

// Rows come in fours, which take four registers. Successive fours fill the lanes, then go on
// to the next four registers.
template <int N>
RowPlace place_of_row(int block, int row) {
  constexpr int kFoursPerRegister = kLanes / N;
  const int four = (block * N + row) / 4;
  return {four / kFoursPerRegister * 4 + row % 4, four % kFoursPerRegister * N};
}

template <class Vector>
Vector multiply_add(Vector a, Vector b, Vector c) {
#ifdef __FMA__
  if constexpr (kIsFloat<std::remove_cvref_t<decltype(a[0])>>) {
    return __builtin_elementwise_fma(a, b, c);
  }
#endif
  return a * b + c;
}

// C may overlap D. Unless the two coincide, C is moved into D first.
Operand accumulator_of(Wave& wave, const Instruction& instruction) {
  const Operand &d = instruction.operands[0], &c = instruction.operands[3];
  if (!c.is_vector() || c.first == d.first) return c;
  memmove(wave.v[d.first], wave.v[c.first], d.count * sizeof wave.v[0]);
  return d;
}

// Two rows at a time, so that each row of B is loaded half as often.
template <int N, class T>
void accumulate(Wave& wave, const Instruction& instruction, const Shape& shape, const Items<T>& a,
                const Items<T>& b, int broadcast_bits) {
  using Row = T __attribute__((ext_vector_type(N)));
  const Operand d = instruction.operands[0], c = accumulator_of(wave, instruction);
  const int group = N * shape.blocks, run = shape.depth * group / kLanes;
  const Row constant = read_scalar<T>(wave, c.is_vector() ? Operand{} : c);
  const auto initial = [&](int index, int lane) -> Row {
    return c.is_vector() ? load<Row>(&wave.v[c.first + index][lane]) : constant;
  };
  for (int block = 0; block < shape.blocks; ++block) {
    const int a_block = broadcast_bits ? (block & ~0u << broadcast_bits) + instruction.abid : block;
    for (int row = 0; row < N; row += 2) {
      const auto [index, lane] = place_of_row<N>(block, row);
      Row upper = initial(index, lane), lower = initial(index + 1, lane);
      for (int start = 0; start < kLanes; start += group) {
        for (int item = 0; item < run; ++item) {
          const T* factors = &a.of[item][start + a_block % shape.blocks * N + row];
          const Row b_row = load<Row>(&b.of[item][start + block * N]);
          upper = multiply_add<Row>(factors[0], b_row, upper);
          lower = multiply_add<Row>(factors[1], b_row, lower);
        }
      }
      store(&wave.v[d.first + index][lane], upper);
      store(&wave.v[d.first + index + 1][lane], lower);
    }
  }
}

template <int N, class T>
void multiply(Wave& wave, const Instruction& instruction) {
  const Shape shape = bit_cast<Shape>(instruction.definition->variant);
  const int run = shape.depth * N * shape.blocks / kLanes;
  Items<T> a, b;
  decode(wave, instruction.operands[1], shape.a, run, a);
  decode(wave, instruction.operands[2], shape.b, run, b);
  if (instruction.blgp) broadcast_b(b, run, instruction.blgp);
  accumulate<N>(wave, instruction, shape, a, b, instruction.cbsz);
}

// A scale is a power of two for 32 consecutive k. A lane's first 16 items lie in the first half
// of k, and the rest in the second.
template <int N>
void apply_scales(const Wave& wave, const Instruction& instruction, int source, Items<f32>& items) {
  const Source<u32> scales(wave, instruction.operands[4 + source]);
  const int byte = (instruction.op_sel >> source & 1) + 2 * (instruction.op_sel_hi >> source & 1);
  for (int item = 0; item < kLongestRun; ++item) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const int k_block = (lane / N + item / 16 * (kLanes / N)) / 2;
      const u8 exponent = scales[lane % N + N * k_block] >> 8 * byte;
      items.of[item][lane] = __builtin_ldexpf(items.of[item][lane], exponent - Ieee<f32>::kBias);
    }
  }
}

// gfx950's f8f6f4 forms, in which cbsz and blgp give the formats of A and B.
template <int N>
void multiply_mixed(Wave& wave, const Instruction& instruction) {
  const u8 formats[] = {instruction.cbsz, instruction.blgp};
  Items<f32> items[2];
  for (int source = 0; source < 2; ++source) {
    if (formats[source] > 1) {
      fail(wave, "unknown-instruction", kNoLane, "the emulator does not implement FP6 and FP4");
    }
    const Format format = formats[source] ? kE5m2 : kE4m3;
    decode(wave, instruction.operands[1 + source], format, kLongestRun, items[source]);
    if (instruction.operands[4]) apply_scales<N>(wave, instruction, source, items[source]);
  }
  const Shape shape = bit_cast<Shape>(instruction.definition->variant);
  accumulate<N>(wave, instruction, shape, items[0], items[1], 0);
}

// In f64 the rows of D go one to each 16 lanes, and then to the next pair of registers.
template <int N>
void multiply_doubles(Wave& wave, const Instruction& instruction) {
  const auto read = [&](Operand operand, int source, int pair) {
    operand.first += 2 * pair;
    operand.negate = instruction.neg_lo >> source & 1;
    return Source<f64>(wave, operand, false);
  };
  const Source<f64> a = read(instruction.operands[1], 0, 0),
                    b = read(instruction.operands[2], 1, 0);
  const Operand accumulator = accumulator_of(wave, instruction);
  for (int pair = 0; pair < N / 4; ++pair) {
    const Source<f64> c = read(accumulator, 2, pair);
    for (int lane = 0; lane < kLanes; ++lane) {
      const int block_start = lane % 16 - lane % N, row = 4 * pair + lane / 16;
      f64 sum = c[lane];
      for (int k = 0; k < 4; ++k) {
        sum = __builtin_fma(a[16 * k + block_start + row], b[16 * k + lane % 16], sum);
      }
      const int first = instruction.operands[0].first + 2 * pair;
      wave.v[first][lane] = bit_cast<u64>(sum);
      wave.v[first + 1][lane] = bit_cast<u64>(sum) >> 32;
    }
  }
}

template <int N>
void define_shape(int depth, int blocks, const char* type, Format a, Format b) {
  const u32 shape = bit_cast<u32>(Shape{u8(depth), u8(blocks), a, b});
  const char* prefix = a == kI8 ? "v_mfma_i32_" : "v_mfma_f32_";
  const Handler handler = a == kI8 ? multiply<N, i32> : multiply<N, f32>;
  char size[16], block_count[8] = "";
  snprintf(size, sizeof size, "%dx%dx%d", N, N, depth);
  if (blocks > 1) snprintf(block_count, sizeof block_count, "_%db", blocks);
  define({prefix, size, block_count, "_", type}, handler, shape);
  // gfx90a has other names, and older bf16 forms with half the run.
  const bool full_bf16 = a == kBf16 && depth * N * blocks == 4 * kLanes;
  define({prefix, size, type, full_bf16 ? "_1k" : ""}, handler, shape);
}

// The one-block shapes in which a lane holds `run` items.
void define_single_block(int run, const char* type, Format a, Format b) {
  define_shape<32>(2 * run, 1, type, a, b);
  define_shape<16>(4 * run, 1, type, a, b);
}

void define_family(int run, const char* type, Format format) {
  define_single_block(run, type, format, format);
  define_shape<32>(run, 2, type, format, format);
  define_shape<16>(run, 4, type, format, format);
  define_shape<4>(run, 16, type, format, format);
}

template <int N>
void define_mixed(const char* size) {
  const u32 shape = bit_cast<u32>(Shape{kLongestRun * kLanes / N, 1, kByModifier, kByModifier});
  define({"v_mfma_f32_", size, "_f8f6f4"}, multiply_mixed<N>, shape);
  define({"v_mfma_scale_f32_", size, "_f8f6f4"}, multiply_mixed<N>, shape);
}

}  // namespace

void define_matrix() {
  define_family(1, "f32", kF32);
  define_family(4, "f16", kF16);
  define_family(2, "bf16", kBf16);
  define_family(4, "bf16", kBf16);
  define_family(4, "i8", kI8);
  define_single_block(2, "xf32", kXf32, kXf32);
  define_single_block(8, "f16", kF16, kF16);
  define_single_block(8, "bf16", kBf16, kBf16);
  define_single_block(8, "i8", kI8, kI8);
  define_single_block(16, "i8", kI8, kI8);
  define_single_block(8, "fp8_fp8", kE4m3, kE4m3);
  define_single_block(8, "fp8_bf8", kE4m3, kE5m2);
  define_single_block(8, "bf8_fp8", kE5m2, kE4m3);
  define_single_block(8, "bf8_bf8", kE5m2, kE5m2);
  define_mixed<32>("32x32x64");
  define_mixed<16>("16x16x128");
  define("v_mfma_f64_16x16x4_f64", multiply_doubles<16>);
  define("v_mfma_f64_16x16x4f64", multiply_doubles<16>);
  define("v_mfma_f64_4x4x4_4b_f64", multiply_doubles<4>);
  define("v_mfma_f64_4x4x4f64", multiply_doubles<4>);
}

}  // namespace emulator
