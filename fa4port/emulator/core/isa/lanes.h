// Reading operands and writing results, and opcodes that treat every lane alike.
#pragma once

#include <utility>

#include "isa/wave.h"

// Results may overwrite their own sources, but never another lane's.
#define EACH_LANE(lane) \
  _Pragma("clang loop vectorize(assume_safety)") for (int lane = 0; lane < kLanes; ++lane)

namespace emulator {

// A scalar register or a constant, without modifiers.
template <class T>
Bits<T> scalar_bits(const Wave& wave, const Operand& operand) {
  using Kind = Operand::Kind;
  if constexpr (sizeof(T) == 8) {
    if (operand.kind == Kind::Scalar) return wave.pair(operand.first);
    if (operand.kind != Kind::Literal) return operand.wide;
    if (kIsFloat<T>) return u64{operand.word} << 32;
    return std::is_signed_v<T> ? u64(i32(operand.word)) : operand.wide;
  } else {
    u32 word = operand.kind == Kind::Scalar ? wave.s[operand.first] : operand.word;
    if (std::is_same_v<T, f16> && operand.kind == Kind::Float) word = to_f16(bit_cast<f32>(word));
    return sizeof(T) == 2 && operand.select == Select::HighHalf ? word >> 16 : word;
  }
}

template <class T>
T read_scalar(const Wave& wave, const Operand& operand) {
  return bit_cast<T>(scalar_bits<T>(wave, operand));
}

template <class T>
void write_scalar(Wave& wave, const Operand& operand, T value) {
  static_assert(sizeof(T) >= 4);
  store(&wave.s[operand.first], value);
}

template <class T>
void gather(const Wave& wave, const Operand& operand, T* values, bool flush);
template <class T>
void scatter(Wave& wave, const Instruction& instruction, T* values);
void write_lanes(u32* to, const u32* from, u64 lanes);
// Bit i is set where flags[i] is negative.
u64 lane_mask(const i32* flags);
// -1 for the lanes in the mask and 0 for the others.
void lane_flags(u64 mask, i32* flags);

// An operand's value in every lane, with its modifiers applied.
template <class T>
class Source {
 public:
  Source(const Wave& wave, const Operand& operand)
      : Source(wave, operand, wave.flushes_sources<T>()) {}
  Source(const Wave& wave, const Operand& operand, bool flush) {
    if (sizeof(T) == 4 && operand.is_vector() && !(operand.negate | operand.absolute | flush)) {
      values_ = reinterpret_cast<const T*>(wave.v[operand.first]);
    } else {
      gather(wave, operand, copy_, flush);
      values_ = copy_;
    }
  }
  const T* data() const { return values_; }
  T operator[](int lane) const { return values_[lane]; }

 private:
  const T* values_;
  alignas(32) T copy_[kLanes];
};

// Where to compute the first operand: the register itself if nothing stands in between.
template <class T>
class Result {
 public:
  Result(Wave& wave, const Instruction& instruction) : wave_(wave), instruction_(instruction) {
    const bool direct = sizeof(T) == 4 && wave.exec() == kAllLanes && !instruction.clamp &&
                        !instruction.output_scale && !wave.flushes_results<T>();
    values_ = direct ? reinterpret_cast<T*>(wave.v[instruction.operands[0].first]) : copy_;
  }
  T* data() { return values_; }
  void commit() {
    if (values_ == copy_) scatter(wave_, instruction_, copy_);
  }

 private:
  Wave& wave_;
  const Instruction& instruction_;
  T* values_;
  alignas(32) T copy_[kLanes];
};

template <class T, class Compute>
void write_each(Wave& wave, const Instruction& instruction, Compute compute) {
  Result<T> result(wave, instruction);
  T* values = result.data();
  EACH_LANE(lane) values[lane] = compute(lane);
  result.commit();
}

// Takes the MODE register's code; 0 rounds to nearest.
void set_host_rounding(int rounding);

// One handler serves all opcodes of a signature; each opcode adds only its loop over the lanes.
template <class R, class... Sources>
struct Lanewise {
  using Loop = void (*)(R*, const Sources*...);

  template <class Function>
  static void loop(R* results, const Sources*... sources) {
    EACH_LANE(lane) results[lane] = Function{}(sources[lane]...);
  }

  static void execute(Wave& wave, const Instruction& instruction) {
    Result<R> result(wave, instruction);
    const int rounding = kIsFloat<R> ? wave.rounding<R>() : 0;
    if (rounding) set_host_rounding(rounding);
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      reinterpret_cast<Loop>(instruction.loop)(
          result.data(), Source<Sources>(wave, instruction.operands[1 + kIndex]).data()...);
    }(std::index_sequence_for<Sources...>{});
    if (rounding) set_host_rounding(0);
    result.commit();
  }

  template <class Function>
  static Definition& add(Name name) {
    Definition& definition = define(name, execute);
    definition.loop = reinterpret_cast<LaneLoop>(loop<Function>);
    definition.clamps = kIsFloat<R>;
    return definition;
  }
};

template <class Function, class R, class... Sources>
Lanewise<R, Sources...> signature_of(R (Function::*)(Sources...) const);

// Defines an opcode by what one lane computes. The lambda's types say how to read the operands.
template <class Function>
Definition& lanewise(Name name, Function) {
  return decltype(signature_of(&Function::operator()))::template add<Function>(name);
}

// The same, with a second meaning under `clamp`.
template <class Function, class Clamped>
Definition& lanewise(Name name, Function function, Clamped) {
  using Signature = decltype(signature_of(&Function::operator()));
  Definition& definition = lanewise(name, function);
  definition.saturating_loop = reinterpret_cast<LaneLoop>(Signature::template loop<Clamped>);
  return definition;
}

// For a lambda that gives the exact integer: it wraps into R, or saturates under `clamp`.
template <class R, class Exact, class... Sources>
Definition& saturating_with(Name name, i64 (Exact::*)(Sources...) const) {
  return lanewise(
      name, [](Sources... sources) -> R { return R(Exact{}(sources...)); },
      [](Sources... sources) -> R { return saturate<R>(Exact{}(sources...)); });
}

template <class R, class Exact>
Definition& saturating(Name name, Exact) {
  return saturating_with<R>(name, &Exact::operator());
}

}  // namespace emulator
