// This folder's kernels, one a line as in kernels.hpp.
#pragma once
#include "kernel.hpp"

#define EACH_GRADIENT_KERNEL(KERNEL)
