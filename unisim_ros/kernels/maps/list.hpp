// This folder's kernels, one a line as in kernels.hpp.
#pragma once
#include "maps/roadmap.hpp"
#include "maps/routes.hpp"

#define EACH_MAP_KERNEL(KERNEL) \
  KERNEL(place_nodes)           \
  KERNEL(link_nodes)            \
  KERNEL(find_gates)            \
  KERNEL(measure_routes)
