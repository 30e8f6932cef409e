// The one device: its properties, attributes and limits.
#include <cstdio>

#include "api/call.h"
#include "runtime/launch.h"
#include "runtime/memory.h"

namespace emulator {
namespace {

constexpr int kWallClockKilohertz = 100000;
constexpr size_t kLargestStack = 128 * 1024;

size_t limits[] = {/* stack */ 1024, /* printf */ 1 << 20, /* heap */ 8 << 20};
unsigned device_flags = hipDeviceScheduleSpin;

struct ChipFacts {
  int minor, clock_khz, memory_clock_khz, bus_bits, l2_bytes;
};

constexpr ChipFacts kChipFacts[] = {/* gfx90a */ {0, 1700000, 1600000, 4096, 8 << 20},
                                    /* gfx942 */ {4, 2100000, 1300000, 8192, 4 << 20},
                                    /* gfx950 */ {5, 2400000, 2000000, 8192, 4 << 20}};

hipDeviceProp_t properties() {
  const Settings& device = settings();
  const ChipFacts& facts = kChipFacts[int(device.chip)];
  hipDeviceProp_t p{};
  snprintf(p.name, sizeof p.name, "AMD Instinct %s (emulated)", device.part.c_str());
  snprintf(p.gcnArchName, sizeof p.gcnArchName, "%s:sramecc+:xnack-", device.target.c_str());
  p.major = 9;
  p.minor = facts.minor;
  p.clockRate = facts.clock_khz;
  p.clockInstructionRate = 1000000;
  p.memoryClockRate = facts.memory_clock_khz;
  p.memoryBusWidth = facts.bus_bits;
  p.l2CacheSize = facts.l2_bytes;
  p.totalGlobalMem = device.memory_bytes;
  p.totalConstMem = p.memPitch = INT32_MAX;
  p.textureAlignment = p.texturePitchAlignment = p.surfaceAlignment = 256;
  p.sharedMemPerBlock = p.sharedMemPerBlockOptin = device.lds_bytes;
  p.sharedMemPerMultiprocessor = p.maxSharedMemoryPerMultiProcessor = device.lds_bytes;
  p.regsPerBlock = p.regsPerMultiprocessor = 65536;
  p.warpSize = kLanes;
  p.multiProcessorCount = device.compute_units;
  p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = p.maxThreadsDim[2] = kMaxThreads;
  p.maxThreadsPerMultiProcessor = kWavesPerComputeUnit * kLanes;
  p.maxBlocksPerMultiProcessor = kWavesPerComputeUnit;
  p.maxGridSize[0] = INT32_MAX;
  p.maxGridSize[1] = p.maxGridSize[2] = 65536;
  p.asyncEngineCount = p.singleToDoublePrecisionPerfRatio = 1;
  p.deviceOverlap = p.concurrentKernels = p.streamPrioritiesSupported = p.cooperativeLaunch = 1;
  p.canMapHostMemory = p.canUseHostPointerForRegisteredMem = p.hostRegisterSupported = 1;
  p.unifiedAddressing = p.managedMemory = p.concurrentManagedAccess = p.memoryPoolsSupported = 1;
  p.globalL1CacheSupported = p.localL1CacheSupported = p.ECCEnabled = p.isLargeBar = 1;
  memset(&p.arch, 0xff, sizeof p.arch);
  p.arch.hasSurfaceFuncs = p.arch.hasDynamicParallelism = 0;
  return p;
}

#define FROM_PROPERTY(attribute, field) \
  case hipDeviceAttribute##attribute:   \
    return smaller<u64>(p.field, INT32_MAX)

int attribute_value(hipDeviceAttribute_t attribute) {
  const hipDeviceProp_t p = properties();
  switch (attribute) {
    FROM_PROPERTY(AsyncEngineCount, asyncEngineCount);
    FROM_PROPERTY(CanMapHostMemory, canMapHostMemory);
    FROM_PROPERTY(CanUseHostPointerForRegisteredMem, canUseHostPointerForRegisteredMem);
    FROM_PROPERTY(ClockInstructionRate, clockInstructionRate);
    FROM_PROPERTY(ClockRate, clockRate);
    FROM_PROPERTY(ComputeCapabilityMajor, major);
    FROM_PROPERTY(ComputeCapabilityMinor, minor);
    FROM_PROPERTY(ComputeMode, computeMode);
    FROM_PROPERTY(ComputePreemptionSupported, computePreemptionSupported);
    FROM_PROPERTY(ConcurrentKernels, concurrentKernels);
    FROM_PROPERTY(ConcurrentManagedAccess, concurrentManagedAccess);
    FROM_PROPERTY(CooperativeLaunch, cooperativeLaunch);
    FROM_PROPERTY(CooperativeMultiDeviceLaunch, cooperativeMultiDeviceLaunch);
    FROM_PROPERTY(DeviceOverlap, deviceOverlap);
    FROM_PROPERTY(DirectManagedMemAccessFromHost, directManagedMemAccessFromHost);
    FROM_PROPERTY(EccEnabled, ECCEnabled);
    FROM_PROPERTY(GlobalL1CacheSupported, globalL1CacheSupported);
    FROM_PROPERTY(HostNativeAtomicSupported, hostNativeAtomicSupported);
    FROM_PROPERTY(HostRegisterSupported, hostRegisterSupported);
    FROM_PROPERTY(Integrated, integrated);
    FROM_PROPERTY(IsLargeBar, isLargeBar);
    FROM_PROPERTY(IsMultiGpuBoard, isMultiGpuBoard);
    FROM_PROPERTY(KernelExecTimeout, kernelExecTimeoutEnabled);
    FROM_PROPERTY(L2CacheSize, l2CacheSize);
    FROM_PROPERTY(LocalL1CacheSupported, localL1CacheSupported);
    FROM_PROPERTY(ManagedMemory, managedMemory);
    FROM_PROPERTY(MaxBlockDimX, maxThreadsDim[0]);
    FROM_PROPERTY(MaxBlockDimY, maxThreadsDim[1]);
    FROM_PROPERTY(MaxBlockDimZ, maxThreadsDim[2]);
    FROM_PROPERTY(MaxBlocksPerMultiProcessor, maxBlocksPerMultiProcessor);
    FROM_PROPERTY(MaxGridDimX, maxGridSize[0]);
    FROM_PROPERTY(MaxGridDimY, maxGridSize[1]);
    FROM_PROPERTY(MaxGridDimZ, maxGridSize[2]);
    FROM_PROPERTY(MaxPitch, memPitch);
    FROM_PROPERTY(MaxRegistersPerBlock, regsPerBlock);
    FROM_PROPERTY(MaxRegistersPerMultiprocessor, regsPerMultiprocessor);
    FROM_PROPERTY(MaxSharedMemoryPerBlock, sharedMemPerBlock);
    FROM_PROPERTY(MaxSharedMemoryPerMultiprocessor, maxSharedMemoryPerMultiProcessor);
    FROM_PROPERTY(MaxThreadsPerBlock, maxThreadsPerBlock);
    FROM_PROPERTY(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor);
    FROM_PROPERTY(MemoryBusWidth, memoryBusWidth);
    FROM_PROPERTY(MemoryClockRate, memoryClockRate);
    FROM_PROPERTY(MemoryPoolsSupported, memoryPoolsSupported);
    FROM_PROPERTY(MultiprocessorCount, multiProcessorCount);
    FROM_PROPERTY(PageableMemoryAccess, pageableMemoryAccess);
    FROM_PROPERTY(PageableMemoryAccessUsesHostPageTables, pageableMemoryAccessUsesHostPageTables);
    FROM_PROPERTY(PciBusId, pciBusID);
    FROM_PROPERTY(PciDeviceId, pciDeviceID);
    FROM_PROPERTY(PersistingL2CacheMaxSize, persistingL2CacheMaxSize);
    FROM_PROPERTY(PhysicalMultiProcessorCount, multiProcessorCount);
    FROM_PROPERTY(ReservedSharedMemPerBlock, reservedSharedMemPerBlock);
    FROM_PROPERTY(SharedMemPerBlockOptin, sharedMemPerBlockOptin);
    FROM_PROPERTY(SharedMemPerMultiprocessor, sharedMemPerMultiprocessor);
    FROM_PROPERTY(SingleToDoublePrecisionPerfRatio, singleToDoublePrecisionPerfRatio);
    FROM_PROPERTY(StreamPrioritiesSupported, streamPrioritiesSupported);
    FROM_PROPERTY(SurfaceAlignment, surfaceAlignment);
    FROM_PROPERTY(TccDriver, tccDriver);
    FROM_PROPERTY(TextureAlignment, textureAlignment);
    FROM_PROPERTY(TexturePitchAlignment, texturePitchAlignment);
    FROM_PROPERTY(TotalConstantMemory, totalConstMem);
    FROM_PROPERTY(TotalGlobalMem, totalGlobalMem);
    FROM_PROPERTY(UnifiedAddressing, unifiedAddressing);
    FROM_PROPERTY(WarpSize, warpSize);
    case hipDeviceAttributeWallClockRate:
      return kWallClockKilohertz;
    default:
      // What is left concerns textures, surfaces and features that the emulator lacks.
      const bool known = attribute <= hipDeviceAttributeHostRegisterSupported ||
                         (attribute >= hipDeviceAttributeAmdSpecificBegin &&
                          attribute < hipDeviceAttributeWallClockRate);
      require(known);
      return 0;
  }
}

size_t& limit_of(hipLimit_t limit) {
  require(size_t(limit) < std::size(limits), hipErrorUnsupportedLimit);
  return limits[limit];
}

template <class T, class Answer>
hipError_t about_device(int device, T* place, const Answer& compute) {
  return answer(place, [&] {
    require_device(device);
    return compute();
  });
}

}  // namespace

u32 stack_limit() { return limits[hipLimitStackSize]; }

HIP_CALL(hipInit, unsigned flags) {
  return call([&] { require(flags == 0); });
}

HIP_CALL(hipRuntimeGetVersion, int* version) {
  return answer(version, [] { return HIP_VERSION; });
}

HIP_CALL(hipDriverGetVersion, int* version) { return exported_hipRuntimeGetVersion(version); }

HIP_CALL(hipGetDeviceCount, int* count) {
  return answer(count, [] { return 1; });
}

HIP_CALL(hipGetDevice, int* device) {
  return answer(device, [] { return 0; });
}

HIP_CALL(hipSetDevice, int device) {
  return call([&] { require_device(device); });
}

HIP_CALL(hipDeviceGet, int* device, int ordinal) {
  return about_device(ordinal, device, [] { return 0; });
}

HIP_CALL(hipChooseDeviceR0600, int* device) { return exported_hipGetDevice(device); }

HIP_CALL(hipGetDevicePropertiesR0600, hipDeviceProp_t* result, int device) {
  return about_device(device, result, properties);
}

HIP_CALL(hipDeviceGetAttribute, int* value, hipDeviceAttribute_t attribute, int device) {
  return about_device(device, value, [&] { return attribute_value(attribute); });
}

HIP_CALL(hipDeviceTotalMem, size_t* bytes, int device) {
  return about_device(device, bytes, [] { return settings().memory_bytes; });
}

HIP_CALL(hipDeviceGetName, char* name, int size, int device) {
  return call([&] {
    require(name && size > 0);
    require_device(device);
    snprintf(name, size, "%s", properties().name);
  });
}

HIP_CALL(hipDeviceComputeCapability, int* major, int* minor, int device) {
  return about_device(device, major, [&] {
    require(minor);
    *minor = properties().minor;
    return properties().major;
  });
}

HIP_CALL(hipDeviceCanAccessPeer, int* can, int device, int peer) {
  return about_device(device | peer, can, [] { return 0; });
}

HIP_CALL(hipSetDeviceFlags, unsigned flags) {
  return call([&] {
    require(!(flags & ~(hipDeviceScheduleMask | hipDeviceMapHost | hipDeviceLmemResizeToMax)));
    device_flags = flags & hipDeviceScheduleMask;
  });
}

HIP_CALL(hipGetDeviceFlags, unsigned* flags) {
  return answer(flags, [] { return device_flags; });
}

HIP_CALL(hipDeviceGetLimit, size_t* value, hipLimit_t limit) {
  return answer(value, [&] { return limit_of(limit); });
}

HIP_CALL(hipDeviceSetLimit, hipLimit_t limit, size_t value) {
  return call([&] {
    require(limit != hipLimitStackSize || value <= kLargestStack);
    limit_of(limit) = value;
  });
}

// The real runtime accepts these settings and ignores them too.
HIP_CALL(hipDeviceSetCacheConfig, hipFuncCache_t choice) {
  return call([&] { require(choice <= hipFuncCachePreferEqual); });
}

HIP_CALL(hipDeviceGetCacheConfig, hipFuncCache_t* choice) {
  return answer(choice, [] { return hipFuncCachePreferNone; });
}

HIP_CALL(hipDeviceSetSharedMemConfig, hipSharedMemConfig choice) {
  return call([&] { require(choice <= hipSharedMemBankSizeEightByte); });
}

HIP_CALL(hipDeviceGetSharedMemConfig, hipSharedMemConfig* choice) {
  return answer(choice, [] { return hipSharedMemBankSizeFourByte; });
}

HIP_CALL(hipDeviceReset) {
  return call([] {
    recover();
    synchronize();
    release_program_allocations();
  });
}

}  // namespace emulator
