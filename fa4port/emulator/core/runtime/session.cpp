#include "runtime/session.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace emulator {
namespace {

constexpr int kExitMissing = 3;
Settings* current_settings = nullptr;

Settings* read_settings(const char* folder, bool attached) {
  const std::string all = folder ? "\n" + read_file(std::string(folder) + "/settings") : "";
  if (all.size() <= 1) {
    fputs("This is fa4port's emulator, not ROCm. Start the program with `fa4port run`.\n", stderr);
    _exit(kExitMissing);
  }
  const auto text = [&](const std::string& key) {
    const size_t start = all.find("\n" + key + "=") + key.size() + 2;
    return all.substr(start, all.find('\n', start) - start);
  };
  const auto number = [&](const char* key) { return strtoull(text(key).c_str(), nullptr, 10); };
  const std::string target = text("target");
  return new Settings{.folder = folder,
                      .target = target,
                      .part = text("part"),
                      .python = text("python"),
                      .objdump = text("objdump"),
                      .programs = text("programs"),
                      .chip = target == "gfx90a"   ? Chip::Gfx90a
                              : target == "gfx942" ? Chip::Gfx942
                                                   : Chip::Gfx950,
                      .lds_bytes = u32(number("lds_bytes")),
                      .lds_banks = u32(number("lds_banks")),
                      .compute_units = u32(number("compute_units")),
                      .threads = u32(number("threads")),
                      .memory_bytes = number("memory_bytes"),
                      .seed = number("seed"),
                      .sanitize = number("sanitize") != 0,
                      .shuffle = number("shuffle") != 0,
                      .profile = number("profile") != 0,
                      .attached = attached};
}

bool write_all(const std::string& path, int flags, const void* data, size_t size) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0644);
  if (file < 0) return false;
  const char* rest = static_cast<const char*>(data);
  for (ssize_t written; size && (written = ::write(file, rest, size)) > 0; size -= written) {
    rest += written;
  }
  close(file);
  return size == 0;
}

}  // namespace

const Settings& settings() {
  if (!current_settings) {
    current_settings = read_settings(getenv("FA4PORT_EMULATOR_SESSION"), false);
  }
  return *current_settings;
}

void attach(const char* folder) {
  delete current_settings;
  current_settings = read_settings(folder, true);
}

std::string read_file(const std::string& path) {
  std::string content;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return content;
  char piece[65536];
  for (ssize_t size; (size = read(file, piece, sizeof piece)) > 0;) content.append(piece, size);
  close(file);
  return content;
}

bool write_file(const std::string& path, const void* data, size_t size) {
  const std::string scratch = format("%s.%d.tmp", path.c_str(), getpid());
  return write_all(scratch, O_CREAT | O_TRUNC, data, size) &&
         !rename(scratch.c_str(), path.c_str());
}

Event& Event::text(const char* key, const std::string& value) {
  std::string quoted = "\"";
  for (const char letter : value) {
    const bool special = u8(letter) < ' ' || letter == '"' || letter == '\\';
    quoted += special ? format("\\u%04x", letter) : std::string(1, letter);
  }
  return json(key, quoted + '"');
}

Event& Event::json(const char* key, const std::string& value) {
  text_.append(",\"").append(key).append("\":").append(value);
  return *this;
}

void Event::write() const {
  const std::string line = text_ + "}\n";
  write_all(settings().folder + "/events", O_APPEND, line.data(), line.size());
}

std::string json_list(const std::vector<u64>& numbers) {
  std::string list;
  for (const u64 number : numbers) list += (list.empty() ? "" : ",") + std::to_string(number);
  return "[" + list + "]";
}

std::string format(const char* pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  char* characters = nullptr;
  const int size = vasprintf(&characters, pattern, arguments);
  va_end(arguments);
  if (size < 0) return "";
  std::string text(characters, size);
  free(characters);
  return text;
}

Fault::Fault(const char* kind, const std::string& message) : kind(kind), event("fault") {
  event.text("kind", kind).text("message", message);
}

}  // namespace emulator
