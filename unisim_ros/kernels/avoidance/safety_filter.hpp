// The safety filter: the last limit on a velocity, and the one that rules out contacts.
// docs/avoidance.md has the proof.
//
// A separating line lies between any two braking regions. A command passes only if its step, and
// the braking region after that step, stay behind every line. Braking always does.
#pragma once
#include "avoidance/braking_regions.hpp"

// From the segment (0, a) to the segment b, between their nearest points unless they cross.
FN Vec shortest_vector(Vec a, Segment b) {
  const Segment own = {{0, 0}, a};
  const Vec ways[4] = {vector_to(b, own.a), vector_to(b, a), -vector_to(own, b.a),
                       -vector_to(own, b.b)};
  Vec best = ways[0];
  for (int k = 1; k < 4; ++k)
    if (length2(ways[k]) < length2(best)) best = ways[k];
  return best;
}

// The better of two guesses at a line: across the centres, and across the sectors' axes.
template <class Clearance>
FN SeparatingLine separating_line(Vec between_centres, bool moving, Vec axis, Segment other,
                                  Clearance clearance) {
  const Vec first = unit_or(between_centres, length(between_centres), {1, 0});
  if (!moving) return {first, clearance(first)};
  const Vec way = shortest_vector(axis, other), second = unit_or(way, length(way), first);
  return clearance(second) > clearance(first) ? SeparatingLine{second, clearance(second)}
                                              : SeparatingLine{first, clearance(first)};
}

// One agent's separating lines toward the bodies and walls in its reach, and the test of a twist
// against them.
struct SafetyFilter {
  static constexpr int LINES = 16;
  const Sim& s;
  i64 row;
  Sector sector;
  real radius, accel, latency;
  real farthest;  // that any command can carry the region
  // Beyond the nearest LINES lines toward agents, the region keeps within the next one's distance
  // all round.
  real all_round = INF;
  bool more_walls = false;  // than fit in the list, so they are looked up again for each command
  bool must_brake = false;
  bool holds_line = false;  // so the commands on their way to it turn no more than this one
  bool overlaps = false;    // its body and another agent's
  int count = 0;
  Vec normal[LINES];
  real allowed[LINES];

  FN SafetyFilter(const Sim& sim, i64 i, Sector own)
      : s(sim),
        row(i),
        sector(own),
        radius(sim.model.radius[i]),
        accel(sim.model.max_accel[i]),
        latency(latency_of(sim, i)),
        farthest(farthest_reach(sim, i, own.length)) {}

  FN real reach() const { return filter_reach(radius, sector.length, farthest); }

  FN void add_line(Vec n, real distance) {
    if (distance >= min_of(farthest, all_round)) return;
    int at = count;
    if (count == LINES) {
      at = 0;
      for (int k = 1; k < LINES; ++k) at = allowed[k] > allowed[at] ? k : at;
      all_round = min_of(all_round, max_of(allowed[at], distance));
      if (distance >= allowed[at]) return;
    } else {
      ++count;
    }
    normal[at] = n, allowed[at] = distance;
  }

  FN Bound bound_by(SeparatingLine line, Vec between_centres, bool exact, real share) const {
    // For wide sectors the guesses may have missed a line with enough clearance, so both brake.
    if (!exact && line.clearance < MIN_CLEARANCE) return {line.normal, -1.0};
    if (line.clearance > 0)
      return {line.normal, sector.length * sector.extent(line.normal) +
                               share * max_of(line.clearance - SAFETY_GAP, 0.0)};
    // The regions do overlap, and all that is left is to lead no deeper.
    const real distance = length(between_centres);
    return {unit_or(between_centres, distance, {1, 0}), distance > 0 ? 0.0 : INF};
  }

  // Both agents must find the very same line, so the one with the lower id always comes first.
  // `prompt` moves the line out by the travel that is allowed for latency, so that it holds for one
  // step.
  FN void add_agent(Vec apart, const Sector& other, real other_radius, bool own_id_lower,
                    bool prompt) {
    const Sector &a = own_id_lower ? sector : other, &b = own_id_lower ? other : sector;
    const Vec ab = own_id_lower ? apart : -apart;
    const real radii = radius + other_radius;
    SeparatingLine line = separating_line(
        ab, a.length + b.length > 0, a.axis * a.length, {ab, ab + b.axis * b.length}, [&](Vec n) {
          return dot(ab, n) - radii - a.length * a.extent(n) - b.length * b.extent(-n);
        });
    if (!own_id_lower) line.normal = -line.normal;
    overlaps |= length2(apart) <= radii * radii;
    add_bound(bound_by(line, apart, sector.thin() && other.thin(), 0.5), prompt);
  }

  // The same where either has a footprint.
  FN void add_footprint(Vec apart, i64 other_row, bool prompt) {
    const Bound bound = footprint_bound(s, row, other_row, apart);
    overlaps |= bound.allowed == 0;
    add_bound(bound, prompt);
  }

  FN void add_bound(Bound bound, bool prompt) {
    if (bound.allowed < 0) must_brake = true;
    else
      add_line(bound.normal,
               prompt ? bound.allowed * (1.0 + LATENCY_WEIGHT * latency / s.dt) : bound.allowed);
  }

  // `wall` is relative to the agent's centre, and `way` leads to its nearest point.
  FN Bound bound_by_wall(Segment wall, Vec way) const {
    if (has_corners(s, row) || (s.any_filter && s.model.driver[row] == FILTER))
      return footprint_bound(s, row, wall, farthest);
    const SeparatingLine line =
        separating_line(way, sector.length > 0, sector.axis * sector.length, wall, [&](Vec n) {
          return min_of(dot(wall.a, n), dot(wall.b, n)) - radius - sector.length * sector.extent(n);
        });
    return bound_by(line, way, sector.thin(), 1.0);
  }

  // Walls come after all agents. A ragged one has many lines, which must not slow an agent along
  // it.
  FN void add_wall(Segment wall, Vec way) {
    const Bound bound = bound_by_wall(wall, way);
    if (bound.allowed < 0) must_brake = true;
    else if (count < LINES) add_line(bound.normal, bound.allowed);
    else more_walls |= bound.allowed < min_of(farthest, all_round);
  }

  // The greatest speed u with linear * u + quadratic * u^2 <= distance.
  static FN real speed_within(real linear, real quadratic, real distance) {
    if (quadratic == 0) return linear > 1e-15 ? distance / linear : INF;
    const real root = sqrt(linear * linear + 4.0 * quadratic * distance);
    return linear > 0 ? 2.0 * distance / (linear + root) : (root - linear) / (2.0 * quadratic);
  }

  // The speeds, from `back` to `ahead`, that are safe together with a commanded turn rate.
  struct Speeds {
    real back, ahead;
    FN bool none() const { return back > ahead; }  // the turn alone is too much for a footprint
  };
  // Where a speed of 1 takes the region: by `step`, and then along the sector `after`. Meanwhile a
  // footprint turns by `turn` from `heading`.
  struct Move {
    Vec step;
    Sector after;
    real delay, braking;
    Vec heading;
    real turn;
  };
  FN void keep_within(Speeds& safe, const Move& move, Bound bound) const {
    if (bound.allowed >= min_of(farthest, all_round)) return;
    if (s.any_footprint && move.turn != 0) {
      bound.allowed -= swing_along(s, row, move.heading, move.turn, bound.normal);
      if (bound.allowed < 0) safe = {INF, -INF}, bound.allowed = 0;
    }
    const real closing = dot(move.step, bound.normal), delay = move.delay, braking = move.braking;
    const real ahead = move.after.extent(bound.normal), back = move.after.extent(-bound.normal);
    safe.ahead =
        min_of(safe.ahead, speed_within(closing + delay * ahead, braking * ahead, bound.allowed));
    safe.back =
        max_of(safe.back, -speed_within(delay * back - closing, braking * back, bound.allowed));
  }
  NOINLINE_FN Speeds within_all_walls(Speeds safe, Move move) const {
    const Vec p = position(s.now, row);
    visit_barriers(s, row, p, reach(), [&](i64 k, Vec way) {
      const Segment wall = wall_at(s, k);
      keep_within(safe, move, bound_by_wall({wall.a - p, wall.b - p}, way));
    });
    return safe;
  }
  FN Speeds safe_speeds(real commanded_omega) const {
    const real ang_accel = s.model.max_ang_accel[row], theta = s.now.theta[row];
    const real omega = rate_limited(commanded_omega, s.now.omega[row], ang_accel * s.dt);
    const Vec step = chord(s, theta, omega * s.dt) * s.dt;
    const real spread = (holds_line ? fabs(omega) + 0.05 : s.model.max_ang_vel[row]) * latency;
    const bool coasts = accel < INF || latency > 0;
    const Sector after = coasts ? sector_of(1, theta + omega * s.dt, omega, ang_accel, spread)
                                : Sector{0, {1, 0}, {1, 0}};
    return safe_along(step, after, omega);
  }
  FN Speeds safe_along(Vec step, Sector after, real omega) const {
    const real delay = LATENCY_WEIGHT * latency, braking = 0.5 / accel;
    Move move = {step, after, delay, braking, {1, 0}, 0};
    real around = all_round;
    if (has_corners(s, row)) {
      move.heading = direction(s.now.theta[row]);
      move.turn = omega * (s.dt + latency) + braking_turn(s, row, omega);
      around -= radius * min_of(fabs(move.turn), 2.0);
      if (around < 0) return {INF, -INF};
    }
    const real limit = around == INF ? INF : speed_within(s.dt + delay, braking, around);
    Speeds safe = {-limit, limit};
    for (int k = 0; k < count; ++k) keep_within(safe, move, {normal[k], allowed[k]});
    return s.any_wall && more_walls ? within_all_walls(safe, move) : safe;
  }

  // As `limit`, for a body whose velocity need not lie along its heading. It brakes in a straight
  // line.
  NOINLINE_FN Twist limit_sideways(Twist wanted, Cause& cause) const {
    const real theta = s.now.theta[row];
    const real turn =
        rate_limited(wanted.omega, s.now.omega[row], s.model.max_ang_accel[row] * s.dt) * s.dt;
    const Vector2<real> present =
        Vector2<real>{s.now.v[row], s.now.lateral[row]}.turned_back(cos_sin(turn));
    const Vector2<real> asked = {wanted.v, wanted.lateral};
    const Vec step = chord(s, theta, turn) * s.dt, heading = direction(theta + turn);
    real share = 1;
    for (int attempt = 0; attempt < 4; ++attempt) {
      const Vector2<real> next = (asked * share).reached(present, accel * s.dt);
      const real speed = sqrt(next.size2());
      const Vec way = unit_or({next.x, next.y}, speed, {1, 0});
      const real safe =
          safe_along(rotate(way, step), {1, rotate(way, heading), {1, 0}}, turn / s.dt).ahead;
      if (speed <= safe) return {wanted.v * share, wanted.omega, wanted.lateral * share};
      cause = SLOWED;
      share = attempt == 2
                  ? 0.0
                  : min_of(attempt ? 0.5 * share : 1.0,
                           0.999 * max_of(safe, 0.0) / max_of(sqrt(asked.size2()), 1e-150));
    }
    return cause = BRAKED, Twist{0, 0};
  }

  // As `limit`, for a car. Its centre moves at an angle to its heading, which its model knows.
  NOINLINE_FN Twist limit_steered(Twist wanted, bool keep_curvature, Cause& cause) const {
    const Parameters<real> parameters = parameters_of(s, row);
    Twist tried = wanted;
    for (int attempt = 0; attempt < (keep_curvature ? 3 : 6); ++attempt) {
      if (attempt == 3) tried = {wanted.v, 0};
      Kinematics<real> k = kinematics_of(s.now, row);
      k.x = k.y = 0;
      Bicycle::follow(k, cos_sin(k.theta), {tried.v, tried.omega, 0, 0}, parameters,
                      stepping_of<Bicycle>(s, row));
      const real speed = length({k.v, k.lateral}), sense = k.v < 0 ? -1.0 : 1.0;
      if (speed < 1e-9) continue;
      const real spread = s.model.max_ang_vel[row] * s.model.command_latency[row];
      Sector after = sector_of(1, k.theta, 0, INF, spread);
      after.axis = after.axis * sense;
      const real omega = wrap(k.theta - s.now.theta[row]) / s.dt;
      const real safe = safe_along(Vec{k.x, k.y} * (1.0 / speed), after, omega).ahead;
      if (speed <= safe) return tried;
      cause = SLOWED;
      const real share = clamp(0.95 * safe / max_of(fabs(tried.v), 1e-150), 0.0, 0.95);
      tried =
          share * fabs(tried.v) < 1e-3 ? Twist{0, 0} : Twist{tried.v * share, tried.omega * share};
    }
    return cause = BRAKED, Twist{0, 0};
  }

  // As much of a turn rate as a footprint has room for, from 0 to 1.
  NOINLINE_FN real share_of_turn(real omega) const {
    if (!safe_speeds(omega).none()) return 1;
    real safe = 0;
    for (real more = 0.5; more > 0.01; more *= 0.5)
      if (!safe_speeds((safe + more) * omega).none()) safe += more;
    return safe;
  }

  // `wanted`, which is within the speed limits, or as much of it as is safe.
  FN Twist limit(Twist wanted, bool keep_curvature, Cause& cause) const {
    if (must_brake) return cause = BRAKED, Twist{0, 0};
    if (count == 0) return wanted;
    if (steers(s, row)) return SafetyFilter(*this).limit_steered(wanted, keep_curvature, cause);
    if (has_corners(s, row) && wanted.omega != 0) {
      const real share = SafetyFilter(*this).share_of_turn(wanted.omega);
      if (share < 1)
        cause = SLOWED, wanted.omega *= share, wanted.v *= keep_curvature ? share : 1.0;
    }
    if (sidesteps(s, row)) return SafetyFilter(*this).limit_sideways(wanted, cause);
    const real v = s.now.v[row], change = accel * s.dt;
    const real soon = rate_limited(wanted.v, v, accel * (s.dt + latency));
    Twist tried = wanted;
    for (int attempt = 0; attempt < 3; ++attempt) {
      const Speeds safe = safe_speeds(tried.omega);
      if (safe.none()) break;
      const real next = rate_limited(tried.v, v, change);
      if (attempt == 0 && min_of(soon, next) >= safe.back && max_of(soon, next) <= safe.ahead)
        return wanted;
      cause = SLOWED;
      const real slower = clamp(tried.v, safe.back, safe.ahead);
      const bool can_slow = v - change <= safe.ahead && v + change >= safe.back;
      if (keep_curvature && attempt == 0 && wanted.v != 0)
        tried = {slower, wanted.omega * (slower / wanted.v)};
      else if (can_slow) return {slower, tried.omega};
      else if (keep_curvature) break;
      else tried.omega = attempt == 0 ? 0.25 * tried.omega : 0.0;
    }
    return cause = BRAKED, Twist{0, 0};
  }
};
