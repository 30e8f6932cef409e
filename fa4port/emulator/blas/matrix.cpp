#include "matrix.h"

#include <cblas.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace blas {
namespace {

struct Bfloat16 {
  explicit Bfloat16(float value) {
    const uint32_t all = std::bit_cast<uint32_t>(value);
    bits = std::isnan(value) ? 0x7fff : (all + 0x7fff + (all >> 16 & 1)) >> 16;
  }
  operator double() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

  uint16_t bits;
};

template <class Visitor>
auto with_type(hipDataType type, const void* place, Visitor visit) {
  void* element = const_cast<void*>(place);
  switch (type) {
    case HIP_R_8I: return visit(static_cast<int8_t*>(element));
    case HIP_R_32I: return visit(static_cast<int32_t*>(element));
    case HIP_R_16F: return visit(static_cast<_Float16*>(element));
    case HIP_R_16BF: return visit(static_cast<Bfloat16*>(element));
    case HIP_R_32F: return visit(static_cast<float*>(element));
    case HIP_R_64F: return visit(static_cast<double*>(element));
    case HIP_C_32F: return visit(static_cast<std::complex<float>*>(element));
    case HIP_C_64F: return visit(static_cast<std::complex<double>*>(element));
    default: lacks("the element type " + std::to_string(type) + " of hipDataType");
  }
}

template <class T>
std::vector<T> packed(const Matrix& matrix) {
  std::vector<T> elements;
  elements.reserve(matrix.rows * matrix.columns);
  for (int64_t column = 0; column < matrix.columns; ++column) {
    for (int64_t row = 0; row < matrix.rows; ++row) {
      if constexpr (std::is_same_v<T, Number>) elements.push_back(matrix(row, column));
      else elements.push_back(matrix(row, column).real());
    }
  }
  return elements;
}

std::vector<Number> real_product(const Matrix& a, const Matrix& b) {
  std::vector<double> sums(a.rows * b.columns);
  scipy_cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, a.rows, b.columns, a.columns, 1,
                    packed<double>(a).data(), a.rows, packed<double>(b).data(), b.rows, 0,
                    sums.data(), a.rows);
  return {sums.begin(), sums.end()};
}

std::vector<Number> complex_product(const Matrix& a, const Matrix& b) {
  const Number one = 1, zero = 0;
  std::vector<Number> sums(a.rows * b.columns);
  scipy_cblas_zgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, a.rows, b.columns, a.columns, &one,
                    packed<Number>(a).data(), a.rows, packed<Number>(b).data(), b.rows, &zero,
                    sums.data(), a.rows);
  return sums;
}

}  // namespace

int64_t size_of(hipDataType type) {
  return with_type(type, nullptr, [](auto* element) { return sizeof *element; });
}

Number load(const void* place, hipDataType type) {
  return with_type(type, place, []<class T>(T* element) {
    if constexpr (requires { element->imag(); }) return Number(*element);
    else return Number(double(*element));
  });
}

void store(void* place, hipDataType type, Number value) {
  with_type(type, place, [=]<class T>(T* element) {
    const double real = value.real();
    if constexpr (requires { element->imag(); }) *element = T(value);
    else if constexpr (std::is_same_v<T, int8_t>) *element = std::clamp(rint(real), -128., 127.);
    else if constexpr (std::is_same_v<T, int32_t>) *element = T(llrint(real));
    else if constexpr (std::is_same_v<T, double>) *element = real;
    else *element = T(float(real));
  });
}

void require_device_memory(const char* name, const void* start, int64_t bytes) {
  hipDeviceptr_t base;
  size_t size;
  if (hipMemGetAddressRange(&base, &size, const_cast<void*>(start)) != hipSuccess) {
    fail("global-out-of-bounds", name + std::string(" does not point to device memory"));
  }
  const int64_t room = static_cast<const char*>(base) + size - static_cast<const char*>(start);
  if (bytes > room) {
    fail("global-out-of-bounds", name + (" spans " + std::to_string(bytes)) +
                                     " bytes, and its allocation has " + std::to_string(room));
  }
}

Matrix Matrix::of(const char* name, const void* data, hipDataType type, int64_t rows,
                  int64_t columns, int64_t leading, hipblasOperation_t op) {
  if (op != HIPBLAS_OP_N) std::swap(rows, columns);
  require(rows >= 0 && columns >= 0 && leading >= rows);
  return Matrix{name, (char*)data, type, rows, columns, 1, leading}.after(op);
}

Matrix Matrix::vector(const char* name, const void* data, hipDataType type, int64_t length,
                      int64_t increment) {
  const Matrix column{name, (char*)data, type, std::max<int64_t>(length, 0), 1, increment, 0};
  return increment < 0 ? column.moved_by((1 - length) * increment) : column;
}

Matrix Matrix::after(hipblasOperation_t op) const {
  if (op == HIPBLAS_OP_N) return *this;
  require(op == HIPBLAS_OP_T || op == HIPBLAS_OP_C, HIPBLAS_STATUS_INVALID_ENUM);
  return {name, data, type, columns, rows, column_step, row_step, op == HIPBLAS_OP_C};
}

Matrix Matrix::moved_by(int64_t elements) const {
  Matrix moved = *this;
  moved.data += elements * size_of(type);
  return moved;
}

const Matrix& Matrix::checked() const {
  if (rows && columns) {
    const int64_t last = (rows - 1) * row_step + (columns - 1) * column_step;
    const char* lowest = moved_by(std::min<int64_t>(last, 0)).data;
    require_device_memory(name, lowest, (std::abs(last) + 1) * size_of(type));
  }
  return *this;
}

Number Matrix::operator()(int64_t row, int64_t column) const {
  const Number value = load(moved_by(row * row_step + column * column_step).data, type);
  return is_conjugated ? conj(value) : value;
}

void Matrix::set(int64_t row, int64_t column, Number value) const {
  store(moved_by(row * row_step + column * column_step).data, type, value);
}

Scalar::Scalar(const char* name, const void* place, hipDataType type, bool on_device) {
  require(place);
  if (on_device) on_device_ = Matrix::vector(name, place, type, 1);
  else value_ = load(place, type);
}

Number Scalar::operator()() const { return on_device_.data ? on_device_.checked()(0) : value_; }

std::vector<Number> product(const Matrix& a, const Matrix& b) {
  // BLAS refuses a leading dimension of 0.
  if (!a.rows || !b.rows) return std::vector<Number>(a.rows * b.columns);
  const auto multiply = is_complex(a.type) ? complex_product : real_product;
  return multiply(a.checked(), b.checked());
}

void multiply_add(Number alpha, const Matrix& a, const Matrix& b, Number beta, const Matrix& c) {
  if (!c.checked().rows || !c.columns) return;
  const std::vector<Number> sums = alpha == 0. ? std::vector<Number>() : product(a, b);
  for (int64_t column = 0; column < c.columns; ++column) {
    for (int64_t row = 0; row < c.rows; ++row) {
      const Number added = sums.empty() ? 0 : times(alpha, sums[column * c.rows + row]);
      c.set(row, column, beta == 0. ? added : added + times(beta, c(row, column)));
    }
  }
}

hipDataType scalar_type(hipblasComputeType_t compute, hipDataType result) {
  if (is_complex(result)) return result;
  switch (compute) {
    case HIPBLAS_COMPUTE_16F:
    case HIPBLAS_COMPUTE_16F_PEDANTIC: return HIP_R_16F;
    case HIPBLAS_COMPUTE_64F:
    case HIPBLAS_COMPUTE_64F_PEDANTIC: return HIP_R_64F;
    case HIPBLAS_COMPUTE_32I:
    case HIPBLAS_COMPUTE_32I_PEDANTIC: return HIP_R_32I;
    default: return HIP_R_32F;
  }
}

}  // namespace blas
