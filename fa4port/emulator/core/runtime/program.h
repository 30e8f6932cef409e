// A code object, loaded: its image in memory, its instructions and its kernels.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "isa/wave.h"

namespace emulator {

// The hardware's kernel descriptor.
struct Descriptor {
  u32 lds_bytes, scratch_bytes, argument_bytes, reserved0;
  i64 entry_offset;
  u32 reserved1[5];
  u32 resources3, resources1, resources2;
  u16 user_registers, preload;
  u32 reserved2;

  u32 vector_registers() const { return ((resources1 & 63) + 1) * 8; }
  u32 first_agpr() const { return ((resources3 & 63) + 1) * 4; }
};
static_assert(sizeof(Descriptor) == 64);

struct Argument {
  u64 offset, size;
  std::string kind;

  bool is_hidden() const { return kind.starts_with("hidden_"); }
};

class Program;

struct Kernel {
  const Program* program;
  std::string name;
  Descriptor descriptor;
  u64 descriptor_address;  // in the code object
  u32 argument_bytes, max_threads;
  bool uses_dynamic_stack;
  std::vector<Argument> arguments;
};

struct Variable {
  u8* bytes;
  u64 size;
};

class Program {
 public:
  // Decodes the code object, or finds it decoded in the cache. Throws a Fault if it cannot.
  explicit Program(std::string_view code_object);
  Program(const Program&) = delete;
  ~Program();

  const Instruction* at(u64 address) const;
  const Kernel* kernel(const std::string& name) const;
  const Variable* variable(const std::string& name) const;

  std::string path;  // of the code object's copy in the cache
  std::string target;
  u8* image = nullptr;
  std::vector<Instruction> instructions;

 private:
  class Reader;
  void read_image(Reader& reader);
  void read_instructions(Reader& reader);
  void read_kernels(Reader& reader);

  std::string file_;  // names and lane maps point into it
  std::deque<std::array<Instruction, 2>> wrapped_;
  std::map<std::string, Kernel> kernels_;
  std::map<std::string, Variable> variables_;
};

constexpr size_t kUnknownSize = PTRDIFF_MAX;
// The code object for the session's target in an ELF file or an offload bundle. Empty if none.
std::string_view find_code_object(const void* image, size_t size = kUnknownSize);

}  // namespace emulator
