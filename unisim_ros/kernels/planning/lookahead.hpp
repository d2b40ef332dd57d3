// Looks along the way that an agent means to go, for a reason to plan another.
#pragma once
#include "planning/itinerary.hpp"

constexpr real LOOKAHEAD = 48;  // radii
constexpr i64 CROWD = 3;        // bodies that stand or come toward it in a confined place

// Why an agent needs a path, with the weightiest last.
enum Need { NO_NEED, CROWDED, BLOCKED, STALLED };

// How many of a body's two sides have a wall within this distance of its centre.
FN int walled_sides(const Sim& s, Vec p, Vec along, real distance) {
  bool left = false, right = false;
  visit_walls(s, p, distance, [&](i64, Vec way) { (cross(along, way) > 0 ? left : right) = true; });
  return left + right;
}

struct Lookahead {
  const Sim& s;
  const i64 row;
  const bool planned;  // the way is a path that has allowed for the bodies beside it
  real left;           // m still to be looked at
  i64 crowd = 0;
  bool blocked = false;

  NOINLINE_FN void along(Vec from, Vec to) {
    const real radius = s.model.radius[row], width = 2.0 * routing_radius(s, row);
    const real whole = length(to - from), distance = min_of(whole, left);
    const Vec way = unit_or(to - from, whole, {1, 0}), goal = goal_of(s, row);
    if (distance <= 0) return;
    left -= distance;
    const Sweep sweep = body_at(s, row, from, way).moving(way, distance);
    visit_bodies_along(s, row, {from, from + way * distance}, 3.0 * radius, [&](i64 j) {
      const Vec p = position(s.now, j);
      const real ahead = dot(p - from, way), size = s.model.radius[j];
      if (ahead < 0 || ahead >= distance + (planned ? size : 0.0)) return;
      const bool parked = is_parked(s, j, row);
      if (!parked && (planned || !has_walls(s))) return;
      const Vec heading = direction(s.now.theta[j]);
      if (parked && !clear_by(sweep, body_at(s, j, p, heading), 0)) blocked = true;
      if (planned || length(p - goal) < 2.0 * (radius + size)) return;
      const bool stands = is_slow(s, j);
      if (!stands && dot(heading, way) * s.now.v[j] > 0) return;
      if (walled_sides(s, p, way, size + 2.0 * width) < 2) return;
      const bool plugs = stands && walled_sides(s, p, way, size + width + s.margin) == 2;
      blocked |= plugs && parked;
      crowd += plugs ? CROWD : 1;
    });
  }

  FN Need need() const { return blocked ? BLOCKED : crowd >= CROWD ? CROWDED : NO_NEED; }
};

FN Need need_on_path(const Sim& s, i64 i, const Itinerary& path) {
  Lookahead look = {s, i, true, LOOKAHEAD * s.model.radius[i]};
  for (i64 k = 0; k < path.legs; ++k) {
    const PathLeg leg = path.leg_from(position(s.now, i), k);
    look.along(leg.from, leg.to);
  }
  return look.need();
}

FN Need need_on_route(const Sim& s, i64 i, Aim aim) {
  Lookahead look = {s, i, false, LOOKAHEAD * s.model.radius[i]};
  for (Vec from = position(s.now, i); look.left > 0;) {
    look.along(from, aim.point);
    if (aim.node < 0) break;
    from = aim.point, aim = aim_after(s, i, aim.node);
  }
  return look.need();
}
