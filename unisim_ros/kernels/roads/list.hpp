// This folder's kernels, one a line as in kernels.hpp.
#pragma once
#include "roads/line.hpp"

#define EACH_ROAD_KERNEL(KERNEL) \
  KERNEL(follow_lines)
