// A quick way out for shapes that stay well apart, which most pairs of long footprints do.
#pragma once
#include "shapes.hpp"

// How far a shape reaches from its centre, along a unit vector of its own frame.
FN real reach_along(const Mover& mover, Vec axis) {
  real reach = mover.is_disc() ? mover.radius : -INF;
  for (int k = 0; k < mover.corner_count; ++k)
    reach = most(reach, mover.corners[2 * k] * axis.x + mover.corners[2 * k + 1] * axis.y);
  return reach;
}

// The most that the centres close by along a unit vector from a to b, at any time of the step.
FN real closing_along(const Mover& a, const Mover& b, Vec axis) {
  if (a.knee == 1 && b.knee == 1) return most(dot(a.first - b.first, axis), 0.0);
  const auto gain = [](const Mover& mover, Vec n) {
    return most(dot(mover.first, n), 0.0) * mover.knee + most(dot(mover.second, n), 0.0) * (mover.stop - mover.knee);
  };
  return gain(a, axis) + gain(b, -axis);
}

FN Vec heading_of(const Mover& mover) { return mover.is_disc() ? Vec{1, 0} : direction(mover.theta); }
FN Vec in_frame(Vec a, Vec heading) { return {dot(heading, a), cross(heading, a)}; }

// For rounding.
FN real spare_of(const Mover& a) { return 1e-6 + 1e-12 * (fabs(a.start.x) + fabs(a.start.y)); }
FN real swing_of(const Mover& mover) { return mover.is_disc() ? 0.0 : fabs(mover.turn) * mover.radius; }

// The next two give a value that the gap stays above for the whole step.
RARE_FN real bound_toward_wall(const Mover& a, const Mover& wall) {
  const Segment side = wall.segment();
  const Vec way = way_to(side, a.start), axis = unit_or(way, length(way), {1, 0});
  const real room = least(dot(side.a - a.start, axis), dot(side.b - a.start, axis));
  const real reach = reach_along(a, in_frame(axis, heading_of(a)));
  return room - reach - closing_along(a, wall, axis) - swing_of(a) - spare_of(a);
}

// It tries separating axes, the cheapest first, until it has `enough`.
RARE_FN real bound_between(const Mover& a, const Mover& b, real enough) {
  const real spare = spare_of(a);
  real bound = -INF;
  if (layered(a, b)) bound = headroom_at(a, b, 0).size - fabs(a.rise) - fabs(b.rise) - spare;
  if (bound > enough) return bound;
  const Vec apart = b.start - a.start;
  const real distance = length(apart);
  bound = most(bound, distance - a.radius - b.radius - closing_along(a, b, unit_or(apart, distance, {1, 0})) - spare);
  if (bound > enough || (a.is_disc() && b.is_disc())) return bound;
  const Vec heading_a = heading_of(a), heading_b = heading_of(b);
  const real slack = swing_of(a) + swing_of(b) + spare;
  Vec axis = a.is_disc() ? heading_b : heading_a;
  for (int side = 0; side < 2 && bound <= enough; ++side) {
    axis = left_of(axis) * (dot(left_of(axis), apart) < 0 ? -1.0 : 1.0);
    const real reach = reach_along(a, in_frame(axis, heading_a)) + reach_along(b, in_frame(-axis, heading_b));
    bound = most(bound, dot(axis, apart) - reach - closing_along(a, b, axis) - slack);
  }
  return bound;
}

// For a disc and a wall, or two discs with no heights, the exact test is as quick.
FN real gap_bound(const Mover& a, const Mover& b, real enough) {
  if (b.is_wall()) return a.is_disc() ? -INF : bound_toward_wall(a, b);
  return a.is_disc() && b.is_disc() && !layered(a, b) ? -INF : bound_between(a, b, enough);
}
FN bool stay_apart(const Mover& a, const Mover& b, real gap) { return gap_bound(a, b, gap) > gap; }
