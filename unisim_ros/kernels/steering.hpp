// From a wish and the surroundings to a twist that steers clear, by either method.
#pragma once
#include "cones.hpp"
#include "models/manoeuvre.hpp"

constexpr real LEAST_HORIZON = 0.5;      // s, near the goal
constexpr real GIVE_WAY_HORIZON = 0.35;  // s, toward a body that will step aside
constexpr real LANE_TIME = 0.6;          // s of travel for which a lane is cleared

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
  const Vec sliding = around.along_walls(wanted, speed) * 0.999;  // the samples are too coarse for a door
  if (around.walls && length2(sliding) > 0 && is_free(sliding)) return sliding;
  return nearest_free(s.sample_count, wanted, [&](i64 k) { return sample_at(s, k) * speed; }, is_free);
}

// Who steps aside for whom. Of two on their way back, the one that left first goes first, so
// nobody is turned out by a body that it has just turned out.
FN bool outranks(const Body& a, const Body& b) {
  const i64 lead = (a.manner >> STEPS_AWAY) - (b.manner >> STEPS_AWAY);
  const bool left_first = lead > 0 || (lead == 0 && a.id < b.id);
  const bool returns_first = has(a.manner, RETURNS) && (!has(b.manner, RETURNS) || left_first);
  return has(b.manner, SETTLED) && (has(a.manner, TRAVELS) || returns_first);
}

// An agent that has arrived steps out of the lane of each neighbour that outranks it.
FN Vec giving_way(const Surroundings& around, Vec wanted, real speed) {
  const Sim& s = around.s;
  Vec aside = {0, 0};
  real urgency = 0;
  for (int k = 0; k < around.neighbours; ++k) {
    const Body& other = s.sight.body[around.neighbour[k]];
    if (!outranks(other, around.own)) continue;
    const Vec from = -around.way_to_slot(around.neighbour[k]), intent = intent_in(other);
    const real pace = length(intent);
    const Vec lane = unit_or(intent, pace, {0, 0});
    const real size = around.own.radius + other.radius + 2.0 * s.margin, end = size + LANE_TIME * pace;
    const real ahead = dot(from, lane), side = cross(lane, from);
    if (ahead <= 0 || ahead >= end || fabs(side) >= size) continue;
    // One that returns to its place evicts nobody whom it need not touch to get there.
    const real past = most(ahead - LANE_TIME * pace, 0.0);
    if (has(other.manner, RETURNS) && square(past) + square(side) >= square(size - 2.0 * s.margin)) continue;
    const real need = least((end - ahead) / size, 1.0) * least(4.0 * (1.0 - fabs(side) / size), 1.0);
    aside = aside + (left_of(lane) * (side >= 0 ? 1.0 : -1.0) + lane * 0.3) * need;
    urgency = most(urgency, need);
  }
  if (urgency == 0) return wanted;
  return wanted * (1.0 - urgency) + unit_or(aside, length(aside), {0, 0}) * (0.5 * speed * urgency);
}

// Adds a half-plane for each neighbour. True if `wanted` is barred by one that will not give way.
FN bool add_half_planes(Surroundings& around, Vec wanted, real horizon) {
  const Sim& s = around.s;
  const Body& own = around.own;
  const real rate = 1.0 / horizon, polite_rate = 1.0 / least(horizon, GIVE_WAY_HORIZON);
  const real own_vx = own.vx, own_vy = own.vy, own_size = own.radius + s.margin;
  const i64 own_returns = own.manner & 1 << RETURNS, polite = 1 << SETTLED | 1 << RECIPROCATES;
  i64 contested = 0;
  constexpr int STEP = LANES > 4 ? 4 : LANES;
  real x[MAX_NEIGHBORS], y[MAX_NEIGHBORS], vx[MAX_NEIGHBORS], vy[MAX_NEIGHBORS], radius[MAX_NEIGHBORS];
  i64 manner[MAX_NEIGHBORS];
  const int first = around.walls, count = (around.neighbours + STEP - 1) / STEP * STEP;
  for (int from = 0; from < count; from += STEP)
    for (int k = from; k < from + STEP; ++k) {
      const i32 j = around.neighbour[least(k, around.neighbours - 1)];
      const Body& other = s.sight.body[j];
      x[k] = s.sight.x[j] - around.p.x, y[k] = s.sight.y[j] - around.p.y;
      vx[k] = other.vx, vy[k] = other.vy, radius[k] = other.radius, manner[k] = other.manner;
    }
  const auto add = [&](int k) {
    const bool gives_way = (manner[k] & polite) == polite;
    const HalfPlane plane = avoid({x[k], y[k]}, {own_vx, own_vy}, {vx[k], vy[k]}, own_size + radius[k],
                                  gives_way ? polite_rate : rate, manner[k] & 1 << RECIPROCATES ? 0.5 : 1.0);
    around.planes.set(first + k, plane);
    return (!gives_way | ((manner[k] & own_returns) != 0)) & (plane.breach(wanted) > 0);
  };
  VECTORISE_ANY(contested)
  for (int k = 0; k < count; ++k) contested |= add(k) ? 1LL : 0LL;
  return contested != 0;
}

FN Vec by_half_planes(const Surroundings& around, Vec wanted, real speed, bool contested) {
  const Body& own = around.own;
  const int count = around.walls + around.neighbours;
  const Vec best = solve(around.planes, count, around.walls, speed, wanted);
  const real wanted2 = length2(wanted);
  const bool at_home = has(own.manner, SETTLED) && !has(own.manner, RETURNS);
  if (wanted2 == 0 || around.neighbours == 0 || at_home) return best;
  // The less headway it makes, the more it bears right, which breaks every symmetry the same way.
  // Behind a body that gives way it hardly does, or it would circle a fenced goal for ever.
  const real blocked = clamp(1.0 - dot(best, wanted) / wanted2, 0.0, 1.0);
  if (blocked < 0.1) return best;
  const real bearing = (contested ? 1.9 : 0.3) * (blocked - 0.1) / 0.9;
  const Vec turned = rotate(wanted, direction(-bearing)), aside = solve(around.planes, count, around.walls, speed, turned);
  if (around.walls == 0) return aside;
  // Against a wall it is as far right as it gets, and goes on.
  const real open = dot(around.along_walls(turned, speed), turned) / wanted2;
  return best + (aside - best) * clamp(2.0 * open, 0.0, 1.0);
}

// In three stages, for the same reason as `Lookout`.
struct Steering {
  Vec intent, velocity;
  real speed;
  bool contested;

  FN void aim(Surroundings& around, const Wish& wish, bool filtered) {
    const Sim& s = around.s;
    const i64 i = around.row;
    velocity = intent = filtered ? velocity_for(s, i, wish.twist) : intent_in(around.own);
    speed = wish.twist.lateral != 0 ? length(intent) : filtered ? fabs(wish.twist.v) : s.model.max_speed[i];
    if (s.method != ORCA) return;
    if (wish.to_goal && has(around.own.manner, SETTLED)) velocity = giving_way(around, intent, speed);
    // It will stop at its goal, so what lies beyond is no threat.
    const real to_go = wish.to_goal && speed > 0 ? distance_to_goal(s, i, around.p) / speed : INF;
    contested = add_half_planes(around, velocity, least(s.horizon, most(to_go, LEAST_HORIZON)));
  }

  FN void evade(const Surroundings& around) {
    if (around.s.method == VO) velocity = by_sampling(around, velocity, speed);
    if (around.s.method == ORCA) velocity = by_half_planes(around, velocity, speed, contested);
  }

  FN Twist twist(const Surroundings& around, const Wish& wish, Cause& cause) const {
    const Sim& s = around.s;
    const i64 i = around.row;
    if (!wish.to_goal && velocity.x == intent.x && velocity.y == intent.y) return wish.twist;
    cause = STEERED;
    const Vec heading = {around.own.heading_x, around.own.heading_y};
    if (wish.twist.lateral != 0) return {dot(heading, velocity), wish.twist.omega, cross(heading, velocity)};
    Twist twist = wish.to_goal && steers(s, i) ? manoeuvre(s, i, Guard(around.guard), heading, velocity)
                                               : track(s, i, heading, velocity, wish.twist.v < 0 ? -1.0 : 1.0);
    if (s.method == VO) twist.v *= around.share_within_walls(heading * twist.v);  // no guard follows
    return twist;
  }
};

// The id of the nearest body, to name in a report.
FN i64 nearest_body(const Surroundings& around) {
  const Sim& s = around.s;
  real gap = INF;
  i64 id = NOBODY;
  const real reach = most(around.reach, s.range);
  visit_walls(s, around.p, reach, [&](i64, Vec way) { gap = least(gap, length(way)), id = WALL; });
  visit_agents(s, s.model.world[around.row], around.p, reach, [&](i64 j) {
    const real to_surface = length(position(s.now, j) - around.p) - s.model.radius[j];
    if (j == around.row || to_surface > reach || around.is_overhead(j)) return;
    if (to_surface < gap || (to_surface == gap && s.model.id[j] < id)) gap = to_surface, id = s.model.id[j];
  });
  return id;
}
