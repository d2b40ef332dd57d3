// What the kernels know of tasks, which the host hands out (engine/tasks/). sim.hpp has the rules
// for this folder.
#pragma once
#include "data/scalars.hpp"

// What an agent's goal is for. Reaching a place to wait is no event.
enum GoalUse { PLAIN_GOAL, WAITING_PLACE, BERTH };
// Whether an input has set or cleared an agent's goal, and whether it had reached the one before.
enum Override { NOT_OVERRIDDEN, OVERRIDDEN_ON_THE_WAY, OVERRIDDEN_ON_ARRIVAL };

struct TaskCommands {
  i64* held;        // it is loading, so it stands still and gives way to nobody
  i64* goal_use;    // a GoalUse
  i64* overridden;  // an Override, until the dispatcher has seen it
};
