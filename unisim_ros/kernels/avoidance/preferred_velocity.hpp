// An agent's preferred velocity is the one that it would take if it were alone. This file derives
// it from the agent's goal or command, and gathers what its neighbours need to know of it.
#pragma once
#include "avoidance/path_following.hpp"
#include "avoidance/safety_filter.hpp"
#include "maps/fleet_paths.hpp"
#include "maps/navigation.hpp"

enum BodyFlag {  // bit numbers
  RECIPROCATES,  // it does its half of each evasion
  TRAVELS,       // it follows suggestions, and has somewhere to go
  SETTLED,       // it has arrived, or wants to stand still
  RETURNS,       // it has arrived, given way, and is not yet back
  COOPERATES,    // others keep clear of its braking region
  CORNERED,      // it has a footprint
  STEPS_AWAY,    // this bit and those above it hold State::steps_away
};

constexpr real ARRIVAL_TIME = 0.4;  // s in which the last stretch to a goal is to be covered

// What an agent would do if it were alone: a twist that it was given, or else head for its goal.
struct PreferredMotion {
  bool to_goal;
  Twist twist;
};

FN PreferredMotion preferred_motion(const Sim& s, i64 i) {
  const Commands& commands = s.commands;
  if (is_held(s, i) || in_fleet(s, i)) return {false, {0, 0}};
  if (s.status->age < commands.desired_until[i])
    return {false, within_limits(s, i, commands.desired_v[i], commands.desired_omega[i])};
  if (commands.goal_x[i] == commands.goal_x[i]) return {true, {0, 0}};
  return {false, live_command(s, i)};
}

// The velocity that `track` turns back into this twist, or nearly.
FN Vec velocity_for(const Sim& s, i64 i, Twist twist) {
  if (twist.lateral != 0) return rotate({twist.v, twist.lateral}, direction(s.now.theta[i]));
  return direction(s.now.theta[i] + clamp_abs(twist.omega * turn_time(s, i), 1.0)) * twist.v;
}

// A velocity as seen by a unicycle that goes forward (sense 1) or backward (-1).
FN Vec seen_ahead(Vec heading, Vec velocity, real sense) {
  return in_frame(velocity, heading) * sense;
}

// The twist that brings it onto such a velocity, whose angle is `error`.
FN Twist track(const Sim& s, i64 i, Vec local, real error, real sense) {
  if (length2(local) < 1e-18) return {0, 0};
  return within_limits(s, i, sense * max_of(local.x, 0.0) + 0.0, turn_rate_for(s, i, error));
}
FN Twist track(const Sim& s, i64 i, Vec heading, Vec velocity, real sense) {
  const Vec local = seen_ahead(heading, velocity, sense);
  return track(s, i, local, angle_of(local), sense);
}

FN real distance_to_goal(const Sim& s, i64 i, Vec p) { return length(goal_of(s, i) - p); }

FN Vec velocity_to_goal(const Sim& s, i64 use, i64 i, Vec p, bool& settled) {
  const Vec goal = goal_of(s, i);
  const real distance = length(goal - p), tolerance = s.model.goal_tolerance[i];
  settled = s.commands.arrived_at[i] <= s.status->age || distance <= tolerance;
  if (has_path(s, use, i)) return settled = false, velocity_on_path(s, i, p);
  if (path_counts(s, use, i) && s.next.waypoints.purpose[i] == IN_REFUGE)
    return settled = true, Vec{0, 0};
  if (distance <= 0.25 * tolerance) return {0, 0};
  // Near a wall, a footprint could wedge itself if it went on from its goal, or without a path.
  if (has_corners(s, i) && has_walls(s) && !steers(s, i)) {
    const bool failed = path_counts(s, use, i) && s.next.waypoints.failures[i] > 0;
    if ((failed || distance <= 0.9 * tolerance) && !has_room_to(s, p, goal, s.model.radius[i]))
      return {0, 0};
  }
  const auto toward = [&](Vec point, real left, real time) {
    return (point - p) * (turning_speed(s, i, point - p, approach_speed(s, i, left, time)) / left);
  };
  if (!has_walls(s)) return toward(goal, distance, ARRIVAL_TIME);
  const Waypoint next = waypoint(s, i, p, goal);
  const real left = length(next.point - p);
  settled |= next.last && left <= tolerance;
  if (left <= (next.last ? 0.25 * tolerance : 0.0)) return {0, 0};
  return toward(next.point, left, next.last ? ARRIVAL_TIME : 0.0);
}

// Fills Sim::neighbors, in the order of the slots. The argument is a Use.
struct gather_neighbor_data {
  static constexpr int COST = 30;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }

  static FN void run(const Sim& s, i64 use, i64 begin, i64 end) {
    real theta[BLOCK];
    const int count = int(end - begin);
    for (int k = 0; k < count; ++k) theta[k] = s.now.theta[s.spatial_hash.slot_row[begin + k]];
    const Headings headings(theta, count);
    for (int k = 0; k < count; ++k) gather(s, use, begin + k, headings[k]);
  }

  static FN void gather(const Sim& s, i64 use, i64 slot, Vec heading) {
    const i64 i = s.spatial_hash.slot_row[slot];
    const i64 driver = s.model.driver[i];
    const i64 traits = s.model.traits[i];
    const Vec p = position(s.now, i);
    const real v = s.now.v[i], radius = s.model.radius[i];
    const Vec velocity = rotate({v, s.now.lateral[i]}, heading);
    const PreferredMotion preferred = preferred_motion(s, i);
    bool settled = !preferred.to_goal && preferred.twist.v == 0;
    Vec preferred_velocity = preferred.to_goal ? velocity_to_goal(s, use, i, p, settled)
                                               : velocity_for(s, i, preferred.twist);
    if (in_fleet(s, i)) {
      preferred_velocity = fleet_direction(s, i) * s.model.max_speed[i];
      settled = length2(preferred_velocity) == 0;
    }
    const bool yields = cooperates(s, i);
    const bool evades = driver == FILTER ? !has(traits, BRAKE_ONLY) && moves(filtered_command(s, i))
                                         : yields && !in_fleet(s, i);
    const bool mobile = s.model.max_speed[i] > 0 && !is_held(s, i);
    const bool away = preferred.to_goal && distance_to_goal(s, i, p) > s.model.goal_tolerance[i];
    const i64 flags = (evades && mobile && !on_tight_leg(s, use, i)) << RECIPROCATES |
                      (yields && mobile && !settled) << TRAVELS | settled << SETTLED |
                      (yields && mobile && settled && away) << RETURNS | yields << COOPERATES |
                      has_corners(s, i) << CORNERED | s.now.steps_away[i] << STEPS_AWAY;
    const Sector sector = braking_sector(s, i, heading);
    s.neighbors.x[slot] = p.x, s.neighbors.y[slot] = p.y;
    s.neighbors.extent[slot] = radius + (yields ? sector.length : 0.0);
    s.neighbors.body[slot] = {velocity.x,
                              velocity.y,
                              preferred_velocity.x,
                              preferred_velocity.y,
                              p.x,
                              p.y,
                              radius,
                              flags,
                              i32(s.model.id[i]),
                              i32(slot),
                              sector.length,
                              sector.axis.x,
                              sector.axis.y,
                              sector.half.x,
                              sector.half.y,
                              heading.x,
                              heading.y};
  }
};
