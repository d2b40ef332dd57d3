// From a wish and the surroundings to a twist that steers clear, by either method.
#pragma once
#include "cones.hpp"
#include "surroundings.hpp"

FN Vec velocity_in(const Body& body) { return {body.vx, body.vy}; }
FN Vec intent_in(const Body& body) { return {body.intent_x, body.intent_y}; }

FN Vec by_sampling(const Surroundings& around, Vec wanted, real speed) {
  const Sim& s = around.s;
  const auto is_free = [&](Vec velocity) {
    for (int k = 0; k < around.walls; ++k)
      if (around.planes[k].breach(velocity) > 0) return false;
    for (int k = 0; k < around.neighbours; ++k) {
      const Body& other = s.sight.body[around.neighbour[k]];
      const Vec apart = around.way_to_slot(around.neighbour[k]), z = velocity - velocity_in(other);
      const real size2 = square(CONE_WIDENING * (around.own.radius + other.radius));
      if (!in_cone(apart.x, apart.y, size2, z.x, z.y)) continue;
      const real nearest_at = least(dot(apart, z) / length2(z), s.horizon);
      if (length2(apart) <= size2 || length2(apart - z * nearest_at) < size2) return false;
    }
    return true;
  };
  if (is_free(wanted)) return wanted;
  return nearest_free(s.sample_count, wanted, [&](i64 k) { return sample_at(s, k) * speed; }, is_free);
}

// An agent with nowhere to go steps out of the lane of each neighbour that has.
FN Vec giving_way(const Surroundings& around, Vec wanted, real speed) {
  const Sim& s = around.s;
  Vec aside = {0, 0};
  real urgency = 0;
  for (int k = 0; k < around.neighbours; ++k) {
    const Body& other = s.sight.body[around.neighbour[k]];
    if (!has(other.manner, TRAVELS)) continue;
    const Vec from = -around.way_to_slot(around.neighbour[k]), intent = intent_in(other);
    const Vec lane = unit_or(intent, length(intent), {0, 0});
    const real size = around.own.radius + other.radius + 2.0 * s.margin;
    const real ahead = dot(from, lane), side = cross(lane, from);
    if (ahead <= 0 || ahead > 2.0 * size || fabs(side) >= size) continue;
    const real need = least(2.0 - ahead / size, 1.0) * least(4.0 * (1.0 - fabs(side) / size), 1.0);
    aside = aside + (left_of(lane) * (side >= 0 ? 1.0 : -1.0) + lane * 0.3) * need;
    urgency = most(urgency, need);
  }
  if (urgency == 0) return wanted;
  return wanted * (1.0 - urgency) + unit_or(aside, length(aside), {0, 0}) * (0.5 * speed * urgency);
}

FN Vec by_half_planes(Surroundings& around, Vec wanted, real speed) {
  const Sim& s = around.s;
  const Body& own = around.own;
  const int count = around.walls + around.neighbours;
  const real rate = 1.0 / s.horizon;
  for (int k = 0; k < around.neighbours; ++k) {
    const Body& other = s.sight.body[around.neighbour[k]];
    around.planes[around.walls + k] =
        avoid(around.way_to_slot(around.neighbour[k]), velocity_in(own), velocity_in(other),
              own.radius + other.radius + s.margin, rate, has(other.manner, RECIPROCATES) ? 0.5 : 1.0);
  }
  const Vec best = solve(around.planes, count, around.walls, speed, wanted);
  const real wanted2 = length2(wanted);
  if (wanted2 == 0 || around.neighbours == 0 || has(own.manner, SETTLED)) return best;
  // The less headway it makes, the more it bears right, which breaks every symmetry the same way.
  const real blocked = clamp(1.0 - dot(best, wanted) / wanted2, 0.0, 1.0);
  if (blocked < 0.1) return best;
  return solve(around.planes, count, around.walls, speed, rotate(wanted, direction(-1.6 * (blocked - 0.1))));
}

FN Twist steer(Surroundings& around, const Wish& wish, bool filtered, Cause& cause) {
  const Sim& s = around.s;
  const i64 i = around.row;
  const Vec intent = filtered ? velocity_for(s, i, wish.twist) : intent_in(around.own);
  const real speed = filtered ? fabs(wish.twist.v) : s.model.max_speed[i];
  Vec velocity = intent;
  if (s.method == VO) velocity = by_sampling(around, intent, speed);
  if (s.method == ORCA) {
    const bool idle = wish.to_goal && has(around.own.manner, SETTLED);
    velocity = by_half_planes(around, idle ? giving_way(around, intent, speed) : intent, speed);
  }
  if (!wish.to_goal && velocity.x == intent.x && velocity.y == intent.y) return wish.twist;
  cause = STEERED;
  return track(s, i, {around.own.heading_x, around.own.heading_y}, velocity, wish.twist.v < 0 ? -1.0 : 1.0);
}

// The id of the nearest body, to name in a report.
FN i64 nearest_body(const Surroundings& around) {
  const Sim& s = around.s;
  real gap = INF;
  i64 id = NOBODY;
  const real reach = most(around.guard.reach(), s.range);
  visit_walls(s, around.p, reach, [&](i64, Vec way) { gap = least(gap, length(way)), id = WALL; });
  visit_agents(s, s.model.world[around.row], around.p, reach, [&](i64 j) {
    const real to_surface = length(position(s.now, j) - around.p) - s.model.radius[j];
    if (j == around.row || to_surface > reach) return;
    if (to_surface < gap || (to_surface == gap && s.model.id[j] < id)) gap = to_surface, id = s.model.id[j];
  });
  return id;
}
