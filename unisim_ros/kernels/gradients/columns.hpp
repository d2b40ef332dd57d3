// The data of a differentiated rollout. See data.hpp.
#pragma once
#include "portable.hpp"

struct Tape {
  i64 steps;
};
