// The host's side of the device library's calls: printf, assert's message, and malloc's slabs.
#pragma once

namespace emulator {

void* host_call_buffer();

// What kernels print appears when the host next waits for the device, as with CUDA.
void flush_device_output();

}  // namespace emulator
