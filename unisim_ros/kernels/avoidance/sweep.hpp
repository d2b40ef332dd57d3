// A sweep is a convex bound on the area that a body covers while it travels and turns. It is known
// by how far it reaches in each direction, and the distance between two is found by the method of
// Gilbert, Johnson and Keerthi (1988).
#pragma once
#include "collision/separation.hpp"

// A circular sector with its tip at the agent's centre.
struct Sector {
  real length;
  Vec axis;
  Vec half;  // cosine and sine of half its opening; (-1, 0) is a whole disc

  // How far a sector of length 1 reaches along the unit vector n.
  FN real extent(Vec n) const {
    const real along = dot(axis, n);
    return along >= half.x ? 1.0 : max_of(along * half.x + fabs(cross(axis, n)) * half.y, 0.0);
  }
  // The point of a sector of length 1 that does so.
  FN Vec extreme(Vec n) const {
    if (dot(axis, n) >= half.x) return n;
    const Vec edge = rotate({half.x, cross(axis, n) < 0 ? -half.y : half.y}, axis);
    return dot(edge, n) > 0 ? edge : Vec{0, 0};
  }
  FN bool thin() const { return length == 0 || half.x == 1; }
};

// The headings that an agent takes while its turn rate dies away, and `spread` more to each side.
FN Sector sector_of(real length, real theta, real omega, real max_ang_accel, real spread) {
  const real half = omega * fabs(omega) / (4.0 * max_ang_accel), opening = fabs(half) + spread;
  if (opening >= PI / 2) return {length, {1, 0}, {-1, 0}};
  return {length, direction(theta + half), opening == 0 ? Vec{1, 0} : direction(opening)};
}

// A line between two regions, and the clearance between them across it. Below 0 there is no such
// line.
struct SeparatingLine {
  Vec normal;
  real clearance;
};

// The body's centre is anywhere in the sector `travel` at `start`, with any heading that is within
// `swing` of `heading`.
struct Sweep {
  Vec start;
  Sector travel;
  Vec heading;
  Vec swing;  // as Sector::half
  const real* corners;
  int corner_count;  // 0: a disc
  real radius;       // of a disc, and otherwise 0

  // The point of the turning footprint that is farthest along the unit vector n, from its centre.
  FN Vec extreme_corner(Vec n) const {
    const Vec local = in_frame(n, heading);
    Vec best = {0, 0};
    real farthest = -INF;
    for (int k = 0; MAY_HAVE_FOOTPRINTS && k < corner_count; ++k) {
      Vec corner = {corners[2 * k], corners[2 * k + 1]};
      if (swing.x != 1 || swing.y != 0) {
        const real size = length(corner);
        corner = dot(corner, local) >= size * swing.x
                     ? local * size
                     : rotate(corner, {swing.x, cross(corner, local) < 0 ? -swing.y : swing.y});
      }
      if (dot(corner, local) > farthest) farthest = dot(corner, local), best = corner;
    }
    return rotate(best, heading);
  }
  // Less its radius.
  FN Vec extreme(Vec n) const {
    return start + travel.extreme(n) * travel.length + extreme_corner(n);
  }
  // How far it reaches along n: the body alone from its centre, and all of it from the origin.
  FN real body_extent(Vec n) const { return dot(extreme_corner(n), n) + radius; }
  FN real extent(Vec n) const { return dot(extreme(n), n) + radius; }

  FN Sweep moving(Vec along, real distance) const {
    Sweep result = *this;
    result.travel = {distance, along, {1, 0}};
    return result;
  }
  // From its heading through `angle`.
  FN Sweep turning(real angle) const {
    Sweep result = *this;
    if (angle == 0 || corner_count == 0) return result;
    const Vec half = direction(0.5 * angle);
    result.heading = rotate(heading, half);
    result.swing = fabs(angle) >= 2.0 * PI ? Vec{-1, 0} : Vec{half.x, fabs(half.y)};
    return result;
  }
};

FN bool has_corners(const Sim& s, i64 i) { return s.any_footprint && s.model.corner_count[i] > 0; }

// An agent's body at rest in this pose.
FN Sweep body_at(const Sim& s, i64 i, Vec centre, Vec heading) {
  const int count = has_corners(s, i) ? int(s.model.corner_count[i]) : 0;
  const real* corners = count ? s.corners + 2 * s.model.first_corner[i] : nullptr;
  return {centre, {0, heading, {1, 0}},           heading, {1, 0}, corners,
          count,  count ? 0.0 : s.model.radius[i]};
}

FN Sweep moved_by(const Sweep& body, Vec way) {
  return body.moving(unit_or(way, length(way), {1, 0}), length(way));
}

// A segment is what a point sweeps, and with a radius what a disc does.
FN Sweep sweep_of(Segment segment, real radius = 0) {
  const real size = length(segment.b - segment.a);
  const Vec along = unit_or(segment.b - segment.a, size, {1, 0});
  return {segment.a, {size, along, {1, 0}}, along, {1, 0}, nullptr, 0, radius};
}

// The line with the most clearance between two sweeps; its normal points from a to b. The clearance
// is that across the line that is returned, however early the search ends. It ends once the
// clearance is known to be above `enough`, or below `too_little`.
NOINLINE_FN SeparatingLine line_between(const Sweep& a, const Sweep& b, real enough = INF,
                                        real too_little = -INF) {
  const real radii = a.radius + b.radius;
  const auto extreme = [&](Vec n) { return b.extreme(-n) - a.extreme(n); };
  Vec n = unit_or(b.start - a.start, length(b.start - a.start), {1, 0});
  Vec nearest = extreme(n);
  Segment edge = {nearest, nearest};
  SeparatingLine best = {n, dot(nearest, n) - radii};
  for (int round = 0; round < 24 && best.clearance <= enough; ++round) {
    const real distance = length(nearest);
    if (distance < 1e-12 || distance - radii < too_little) break;
    n = nearest * (1.0 / distance);
    const Vec point = extreme(n);
    if (dot(point, n) - radii > best.clearance) best = {n, dot(point, n) - radii};
    if (distance - radii - best.clearance < 1e-8) break;
    const Vec by_a = vector_to({edge.a, point}, {0, 0}), by_b = vector_to({edge.b, point}, {0, 0});
    const bool keep_a = length2(by_a) <= length2(by_b);
    if (length2(keep_a ? by_a : by_b) >= length2(nearest)) break;
    nearest = keep_a ? by_a : by_b, edge = {keep_a ? edge.a : edge.b, point};
  }
  return best;
}

FN bool clear_by(const Sweep& a, const Sweep& b, real gap) {
  return line_between(a, b, gap, gap).clearance >= gap;
}
