// The data of the motion models, for fleets that are not all plain unicycles. See data.hpp.
#pragma once
#include "portable.hpp"

constexpr i64 MAX_SUBSTEPS = 1000;
constexpr i64 LARGEST_STATE = 1000000000000;  // an agent with a greater value has diverged

enum Control { VELOCITY, ACCELERATION };
// The kernel that moves an agent: `integrate`, `move_models`, or that of vehicle dynamics.
enum MovedBy { BY_INTEGRATE, BY_MODEL, BY_DYNAMICS };

struct MotionConstants {
  i64* moved_by;
  i64* control;
  i64* substeps;  // 0: as many as its model needs
  real* height;   // 0: none has been given
  real* max_steer;
  real* l_f;
  real* l_r;
  real* mass;
  real* gravity;
  real* arm_length;
  real* torque_coeff;
  real* thrust_max;
  real* inertia_x;
  real* inertia_y;
  real* inertia_z;
};

// A command has four slots: Orders::command_v, command_omega, and the two here. They hold a twist
// (v, omega, lateral, vertical) in the body frame, or with `raw` the model's own action.
struct MotionOrders {
  real* third;
  real* fourth;
  i64* raw;
};

// A step writes only those of these that an agent's model has.
struct MotionState {
  real* z;
  real* vz;
  real* roll;
  real* pitch;
  real* roll_rate;
  real* pitch_rate;
  real* steer;
  i64* diverged;
};

// What all agents share.
struct Motion {
  i64 any_plain;  // some are moved BY_INTEGRATE
};
