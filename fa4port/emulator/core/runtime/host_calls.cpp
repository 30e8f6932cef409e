#include "runtime/host_calls.h"

#include <cstdio>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "runtime/memory.h"
#include "runtime/session.h"

namespace emulator {
namespace {

constexpr u32 kPackets = 1024;
constexpr u32 kPrintService = 2, kMemoryService = 3;
constexpr u64 kSlabAlignment = 2 << 20;
constexpr size_t kMostHeldBytes = 1 << 20;

struct PacketHeader {
  u64 next, lanes;
  u32 service, waiting;
};

struct Signal {
  u64 kind, value;
  u64* mailbox;
  u32 event;
};

// The device library knows the first six members. The packets form two stacks, linked by index.
struct Buffer {
  PacketHeader* headers;
  u64 (*payloads)[kLanes][8];
  Signal* doorbell;
  u64 free_stack, ready_stack, index_mask;

  alignas(64) Signal signal;
  u64 mailbox;
  PacketHeader header_storage[kPackets];
  u64 payload_storage[kPackets][kLanes][8];
};

struct Host {
  Buffer* buffer = nullptr;
  std::map<u64, std::vector<u64>> unfinished_messages;
  u64 message_count = 0;
  std::string output, errors;
};

Host& host() {
  static Host& only = *new Host;
  return only;
}

class Words {
 public:
  explicit Words(std::span<const u64> words) : rest_(words) {}
  bool empty() const { return rest_.empty(); }
  u64 number() {
    if (empty()) return 0;
    const u64 value = rest_.front();
    rest_ = rest_.subspan(1);
    return value;
  }
  std::string text() {
    const char* letters = reinterpret_cast<const char*>(rest_.data());
    std::string value(letters, strnlen(letters, rest_.size_bytes()));
    rest_ = rest_.subspan(smaller(value.size() / 8 + 1, rest_.size()));
    return value;
  }

 private:
  std::span<const u64> rest_;
};

std::string convert(const std::string& specification, Words& arguments) {
  std::string pattern;
  for (const char letter : specification) {
    if (letter == '*') {
      const int width = arguments.number();
      // A negative precision counts as none.
      width < 0 && pattern.ends_with('.') ? pattern.pop_back()
                                          : void(pattern += format("%d", width));
    } else if (letter != 'L' && letter != '$') {
      pattern += letter;
    }
  }
  const char conversion = pattern.back();
  if (conversion == 's') {
    std::erase(pattern, 'l');
    return format(pattern.c_str(), arguments.text().c_str());
  }
  const u64 value = arguments.number();
  if (conversion == 'n') return "";
  if (strchr("fFeEgGaA", conversion)) return format(pattern.c_str(), bit_cast<f64>(value));
  return format(pattern.c_str(), value);
}

std::string render(Words& words) {
  const std::string pattern = words.text();
  std::string text;
  for (size_t at = 0; at < pattern.size();) {
    const size_t start = pattern.find('%', at);
    text += pattern.substr(at, start - at);
    if (start == pattern.npos) break;
    const size_t last = pattern.find_first_of("%diouxXfFeEgGaAcspn", start + 1);
    if (last == pattern.npos || (pattern[last] != '%' && words.empty())) break;
    at = last + 1;
    text += pattern[last] == '%' ? "%" : convert(pattern.substr(start, at - start), words);
  }
  return text;
}

// A message comes in pieces of up to seven words, after a word that describes the piece.
void receive_print(u64* slot) {
  constexpr u64 kFirstPiece = 1, kLastPiece = 2, kToErrors = 1;
  if (slot[0] & kFirstPiece) slot[0] = (slot[0] & 0xfe) | ++host().message_count << 8;
  const u64 id = slot[0] >> 8;
  std::vector<u64>& message = host().unfinished_messages[id];
  message.insert(message.end(), slot + 1, slot + 1 + (slot[0] >> 5 & 7));
  if (!(slot[0] & kLastPiece)) return;
  Words words(message);
  std::string& stream = words.number() & kToErrors ? host().errors : host().output;
  const std::string text = render(words);
  stream += text;
  slot[0] = text.size();
  host().unfinished_messages.erase(id);
  if (stream.size() > kMostHeldBytes) flush_device_output();
}

void serve_memory(u64* slot) {
  if (slot[0]) return release(reinterpret_cast<void*>(slot[0]));
  slot[0] = reinterpret_cast<u64>(allocate(slot[1], Allocation::Kind::Internal, 0, kSlabAlignment));
}

}  // namespace

void* host_call_buffer() {
  if (host().buffer) return host().buffer;
  Buffer* buffer = host().buffer = reinterpret_cast<Buffer*>(allocate_internal(sizeof(Buffer)));
  buffer->headers = buffer->header_storage;
  buffer->payloads = buffer->payload_storage;
  buffer->doorbell = &buffer->signal;
  // With a mailbox, ringing the doorbell ends in s_sendmsg, which brings us here at once.
  buffer->signal = {.kind = 1, .mailbox = &buffer->mailbox, .event = 1};
  buffer->index_mask = kPackets - 1;
  // Packet 0 stays unused, since index 0 ends a stack.
  for (u32 index = 1; index < kPackets; ++index) buffer->headers[index].next = index - 1;
  buffer->free_stack = kPackets - 1;
  return buffer;
}

void serve_host_calls(Wave& wave) {
  Buffer* buffer = host().buffer;
  if (!buffer) return;
  await_turn(wave);
  for (u64 next = std::exchange(buffer->ready_stack, 0); next;) {
    const u32 index = next % kPackets;
    PacketHeader& header = buffer->header_storage[index];
    if (header.service != kPrintService && header.service != kMemoryService) {
      fail(wave, "unsupported-call", kNoLane, "the emulator lacks host service %u", header.service);
    }
    for_lanes(header.lanes, [&](int lane) {
      u64* slot = buffer->payload_storage[index][lane];
      header.service == kPrintService ? receive_print(slot) : serve_memory(slot);
    });
    header.waiting = 0;
    next = header.next;
  }
}

void flush_device_output() {
  for (auto [text, stream] : {std::pair{&host().output, stdout}, {&host().errors, stderr}}) {
    if (text->empty()) continue;
    fwrite(text->data(), 1, text->size(), stream);
    fflush(stream);
    text->clear();
  }
}

}  // namespace emulator
