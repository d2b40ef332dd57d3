// The events that kernels report to the host. Users see the members of these enums in lower case,
// and a new one goes at the end. sim.hpp has the rules for this folder.
#pragma once
#include "data/scalars.hpp"

enum EventKind {
  COLLISION,
  CONTACT_END,
  NEAR_MISS,
  GOAL_REACHED,
  INTERVENTION,
  DIVERGED,
  LANE_CHANGE,
  LANE_CHANGE_DONE,
  LANE_CHANGE_REFUSED,
  WAYPOINT,
  LAP,
  FINISH,
  PIT_STOP,
  PIT_EXIT,
  OFF_TRACK,
  RAIN,
  OBSTACLE,
  TRIGGER,
  PLUGIN_FAILED,
  GOAL_UNREACHABLE,
  STUCK,
  LEFT_MAP,
  TASK_LOADED,
  TASK_DONE,
  DOOR_OPENED,
  DOOR_CLOSED
};
// What the safety filter did to a command, why a goal is unreachable, and how an agent is stuck.
enum Cause {
  NO_CAUSE,
  STEERED,
  SLOWED,
  BRAKED,
  IN_WALL,
  SHUT_OFF,
  STANDING,
  CIRCLING,
  KEPT_OUT,
  CLOSED_DOOR
};

constexpr i64 EVENT_KINDS = 32;  // at most

struct Event {
  i64 kind;
  i64 cause;
  i64 a;
  i64 b;
  i64 age;        // at the start of its step
  real fraction;  // of its step
  real x;
  real y;
  real nx;
  real ny;
  real value;
  i64 world;
};
