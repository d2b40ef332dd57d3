// The proximity query: each agent's clearance, and its time to collision if all keep their
// velocities.
#pragma once
#include "broadphase/spatial_hash.hpp"
#include "collision/separation.hpp"
#include "collision/time_of_impact.hpp"

constexpr real MAX_TIME_TO_COLLISION = 4096;  // s; a later collision counts as none

FN Vec velocity_of(const State& state, i64 row) {
  return rotate({state.v[row], state.lateral[row]}, direction(state.theta[row]));
}

// With the argument 1 it finds only the clearances, which takes a far smaller search.
struct measure_proximity : PerElement<measure_proximity> {
  static constexpr int COST = 2000;
  static FN i64 count(const Sim& s, i64) { return s.agents; }
  static FN SweptShape coasting(const Sim& s, i64 row) {
    SweptShape shape =
        straight_shape(s, s.now, row, velocity_of(s.now, row) * MAX_TIME_TO_COLLISION);
    if (s.any_motion) shape.rise = s.now.motion.vz[row] * MAX_TIME_TO_COLLISION;
    return shape;
  }
  // The search widens until it has found a body, and skips those that are surely farther.
  static FN real clearance_of(const Sim& s, i64 i) {
    const SweptShape own = straight_shape(s, s.now, i, {0, 0});
    real least = INF;
    for (real gap = 2 * own.radius;; gap = least < INF ? least : 3 * gap + 0.1) {
      gap = min_of(gap, s.proximity_reach);
      const real reach = (gap + own.radius) * (1.0 / SKIN_USED);
      const auto consider = [&](const SweptShape& other, real distance) {
        const real bound = distance - own.radius - other.radius - rounding_margin(own);
        if (bound <= min_of(gap, least)) least = min_of(least, gap_at(own, other, 0).size);
      };
      visit_agents(s, s.model.world[i], own.start, reach, [&](i64 j) {
        if (j != i)
          consider(straight_shape(s, s.now, j, {0, 0}), length(position(s.now, j) - own.start));
      });
      visit_solids(s, i, own.start, min_of(reach, max_of(least, 0.0) + reach - gap),
                   [&](i64 k, Vec way) { consider(wall_shape(s, k), length(way)); });
      if (least <= gap) return least;
      if (gap == s.proximity_reach) return INF;
    }
  }
  static FN void one(const Sim& s, i64 clearance_only, i64 i) {
    if (clearance_only) {
      s.proximity[i].clearance = clearance_of(s, i);
      return;
    }
    const SweptShape own = coasting(s, i);
    const real reach = s.proximity_reach + own.radius;
    Proximity found = {INF, NOBODY, INF, NOBODY};
    const auto consider = [&](const SweptShape& other, i64 id) {
      const real gap = gap_at(own, other, 0).size;
      if (gap > s.proximity_reach) return;
      const real time = time_of_impact(own, other, 0.0).first * MAX_TIME_TO_COLLISION;
      if (gap < found.clearance || (gap == found.clearance && id < found.nearest))
        found.clearance = gap, found.nearest = id;
      if (time < found.time_to_collision || (time == found.time_to_collision && id < found.threat))
        found.time_to_collision = time, found.threat = id;
    };
    visit_agents(s, s.model.world[i], own.start, reach, [&](i64 j) {
      const real limit = (reach + s.model.radius[j]) * (1.0 / SKIN_USED);
      if (j != i && length2(position(s.now, j) - own.start) <= limit * limit)
        consider(coasting(s, j), s.model.id[j]);
    });
    visit_solids(s, i, own.start, reach, [&](i64 k, Vec) { consider(wall_shape(s, k), WALL); });
    s.proximity[i] = found;
  }
};
