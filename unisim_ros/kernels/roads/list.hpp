// This folder's kernels, one a line as in kernels.hpp.
#pragma once
#include "kernel.hpp"

#define EACH_ROAD_KERNEL(KERNEL)
