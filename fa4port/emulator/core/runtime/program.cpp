#include "runtime/program.h"

#include <elf.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/memory.h"
#include "runtime/session.h"

namespace emulator {
namespace {

constexpr u64 kFormatVersion = 1;
constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";

// The cache holds a copy of each code object, for the decoder and for reports.
std::string store_in_cache(std::string_view code) {
  for (u64 key = std::hash<std::string_view>{}(code);; ++key) {
    const std::string path = format("%s/%016lx.co", settings().programs.c_str(), key);
    const std::string stored = read_file(path);
    if (stored == code) return path;
    if (!stored.empty()) continue;
    if (write_file(path, code.data(), code.size())) return path;
    throw Fault("load-failed", "cannot write " + path);
  }
}

void run_decoder(const std::string& code_path, const std::string& output) {
  const char* arguments[] = {settings().python.c_str(),
                             "-P",
                             "-m",
                             "fa4port.emulator.program",
                             settings().objdump.c_str(),
                             code_path.c_str(),
                             output.c_str(),
                             nullptr};
  pid_t child;
  char** words = const_cast<char**>(arguments);
  if (posix_spawn(&child, arguments[0], nullptr, nullptr, words, environ)) return;
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
}

std::string decode(const std::string& code_path) {
  const std::string path = code_path + ".program";
  if (access(path.c_str(), R_OK)) run_decoder(code_path, path);
  std::string file = read_file(path);
  if (file.empty()) throw Fault("load-failed", "cannot decode the code object " + code_path);
  return file;
}

void run_off_the_end(Wave& wave, const Instruction& instruction) {
  wave.current = &instruction - 1;
  fail(wave, "bad-jump", kNoLane, "the wave ran past the end of the code");
}

std::string_view part_of(std::string_view image, u64 offset, u64 size) {
  if (offset > image.size() || size > image.size() - offset) {
    throw Fault("load-failed", "the code object is cut short");
  }
  return image.substr(offset, size);
}

template <class T>
T read_at(std::string_view image, u64 offset) {
  return load<T>(part_of(image, offset, sizeof(T)).data());
}

std::string_view whole_elf(std::string_view image) {
  const auto header = read_at<Elf64_Ehdr>(image, 0);
  size_t size = header.e_shoff + size_t{header.e_shnum} * header.e_shentsize;
  for (int index = 0; index < header.e_shnum; ++index) {
    const auto section = read_at<Elf64_Shdr>(image, header.e_shoff + index * header.e_shentsize);
    if (section.sh_type != SHT_NOBITS) size = larger(size, section.sh_offset + section.sh_size);
  }
  return part_of(image, 0, size);
}

std::string_view find_in_bundle(std::string_view bundle) {
  struct Entry {
    u64 offset, size, name_size;
  };
  u64 next = kBundleMagic.size() + sizeof(u64);
  for (u64 count = read_at<u64>(bundle, kBundleMagic.size()); count; --count) {
    const Entry entry = read_at<Entry>(bundle, next);
    const std::string_view name = part_of(bundle, next + sizeof entry, entry.name_size);
    if (name.find(settings().target) != name.npos) return part_of(bundle, entry.offset, entry.size);
    next += sizeof entry + entry.name_size;
  }
  return {};
}

}  // namespace

// Reads what program.py writes.
class Program::Reader {
 public:
  explicit Reader(std::string_view file) : rest_(file) {}
  u64 number() { return load<u64>(take(sizeof(u64)).data()); }
  std::string_view text() { return take(number()); }

 private:
  std::string_view take(u64 size) {
    if (size > rest_.size())
      throw Fault("load-failed", "a decoded program in the cache is damaged");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::string_view rest_;
};

Program::Program(std::string_view code_object)
    : path(store_in_cache(code_object)), file_(decode(path)) {
  Reader reader(file_);
  if (reader.number() != kFormatVersion) throw Fault("load-failed", "unknown program format");
  target = reader.text();
  read_image(reader);
  read_instructions(reader);
  read_kernels(reader);
}

Program::~Program() { release(image); }

void Program::read_image(Reader& reader) {
  std::vector<std::pair<u64, std::string_view>> segments;
  u64 size = 0;
  for (u64 count = reader.number(); count; --count) {
    const u64 address = reader.number();
    size = larger(size, address + reader.number());
    segments.emplace_back(address, reader.text());
  }
  image = allocate_internal(size, Allocation::Kind::Image);
  for (const auto& [address, bytes] : segments) memcpy(image + address, bytes.data(), bytes.size());
  for (u64 count = reader.number(); count; --count) {
    u8* place = image + reader.number();
    store(place, image + reader.number());
  }
  for (u64 count = reader.number(); count; --count) {
    Variable& variable = variables_[std::string(reader.text())];
    variable.bytes = image + reader.number();
    variable.size = reader.number();
  }
}

void Program::read_instructions(Reader& reader) {
  std::vector<Instruction> forms(reader.number());
  wrapped_.emplace_back();
  for (Instruction& form : forms) {
    form.name = reader.text().data();
    static_cast<Fields&>(form) = load<Fields>(reader.text().data());
    form.lane_map = reinterpret_cast<const u8*>(reader.text().data());
    if (bind(form, wrapped_.back().data())) wrapped_.emplace_back();
  }
  struct Place {
    u32 address, form;
  };
  const std::string_view places = reader.text();
  instructions.reserve(places.size() / sizeof(Place) + 1);
  for (size_t at = 0; at < places.size(); at += sizeof(Place)) {
    const Place place = load<Place>(&places[at]);
    instructions.emplace_back(forms.at(place.form)).address = place.address;
  }
  static const Definition kEnd{.execute = run_off_the_end};
  instructions.push_back({{}, kEnd.execute, nullptr, &kEnd, nullptr, nullptr, nullptr, "", ~0u});
  for (Instruction& instruction : instructions) {
    const std::string_view name = instruction.name;
    if (name.starts_with("s_cbranch") || name == "s_branch" || name == "s_call_b64") {
      instruction.target = at(instruction.address + 4 + 4 * instruction.offset);
    }
  }
}

void Program::read_kernels(Reader& reader) {
  for (u64 count = reader.number(); count; --count) {
    const std::string name(reader.text());
    const Variable* descriptor = variable(std::string(reader.text()));
    if (!descriptor) throw Fault("load-failed", "the kernel " + name + " has no descriptor");
    Kernel& kernel = kernels_[name];
    kernel.program = this;
    kernel.name = name;
    kernel.descriptor = load<Descriptor>(descriptor->bytes);
    kernel.descriptor_address = descriptor->bytes - image;
    kernel.argument_bytes = reader.number();
    kernel.max_threads = reader.number();
    kernel.uses_dynamic_stack = reader.number();
    kernel.arguments.resize(reader.number());
    for (Argument& argument : kernel.arguments) {
      argument = {reader.number(), reader.number(), std::string(reader.text())};
    }
  }
}

const Instruction* Program::at(u64 address) const {
  const auto found = std::partition_point(
      instructions.begin(), instructions.end(),
      [=](const Instruction& instruction) { return instruction.address < address; });
  return found != instructions.end() && found->address == address ? &*found : nullptr;
}

const Kernel* Program::kernel(const std::string& name) const {
  const auto found = kernels_.find(name);
  return found == kernels_.end() ? nullptr : &found->second;
}

const Variable* Program::variable(const std::string& name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : &found->second;
}

std::string_view find_code_object(const void* image, size_t size) {
  const char* bytes = static_cast<const char*>(image);
  const auto starts_with = [&](std::string_view magic) {
    return !strncmp(bytes, magic.data(), magic.size());
  };
  if (starts_with("CCOB")) {
    throw Fault("load-failed", "the device code is compressed; build without --offload-compress");
  }
  if (starts_with(ELFMAG)) return whole_elf({bytes, size});
  return starts_with(kBundleMagic) ? find_in_bundle({bytes, size}) : "";
}

}  // namespace emulator
