// This folder's kernels, one a line as in kernels.hpp.
#pragma once
#include "models/move.hpp"

#define EACH_MODEL_KERNEL(KERNEL) \
  KERNEL(move_models)
