// Conversions between number formats.
#include "isa/fp8.h"
#include "isa/lanes.h"

namespace emulator {
namespace {

// Towards zero, saturating, and NaN to 0.
template <class T>
T to_integer(f64 x) {
  return is_nan(x) ? 0 : T(smaller<f64>(larger<f64>(x, kLowest<T>), kHighest<T>));
}

template <class T>
u16 to_normalised(f32 x) {
  const f64 limited = x < -1 ? -1 : x;
  return to_integer<T>(__builtin_rint(limited * kHighest<T>));
}

u16 to_f16_towards_zero(f32 x) {
  const u16 nearest = to_f16(x);
  return nearest - (__builtin_fabsf(from_f16(nearest)) > __builtin_fabsf(x));
}

template <class To, class From>
void conversion(const char* name) {
  lanewise(name, [](From x) -> To {
    if constexpr (kIsFloat<To>) {
      return To(x);
    } else {
      return to_integer<To>(x);
    }
  }).clamps = true;
}

void define_plain() {
  conversion<f32, i32>("v_cvt_f32_i32");
  conversion<f32, u32>("v_cvt_f32_u32");
  conversion<f64, i32>("v_cvt_f64_i32");
  conversion<f64, u32>("v_cvt_f64_u32");
  conversion<f16, i16>("v_cvt_f16_i16");
  conversion<f16, u16>("v_cvt_f16_u16");
  conversion<i32, f32>("v_cvt_i32_f32");
  conversion<u32, f32>("v_cvt_u32_f32");
  conversion<i32, f64>("v_cvt_i32_f64");
  conversion<u32, f64>("v_cvt_u32_f64");
  conversion<i16, f16>("v_cvt_i16_f16");
  conversion<u16, f16>("v_cvt_u16_f16");
  conversion<f16, f32>("v_cvt_f16_f32");
  conversion<f32, f16>("v_cvt_f32_f16");
  conversion<f32, f64>("v_cvt_f32_f64");
  conversion<f64, f32>("v_cvt_f64_f32");
  lanewise("v_cvt_f32_bf16", [](u16 x) { return from_bf16(x); });
  lanewise("v_cvt_flr_i32_f32", [](f32 x) { return to_integer<i32>(__builtin_floor(x)); });
  lanewise("v_cvt_rpi_i32_f32", [](f32 x) { return to_integer<i32>(__builtin_floor(x + 0.5)); });
  lanewise("v_cvt_off_f32_i4", [](i32 x) { return extract_bits(x, 0, 4) / 16.0f; });
  lanewise("v_cvt_f32_ubyte0", [](u32 x) -> f32 { return u8(x); });
  lanewise("v_cvt_f32_ubyte1", [](u32 x) -> f32 { return u8(x >> 8); });
  lanewise("v_cvt_f32_ubyte2", [](u32 x) -> f32 { return u8(x >> 16); });
  lanewise("v_cvt_f32_ubyte3", [](u32 x) -> f32 { return u8(x >> 24); });
  lanewise("v_cvt_norm_i16_f16", [](f16 x) { return to_normalised<i16>(x); });
  lanewise("v_cvt_norm_u16_f16", [](f16 x) { return to_normalised<u16>(x); });
}

template <class From, class Convert>
void float_pair(const char* name, Convert) {
  lanewise(
      name, [](From a, From b) { return pack_halves(Convert{}(a), Convert{}(b)); },
      [](From a, From b) { return pack_halves(Convert{}(clamped(a)), Convert{}(clamped(b))); });
}

template <class Narrow, class From>
void integer_pair(const char* name) {
  lanewise(name,
           [](From a, From b) { return pack_halves(saturate<Narrow>(a), saturate<Narrow>(b)); });
}

template <class Byte>
void shifted_byte_pair(const char* name) {
  lanewise(name, [](i32 a, i32 b, u32 count) -> u16 {
    return u8(saturate<Byte>(a >> (count & 31))) | u8(saturate<Byte>(b >> (count & 31))) << 8;
  }).keeps_other_half = true;
}

void define_pairs() {
  float_pair<f16>("v_pack_b32_f16", [](f16 x) { return bit_cast<u16>(x); });
  float_pair<f32>("v_cvt_pkrtz_f16_f32", [](f32 x) { return to_f16_towards_zero(x); });
  float_pair<f32>("v_cvt_pk_f16_f32", [](f32 x) { return to_f16(x); });
  float_pair<f32>("v_cvt_pk_bf16_f32", [](f32 x) { return to_bf16(x); });
  float_pair<f32>("v_cvt_pknorm_i16_f32", [](f32 x) { return to_normalised<i16>(x); });
  float_pair<f32>("v_cvt_pknorm_u16_f32", [](f32 x) { return to_normalised<u16>(x); });
  float_pair<f16>("v_cvt_pknorm_i16_f16", [](f16 x) { return to_normalised<i16>(x); });
  float_pair<f16>("v_cvt_pknorm_u16_f16", [](f16 x) { return to_normalised<u16>(x); });
  integer_pair<i16, i32>("v_cvt_pk_i16_i32");
  integer_pair<u16, u32>("v_cvt_pk_u16_u32");
  shifted_byte_pair<i8>("v_ashr_pk_i8_i32");
  shifted_byte_pair<u8>("v_ashr_pk_u8_i32");
  lanewise("v_sat_pk_u8_i16",
           [](i32 pair) -> u16 { return saturate<u8>(i16(pair)) | saturate<u8>(pair >> 16) << 8; });
  lanewise("v_cvt_pk_u8_f32", [](f32 x, u32 byte, u32 old) {
    const u32 shift = byte % 4 * 8;
    return (old & ~(255u << shift)) | u32{to_integer<u8>(__builtin_rint(x))} << shift;
  });
}

// What the FP8 conversions share. gfx950's scaled forms take the exponent of their last source.
class Fp8Conversion {
 public:
  Fp8Conversion(const Wave& wave, const Instruction& instruction, int scale_slot)
      : format_(Fp8Format::of(wave.chip, Fp8Kind(instruction.definition->variant))),
        saturates_(wave.saturates_overflow()),
        scaled_(instruction.operands[scale_slot]),
        scales_(wave, instruction.operands[scale_slot]) {}

  f32 decode(u8 code, int lane) const { return format_.decode(code) * scale(lane); }
  u8 encode(f32 x, int lane) const { return format_.encode(x / scale(lane), saturates_); }
  u8 encode(f32 x, u32 random, int lane) const {
    return format_.encode_stochastic(x / scale(lane), random, saturates_);
  }

 private:
  f32 scale(int lane) const {
    return scaled_ ? bit_cast<f32>(larger(scales_[lane] & Ieee<f32>::kInfinity, 1u << 22)) : 1;
  }

  const Fp8Format& format_;
  bool saturates_, scaled_;
  Source<u32> scales_;
};

template <class T>
void from_fp8(Wave& wave, const Instruction& instruction) {
  const Fp8Conversion conversion(wave, instruction, 2);
  const Source<u32> codes(wave, instruction.operands[1]);
  const int shift = 8 * (instruction.op_sel & 3);
  write_each<T>(wave, instruction,
                [&](int lane) { return T(conversion.decode(codes[lane] >> shift, lane)); });
}

u64 as_f32_pair(f32 a, f32 b) { return bit_cast<u32>(a) | u64{bit_cast<u32>(b)} << 32; }
u32 as_f16_pair(f32 a, f32 b) { return pack_halves(to_f16(a), to_f16(b)); }
u32 as_bf16_pair(f32 a, f32 b) { return pack_halves(to_bf16(a), to_bf16(b)); }

template <auto kPack>
void from_fp8_pair(Wave& wave, const Instruction& instruction) {
  const Fp8Conversion conversion(wave, instruction, 2);
  const Source<u16> codes(wave, instruction.operands[1]);
  write_each<decltype(kPack(0, 0))>(wave, instruction, [&](int lane) {
    return kPack(conversion.decode(codes[lane], lane), conversion.decode(codes[lane] >> 8, lane));
  });
}

template <class Value>
void write_fp8_pairs(Wave& wave, const Instruction& instruction, int scale_slot, Value value) {
  const Fp8Conversion conversion(wave, instruction, scale_slot);
  alignas(32) u16 pairs[kLanes] = {};
  for_lanes(wave.exec(), [&](int lane) {
    const u8 low = conversion.encode(value(lane, 0), lane);
    pairs[lane] = low | conversion.encode(value(lane, 1), lane) << 8;
  });
  scatter(wave, instruction, pairs);
}

void f32_to_fp8_pair(Wave& wave, const Instruction& instruction) {
  const Source<f32> a(wave, instruction.operands[1]), b(wave, instruction.operands[2]);
  write_fp8_pairs(wave, instruction, 3,
                  [&](int lane, int half) { return half ? b[lane] : a[lane]; });
}

template <auto kWiden>
void halves_to_fp8_pair(Wave& wave, const Instruction& instruction) {
  const Source<u32> pairs(wave, instruction.operands[1]);
  write_fp8_pairs(wave, instruction, 2,
                  [&](int lane, int half) { return kWiden(pairs[lane] >> 16 * half); });
}

void to_fp8_stochastic(Wave& wave, const Instruction& instruction) {
  const Fp8Conversion conversion(wave, instruction, 3);
  const Source<f32> values(wave, instruction.operands[1]);
  const Source<u32> random(wave, instruction.operands[2]);
  u32* target = wave.v[instruction.operands[0].first];
  const int shift = 8 * (instruction.op_sel >> 2);
  for_lanes(wave.exec(), [&](int lane) {
    const u32 code = conversion.encode(values[lane], random[lane], lane);
    target[lane] = (target[lane] & ~(255u << shift)) | code << shift;
  });
}

void define_fp8(const char* type, Fp8Kind kind) {
  const char* const prefixes[] = {"v_cvt_", "v_cvt_scalef32_"};
  for (const char* prefix : prefixes) {
    define({prefix, "f32_", type}, from_fp8<f32>, kind).clamps = true;
    define({prefix, "pk_f32_", type}, from_fp8_pair<as_f32_pair>, kind);
    define({prefix, "pk_", type, "_f32"}, f32_to_fp8_pair, kind).keeps_other_half = true;
    define({prefix, "sr_", type, "_f32"}, to_fp8_stochastic, kind);
  }
  const char* scaled = prefixes[1];
  define({scaled, "f16_", type}, from_fp8<f16>, kind).keeps_other_half = true;
  define({scaled, "pk_f16_", type}, from_fp8_pair<as_f16_pair>, kind);
  define({scaled, "pk_bf16_", type}, from_fp8_pair<as_bf16_pair>, kind);
  define({scaled, "pk_", type, "_f16"}, halves_to_fp8_pair<from_f16>, kind).keeps_other_half = true;
  define({scaled, "pk_", type, "_bf16"}, halves_to_fp8_pair<from_bf16>, kind).keeps_other_half =
      true;
}

}  // namespace

void define_conversions() {
  define_plain();
  define_pairs();
  define_fp8("fp8", kFp8);
  define_fp8("bf8", kBf8);
}

}  // namespace emulator
