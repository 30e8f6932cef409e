// The settings that sessions.py leaves in the session's folder, and the events written back there.
#pragma once

#include <string>
#include <vector>

#include "isa/wave.h"

namespace emulator {

struct Settings {
  std::string folder, target, part, python, objdump, programs;
  Chip chip;
  u32 lds_bytes, lds_banks, compute_units, threads;
  u64 memory_bytes, seed;
  bool sanitize, shuffle, profile;
  // The process is fa4port's own, so a fault must not end it.
  bool attached;
};

const Settings& settings();
void attach(const char* folder);

std::string read_file(const std::string& path);
bool write_file(const std::string& path, const void* data, size_t size);

// One line of JSON.
class Event {
 public:
  explicit Event(const char* name) : text_(std::string("{\"event\":\"") + name + '"') {}
  Event& text(const char* key, const std::string& value);
  Event& number(const char* key, u64 value) { return json(key, std::to_string(value)); }
  Event& json(const char* key, const std::string& value);
  void write() const;

 private:
  std::string text_;
};

std::string json_list(const std::vector<u64>& numbers);
__attribute__((format(printf, 1, 2))) std::string format(const char* pattern, ...);

// Thrown to end a launch or a call. The API reports it.
struct Fault {
  Fault(const char* kind, const std::string& message);
  // A message may mention an instruction as @address@, which the report turns into a source line.
  Fault(const Wave& wave, const char* kind, int lane, const std::string& message);

  const char* kind;
  Event event;
};

}  // namespace emulator
