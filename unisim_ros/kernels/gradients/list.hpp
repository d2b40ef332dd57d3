// This folder's kernels, one a line as in kernels.hpp.
#pragma once
#include "gradients/clearance.hpp"
#include "gradients/rollout.hpp"

#define EACH_GRADIENT_KERNEL(KERNEL) \
  KERNEL(roll_forward)               \
  KERNEL(chain_backward)             \
  KERNEL(pose_frame)                 \
  KERNEL(measure_clearance)
