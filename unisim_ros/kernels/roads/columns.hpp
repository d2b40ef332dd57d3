// The data of lanes and routes. See data.hpp.
#pragma once
#include "portable.hpp"

struct RoadConstants {
  i64* kind;
};

struct RoadOrders {
  real* speed;
};

struct RoadState {
  real* progress;
};

// What all agents share.
struct Roads {
  i64 count;
};
