#pragma once

#include "runtime/launch.h"

namespace emulator {

// Runs the launch to its end on all cores and reports it. Throws the Fault that stopped it.
void dispatch(const Launch& launch);

}  // namespace emulator
