// Collects one value a thread for each put(), and prints a checksum for each such row.
// With any argument, a program prints every value and the line that it came from.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <vector>

#define CHECK(call)                                                             \
  do {                                                                          \
    const cudaError_t status = (call);                                          \
    if (status != cudaSuccess) {                                                \
      fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status));   \
      exit(1);                                                                  \
    }                                                                           \
  } while (0)

constexpr int MAX_ROWS = 512, COLUMNS = 256;
constexpr unsigned FULL = 0xffffffffu;

struct Table {
  uint64_t values[MAX_ROWS][COLUMNS];
  int lines[MAX_ROWS];
};

__host__ __device__ inline uint32_t scramble(uint32_t x) {
  x = (x + 0x9e3779b9u) * 0x85ebca6bu;
  x = (x ^ x >> 15) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

template <class To, class From>
__host__ __device__ To from_bits(From bits) {
  To value;
  memcpy((void*)&value, &bits, sizeof value);
  return value;
}

// GPUs differ in the sign and payload of a NaN, so all of them count as one value.
template <class T>
__host__ __device__ uint64_t bits_of(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (value != value) return ~0ull;
  }
  if constexpr (std::is_integral_v<T>) return value;
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof value);
  return bits;
}

struct Rows {
  Table* table;
  int column, row = 0;
  __host__ __device__ void add(uint64_t bits, int line) {
    table->lines[row] = line;
    table->values[row++][column] = bits;
  }
};
#define put(...) rows.add(bits_of(__VA_ARGS__), __LINE__)

inline bool is_verbose;

inline void print_rows(const char* label, const Table& table) {
  for (int row = 0; row < MAX_ROWS && table.lines[row] != 0; row++) {
    uint64_t checksum = 0;
    for (uint64_t value : table.values[row]) checksum = (checksum ^ checksum >> 29) * 1000003 + value;
    printf("%s %d %016llx", label, row, (unsigned long long)checksum);
    if (is_verbose) {
      printf(" line=%d", table.lines[row]);
      for (uint64_t value : table.values[row]) printf(" %llx", (unsigned long long)value);
    }
    printf("\n");
  }
}

// Gives `launch` an empty table on the device, and prints what it leaves there.
template <class Launch>
void report(const char* label, Launch launch) {
  Table* table;
  CHECK(cudaMalloc(&table, sizeof(Table)));
  CHECK(cudaMemset(table, 0, sizeof(Table)));
  launch(table);
  CHECK(cudaGetLastError());
  std::vector<Table> copy(1);
  CHECK(cudaMemcpy(copy.data(), table, sizeof(Table), cudaMemcpyDeviceToHost));
  CHECK(cudaFree(table));
  print_rows(label, copy[0]);
}

// The same for a function that computes one column on the host.
template <class Column>
void report_on_host(const char* label, Column compute) {
  std::vector<Table> table(1);
  for (int column = 0; column < COLUMNS; column++) compute(Rows{table.data(), column});
  print_rows(label, table[0]);
}
