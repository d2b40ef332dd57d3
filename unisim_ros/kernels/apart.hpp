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

// The gap stays above this for the whole step. It is the best of a few separating axes.
RARE_FN real gap_bound(const Mover& a, const Mover& b) {
  const real spare = 1e-6 + 1e-12 * (fabs(a.start.x) + fabs(a.start.y));  // for rounding
  real bound = -INF;
  if (layered(a, b)) {
    const real travel = fabs(a.rise) + fabs(b.rise);
    bound = headroom(a.span.z, a.span.tall, b.span.z, b.span.tall).size - travel - spare;
  }
  if (a.is_disc() && b.corner_count <= 2) return bound;
  const real swing = (a.is_disc() ? 0.0 : fabs(a.turn) * a.radius) + (b.is_disc() ? 0.0 : fabs(b.turn) * b.radius);
  const Vec heading_a = heading_of(a);
  if (b.is_wall()) {
    const Vec way = way_to(b.segment(), a.start), axis = unit_or(way, length(way), {1, 0});
    const real ends = least(dot(b.segment().a - a.start, axis), dot(b.segment().b - a.start, axis));
    return ends - reach_along(a, in_frame(axis, heading_a)) - closing_along(a, b, axis) - swing - spare;
  }
  const Vec heading_b = heading_of(b), apart = b.start - a.start;
  Vec axis = a.is_disc() ? heading_b : heading_a;
  for (int side = 0; side < 2; ++side, axis = left_of(axis)) {
    if (dot(axis, apart) < 0) axis = -axis;
    const real reach = reach_along(a, in_frame(axis, heading_a)) + reach_along(b, in_frame(-axis, heading_b));
    bound = most(bound, dot(axis, apart) - reach - closing_along(a, b, axis) - swing - spare);
  }
  return bound;
}

// For two discs at one height, the exact test is as quick.
FN bool has_bound(const Mover& a, const Mover& b) { return a.corner_count > 2 || b.corner_count > 2 || layered(a, b); }
FN bool stay_apart(const Mover& a, const Mover& b, real gap) { return has_bound(a, b) && gap_bound(a, b) > gap; }
