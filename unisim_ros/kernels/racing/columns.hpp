// The data of vehicle dynamics and races. See data.hpp.
#pragma once
#include "portable.hpp"

struct RaceConstants {
  i64* kind;
};

struct RaceOrders {
  real* speed;
};

struct RaceState {
  real* progress;
};

// What all agents share.
struct Race {
  i64 count;
};
