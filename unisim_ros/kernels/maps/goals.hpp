// The kernel that notices when an agent comes within the tolerance of its goal, and reports that
// once.
#pragma once
#include "core/kernel.hpp"

struct reach_goals {
  static constexpr int COST = 2;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    const Commands commands = s.commands;
    const State now = s.now, next = s.next;
    const real* tolerance = s.model.goal_tolerance;
    const i64 age = s.status->age;
    const auto off2 = [&](i64 i) {
      return square(next.x[i] - commands.goal_x[i]) + square(next.y[i] - commands.goal_y[i]);
    };
    i64 news = 0;
    VECTORISE_ANY(news)
    for (i64 i = begin; i < end; ++i) {
      const real beyond = off2(i) - square(tolerance[i]);  // NaN without a goal
      const i64 longer = now.steps_away[i] + 1, arrived_at = commands.arrived_at[i];
      next.steps_away[i] = beyond > 0 ? longer : 0;
      news |= (arrived_at > age) & ((beyond <= 0) | (arrived_at != NEVER)) ? 1LL : 0LL;
    }
    for (i64 i = begin; news && i < end; ++i) {
      if (commands.arrived_at[i] <= age) continue;
      const bool there = off2(i) <= square(tolerance[i]);
      commands.arrived_at[i] = there ? age + 1 : NEVER;
      if (there && !(s.any_task && commands.task.goal_use[i] == WAITING_PLACE))
        emit(s, GOAL_REACHED, s.model.id[i], NOBODY, 1.0, {commands.goal_x[i], commands.goal_y[i]},
             sqrt(off2(i)));
    }
  }
};
