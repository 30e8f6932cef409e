// What all memory instructions share: checking each lane's address, then moving the data.
#pragma once

#include "isa/lanes.h"

namespace emulator {

using Motion = Access::Motion;

// Each checks the addresses of `lanes` and turns them into host addresses.
void locate_global(Wave& wave, const Access& access, Addresses& addresses, u64 lanes);
void locate_scratch(Wave& wave, const Access& access, Addresses& addresses, u64 lanes);
void locate_lds(Wave& wave, const Access& access, Addresses& addresses, u64 lanes,
                const Operand& data);

// The first registers of an access. An absent one is -1.
struct Registers {
  int result, data, second_data;
};

inline int first_or_none(const Operand& operand) { return operand ? operand.first : -1; }

// Loads, stores or updates at host addresses. Returns whether memory may have changed.
bool transfer(Wave& wave, const Access& access, const Addresses& addresses, u64 lanes,
              const Registers& registers);

// The atomic operations.
namespace update {

template <class T, class Function>
u64 on(u64 old, u64 data, u64) {
  const T result = Function{}(bit_cast<T>(Bits<T>(old)), bit_cast<T>(Bits<T>(data)));
  return bit_cast<Bits<T>>(result);
}

using Exchange = decltype([](auto, auto data) { return data; });
using Add = decltype([](auto old, auto data) { return old + data; });
using Subtract = decltype([](auto old, auto data) { return old - data; });
using SubtractFrom = decltype([](auto old, auto data) { return data - old; });
using Minimum = decltype([](auto old, auto data) { return smaller(old, data); });
using Maximum = decltype([](auto old, auto data) { return larger(old, data); });
using FloatMinimum = decltype([](auto old, auto data) { return extreme<false>(old, data); });
using FloatMaximum = decltype([](auto old, auto data) { return extreme<true>(old, data); });
using And = decltype([](auto old, auto data) { return old & data; });
using Or = decltype([](auto old, auto data) { return old | data; });
using Xor = decltype([](auto old, auto data) { return old ^ data; });
using Increment = decltype([](auto old, auto top) { return old >= top ? 0 : old + 1; });
using Decrement = decltype([](auto old, auto top) { return !old || old > top ? top : old - 1; });

template <auto kWiden, auto kNarrow>
u64 add_halves(u64 old, u64 data, u64) {
  const auto sum = [&](int shift) { return kNarrow(kWiden(old >> shift) + kWiden(data >> shift)); };
  return pack_halves(sum(0), sum(16));
}

}  // namespace update

inline Access atomic(int bytes, Access::Update update) {
  return {.motion = Motion::Atomic, .bytes = u8(bytes), .update = update};
}

template <class T, class Function>
Access atomic() {
  return atomic(sizeof(T), update::on<T, Function>);
}

}  // namespace emulator
