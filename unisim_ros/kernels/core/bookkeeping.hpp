// The kernels that keep the status: one ends a step, and one prepares the next run.
#pragma once
#include "core/kernel.hpp"

// A step counts only once this has run. One that halts before it is retried from the same state.
struct commit_step : PerElement<commit_step> {
  static constexpr int COST = 1;
  static FN i64 count(const Sim& s, i64) { return while_running(s, 1); }
  static FN void one(const Sim& s, i64, i64) {
    Status& status = *s.status;
    status.age += 1;
    status.whole_events = status.events;
    for (i64 k = 0; k < EVENT_KINDS; ++k) status.whole_counts[k] = status.counts[k];
    status.min_separation = status.next_min_separation;
    status.min_clearance = status.next_min_clearance;
    status.stale = status.encounters = status.claimed_round = status.revised_round = 0;
    if (status.collided) halt(s, COLLIDED);
  }
};

// Changes the status between runs, so that the host need not read it first. The argument has bits
// of Amendment.
struct amend_status : PerElement<amend_status> {
  static constexpr int COST = 1;
  static FN i64 count(const Sim&, i64) { return 1; }
  static FN void one(const Sim& s, i64 asked, i64) {
    Status& status = *s.status;
    if (has(asked, MAKE_STALE)) status.stale = 1;
    if (has(asked, EMPTY_EVENTS)) status.events = status.whole_events = 0;
    if (has(asked, EMPTY_PARTED)) status.parted = 0;
    if (!has(asked, RESUME)) return;
    status.halt = RUNNING;
    status.collided = status.encounters = status.claimed_round = status.revised_round = 0;
    status.next_min_separation = status.min_separation;
    status.next_min_clearance = status.min_clearance;
    for (i64 k = 0; k < EVENT_KINDS; ++k) status.counts[k] = status.whole_counts[k];
  }
};
