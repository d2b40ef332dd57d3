// What steering needs to know of footprints: which velocities keep two of them apart, and whether
// the way ahead of one is clear.
#pragma once
#include "avoidance/neighbors.hpp"

FN Sweep body_in_slot(const Neighborhood& nearby, i64 slot) {
  const Sim& s = nearby.s;
  const Body& body = s.neighbors.body[slot];
  return body_at(s, s.spatial_hash.slot_row[slot], nearby.vector_to_slot(slot),
                 {body.heading_x, body.heading_y});
}

// As `orca_half_plane`, for bodies of any shape at their present headings. Each line between them
// gives a half-plane, and this is the one that their relative velocity is deepest within.
NOINLINE_FN HalfPlane footprint_half_plane(const Sweep& a, const Sweep& b, Vec own, Vec other,
                                           real margin, real rate, real share) {
  const Vec relative = own - other;
  const auto spare = [&](Vec n) { return -b.extent(-n) - a.extent(n) - margin; };
  const SeparatingLine nearest = line_between(a, b);
  Vec n = nearest.normal;
  if (nearest.clearance <= margin) {
    rate = 1.0 / ESCAPE_TIME;
  } else if (const SeparatingLine passing = line_between(moved_by(a, relative * (1.0 / rate)), b);
             passing.clearance >= margin) {
    n = passing.normal;
  } else {  // they are on course to meet, so it is that line or one of the two tangents
    for (real side = -1; side < 2; side += 2) {
      Vec within = nearest.normal, beyond = left_of(within) * side;
      for (int halving = 0; halving < 7; ++halving) {
        const Vec middle = (within + beyond) * (1.0 / length(within + beyond));
        (spare(middle) >= 0 ? within : beyond) = middle;
      }
      if (spare(within) * rate - dot(relative, within) > spare(n) * rate - dot(relative, n))
        n = within;
    }
  }
  return {-n, -dot(own, n) - share * (spare(n) * rate - dot(relative, n))};
}

// Whether a velocity needs next to no turn.
FN bool goes_straight(const Body& body, Vec velocity) {
  const Vec local = in_frame(velocity, {body.heading_x, body.heading_y});
  return fabs(local.y) <= 0.15 * local.x;
}

// The distance between the walls to the left and right of a direction; INF if it is above `most`.
NOINLINE_FN real width_across(const Neighborhood& nearby, Vec along, real most) {
  real left = INF, right = INF;
  visit_barriers(nearby.s, nearby.row, nearby.p, most, [&](i64, Vec way) {
    if (fabs(cross(along, way)) < fabs(dot(along, way))) return;
    real& side = cross(along, way) > 0 ? left : right;
    side = min_of(side, length(way));
  });
  return left + right <= most ? left + right : INF;
}

// A footprint that has no room for the turn toward a velocity goes ahead or back to find some.
NOINLINE_FN Twist making_room_to_turn(const SafetyFilter& filter, Twist twist, Vec heading,
                                      Vec velocity) {
  if (filter.count == 0 || fabs(twist.omega) < 0.2 ||
      !filter.safe_speeds(0.25 * twist.omega).none())
    return twist;
  const SafetyFilter::Speeds safe = filter.safe_speeds(0);
  const real pace = 0.4 * length(velocity), v = filter.s.now.v[filter.row];
  const bool ahead = v != 0 ? v > 0 : dot(heading, velocity) > 0;
  const bool forward = ahead ? safe.ahead > 0.2 * pace : safe.back > -0.2 * pace;
  return {forward ? max_of(pace, twist.v) : -pace, twist.omega};
}

// An agent's path if it holds a twist, in a few straight pieces.
struct Rollout {
  static constexpr int PIECES = 8;
  const Neighborhood& nearby;
  const real turn, time;  // of one piece
  Vec point[PIECES + 1];

  FN Rollout(const Neighborhood& around, Twist twist, real horizon)
      : nearby(around), turn(twist.omega * horizon / PIECES), time(horizon / PIECES) {
    const Vector2<real> along = chord_by(EXACT, nearby.s.now.theta[nearby.row], turn);
    const Vec turning = direction(turn);
    Vec step = rotate({twist.v, twist.lateral}, {along.x, along.y}) * time;
    point[0] = {0, 0};
    for (int k = 0; k < PIECES; ++k) point[k + 1] = point[k] + step, step = rotate(step, turning);
  }

  // Whether its bounding disc misses a disc that keeps its velocity.
  FN bool misses_disc(Vec centre, real radius, Vec velocity) const {
    const real near2 = square(nearby.own.radius + radius + MIN_CLEARANCE);
    i64 hits = 0;
    VECTORISE_ANY(hits)
    for (int k = 0; k < PIECES; ++k) {
      const real x = centre.x + velocity.x * (k * time) - point[k].x;
      const real y = centre.y + velocity.y * (k * time) - point[k].y;
      const real dx = point[k + 1].x - point[k].x - velocity.x * time;
      const real dy = point[k + 1].y - point[k].y - velocity.y * time;
      const real t = clamp((x * dx + y * dy) / max_of(dx * dx + dy * dy, 1e-300), 0.0, 1.0);
      hits |= square(x - t * dx) + square(y - t * dy) < near2 ? 1LL : 0LL;
    }
    return hits == 0;
  }

  // Whether it misses a body that keeps its velocity, and lies within `radius` of a segment.
  FN bool misses(const Sweep& other, Segment core, real radius, Vec velocity) const {
    const Sim& s = nearby.s;
    for (int k = 0; k < PIECES; ++k) {
      const Vec from = point[k] - velocity * (k * time);
      const Vec way = point[k + 1] - point[k] - velocity * time;
      const real near = nearby.own.radius + radius + SAFETY_GAP + length(way);
      if (length2(vector_to(core, from)) > near * near) continue;
      const Sweep body =
          body_at(s, nearby.row, from, direction(s.now.theta[nearby.row] + k * turn));
      if (!clear_by(moved_by(body.turning(turn), way), other, MIN_CLEARANCE)) return false;
    }
    return true;
  }
};

// Whether holding a twist touches no neighbour within the horizon, and no wall within theirs.
NOINLINE_FN bool stays_clear(const Neighborhood& nearby, Twist twist) {
  const Sim& s = nearby.s;
  const Rollout among_bodies(nearby, twist, s.horizon);
  for (int n = 0; n < nearby.neighbor_count; ++n) {
    const Body& other = s.neighbors.body[nearby.neighbor[n]];
    if (among_bodies.misses_disc(nearby.vector_to_slot(nearby.neighbor[n]), other.radius,
                                 {other.vx, other.vy}))
      continue;
    const Sweep body = body_in_slot(nearby, nearby.neighbor[n]);
    if (!body.corner_count && !has_corners(s, nearby.row)) return false;
    if (!among_bodies.misses(body, {body.start, body.start}, other.radius, {other.vx, other.vy}))
      return false;
  }
  if (s.walls.count == 0) return true;
  const real horizon = max_of(WALL_HORIZON, s.dt);
  const real reach = nearby.own.radius + length({twist.v, twist.lateral}) * horizon;
  const Rollout among_walls(nearby, twist, horizon);
  bool clear = true;
  visit_solids(s, nearby.row, nearby.p, reach + SAFETY_GAP, [&](i64 w, Vec) {
    const Segment wall = {wall_at(s, w).a - nearby.p, wall_at(s, w).b - nearby.p};
    clear = clear && among_walls.misses(sweep_of(wall), wall, 0, {0, 0});
  });
  return clear;
}

// The speed on a tight leg, which leaves the margin to any body on it.
NOINLINE_FN real speed_behind_others(const Neighborhood& nearby, real speed) {
  const Sim& s = nearby.s;
  const PathLeg leg = present_leg(s, nearby.row);
  const Sweep own = body_in_slot(nearby, nearby.slot);
  const Sweep ahead = body_at(s, nearby.row, {0, 0}, leg.heading())
                          .moving(leg.along(), max_of(leg.left_from(nearby.p), 0.0));
  for (int n = 0; n < nearby.neighbor_count; ++n) {
    const Sweep other = body_in_slot(nearby, nearby.neighbor[n]);
    if (dot(other.start, leg.along()) <= 0 || clear_by(ahead, other, 0)) continue;
    const real gap = line_between(own, other).clearance - 2.0 * s.margin;
    speed = min_of(speed, approach_speed(s, nearby.row, max_of(gap, 0.0), WALL_HORIZON));
  }
  return speed;
}
