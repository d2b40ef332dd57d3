// An agent's preferred velocity is the one that it would take if it were alone. This file derives
// it from the agent's goal or command, and gathers what its neighbours need to know of it.
#pragma once
#include "avoidance/safety_filter.hpp"
#include "maps/navigation.hpp"

enum BodyFlag {  // bit numbers
  RECIPROCATES,  // it does its half of each evasion
  TRAVELS,       // it follows suggestions, and has somewhere to go
  SETTLED,       // it has arrived, or wants to stand still
  RETURNS,       // it has arrived, given way, and is not yet back
  STEPS_AWAY,    // this bit and those above it hold State::steps_away
};

constexpr real TURN_TIME = 0.2;     // s in which a heading error is to be made good
constexpr real ARRIVAL_TIME = 0.4;  // s in which the last stretch to a goal is to be covered

// What an agent would do if it were alone: a twist that it was given, or else head for its goal.
struct PreferredMotion {
  bool to_goal;
  Twist twist;
};

FN Twist within_limits(const Sim& s, i64 i, real v, real omega) {
  return {clamp_abs(v, s.model.max_speed[i]), clamp_abs(omega, s.model.max_ang_vel[i])};
}

FN Twist live_command(const Sim& s, i64 i) {
  const Commands& commands = s.commands;
  if (s.status->age >= commands.command_until[i]) return {0, 0};
  if (is_plain(s, i) || !commands.motion.raw[i])
    return within_limits(s, i, commands.command_v[i], commands.command_omega[i]);
  // Its present velocity is all that others can tell of a raw action.
  return within_limits(s, i, s.now.v[i], s.now.omega[i]);
}

// What the filter is to check. A raw action stands for the velocity that it leads to.
FN Twist filtered_command(const Sim& s, i64 i) {
  const Commands& commands = s.commands;
  if (is_plain(s, i) || s.status->age >= commands.command_until[i]) return live_command(s, i);
  if (commands.motion.raw[i]) {
    const Kinematics<real> k = after_action(s, i);
    return {k.v, k.omega, sidesteps(s, i) ? k.lateral : 0.0};
  }
  const Vector2<real> level =
      planar_within_limit(s, i, commands.command_v[i], commands.motion.third[i]);
  return {level.x, clamp_abs(commands.command_omega[i], s.model.max_ang_vel[i]), level.y};
}

FN bool moves(Twist twist) { return twist.v != 0 || twist.lateral != 0; }

FN PreferredMotion preferred_motion(const Sim& s, i64 i) {
  const Commands& commands = s.commands;
  if (is_held(s, i)) return {false, {0, 0}};
  if (s.status->age < commands.desired_until[i])
    return {false, within_limits(s, i, commands.desired_v[i], commands.desired_omega[i])};
  if (commands.goal_x[i] == commands.goal_x[i]) return {true, {0, 0}};
  return {false, live_command(s, i)};
}

// A measured latency has a margin already, and slower turns would fail to evade a moving body.
FN real turn_time(const Sim& s, i64 i) {
  const real latency = latency_of(s, i);
  const bool measured = latency > 0 && has(s.model.traits[i], MEASURED_LATENCY);
  return max_of(TURN_TIME, s.dt) + (measured ? 1.0 : 2.0) * latency;
}

// The velocity that `track` turns back into this twist, or nearly.
FN Vec velocity_for(const Sim& s, i64 i, Twist twist) {
  if (twist.lateral != 0) return rotate({twist.v, twist.lateral}, direction(s.now.theta[i]));
  return direction(s.now.theta[i] + clamp_abs(twist.omega * turn_time(s, i), 1.0)) * twist.v;
}

// The twist that brings a unicycle onto a velocity, going forward (sense 1) or backward (-1).
FN Twist track(const Sim& s, i64 i, Vec heading, Vec velocity, real sense) {
  const Vec local = Vec{dot(heading, velocity), cross(heading, velocity)} * sense;
  if (length2(local) < 1e-18) return {0, 0};
  const real error = angle_of(local), ang_accel = s.model.max_ang_accel[i];
  real omega = error / turn_time(s, i);
  if (ang_accel < INF) omega = clamp_abs(omega, sqrt(ang_accel * fabs(error)));
  return within_limits(s, i, sense * max_of(local.x, 0.0) + 0.0, omega);
}

FN real distance_to_goal(const Sim& s, i64 i, Vec p) {
  return length(Vec{s.commands.goal_x[i], s.commands.goal_y[i]} - p);
}

FN Vec velocity_to_goal(const Sim& s, i64 i, Vec p, bool& settled) {
  const Vec goal = {s.commands.goal_x[i], s.commands.goal_y[i]};
  const real distance = length(goal - p), tolerance = s.model.goal_tolerance[i];
  settled = s.commands.arrived_at[i] <= s.status->age || distance <= tolerance;
  if (distance <= 0.25 * tolerance) return {0, 0};
  const auto toward = [&](Vec point, real left, real time) {
    real speed = min_of(s.model.max_speed[i], left / (time + turn_time(s, i)));
    if (s.any_limited) speed = min_of(speed, sqrt(s.model.max_accel[i] * left));
    return (point - p) * (speed / left);
  };
  if (s.walls.count == 0) return toward(goal, distance, ARRIVAL_TIME);
  const Waypoint next = waypoint(s, i, p, goal);
  const real left = length(next.point - p);
  settled |= next.last && left <= tolerance;
  if (left <= (next.last ? 0.25 * tolerance : 0.0)) return {0, 0};
  return toward(next.point, left, next.last ? ARRIVAL_TIME : 0.0);
}

// Fills Sim::neighbors, in the order of the slots.
struct gather_neighbor_data {
  static constexpr int COST = 30;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }

  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    real theta[BLOCK];
    const int count = int(end - begin);
    for (int k = 0; k < count; ++k) theta[k] = s.now.theta[s.spatial_hash.slot_row[begin + k]];
    const Headings headings(theta, count);
    for (int k = 0; k < count; ++k) gather(s, begin + k, headings[k]);
  }

  static FN void gather(const Sim& s, i64 slot, Vec heading) {
    const i64 i = s.spatial_hash.slot_row[slot];
    const i64 driver = s.model.driver[i];
    const i64 traits = s.model.traits[i];
    const Vec p = position(s.now, i);
    const real v = s.now.v[i], radius = s.model.radius[i];
    const Vec velocity = rotate({v, s.now.lateral[i]}, heading);
    const PreferredMotion preferred = preferred_motion(s, i);
    bool settled = !preferred.to_goal && preferred.twist.v == 0;
    const Vec preferred_velocity = preferred.to_goal ? velocity_to_goal(s, i, p, settled)
                                                     : velocity_for(s, i, preferred.twist);
    const bool cooperates = follows_suggestions(driver) || has(traits, YIELDS);
    const bool evades =
        driver == FILTER ? !has(traits, BRAKE_ONLY) && moves(filtered_command(s, i)) : cooperates;
    const bool mobile = s.model.max_speed[i] > 0 && !is_held(s, i);
    const bool away = preferred.to_goal && distance_to_goal(s, i, p) > s.model.goal_tolerance[i];
    const i64 flags = (evades && mobile) << RECIPROCATES |
                      (cooperates && mobile && !settled) << TRAVELS | settled << SETTLED |
                      (cooperates && mobile && settled && away) << RETURNS |
                      s.now.steps_away[i] << STEPS_AWAY;
    Sector sector = {0, heading, {1, 0}};
    if (s.any_limited && sidesteps(s, i)) {
      sector = {length2(velocity) / (2.0 * s.model.max_accel[i]),
                unit_or(velocity, length(velocity), heading),
                {1, 0}};
    } else if (s.any_limited && v != 0 && s.model.max_accel[i] < INF) {
      sector = sector_of(v * v / (2.0 * s.model.max_accel[i]), s.now.theta[i], s.now.omega[i],
                         s.model.max_ang_accel[i], 0);
      if (v < 0) sector.axis = -sector.axis;
    }
    s.neighbors.x[slot] = p.x, s.neighbors.y[slot] = p.y;
    s.neighbors.extent[slot] = radius + (cooperates ? sector.length : 0.0);
    s.neighbors.body[slot] = {velocity.x,
                              velocity.y,
                              radius,
                              preferred_velocity.x,
                              preferred_velocity.y,
                              s.model.id[i],
                              flags,
                              heading.x,
                              heading.y,
                              sector.length,
                              sector.axis.x,
                              sector.axis.y,
                              sector.half.x,
                              sector.half.y};
  }
};
