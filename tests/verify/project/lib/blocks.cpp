#include "shapes.h"

int blocks_for(int64_t count) { return static_cast<int>((count + 63) / 64); }
