// The common <cuda/std/...> headers. clang lets device code call any constexpr function, so
// cuda::std is std, plus what C++17 lacks or does not make constexpr.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstring>
#include <functional>
#include <iterator>
#include <limits>
#include <numeric>
#include <optional>
#include <ratio>
#include <tuple>
#include <utility>

#include "base.h"

namespace cuda {
namespace std {

using namespace ::std;

template <class T>
FA4PORT_HOST_DEVICE constexpr void swap(T& a, T& b) {
  T old_a = ::std::move(a);
  a = ::std::move(b);
  b = ::std::move(old_a);
}

template <class T, class U = T>
FA4PORT_HOST_DEVICE constexpr T exchange(T& target, U&& value) {
  T old = ::std::move(target);
  target = ::std::forward<U>(value);
  return old;
}

template <class Iterator, class T, class Combine = plus<>>
FA4PORT_HOST_DEVICE constexpr T accumulate(Iterator first, Iterator last, T total,
                                           Combine combine = {}) {
  for (; first != last; ++first) total = combine(total, *first);
  return total;
}

template <class T>
using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;
template <class T>
using type_identity_t = fa4port::Converted<T>;

// <cuda/std/bit>

using fa4port::bit_cast;

template <class T>
FA4PORT_HOST_DEVICE constexpr int popcount(T x) {
  return __builtin_popcountll(x);
}
template <class T>
FA4PORT_HOST_DEVICE constexpr int bit_width(T x) {
  return x == 0 ? 0 : 64 - __builtin_clzll(x);
}
template <class T>
FA4PORT_HOST_DEVICE constexpr int countl_zero(T x) {
  return numeric_limits<T>::digits - std::bit_width(x);
}
template <class T>
FA4PORT_HOST_DEVICE constexpr int countr_zero(T x) {
  return x == 0 ? numeric_limits<T>::digits : __builtin_ctzll(x);
}
template <class T>
FA4PORT_HOST_DEVICE constexpr int countl_one(T x) {
  return std::countl_zero<T>(~x);
}
template <class T>
FA4PORT_HOST_DEVICE constexpr int countr_one(T x) {
  return std::countr_zero<T>(~x);
}
template <class T>
FA4PORT_HOST_DEVICE constexpr bool has_single_bit(T x) {
  return std::popcount(x) == 1;
}
template <class T>
FA4PORT_HOST_DEVICE constexpr T bit_floor(T x) {
  return x == 0 ? 0 : T{1} << (std::bit_width(x) - 1);
}
template <class T>
FA4PORT_HOST_DEVICE constexpr T bit_ceil(T x) {
  return x <= 1 ? 1 : T{1} << std::bit_width<T>(x - 1);
}
template <class T>
FA4PORT_HOST_DEVICE constexpr T rotl(T x, int count) {
  constexpr int last_bit = numeric_limits<T>::digits - 1;
  return x << (count & last_bit) | x >> (-count & last_bit);
}
template <class T>
FA4PORT_HOST_DEVICE constexpr T rotr(T x, int count) {
  return std::rotl(x, -count);
}

// <cuda/std/span>

inline constexpr size_t dynamic_extent = SIZE_MAX;

template <class T, size_t Extent = dynamic_extent>
class span {
 public:
  using element_type = T;
  using value_type = remove_cv_t<T>;
  using size_type = size_t;
  using iterator = T*;
  static constexpr size_t extent = Extent;

  constexpr span() = default;
  constexpr span(T* first, size_t count) : data_(first), size_(count) {}
  template <class End, class = enable_if_t<is_pointer_v<End>>>
  constexpr span(T* first, End last) : span(first, static_cast<size_t>(last - first)) {}
  template <class Range, class = decltype(::std::data(declval<Range&>()))>
  constexpr span(Range&& range) : span(::std::data(range), ::std::size(range)) {}

  constexpr T* data() const { return data_; }
  constexpr size_t size() const { return Extent == dynamic_extent ? size_ : Extent; }
  constexpr size_t size_bytes() const { return size() * sizeof(T); }
  constexpr bool empty() const { return size() == 0; }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + size(); }
  constexpr T& operator[](size_t index) const { return data_[index]; }
  constexpr T& front() const { return data_[0]; }
  constexpr T& back() const { return data_[size() - 1]; }

  constexpr span<T> subspan(size_t offset, size_t count = dynamic_extent) const {
    return {data_ + offset, count == dynamic_extent ? size() - offset : count};
  }
  constexpr span<T> first(size_t count) const { return subspan(0, count); }
  constexpr span<T> last(size_t count) const { return subspan(size() - count); }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
};

template <class T, class End>
span(T*, End) -> span<T>;
template <class Range>
span(Range&& range) -> span<remove_pointer_t<decltype(::std::data(range))>>;

}  // namespace std

// <cuda/functional> and <cuda/cmath>

#define FA4PORT_EXTREMUM(name, second_wins)                                              \
  template <class T = void>                                                              \
  struct name {                                                                          \
    template <class A, class B>                                                          \
    FA4PORT_HOST_DEVICE constexpr auto operator()(const A& left, const B& right) const { \
      using Common = std::conditional_t<std::is_void_v<T>, std::common_type_t<A, B>, T>; \
      const Common a = left, b = right;                                                  \
      return second_wins ? b : a;                                                        \
    }                                                                                    \
  };
FA4PORT_EXTREMUM(maximum, a < b)
FA4PORT_EXTREMUM(minimum, !(a < b))
#undef FA4PORT_EXTREMUM

template <class Result, class Function>
FA4PORT_HOST_DEVICE constexpr auto proclaim_return_type(Function function) {
  return [=](auto&&... arguments) -> Result { return function(arguments...); };
}

template <class A, class B>
FA4PORT_HOST_DEVICE constexpr auto ceil_div(A a, B b) {
  return a / b + (a % b != 0);
}
template <class A, class B>
FA4PORT_HOST_DEVICE constexpr auto round_up(A a, B b) {
  return ceil_div(a, b) * b;
}
template <class A, class B>
FA4PORT_HOST_DEVICE constexpr auto round_down(A a, B b) {
  return a / b * b;
}

}  // namespace cuda
