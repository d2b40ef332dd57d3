// The columns of the paths that agents plan for themselves (planning/), and the planner's working
// space. sim.hpp has the rules for this folder.
#pragma once
#include "data/scalars.hpp"

constexpr i64 MAX_LEGS = 7;
constexpr i64 SEARCH_WORDS = 262144;  // of 8 bytes, for one search

// TO_REFUGE leads out of another agent's way, and IN_REFUGE has no legs.
enum Purpose { TO_GOAL, TO_REFUGE, IN_REFUGE };

// Ages count from the start of the agent's episode, and all zeros mean that it has not begun.
struct WaypointState {
  i64* check_at;  // the age at which its progress is next checked
  real* nearest;  // the least way that it has had left to go
  i64* stalls;    // checks since then
  // The rest change seldom, and a step copies them only if this differs: the age after the step
  // that last changed them.
  i64* stamp;
  i64* since;  // the age after the step in which it set out for the goal below
  real* goal_x;
  real* goal_y;
  real* lowest;  // the least cost to go from which it has planned
  i64* purpose;
  i64* rank;      // of two agents in each other's way, the one with the lower gives way
  i64* plan_at;   // the earliest age for another search, or for leaving a refuge
  i64* failures;  // searches in a row that brought it no nearer
  i64* legs;
  i64* kinds;  // two bits for each leg: its LegKind
  real* x0;    // where the present leg begins
  real* y0;
  real* x1;
  real* y1;
  real* x2;
  real* y2;
  real* x3;
  real* y3;
  real* x4;
  real* y4;
  real* x5;
  real* y5;
  real* x6;
  real* y6;
  real* x7;
  real* y7;
};

struct Planning {
  i64* queued;  // how many rows Scratch::plan_queue holds
  i64 workers;
  i64* work;  // SEARCH_WORDS for each
};
