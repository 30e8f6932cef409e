// Vector comparisons, which give a mask of lanes.
#include "isa/lanes.h"

namespace emulator {
namespace {

// As in the hardware's opcodes, a predicate is the set of outcomes that make it true.
enum Outcome : u32 { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };
constexpr u32 kWritesExec = 16;
constexpr const char* kIntegerPredicates[] = {"f", "lt", "eq", "le", "gt", "ne", "ge", "t"};
constexpr const char* kFloatPredicates[] = {"f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
                                            "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};

void write_mask(Wave& wave, const Instruction& instruction, const i32* flags) {
  const u64 mask = lane_mask(flags) & wave.exec();
  write_scalar(wave, instruction.operands[0], mask);
  if (instruction.definition->variant & kWritesExec) wave.set_pair(kExec, mask);
}

template <class T>
void compare(Wave& wave, const Instruction& instruction) {
  const Source<T> a(wave, instruction.operands[1]), b(wave, instruction.operands[2]);
  const auto truth = [&](Outcome outcome) {
    return instruction.definition->variant & outcome ? -1 : 0;
  };
  const i32 less = truth(kLess), equal = truth(kEqual), greater = truth(kGreater);
  const i32 unordered = truth(kUnordered);
  alignas(32) i32 flags[kLanes];
  EACH_LANE(lane) {
    const T x = a[lane], y = b[lane];
    flags[lane] = x < y ? less : x == y ? equal : x > y ? greater : unordered;
  }
  write_mask(wave, instruction, flags);
}

// Two kinds of NaN come first, then the rest in order from minus to plus infinity.
template <class T>
int class_of(T x) {
  const int size = is_infinite(x) ? 3 : exponent_field(x) ? 2 : magnitude_bits(x) ? 1 : 0;
  const int number = is_negative(x) ? 5 - size : 6 + size;
  return is_nan(x) ? !is_signalling(x) : number;
}

template <class T>
void test_class(Wave& wave, const Instruction& instruction) {
  const Source<T> values(wave, instruction.operands[1], false);
  const Source<u32> classes(wave, instruction.operands[2]);
  alignas(32) i32 flags[kLanes];
  EACH_LANE(lane) flags[lane] = classes[lane] << (31 - class_of(values[lane]));
  write_mask(wave, instruction, flags);
}

// Here `clamp` only asks for an exception on NaN.
void define_both_forms(const char* predicate, const char* type, Handler handler, u32 outcomes) {
  define({"v_cmp_", predicate, "_", type}, handler, outcomes).clamps = true;
  define({"v_cmpx_", predicate, "_", type}, handler, outcomes | kWritesExec).clamps = true;
}

template <class T>
void define_type(const char* type) {
  for (u32 outcomes = 0; outcomes < (kIsFloat<T> ? 16 : 8); ++outcomes) {
    const char* predicate = kIsFloat<T> ? kFloatPredicates[outcomes] : kIntegerPredicates[outcomes];
    define_both_forms(predicate, type, compare<T>, outcomes);
  }
  if constexpr (kIsFloat<T>) define_both_forms("class", type, test_class<T>, 0);
}

}  // namespace

void define_comparisons() {
  define_type<f16>("f16");
  define_type<f32>("f32");
  define_type<f64>("f64");
  define_type<i16>("i16");
  define_type<i32>("i32");
  define_type<i64>("i64");
  define_type<u16>("u16");
  define_type<u32>("u32");
  define_type<u64>("u64");
}

}  // namespace emulator
