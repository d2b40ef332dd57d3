// The kernels that notice a goal which the walls keep an agent from, and an agent that leaves the
// map.
#pragma once
#include "maps/navigation.hpp"

// Finds out whether a body can get to some point within the tolerance of its goal. Other agents do
// not count. The result is a Cause in Scratch::barrier, for each agent that is not yet `checked`.
// For one without a route, such as one of the fleet, the last verdict stands.
struct check_goals : PerElement<check_goals> {
  static constexpr int COST = 100;
  static constexpr int RINGS = 4, SPOKES = 24;
  static FN i64 count(const Sim& s, i64) { return s.agents; }

  static FN void one(const Sim& s, i64, i64 i) {
    const Vec goal = {s.commands.goal_x[i], s.commands.goal_y[i]};
    if (s.commands.progress.checked[i] || s.commands.route[i] < 0)
      s.scratch.barrier[i] = s.commands.progress.barrier[i];
    else s.scratch.barrier[i] = goal.x == goal.x ? barrier(s, i, goal) : NO_CAUSE;
  }

  // How near a wall its centre can come.
  static FN real inner_radius(const Sim& s, i64 i) {
    const i64 count = s.any_footprint ? s.model.corner_count[i] : 0;
    const auto corner = [&](i64 k) {
      const real* xy = s.corners + 2 * (s.model.first_corner[i] + k % count);
      return Vec{xy[0], xy[1]};
    };
    real least = s.model.radius[i];
    for (i64 k = 0; k < count; ++k)
      least = min_of(least, cross(corner(k), corner(k + 1)) / length(corner(k + 1) - corner(k)));
    return max_of(least, 0.01 * s.model.radius[i]);
  }

  static FN Cause barrier(const Sim& s, i64 i, Vec goal) {
    const Vec p = position(s.now, i);
    const real tolerance = s.model.goal_tolerance[i];
    if (length(goal - p) <= tolerance) return NO_CAUSE;
    const Roadmap map = s.navigation.roadmaps[s.commands.roadmap[i]];
    const i32* costs = s.navigation.costs + s.commands.route[i];
    const real radius = min_of(s.model.radius[i], map.size);

    const real inner = min_of(radius, inner_radius(s, i));

    // The part of the roadmap that the agent is in; -1 if it is in sight of no node.
    i32 own = -1;
    real best = 0;
    const bool by_edge = near_map_edge(s, map, p, goal);
    visit_nodes(s, map, p, [&](i64 k) {
      if (by_edge && is_off_map(s, map, k)) return;
      const real clearance = clearance_along(s, p, node_at(s, map, k), best, radius, true);
      if (clearance > best || (clearance == radius && costs[k] / PART < own))
        best = clearance, own = costs[k] / PART;
    });

    // The points at which it would have arrived may lie on both sides of a thin wall.
    bool on_the_floor = false, fenced = false;
    for (int n = 0; n <= RINGS * SPOKES; ++n) {
      const real share = real((n + SPOKES - 1) / SPOKES) / RINGS;
      const Vec end = goal + direction(n * (2.0 * PI / SPOKES)) * (share * tolerance);
      bool fits = true, allowed = !s.any_zones || !in_keep_out(s, end), connected = false;
      visit_walls(s, end, inner,
                  [&](i64 k, Vec) { (k < s.walls.first_door ? fits : allowed) = false; });
      fenced |= fits && !allowed;
      if (!fits || !allowed) continue;
      visit_nodes(s, map, end, [&](i64 k) {
        if (connected || !in_line_of_sight(s, node_at(s, map, k), end, inner)) return;
        on_the_floor = true, connected = costs[k] / PART == own;
      });
      if (connected || in_line_of_sight(s, p, end, radius)) return NO_CAUSE;
    }
    return on_the_floor ? SHUT_OFF : fenced ? KEPT_OUT : IN_WALL;
  }
};

struct detect_map_exits : PerElement<detect_map_exits> {
  static constexpr int COST = 3;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void one(const Sim& s, i64, i64 i) {
    const Vec p = position(s.next, i);
    if (!on_map(s, p) && on_map(s, position(s.now, i)))
      emit(s, LEFT_MAP, s.model.id[i], NOBODY, 1.0, p, 0.0);
  }
};
