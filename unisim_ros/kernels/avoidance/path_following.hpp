// Follows the leg that an agent is on, of a path that planning/ has made for it in this step.
#pragma once
#include "avoidance/braking_regions.hpp"

constexpr real TURN_TIME = 0.2;  // s in which a heading error is to be made good
constexpr real LINED_UP = 0.08;  // rad off a tight leg at which it stops, and only turns

// On a roomy leg it may turn and evade. A tight one has room only for the body, straight along it.
enum LegKind { ROOMY, TIGHT, TIGHT_BACKWARD };

struct PathLeg {
  Vec from, to;
  i64 kind;
  FN Vec along() const { return unit_or(to - from, length(to - from), {1, 0}); }
  FN Vec heading() const { return kind == TIGHT_BACKWARD ? -along() : along(); }
  FN real left_from(Vec p) const { return dot(to - p, along()); }
};

// The path of an agent that does not drive itself moves on only when someone asks for suggestions.
// So nothing in a step may depend on it.
FN bool path_counts(const Sim& s, i64 use, i64 i) {
  return s.any_waypoints && (use == TO_SUGGEST || s.model.driver[i] == SUGGESTION);
}
FN bool has_path(const Sim& s, i64 use, i64 i) {
  return path_counts(s, use, i) && s.next.waypoints.legs[i] > 0;
}

FN PathLeg present_leg(const Sim& s, i64 i) {
  const WaypointState& w = s.next.waypoints;
  return {{w.x0[i], w.y0[i]}, {w.x1[i], w.y1[i]}, w.kinds[i] & 3};
}

// A car cannot turn on the spot, so it only aims along such a leg.
FN bool on_tight_leg(const Sim& s, i64 use, i64 i) {
  return has_path(s, use, i) && (s.next.waypoints.kinds[i] & 3) != ROOMY && !steers(s, i);
}

// A measured latency has a margin already, and slower turns would fail to evade a moving body.
FN real turn_time(const Sim& s, i64 i) {
  const real latency = latency_of(s, i);
  const bool measured = latency > 0 && has(s.model.traits[i], MEASURED_LATENCY);
  return max_of(TURN_TIME, s.dt) + (measured ? 1.0 : 2.0) * latency;
}

// The speed from which it can come to rest in this distance, taking `time` for the last stretch.
FN real approach_speed(const Sim& s, i64 i, real left, real time) {
  const real speed = min_of(s.model.max_speed[i], left / (time + turn_time(s, i)));
  return s.any_limited ? min_of(speed, sqrt(s.model.max_accel[i] * left)) : speed;
}

// The speed at which it can still turn onto a point that lies `way` from it, and not circle that.
FN real turning_speed(const Sim& s, i64 i, Vec way, real speed) {
  const real distance = length(way), abeam = 0.55 * s.model.max_ang_vel[i] * distance;
  if (abeam >= speed || steers(s, i)) return speed;
  const Vec local = in_frame(way, direction(s.now.theta[i]));
  return local.x <= 0 ? abeam : min_of(speed, abeam * distance / max_of(fabs(local.y), 1e-150));
}

// The turn rate that makes good a heading error.
FN real turn_rate_for(const Sim& s, i64 i, real error) {
  const real omega = error / turn_time(s, i), ang_accel = s.model.max_ang_accel[i];
  return ang_accel < INF ? clamp_abs(omega, sqrt(ang_accel * fabs(error))) : omega;
}

// The direction in which to go to join a tight leg's line.
FN Vec joining(const Sim& s, i64 i, const PathLeg& leg, Vec p) {
  const Vec along = leg.along();
  const real ahead = s.model.radius[i] + 2.0 * fabs(s.now.v[i]) * turn_time(s, i);
  const Vec way = along * ahead - left_of(along) * cross(along, p - leg.from);
  return unit_or(way, length(way), along);
}

// The velocity along its path. It slows for the end of a leg only if it must stop there.
NOINLINE_FN Vec velocity_on_path(const Sim& s, i64 i, Vec p) {
  const WaypointState& w = s.next.waypoints;
  const PathLeg leg = present_leg(s, i), next = {leg.to, {w.x2[i], w.y2[i]}, w.kinds[i] >> 2 & 3};
  const bool tight = leg.kind != ROOMY, last = w.legs[i] == 1;
  const real distance = length(leg.to - p), left = tight ? max_of(leg.left_from(p), 0.0) : distance;
  const Vec way = tight ? joining(s, i, leg, p) : unit_or(leg.to - p, distance, {0, 0});
  const bool straight_on = !last && next.kind == leg.kind &&
                           dot(next.along(), leg.along()) > 1.0 - 0.5 * square(LINED_UP);
  const bool stops = last || (!straight_on && (tight || next.kind != ROOMY));
  const real speed = approach_speed(s, i, stops ? left : left + length(next.to - next.from), 0);
  return way * (tight ? speed : turning_speed(s, i, leg.to - p, speed));
}

// The twist on a tight leg, at up to this speed. It lines up before it drives.
NOINLINE_FN Twist twist_on_tight_leg(const Sim& s, i64 i, Vec heading, real speed) {
  const PathLeg leg = present_leg(s, i);
  const real sense = leg.kind == TIGHT_BACKWARD ? -1.0 : 1.0;
  const real error = angle_of(in_frame(joining(s, i, leg, position(s.now, i)), heading) * sense);
  const real share = clamp(2.0 - 2.0 * fabs(error) / LINED_UP, 0.0, 1.0);
  return within_limits(s, i, sense * speed * share + 0.0, turn_rate_for(s, i, error));
}
