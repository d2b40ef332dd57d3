// Cheap lower bounds on the gap between two swept shapes, from separating axes. They spare the
// exact test for shapes that stay well apart, as most pairs of long footprints do.
#pragma once
#include "collision/shapes.hpp"

// How far a shape reaches from its centre, along a unit vector of its own frame.
FN real reach_along(const SweptShape& shape, Vec axis) {
  real reach = shape.is_disc() ? shape.radius : -INF;
  for (int k = 0; k < shape.corner_count; ++k)
    reach = max_of(reach, shape.corners[2 * k] * axis.x + shape.corners[2 * k + 1] * axis.y);
  return reach;
}

// The most that the centres close by along a unit vector from a to b, at any time of the step.
FN real closing_along(const SweptShape& a, const SweptShape& b, Vec axis) {
  if (a.slide_start == 1 && b.slide_start == 1) return max_of(dot(a.first - b.first, axis), 0.0);
  const auto gain = [](const SweptShape& shape, Vec n) {
    return max_of(dot(shape.first, n), 0.0) * shape.slide_start +
           max_of(dot(shape.second, n), 0.0) * (shape.stop - shape.slide_start);
  };
  return gain(a, axis) + gain(b, -axis);
}

FN Vec heading_of(const SweptShape& shape) {
  return shape.is_disc() ? Vec{1, 0} : direction(shape.theta);
}
FN Vec in_frame(Vec a, Vec heading) { return {dot(heading, a), cross(heading, a)}; }

// What a bound gives up to allow for rounding.
FN real rounding_margin(const SweptShape& a) {
  return 1e-6 + 1e-12 * (fabs(a.start.x) + fabs(a.start.y));
}
FN real rotation_bound(const SweptShape& shape) {
  return shape.is_disc() ? 0.0 : fabs(shape.turn) * shape.radius;
}

// The next two give a value that the gap stays above for the whole step.
NOINLINE_FN real bound_toward_wall(const SweptShape& a, const SweptShape& wall) {
  const Segment side = wall.segment();
  const Vec way = vector_to(side, a.start), axis = unit_or(way, length(way), {1, 0});
  const real distance_to_wall = min_of(dot(side.a - a.start, axis), dot(side.b - a.start, axis));
  const real reach = reach_along(a, in_frame(axis, heading_of(a)));
  return distance_to_wall - reach - closing_along(a, wall, axis) - rotation_bound(a) -
         rounding_margin(a);
}

// This one tries separating axes, the cheapest first, until the bound exceeds `enough`.
NOINLINE_FN real bound_between(const SweptShape& a, const SweptShape& b, real enough) {
  const real spare = rounding_margin(a);
  real bound = -INF;
  if (use_heights(a, b))
    bound = vertical_gap_at(a, b, 0).size - fabs(a.rise) - fabs(b.rise) - spare;
  if (bound > enough) return bound;
  const Vec apart = b.start - a.start;
  const real distance = length(apart);
  bound = max_of(bound, distance - a.radius - b.radius -
                            closing_along(a, b, unit_or(apart, distance, {1, 0})) - spare);
  if (bound > enough || (a.is_disc() && b.is_disc())) return bound;
  const Vec heading_a = heading_of(a), heading_b = heading_of(b);
  const real slack = rotation_bound(a) + rotation_bound(b) + spare;
  Vec axis = a.is_disc() ? heading_b : heading_a;
  for (int side = 0; side < 2 && bound <= enough; ++side) {
    axis = left_of(axis) * (dot(left_of(axis), apart) < 0 ? -1.0 : 1.0);
    const real reach =
        reach_along(a, in_frame(axis, heading_a)) + reach_along(b, in_frame(-axis, heading_b));
    bound = max_of(bound, dot(axis, apart) - reach - closing_along(a, b, axis) - slack);
  }
  return bound;
}

// For a disc and a wall, or two discs with no heights, the exact test is as quick.
FN real gap_bound(const SweptShape& a, const SweptShape& b, real enough) {
  const bool discs = !MAY_HAVE_FOOTPRINTS || (a.is_disc() && (b.is_disc() || b.is_wall()));
  if (discs && !use_heights(a, b)) return -INF;
  return b.is_wall() ? bound_toward_wall(a, b) : bound_between(a, b, enough);
}
FN bool stay_apart(const SweptShape& a, const SweptShape& b, real gap) {
  return gap_bound(a, b, gap) > gap;
}
