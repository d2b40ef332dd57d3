// The columns that watch each agent's progress toward its goal, which exist only in fleets that
// have goals. sim.hpp has the rules for this folder.
#pragma once
#include "data/scalars.hpp"

constexpr real STUCK_AFTER = 20.0;  // s without headway
constexpr i64 FIRST_DOOR = -3;

// They change only at a look (collision/progress.hpp), so they have no second copy as in `State`.
// Each `_at` is the age after that look's step, and 0 if there has been none.
struct ProgressCommands {
  i64* checked;  // whether `barrier` is up to date
  i64* barrier;  // the Cause for which the goal is unreachable
  real* record;  // the least distance to this goal so far
  i64* record_at;
  real* anchor_x;  // where it last made headway
  real* anchor_y;
  i64* moved_at;
  real* mark_x;  // a place on its way since the record
  real* mark_y;
  i64* passes;      // how often it has come back to the mark
  real* travelled;  // since the mark
  real* farthest;   // from the mark
  i64* stuck_at;
  i64* cause;    // why it is stuck; NO_CAUSE if it is not
  i64* blocker;  // the id of the body in its way; or FIRST_DOOR less the number of a door
};
