#pragma once
#include <cstdint>

enum class Operation : uint8_t { kAdd, kMultiply };

struct Pair {
  float scale;
  int32_t shift;
};

struct Job {
  Operation operation;
  const double* input;
  double* output;
  int16_t weights[3];
  Pair pair;
  int64_t count;
};

int blocks_for(int64_t count);
