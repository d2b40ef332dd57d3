// An agent's braking region is what it would sweep if it braked now. This file has those regions,
// and the bounds that keep them apart where one of the bodies has a footprint.
#pragma once
#include "avoidance/commands.hpp"
#include "avoidance/sweep.hpp"

constexpr real SAFETY_GAP = 1e-3;                  // m that two regions keep apart
constexpr real MIN_CLEARANCE = SAFETY_GAP - 1e-7;  // the safety gap, less rounding
// A loop with a delay overshoots unless it allows e times as long.
constexpr real LATENCY_WEIGHT = 3.0;

// How far a region may reach along `normal`, beyond where the body itself does now.
// Below 0 its agent must brake.
struct Bound {
  Vec normal;
  real allowed;
};

// Where its centre goes while it brakes.
FN Sector braking_sector(const Sim& s, i64 i, Vec heading) {
  const real v = s.now.v[i];
  if (!s.any_limited) return {0, heading, {1, 0}};
  const real accel = s.model.max_accel[i];
  if (sidesteps(s, i)) {
    const Vec velocity = rotate({v, s.now.lateral[i]}, heading);
    return {
        length2(velocity) / (2.0 * accel), unit_or(velocity, length(velocity), heading), {1, 0}};
  }
  if (v == 0 || accel == INF) return {0, heading, {1, 0}};
  // A car straightens its wheels to brake, and its speed falls within a step and not before it.
  const real speed = speed_of(s, s.now, i), distance = speed * speed / (2.0 * accel);
  Sector sector = steers(s, i) ? Sector{distance + speed * s.dt, heading, {1, 0}}
                               : sector_of(distance, s.now.theta[i], s.now.omega[i],
                                           s.model.max_ang_accel[i], 0);
  if (v < 0) sector.axis = -sector.axis;
  return sector;
}

// The angle through which it turns while a turn rate dies away.
FN real braking_turn(const Sim& s, i64 i, real omega) {
  return steers(s, i) ? 0.0 : omega * fabs(omega) / (2.0 * s.model.max_ang_accel[i]);
}

// The farthest that any command can carry a point of its region.
FN real farthest_reach(const Sim& s, i64 i, real braking_distance) {
  const real accel = s.model.max_accel[i], latency = latency_of(s, i);
  const real speed = speed_of(s, s.now, i), time = s.dt + LATENCY_WEIGHT * latency;
  const real top = max_of(min_of(s.model.max_speed[i], speed + accel * (s.dt + latency)),
                          flies(s, i) ? speed : speed - accel * s.dt);
  const real travel = max_of(top * time + top * top / (2.0 * accel), braking_distance);
  if (!has_corners(s, i)) return travel;
  const real rate = max_of(s.model.max_ang_vel[i], fabs(s.now.omega[i]));
  const real turn = steers(s, i) || rate == INF ? INF : rate * time + braking_turn(s, i, rate);
  return travel + s.model.radius[i] * min_of(turn, 2.0);
}

// No line matters to a body whose disc and braking distance stay this far from an agent's centre.
FN real filter_reach(real radius, real braking_distance, real farthest) {
  return radius + braking_distance + 2.0 * farthest + 2.0 * SAFETY_GAP;
}

FN bool cooperates(const Sim& s, i64 i) {
  return follows_suggestions(s.model.driver[i]) || has(s.model.traits[i], YIELDS);
}

// A body now, while it brakes, and if it takes one more step before that.
struct Regions {
  Sweep body, braking, intended;

  // The step is at its present twist, or `by_command` at the one that it asks of the filter.
  FN Regions(const Sim& s, i64 i, Vec centre, bool by_command)
      : body(body_at(s, i, centre, direction(s.now.theta[i]))),
        braking(body.turning(braking_turn(s, i, s.now.omega[i]))),
        intended(braking) {
    intended.travel = braking.travel = braking_sector(s, i, body.heading);
    if (!is_plain(s, i)) {
      intended.travel.length += speed_of(s, s.now, i) * s.dt;
      return;
    }
    Twist twist = {s.now.v[i], s.now.omega[i]};
    if (by_command && s.model.driver[i] == FILTER) {
      const Twist asked = filtered_command(s, i);
      twist = {rate_limited(asked.v, twist.v, s.model.max_accel[i] * s.dt),
               rate_limited(asked.omega, twist.omega, s.model.max_ang_accel[i] * s.dt)};
    }
    const real turn = twist.omega * s.dt + braking_turn(s, i, twist.omega);
    const Vec half = direction(0.5 * turn);
    intended = body.turning(turn);
    intended.travel = {fabs(twist.v) * s.dt + square(twist.v) / (2.0 * s.model.max_accel[i]),
                       rotate(body.heading, half) * (twist.v < 0 ? -1.0 : 1.0),
                       fabs(turn) >= PI ? Vec{-1, 0} : Vec{half.x, fabs(half.y)}};
  }
  FN Regions(const Sweep& still) : body(still), braking(still), intended(still) {}
};

// The bounds of two bodies, across one line. Each gets the clearance times its share.
struct Bounds {
  Bound a, b;
};

// The line leaves both their intended regions if it can, so that a safe command is not slowed.
// `touching()` gives the gap between the bodies themselves. Any line with a clearance above
// `enough` will do.
template <class Touching>
FN Bounds bounds_between(const Regions& a, const Regions& b, real share, Touching touching,
                         real enough = INF) {
  Vec n = line_between(a.intended, b.intended, enough).normal;
  real of_a = max_of(a.intended.extent(n), a.braking.extent(n));
  real of_b = max_of(b.intended.extent(-n), b.braking.extent(-n));
  if (-of_b - of_a < SAFETY_GAP) {
    n = line_between(a.braking, b.braking).normal;
    of_a = a.braking.extent(n), of_b = b.braking.extent(-n);
  }
  if (-of_b - of_a < 0.5 * SAFETY_GAP) {
    // Bodies that are that near may move no nearer. Any others brake until a line is found.
    const Gap gap = touching();
    const real allowed = gap.size < 0.6 * SAFETY_GAP ? 0.0 : -1.0;
    return {{gap.normal, allowed}, {-gap.normal, allowed}};
  }
  const real spare = share * max_of(-of_b - of_a - SAFETY_GAP, 0.0);
  return {{n, max_of(of_a - a.body.extent(n), 0.0) + spare},
          {-n, max_of(of_b - b.body.extent(-n), 0.0) + spare}};
}

// Agent i's bound toward agent j, which is at `apart` from it.
NOINLINE_FN Bound footprint_bound(const Sim& s, i64 i, i64 j, Vec apart) {
  // Both must find the very same line, so the one with the lower id always comes first. A command
  // may change after a suggestion has been made, so it does not count beside one that follows
  // those.
  const bool first = s.model.id[i] < s.model.id[j];
  const i64 row_a = first ? i : j, row_b = first ? j : i;
  const bool by_command = !has(s.model.traits[i] | s.model.traits[j], YIELDS);
  const Regions a(s, row_a, {0, 0}, by_command), b(s, row_b, first ? apart : -apart, by_command);
  if (cooperates(s, j)) {
    // One that is too slow to look this far knows of no line, and may go anywhere in its reach.
    const Regions &own = first ? a : b, &other = first ? b : a;
    const real distance = length(apart), braking = other.braking.travel.length;
    const real farthest = farthest_reach(s, j, braking);
    const real extent = s.model.radius[i] + (cooperates(s, i) ? own.braking.travel.length : 0.0);
    if (distance > filter_reach(s.model.radius[j], braking, farthest) + extent - 1e-9) {
      const Vec n = apart * (1.0 / distance);
      return {n, distance - s.model.radius[j] - farthest - own.body.body_extent(n) - SAFETY_GAP};
    }
  }
  const Bounds bounds = bounds_between(a, b, 0.5, [&] {
    return planar_gap(straight_shape(s, s.now, row_a, {0, 0}),
                      straight_shape(s, s.now, row_b, {0, 0}), 0);
  });
  return first ? bounds.a : bounds.b;
}

// Its bound toward a wall, which is given relative to its centre. It serves a filtered disc too.
// A bound beyond `farthest` limits nothing, so it need not be the best.
NOINLINE_FN Bound footprint_bound(const Sim& s, i64 i, Segment wall, real farthest) {
  const auto touching = [&] {
    const real ends[4] = {wall.a.x, wall.a.y, wall.b.x, wall.b.y};
    SweptShape own = straight_shape(s, s.now, i, {0, 0});
    own.start = {0, 0};
    return planar_gap(own, {{0, 0}, {0, 0}, {0, 0}, 1, 1, 0, 0, 0, ends, 2}, 0);
  };
  return bounds_between(Regions(s, i, {0, 0}, true), sweep_of(wall), 1.0, touching,
                        farthest + 2.0 * SAFETY_GAP)
      .a;
}

// How much farther along n its footprint comes to reach, while it turns by an angle.
NOINLINE_FN real swing_along(const Sim& s, i64 i, Vec heading, real turn, Vec n) {
  const Sweep body = body_at(s, i, {0, 0}, heading);
  return max_of(body.turning(turn).body_extent(n) - body.body_extent(n) - 1e-13, 0.0);
}

NOINLINE_FN real extent_of_footprint(const Sim& s, i64 i, Vec heading, Vec n) {
  return body_at(s, i, {0, 0}, heading).body_extent(n);
}
