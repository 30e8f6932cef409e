// The table of opcodes.
#include <string>
#include <unordered_map>

#include "isa/instruction.h"

namespace emulator {
namespace {

using Table = std::unordered_map<std::string, Definition>;

Table& table() {
  static Table& definitions = *new Table;
  return definitions;
}

void define_all() {
  define_scalar();
  define_control();
  define_integer();
  define_float();
  define_division();
  define_conversions();
  define_comparisons();
  define_cross_lane();
  define_packed();
  define_matrix();
  define_global_memory();
  define_lds();
}

}  // namespace

Definition& define(Name name, Handler execute, u32 variant) {
  std::string whole;
  for (const char* piece : name.pieces) whole += piece;
  return table()[whole] = Definition{.execute = execute, .variant = variant};
}

const Definition* find_definition(const char* name) {
  if (table().empty()) define_all();
  const auto found = table().find(name);
  return found == table().end() ? nullptr : &found->second;
}

}  // namespace emulator
