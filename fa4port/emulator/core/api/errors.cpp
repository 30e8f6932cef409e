// How calls fail: error codes, their names, and faults.
#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <utility>

#include "api/call.h"
#include "api/missing.h"
#include "runtime/host_calls.h"
#include "runtime/memory.h"

namespace emulator {
namespace {

// ROCm aborts a process whose kernel faults, and shells report that as 134.
constexpr int kExitAborted = 134;

thread_local hipError_t last_error = hipSuccess;
hipError_t device_error = hipSuccess;

struct ErrorText {
  hipError_t code;
  const char *name, *description;
};

#define TEXT(code, description) {code, #code, description}
constexpr ErrorText kErrorTexts[] = {
    TEXT(hipSuccess, "no error"),
    TEXT(hipErrorInvalidValue, "invalid argument"),
    TEXT(hipErrorOutOfMemory, "out of memory"),
    TEXT(hipErrorNotInitialized, "initialization error"),
    TEXT(hipErrorDeinitialized, "driver shutting down"),
    TEXT(hipErrorInvalidConfiguration, "invalid configuration argument"),
    TEXT(hipErrorInvalidPitchValue, "invalid pitch argument"),
    TEXT(hipErrorInvalidSymbol, "invalid device symbol"),
    TEXT(hipErrorInvalidDevicePointer, "invalid device pointer"),
    TEXT(hipErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
    TEXT(hipErrorInsufficientDriver, "driver version is insufficient for runtime version"),
    TEXT(hipErrorMissingConfiguration, "__global__ function call is not configured"),
    TEXT(hipErrorInvalidDeviceFunction, "invalid device function"),
    TEXT(hipErrorNoDevice, "no ROCm-capable device is detected"),
    TEXT(hipErrorInvalidDevice, "invalid device ordinal"),
    TEXT(hipErrorInvalidImage, "device kernel image is invalid"),
    TEXT(hipErrorInvalidContext, "invalid device context"),
    TEXT(hipErrorNoBinaryForGpu, "no kernel image is available for execution on the device"),
    TEXT(hipErrorUnsupportedLimit, "limit is not supported on this architecture"),
    TEXT(hipErrorFileNotFound, "file not found"),
    TEXT(hipErrorInvalidHandle, "invalid resource handle"),
    TEXT(hipErrorIllegalState, "the operation cannot be performed in the present state"),
    TEXT(hipErrorNotFound, "named symbol not found"),
    TEXT(hipErrorNotReady, "device not ready"),
    TEXT(hipErrorIllegalAddress, "an illegal memory access was encountered"),
    TEXT(hipErrorLaunchOutOfResources, "too many resources requested for launch"),
    TEXT(hipErrorLaunchTimeOut, "the launch timed out and was terminated"),
    TEXT(hipErrorPeerAccessAlreadyEnabled, "peer access is already enabled"),
    TEXT(hipErrorPeerAccessNotEnabled, "peer access has not been enabled"),
    TEXT(hipErrorContextIsDestroyed, "context is destroyed"),
    TEXT(hipErrorAssert, "device-side assert triggered"),
    TEXT(hipErrorHostMemoryAlreadyRegistered,
         "part or all of the requested memory range is already mapped"),
    TEXT(hipErrorHostMemoryNotRegistered,
         "pointer does not correspond to a registered memory region"),
    TEXT(hipErrorLaunchFailure, "unspecified launch failure"),
    TEXT(hipErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"),
    TEXT(hipErrorNotSupported, "operation not supported"),
    TEXT(hipErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"),
    TEXT(hipErrorCapturedEvent,
         "operation not permitted on an event last recorded in a capturing stream"),
    TEXT(hipErrorUnknown, "unknown error")};

const ErrorText& text_of(hipError_t code) {
  for (const ErrorText& text : kErrorTexts) {
    if (text.code == code) return text;
  }
  return text_of(hipErrorUnknown);
}

hipError_t report(const Fault& fault) {
  fault.event.write();
  flush_device_output();
  if (!settings().attached) {
    fflush(nullptr);
    _exit(kExitAborted);
  }
  const std::string_view kind = fault.kind;
  if (kind == "unsupported-call") return hipErrorNotSupported;
  if (kind == "load-failed") return hipErrorInvalidImage;
  const bool stray = kind.ends_with("out-of-bounds") || kind == "use-after-free";
  return device_error = stray ? hipErrorIllegalAddress : hipErrorLaunchFailure;
}

}  // namespace

hipError_t run_call(void (*invoke)(const void*), const void* body) {
  static std::recursive_mutex& mutex = *new std::recursive_mutex;
  const std::lock_guard lock(mutex);
  try {
    invoke(body);
    return hipSuccess;
  } catch (hipError_t error) {
    return last_error = error;
  } catch (const Fault& fault) {
    return last_error = report(fault);
  } catch (const std::exception& error) {
    return last_error =
               report(Fault("out-of-memory", format("the host refused: %s", error.what())));
  }
}

void require_working_device() { require(device_error == hipSuccess, device_error); }

void recover() { last_error = device_error = hipSuccess; }

int report_missing_call(const char* name) {
  return call(
      [&] { throw Fault("unsupported-call", format("the emulator does not implement %s", name)); });
}

EXPORTED(void, fa4portAttach, const char* folder) {
  attach(folder);
  recover();
  reset_peak();
  Event("attach").write();
}

HIP_CALL(hipGetLastError) { return std::exchange(last_error, device_error); }
HIP_CALL(hipExtGetLastError) { return exported_hipGetLastError(); }
HIP_CALL(hipPeekAtLastError) { return last_error; }

EXPORTED(const char*, hipGetErrorName, hipError_t code) { return text_of(code).name; }
EXPORTED(const char*, hipGetErrorString, hipError_t code) { return text_of(code).description; }

HIP_CALL(hipDrvGetErrorName, hipError_t code, const char** name) {
  return answer(name, [&] { return text_of(code).name; });
}

HIP_CALL(hipDrvGetErrorString, hipError_t code, const char** description) {
  return answer(description, [&] { return text_of(code).description; });
}

}  // namespace emulator
