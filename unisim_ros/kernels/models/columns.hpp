// The data of the motion models, for fleets that are not all plain unicycles. See data.hpp.
#pragma once
#include "portable.hpp"

enum MotionModel { UNICYCLE };

struct MotionConstants {
  real* height;
};

// A command has four slots: Orders::command_v, command_omega, and the two here. They hold a twist
// (v, omega, lateral, vertical) in the body frame, or with `raw` the model's own action.
struct MotionOrders {
  real* third;
  real* fourth;
  i64* raw;
};

struct MotionState {
  real* z;
};

// What all agents share.
struct Motion {
  i64 any_height;
};
