// Streams, events and graphs. Work runs as it is submitted, which is one of the orders
// that streams allow.
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "api/call.h"
#include "runtime/host_calls.h"

namespace emulator {
namespace {

using Clock = std::chrono::steady_clock;

struct Graph {
  std::vector<Work> work;
};

struct Stream {
  unsigned flags = 0;
  int priority = 0;
  std::shared_ptr<Graph> capture;
};

struct Marker {
  unsigned flags;
  std::optional<Clock::time_point> time;
  // A stream that waits for an event recorded in a capture joins that capture.
  std::weak_ptr<Graph> capture;
};

// Handles are never reused, so a stale one is always noticed.
template <class Handle, class T, hipError_t kUnknown>
class Handles {
 public:
  Handle add(T value) {
    const Handle handle = reinterpret_cast<Handle>(next_ += 16);
    all.emplace(handle, std::move(value));
    return handle;
  }
  T& operator[](Handle handle) {
    const auto found = all.find(handle);
    require(found != all.end(), kUnknown);
    return found->second;
  }
  void remove(Handle handle) { require(all.erase(handle), kUnknown); }

  std::map<Handle, T> all;

 private:
  u64 next_ = 0x1000;
};

struct State {
  Stream default_stream;
  Handles<hipStream_t, Stream, hipErrorContextIsDestroyed> streams;
  Handles<hipEvent_t, Marker, hipErrorInvalidHandle> events;
  Handles<hipGraph_t, Graph, hipErrorInvalidValue> graphs;
  Handles<hipGraphExec_t, Graph, hipErrorInvalidValue> executables;
};

State& state() {
  static State& only = *new State;
  return only;
}

// The null stream, hipStreamLegacy and hipStreamPerThread.
bool is_built_in(hipStream_t handle) { return reinterpret_cast<u64>(handle) <= 2; }

Stream& stream_of(hipStream_t handle) {
  return is_built_in(handle) ? state().default_stream : state().streams[handle];
}

hipGraphNode_t node_at(size_t index) { return reinterpret_cast<hipGraphNode_t>(index + 1); }

Work host_work(hipHostFn_t function, void* data) {
  require(function);
  return [=] {
    flush_device_output();
    function(data);
  };
}

[[gnu::destructor]] void print_what_is_left() { flush_device_output(); }

}  // namespace

void submit(hipStream_t stream, Work work) {
  if (Graph* graph = stream_of(stream).capture.get()) return graph->work.push_back(std::move(work));
  require_working_device();
  work();
}

bool is_capturing(hipStream_t stream) { return stream_of(stream).capture != nullptr; }

hipGraphNode_t add_node(hipGraph_t handle, Work work) {
  std::vector<Work>& nodes = state().graphs[handle].work;
  nodes.push_back(std::move(work));
  return node_at(nodes.size() - 1);
}

void synchronize() {
  flush_device_output();
  require_working_device();
}

HIP_CALL(hipDeviceSynchronize) {
  return call([] { synchronize(); });
}

HIP_CALL(hipStreamCreateWithPriority, hipStream_t* stream, unsigned flags, int priority) {
  return answer(stream, [&] {
    require(flags == hipStreamDefault || flags == hipStreamNonBlocking);
    return state().streams.add({flags, smaller(larger(priority, -1), 1)});
  });
}

HIP_CALL(hipStreamCreateWithFlags, hipStream_t* stream, unsigned flags) {
  return exported_hipStreamCreateWithPriority(stream, flags, 0);
}

HIP_CALL(hipStreamCreate, hipStream_t* stream) {
  return exported_hipStreamCreateWithFlags(stream, hipStreamDefault);
}

HIP_CALL(hipStreamDestroy, hipStream_t stream) {
  return call([&] {
    require(!is_built_in(stream), hipErrorInvalidHandle);
    state().streams.remove(stream);
  });
}

HIP_CALL(hipStreamSynchronize, hipStream_t stream) {
  return call([&] {
    require(!stream_of(stream).capture, hipErrorStreamCaptureUnsupported);
    synchronize();
  });
}

HIP_CALL(hipStreamQuery, hipStream_t stream) { return exported_hipStreamSynchronize(stream); }

HIP_CALL(hipStreamGetFlags, hipStream_t stream, unsigned* flags) {
  return answer(flags, [&] { return stream_of(stream).flags; });
}

HIP_CALL(hipStreamGetPriority, hipStream_t stream, int* priority) {
  return answer(priority, [&] { return stream_of(stream).priority; });
}

HIP_CALL(hipStreamGetDevice, hipStream_t stream, int* device) {
  return answer(device, [&] { return stream_of(stream), 0; });
}

EXPORTED(int, hipGetStreamDeviceId, hipStream_t stream) {
  int device = -1;
  (void)exported_hipStreamGetDevice(stream, &device);
  return device;
}

HIP_CALL(hipDeviceGetStreamPriorityRange, int* least, int* greatest) {
  if (least) *least = 1;
  if (greatest) *greatest = -1;
  return hipSuccess;
}

HIP_CALL(hipLaunchHostFunc, hipStream_t stream, hipHostFn_t function, void* data) {
  return call([&] { submit(stream, host_work(function, data)); });
}

HIP_CALL(hipStreamAddCallback, hipStream_t stream, hipStreamCallback_t callback, void* data,
         unsigned flags) {
  return call([&] {
    require(callback && flags == 0);
    synchronize();
    submit(stream, [=] { callback(stream, hipSuccess, data); });
  });
}

HIP_CALL(hipEventCreateWithFlags, hipEvent_t* event, unsigned flags) {
  constexpr unsigned kKnownFlags = hipEventBlockingSync | hipEventDisableTiming |
                                   hipEventInterprocess | hipEventDisableSystemFence |
                                   hipEventReleaseToDevice | hipEventReleaseToSystem;
  return answer(event, [&] {
    require(!(flags & ~kKnownFlags));
    return state().events.add({flags});
  });
}

HIP_CALL(hipEventCreate, hipEvent_t* event) { return exported_hipEventCreateWithFlags(event, 0); }

HIP_CALL(hipEventDestroy, hipEvent_t event) {
  return call([&] { state().events.remove(event); });
}

HIP_CALL(hipEventRecord, hipEvent_t event, hipStream_t stream) {
  return call([&] {
    Marker& marker = state().events[event];
    marker.capture = stream_of(stream).capture;
    marker.time = Clock::now();
  });
}

HIP_CALL(hipEventRecordWithFlags, hipEvent_t event, hipStream_t stream, unsigned) {
  return exported_hipEventRecord(event, stream);
}

HIP_CALL(hipEventSynchronize, hipEvent_t event) {
  return call([&] {
    require(state().events[event].capture.expired(), hipErrorCapturedEvent);
    synchronize();
  });
}

HIP_CALL(hipEventQuery, hipEvent_t event) { return exported_hipEventSynchronize(event); }

// This is the time that emulation took, which says nothing about a GPU.
HIP_CALL(hipEventElapsedTime, float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  return answer(milliseconds, [&] {
    const Marker &first = state().events[start], &last = state().events[stop];
    const bool timed = !((first.flags | last.flags) & hipEventDisableTiming);
    require(timed && first.time && last.time, hipErrorInvalidHandle);
    return std::chrono::duration<float, std::milli>(*last.time - *first.time).count();
  });
}

HIP_CALL(hipStreamWaitEvent, hipStream_t stream, hipEvent_t event, unsigned flags) {
  return call([&] {
    require(flags <= 1);
    Stream& waiting = stream_of(stream);
    if (auto capture = state().events[event].capture.lock()) waiting.capture = capture;
  });
}

HIP_CALL(hipStreamBeginCapture, hipStream_t stream, hipStreamCaptureMode) {
  return call([&] {
    require(!is_built_in(stream), hipErrorStreamCaptureUnsupported);
    require(!stream_of(stream).capture, hipErrorIllegalState);
    stream_of(stream).capture = std::make_shared<Graph>();
  });
}

HIP_CALL(hipStreamEndCapture, hipStream_t stream, hipGraph_t* graph) {
  return answer(graph, [&] {
    const std::shared_ptr<Graph> captured = stream_of(stream).capture;
    require(captured != nullptr, hipErrorIllegalState);
    for (auto& [handle, other] : state().streams.all) {
      if (other.capture == captured) other.capture = nullptr;
    }
    return state().graphs.add(*captured);
  });
}

HIP_CALL(hipStreamIsCapturing, hipStream_t stream, hipStreamCaptureStatus* status) {
  return answer(status, [&] {
    return stream_of(stream).capture ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
  });
}

HIP_CALL(hipGraphCreate, hipGraph_t* graph, unsigned flags) {
  return answer(graph, [&] {
    require(flags == 0);
    return state().graphs.add({});
  });
}

HIP_CALL(hipGraphClone, hipGraph_t* clone, hipGraph_t graph) {
  return answer(clone, [&] { return state().graphs.add(state().graphs[graph]); });
}

HIP_CALL(hipGraphAddEmptyNode, hipGraphNode_t* node, hipGraph_t graph) {
  return answer(node, [&] { return add_node(graph, [] {}); });
}

HIP_CALL(hipGraphAddHostNode, hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t*, size_t,
         const hipHostNodeParams* parameters) {
  return answer(node, [&] {
    require(parameters);
    return add_node(graph, host_work(parameters->fn, parameters->userData));
  });
}

HIP_CALL(hipGraphGetNodes, hipGraph_t graph, hipGraphNode_t* nodes, size_t* count) {
  return answer(count, [&] {
    const size_t size = state().graphs[graph].work.size();
    for (size_t index = 0; nodes && index < *count; ++index) {
      nodes[index] = index < size ? node_at(index) : nullptr;
    }
    return nodes ? smaller(size, *count) : size;
  });
}

HIP_CALL(hipGraphInstantiate, hipGraphExec_t* executable, hipGraph_t graph) {
  return answer(executable, [&] { return state().executables.add(state().graphs[graph]); });
}

HIP_CALL(hipGraphInstantiateWithFlags, hipGraphExec_t* executable, hipGraph_t graph) {
  return exported_hipGraphInstantiate(executable, graph);
}

HIP_CALL(hipGraphLaunch, hipGraphExec_t executable, hipStream_t stream) {
  return call([&] {
    for (const Work& work : state().executables[executable].work) submit(stream, work);
  });
}

HIP_CALL(hipGraphDestroy, hipGraph_t graph) {
  return call([&] { state().graphs.remove(graph); });
}

HIP_CALL(hipGraphExecDestroy, hipGraphExec_t executable) {
  return call([&] { state().executables.remove(executable); });
}

}  // namespace emulator
