// For the generated stubs: a function of the real library that the emulator does not have.
#pragma once

namespace emulator {
int report_missing_call(const char* name);
}

#define MISSING_CALL(name) \
  extern "C" __attribute__((weak)) int name() { return emulator::report_missing_call(#name); }
