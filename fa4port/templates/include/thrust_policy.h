// Makes thrust::cuda::par name rocThrust's execution policy.
#pragma once

#include "half.h"

#include <thrust/system/hip/execution_policy.h>

namespace thrust {
namespace cuda = hip;
}  // namespace thrust
