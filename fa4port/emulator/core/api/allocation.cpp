// Allocating and freeing device, pinned and managed memory, and asking about pointers.
#include "api/call.h"
#include "runtime/memory.h"

namespace emulator {
namespace {

using Kind = Allocation::Kind;

constexpr size_t kPitchAlignment = 256;

hipMemPool_t the_pool() {
  static char pool;
  return reinterpret_cast<hipMemPool_t>(&pool);
}

hipError_t allocate_into(void** place, size_t size, Kind kind, u32 flags = 0) {
  return call([&] {
    require(place);
    *place = size ? allocate(size, kind, flags) : nullptr;
    require(*place || !size, hipErrorOutOfMemory);
  });
}

// As in the real runtime, either free takes any memory that the runtime allocated.
void free_memory(void* pointer) {
  if (!pointer) return;
  const auto allocation = live_allocation_at(pointer);
  require(allocation && allocation->bytes() == pointer && allocation->kind <= Kind::Managed);
  release(pointer);
}

Allocation known_allocation(const void* pointer) {
  const auto allocation = live_allocation_at(pointer);
  require(allocation.has_value());
  return *allocation;
}

bool is_on_host(const Allocation& allocation) {
  return allocation.kind == Kind::Pinned || allocation.kind == Kind::Registered;
}

// Where managed memory lives makes no difference here, so advice is only checked.
hipError_t check_advice(const void* pointer, size_t size, int device) {
  return call([&] {
    require(size && known_allocation(pointer).range().holds(reinterpret_cast<u64>(pointer), size));
    if (device != hipCpuDeviceId) require_device(device);
  });
}

}  // namespace

HIP_CALL(hipMalloc, void** pointer, size_t size) {
  return allocate_into(pointer, size, Kind::Device);
}

HIP_CALL(hipExtMallocWithFlags, void** pointer, size_t size, unsigned flags) {
  return allocate_into(pointer, size, Kind::Device, flags);
}

HIP_CALL(hipMallocAsync, void** pointer, size_t size, hipStream_t) {
  return exported_hipMalloc(pointer, size);
}

// There is one pool, and it keeps nothing back, so its release threshold has no effect.
HIP_CALL(hipDeviceGetDefaultMemPool, hipMemPool_t* pool, int device) {
  return answer(pool, [&] {
    require_device(device);
    return the_pool();
  });
}

HIP_CALL(hipDeviceGetMemPool, hipMemPool_t* pool, int device) {
  return exported_hipDeviceGetDefaultMemPool(pool, device);
}

HIP_CALL(hipMemPoolSetAttribute, hipMemPool_t pool, hipMemPoolAttr attribute, void* value) {
  return call(
      [&] { require(pool == the_pool() && value && attribute <= hipMemPoolAttrUsedMemHigh); });
}

HIP_CALL(hipMemPoolTrimTo, hipMemPool_t pool) {
  return call([&] { require(pool == the_pool()); });
}

HIP_CALL(hipMallocFromPoolAsync, void** pointer, size_t size, hipMemPool_t pool) {
  return allocate_into(pool == the_pool() ? pointer : nullptr, size, Kind::Device);
}

HIP_CALL(hipMallocManaged, void** pointer, size_t size, unsigned flags) {
  if (!size || (flags != hipMemAttachGlobal && flags != hipMemAttachHost)) {
    return call([] { require(false); });
  }
  return allocate_into(pointer, size, Kind::Managed, flags);
}

HIP_CALL(hipHostMalloc, void** pointer, size_t size, unsigned flags) {
  return allocate_into(pointer, size, Kind::Pinned, flags);
}

HIP_CALL(hipHostAlloc, void** pointer, size_t size, unsigned flags) {
  return exported_hipHostMalloc(pointer, size, flags);
}

HIP_CALL(hipMallocHost, void** pointer, size_t size) {
  return exported_hipHostMalloc(pointer, size, 0);
}

HIP_CALL(hipMemAllocHost, void** pointer, size_t size) {
  return exported_hipHostMalloc(pointer, size, 0);
}

HIP_CALL(hipMallocPitch, void** pointer, size_t* pitch, size_t width, size_t height) {
  size_t size = 0;
  const hipError_t error = answer(pitch, [&] {
    const size_t padded = (width + kPitchAlignment - 1) / kPitchAlignment * kPitchAlignment;
    require(padded >= width && !__builtin_mul_overflow(padded, height, &size));
    return padded;
  });
  return error != hipSuccess ? error : exported_hipMalloc(pointer, size);
}

HIP_CALL(hipMemAllocPitch, void** pointer, size_t* pitch, size_t width, size_t height) {
  return exported_hipMallocPitch(pointer, pitch, width, height);
}

HIP_CALL(hipMalloc3D, hipPitchedPtr* pitched, hipExtent extent) {
  const hipError_t error =
      answer(pitched, [&] { return hipPitchedPtr{nullptr, 0, extent.width, extent.height}; });
  if (error != hipSuccess) return error;
  return exported_hipMallocPitch(&pitched->ptr, &pitched->pitch, extent.width,
                                 extent.height * extent.depth);
}

HIP_CALL(hipFree, void* pointer) {
  return call([&] {
    free_memory(pointer);
    synchronize();
  });
}

HIP_CALL(hipHostFree, void* pointer) { return exported_hipFree(pointer); }
HIP_CALL(hipFreeHost, void* pointer) { return exported_hipFree(pointer); }

// A captured graph may run many times, so it keeps its memory.
HIP_CALL(hipFreeAsync, void* pointer, hipStream_t stream) {
  return call([&] {
    if (!is_capturing(stream)) free_memory(pointer);
  });
}

HIP_CALL(hipHostRegister, void* pointer, size_t size, unsigned flags) {
  return call([&] {
    require(pointer && size);
    require(register_host_memory(pointer, size, flags), hipErrorHostMemoryAlreadyRegistered);
  });
}

HIP_CALL(hipHostUnregister, void* pointer) {
  return call([&] {
    const auto allocation = live_allocation_at(pointer);
    require(allocation && allocation->kind == Kind::Registered, hipErrorHostMemoryNotRegistered);
    release(allocation->bytes());
  });
}

HIP_CALL(hipHostGetDevicePointer, void** result, void* pointer, unsigned flags) {
  return answer(result, [&] {
    require(flags == 0 && known_allocation(pointer).kind != Kind::Device);
    return pointer;
  });
}

HIP_CALL(hipHostGetFlags, unsigned* flags, void* pointer) {
  return answer(flags, [&] {
    require(is_on_host(known_allocation(pointer)));
    return known_allocation(pointer).flags;
  });
}

HIP_CALL(hipPointerGetAttributes, hipPointerAttribute_t* attributes, void* pointer) {
  return answer(attributes, [&]() -> hipPointerAttribute_t {
    const auto allocation = live_allocation_at(pointer);
    if (!allocation) return {.type = hipMemoryTypeUnregistered, .device = hipInvalidDeviceId};
    const bool managed = allocation->kind == Kind::Managed, on_host = is_on_host(*allocation);
    return {.type = managed   ? hipMemoryTypeManaged
                    : on_host ? hipMemoryTypeHost
                              : hipMemoryTypeDevice,
            .devicePointer = pointer,
            .hostPointer = managed || on_host ? pointer : nullptr,
            .isManaged = managed,
            .allocationFlags = allocation->flags};
  });
}

HIP_CALL(hipMemGetAddressRange, void** base, size_t* size, void* pointer) {
  return call([&] {
    const auto allocation = live_allocation_at(pointer);
    require(allocation.has_value(), hipErrorNotFound);
    if (base) *base = allocation->bytes();
    if (size) *size = allocation->size;
  });
}

HIP_CALL(hipMemGetInfo, size_t* available, size_t* total) {
  return call([&] {
    const u64 capacity = settings().memory_bytes;
    if (available) *available = capacity - smaller(capacity, device_bytes_in_use());
    if (total) *total = capacity;
  });
}

HIP_CALL(hipMemPrefetchAsync, const void* pointer, size_t size, int device, hipStream_t) {
  return check_advice(pointer, size, device);
}

HIP_CALL(hipMemAdvise, const void* pointer, size_t size, hipMemoryAdvise advice, int device) {
  const bool ignores_device = advice == hipMemAdviseSetReadMostly ||
                              advice == hipMemAdviseUnsetReadMostly ||
                              advice == hipMemAdviseUnsetPreferredLocation;
  return check_advice(pointer, size, ignores_device ? 0 : device);
}

HIP_CALL(hipStreamAttachMemAsync, hipStream_t, void* pointer, size_t size, unsigned) {
  return check_advice(pointer, larger<size_t>(size, 1), 0);
}

}  // namespace emulator
