// The memory in which one worker searches.
#pragma once
#include "planning/obstacles.hpp"

// The paths of other agents, which a refuge must be clear of.
struct Claims {
  static constexpr int CAPACITY = 12 * MAX_LEGS;
  Capsule list[CAPACITY];
  int count;
  i64 rank;  // the highest among them

  FN real distance_from(Vec p) const {
    real least = INF;
    for (int k = 0; k < count; ++k) least = min_of(least, list[k].distance_from(p));
    return least;
  }
};

// One worker's space. It needs no clearing but for its table.
struct SearchSpace {
  static constexpr int POSES = 12000, SLOTS = 32768;
  struct Pose {
    Vec at, heading;
    real cost, estimate;  // from the start, and from there to the end
    real clearance;       // of its centre
    real gap;             // that legs from here must leave: LEAST_GAP, or less if it is nearer
    u64 key;
    i32 parent;
    i32 kind;      // of the leg that leads here
    real passage;  // that leg's leeway
    real penalty;  // and its penalty
  };
  Pose poses[POSES];
  i32 heap[POSES];
  i32 table[SLOTS];  // 1 more than the cheapest pose with each key
  Obstacles near;
  Claims claims;
};
static_assert(sizeof(SearchSpace) <= 8 * SEARCH_WORDS);
