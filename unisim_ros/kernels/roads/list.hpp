// This folder's kernels, one a line as in kernels.hpp.
#pragma once
#include "roads/lanes.hpp"
#include "roads/patrols.hpp"

#define EACH_ROAD_KERNEL(KERNEL) \
  KERNEL(drive_lanes)            \
  KERNEL(show_patrols)           \
  KERNEL(drive_patrols)          \
  KERNEL(follow_lines)
