// hipCUB's warp sort, with CUB's default width.
#pragma once

#include "before_rocprim.h"

#include <hipcub/warp/warp_merge_sort.hpp>

namespace cub {

template <class Key, int Items, int Width = fa4port::warp_size, class Value = hipcub::NullType>
using WarpMergeSort = hipcub::WarpMergeSort<Key, Items, Width, Value>;

}  // namespace cub
