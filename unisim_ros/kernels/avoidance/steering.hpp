// Steering turns a preferred velocity into a twist that keeps clear of the neighbours, by ORCA or
// by sampled velocity obstacles. It also decides which of two agents gives way.
#pragma once
#include "avoidance/footprint_steering.hpp"
#include "avoidance/group_steering.hpp"
#include "avoidance/manoeuvre.hpp"
#include "avoidance/velocity_obstacles.hpp"

constexpr real LEAST_HORIZON = 0.5;  // s, near the goal
constexpr real LANE_TIME = 1.0;      // s of travel for which a lane is cleared

FN Vec velocity_in(const Body& body) { return {body.vx, body.vy}; }
FN Vec preferred_velocity_in(const Body& body) { return {body.preferred_vx, body.preferred_vy}; }

FN Vec by_sampling(const Neighborhood& nearby, Vec wanted, real speed) {
  const Sim& s = nearby.s;
  const auto is_free = [&](Vec velocity) {
    for (int k = 0; k < nearby.walls; ++k)
      if (nearby.planes[k].violation(velocity) > 0) return false;
    for (int k = 0; k < nearby.neighbor_count; ++k) {
      const Body& other = s.neighbors.body[nearby.neighbor[k]];
      const Vec apart = nearby.vector_to_slot(nearby.neighbor[k]);
      const Vec z = velocity - velocity_in(other);
      const real size2 = square(CONE_WIDENING * (nearby.own.radius + other.radius));
      if (!in_cone(apart.x, apart.y, size2, z.x, z.y)) continue;
      const real nearest_at = min_of(dot(apart, z) / length2(z), s.horizon);
      if (length2(apart) <= size2 || length2(apart - z * nearest_at) < size2) return false;
    }
    return true;
  };
  if (is_free(wanted)) return wanted;
  // The samples are too coarse for a door.
  const Vec sliding = nearby.along_walls(wanted, speed) * 0.999;
  if (nearby.walls && length2(sliding) > 0 && is_free(sliding)) return sliding;
  return nearest_free(
      s.sample_count, wanted, [&](i64 k) { return sample_at(s, k) * speed; }, is_free);
}

// Whether `a` has priority, so that `b` steps aside. Of two on their way back to their goals, the
// one that left first goes first, so no agent is displaced by one that it has just displaced.
FN bool outranks(const Body& a, const Body& b) {
  const i64 lead = (a.flags >> STEPS_AWAY) - (b.flags >> STEPS_AWAY);
  const bool left_first = lead > 0 || (lead == 0 && a.id < b.id);
  const bool returns_first = has(a.flags, RETURNS) && (!has(b.flags, RETURNS) || left_first);
  return has(b.flags, SETTLED) && (has(a.flags, TRAVELS) || returns_first);
}

// An agent that has arrived steps out of the lane of each neighbour that outranks it.
FN Vec giving_way(const Neighborhood& nearby, Vec wanted, real speed) {
  const Sim& s = nearby.s;
  Vec aside = {0, 0};
  real urgency = 0;
  for (int k = 0; k < nearby.neighbor_count; ++k) {
    const Body& other = s.neighbors.body[nearby.neighbor[k]];
    if (!outranks(other, nearby.own)) continue;
    const Vec from = -nearby.vector_to_slot(nearby.neighbor[k]);
    const Vec preferred_velocity = preferred_velocity_in(other);
    const real pace = length(preferred_velocity);
    const Vec lane = unit_or(preferred_velocity, pace, {0, 0});
    const real size = nearby.own.radius + other.radius + 2.0 * s.margin;
    const real end = size + LANE_TIME * pace;
    const real ahead = dot(from, lane), side = cross(lane, from);
    if (ahead <= 0 || ahead >= end || fabs(side) >= size) continue;
    // One that returns to its place evicts nobody whom it need not touch to get there.
    const real past = max_of(ahead - LANE_TIME * pace, 0.0);
    if (has(other.flags, RETURNS) && square(past) + square(side) >= square(size - 2.0 * s.margin))
      continue;
    const real need =
        min_of((end - ahead) / size, 1.0) * min_of(4.0 * (1.0 - fabs(side) / size), 1.0);
    aside = aside + left_of(lane) * (side >= 0 ? need : -need);
    urgency = max_of(urgency, need);
  }
  if (urgency == 0) return wanted;
  return wanted * (1.0 - urgency) + unit_or(aside, length(aside), {0, 0}) * (speed * urgency);
}

// Replaces the half-planes of the pairs with a footprint, and returns Course::contested anew.
NOINLINE_FN bool refine_half_planes(Neighborhood& nearby, Vec wanted, real horizon) {
  const real rate = 1.0 / horizon, polite_rate = 1.0 / min_of(horizon, GIVE_WAY_HORIZON);
  const Sim& s = nearby.s;
  const Body& own = nearby.own;
  const Sweep body = body_in_slot(nearby, nearby.slot);
  bool contested = false;
  for (int k = 0; k < nearby.neighbor_count; ++k) {
    const Body& other = s.neighbors.body[nearby.neighbor[k]];
    const Sweep shape = body_in_slot(nearby, nearby.neighbor[k]);
    const bool gives_way = has(other.flags, SETTLED) && has(other.flags, RECIPROCATES);
    const int at = nearby.walls + k;
    if ((body.corner_count || shape.corner_count) && nearby.planes[at].violation(wanted) > 0) {
      const bool evades = has(other.flags, RECIPROCATES);
      const HalfPlane plane =
          footprint_half_plane(body, shape, velocity_in(own), velocity_in(other), s.margin,
                               gives_way ? polite_rate : rate, evades ? 0.5 : 1.0);
      // Two that both evade keep their bounding discs apart if they can, and so room to turn.
      const bool holds_course = plane.violation(wanted) <= 0 && goes_straight(own, wanted) &&
                                goes_straight(other, preferred_velocity_in(other));
      if (!evades || holds_course ||
          width_across(nearby, wanted, 2.0 * (own.radius + other.radius) + 3.0 * s.margin) < INF)
        nearby.planes.set(at, plane);
    }
    contested |= (!gives_way || (has(other.flags, RETURNS) && has(own.flags, RETURNS))) &&
                 nearby.planes[at].violation(wanted) > 0;
  }
  return contested;
}

FN Vec by_half_planes(const Neighborhood& nearby, Vec wanted, real speed, bool contested,
                      real most_bearing) {
  const Body& own = nearby.own;
  const int count = nearby.walls + nearby.neighbor_count;
  const Vec best = solve(nearby.planes, count, nearby.walls, speed, wanted);
  const real wanted2 = length2(wanted);
  const bool at_home = has(own.flags, SETTLED) && !has(own.flags, RETURNS);
  if (wanted2 == 0 || nearby.neighbor_count == 0 || at_home) return best;
  // The less headway it makes, the more it bears right, which breaks every symmetry the same way.
  // Behind a body that gives way it hardly does, or it would circle a fenced goal for ever.
  const real blocked = clamp(1.0 - dot(best, wanted) / wanted2, 0.0, 1.0);
  if (blocked < 0.1) return best;
  const real bearing = (contested ? most_bearing : 0.1) * (blocked - 0.1) / 0.9;
  const Vec turned = rotate(wanted, direction(-bearing));
  const Vec aside = solve(nearby.planes, count, nearby.walls, speed, turned);
  if (nearby.walls == 0) return aside;
  // Against a wall it is as far right as it gets, and goes on.
  const real open = dot(nearby.along_walls(turned, speed), turned) / wanted2;
  return best + (aside - best) * clamp(2.0 * open, 0.0, 1.0);
}

// One agent's steering. `GroupSteering` comes between `aim` and `evade`.
struct Steering {
  Vec preferred_velocity, velocity;
  Vec local;  // `velocity`, by `seen_ahead`
  real speed, sense;
  bool to_goal;

  FN Course aim(const Neighborhood& nearby, const PreferredMotion& preferred, bool filtered,
                i64 use) {
    const Sim& s = nearby.s;
    const i64 i = nearby.row;
    to_goal = preferred.to_goal, sense = preferred.twist.v < 0 ? -1.0 : 1.0;
    velocity = preferred_velocity =
        filtered ? velocity_for(s, i, preferred.twist) : preferred_velocity_in(nearby.own);
    speed = preferred.twist.lateral != 0 ? length(preferred_velocity)
            : filtered                   ? fabs(preferred.twist.v)
                                         : s.model.max_speed[i];
    if (s.any_zones && !filtered) {
      speed = speed_limit_at(s, nearby.p, speed);
      if (length(velocity) > speed)
        velocity = preferred_velocity = velocity * (speed / length(velocity));
    }
    if (s.method != ORCA) return {velocity, s.horizon};
    const bool settled = has(nearby.own.flags, SETTLED);
    if (to_goal && settled) velocity = giving_way(nearby, preferred_velocity, speed);
    // It will stop at its goal, or turn at its next waypoint, so what lies beyond is no threat.
    real to_go = INF;
    if (preferred.to_goal && speed > 0)
      to_go =
          length((has_path(s, use, i) ? present_leg(s, i).to : goal_of(s, i)) - nearby.p) / speed;
    return {velocity, min_of(s.horizon, max_of(to_go, LEAST_HORIZON)),
            to_goal && !settled && nearby.walls == 0 && !has_corners(s, i)};
  }

  FN void evade(Neighborhood& nearby, Course course) {
    const Sim& s = nearby.s;
    if (s.method == VO) velocity = by_sampling(nearby, velocity, speed);
    if (s.method == ORCA) {
      if (s.any_footprint)
        course.contested = refine_half_planes(nearby, course.velocity, course.horizon);
      velocity =
          by_half_planes(nearby, course.velocity, speed, course.contested, to_goal ? 2.35 : 1.9);
    }
    local = seen_ahead({nearby.own.heading_x, nearby.own.heading_y}, velocity, sense);
  }

  // `error` is the angle of `local`.
  FN Twist twist(const Neighborhood& nearby, const PreferredMotion& preferred, real error,
                 Cause& cause) const {
    const Sim& s = nearby.s;
    const i64 i = nearby.row;
    if (!preferred.to_goal && velocity.x == preferred_velocity.x &&
        velocity.y == preferred_velocity.y)
      return preferred.twist;
    cause = STEERED;
    const Vec heading = {nearby.own.heading_x, nearby.own.heading_y};
    if (preferred.twist.lateral != 0)
      return {dot(heading, velocity), preferred.twist.omega, cross(heading, velocity)};
    Twist twist = preferred.to_goal && steers(s, i)
                      ? manoeuvre(s, i, SafetyFilter(nearby.safety_filter), heading, velocity)
                      : track(s, i, local, error, sense);
    if (has_corners(s, i) && preferred.to_goal && !steers(s, i))
      twist = making_room_to_turn(SafetyFilter(nearby.safety_filter), twist, heading, velocity);
    // No safety filter follows.
    if (s.method == VO) twist.v *= nearby.share_within_walls(heading * twist.v);
    return twist;
  }
};

// The id of the nearest body, to name in a report.
FN i64 nearest_body(const Neighborhood& nearby) {
  const Sim& s = nearby.s;
  const real farthest = max_of(nearby.reach, s.range);
  for (real reach = min_of(max_of(nearby.reach, nearby.searched), farthest);;
       reach = clamp(2.0 * reach, 1e-6 * farthest, farthest)) {
    real gap = INF;
    i64 id = NOBODY;
    visit_solids(s, nearby.row, nearby.p, reach,
                 [&](i64, Vec way) { gap = min_of(gap, length(way)), id = WALL; });
    visit_agents(s, s.model.world[nearby.row], nearby.p, reach, [&](i64 j) {
      const real to_surface = length(position(s.now, j) - nearby.p) - s.model.radius[j];
      if (j == nearby.row || to_surface > reach || nearby.is_overhead(j)) return;
      if (to_surface < gap || (to_surface == gap && s.model.id[j] < id))
        gap = to_surface, id = s.model.id[j];
    });
    if (gap < 0.999 * reach || reach == farthest) return id;
  }
}
