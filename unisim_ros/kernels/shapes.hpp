// Discs, convex footprints and wall segments on their way through a step, and the gap between two.
#pragma once
#include "heights.hpp"
#include "maps/walls.hpp"

constexpr int MAX_CORNERS = 16;

// Time runs from 0 to 1. A footprint turns only until the knee.
struct Mover {
  Vec start, first, second;
  real knee, stop;
  real theta, turn;
  real radius;
  const real* corners;
  int corner_count;  // 0: a disc; 2: a wall, whose corners are in the world's frame
  Span span = {0, 0, false};
  real rise = 0, second_rise = 0;  // the vertical parts of `first` and `second`

  FN bool is_disc() const { return corner_count == 0; }
  FN bool is_wall() const { return corner_count == 2; }
  FN Segment segment() const { return {{corners[0], corners[1]}, {corners[2], corners[3]}}; }
  FN Vec at(real t) const { return start + first * least(t, knee) + second * (clamp(t, knee, stop) - knee); }
  FN real z_at(real t) const { return span.z + rise * least(t, knee) + second_rise * (clamp(t, knee, stop) - knee); }
  // These three hold just after t.
  FN real climb(real t) const { return t < knee || knee == 1 ? rise : t < stop ? second_rise : 0.0; }
  FN Vec velocity(real t) const { return t < knee || knee == 1 ? first : t < stop ? second : Vec{0, 0}; }
  FN real spin(real t) const { return corner_count > 2 && (t < knee || knee == 1) ? turn : 0.0; }
  FN Vec velocity_of(Vec point, real t) const { return velocity(t) + left_of(point - at(t)) * spin(t); }
  FN real next_change(real t) const { return t < knee ? knee : t < stop ? stop : 1.0; }
};

FN Mover straight_mover(const Sim& s, const State& from, i64 row, Vec move) {
  const int count = s.any_footprint ? int(s.model.corner_count[row]) : 0;
  const real* corners = count ? s.corners + 2 * s.model.first_corner[row] : nullptr;
  return {position(from, row), move, {0, 0}, 1, 1, from.theta[row], 0, s.model.radius[row], corners, count,
          span_of(s, from, row)};
}

FN Mover agent_mover(const Sim& s, i64 row) {
  const Path& path = s.paths[row];
  Mover mover = straight_mover(s, s.now, row, {path.dx, path.dy});
  mover.second = {path.slide_x, path.slide_y};
  mover.knee = path.knee, mover.stop = path.stop, mover.turn = path.turn;
  if (s.any_motion) mover.rise = path.dz, mover.second_rise = path.slide_z;
  return mover;
}

FN Mover wall_mover(const Sim& s, i64 k) { return {{0, 0}, {0, 0}, {0, 0}, 1, 1, 0, 0, 0, s.walls.ends + 4 * k, 2}; }

struct Gap {
  real size;  // below 0: the depth of the overlap
  Vec normal;  // from the first shape to the second
  Vec point;   // midway between their surfaces
  real up = 0;  // the normal's vertical part
};

FN Gap gap_of_discs(Vec a, real radius_a, Vec apart, real radius_b) {
  const real distance = length(apart), size = distance - (radius_a + radius_b);
  const Vec normal = unit_or(apart, distance, {1, 0});
  return {size, normal, a + normal * (radius_a + 0.5 * size)};
}

// A shape's corners at one time, relative to `origin`. A disc is one corner with a radius.
struct Outline {
  Vec corner[MAX_CORNERS];
  int count;
  real radius;

  FN Outline(const Mover& mover, real t, Vec origin)
      : count(most(mover.corner_count, 1)), radius(mover.is_disc() ? mover.radius : 0.0) {
    const Vec centre = mover.at(t) - origin;
    const Vec heading = count > 2 ? direction(mover.theta + mover.turn * least(t, mover.knee)) : Vec{1, 0};
    corner[0] = centre;
    for (int k = 0; k < mover.corner_count; ++k)
      corner[k] = centre + rotate({mover.corners[2 * k], mover.corners[2 * k + 1]}, heading);
  }
  FN Segment edge(int k) const { return {corner[k], corner[k + 1 < count ? k + 1 : 0]}; }
};

// The edge of `a` that `b` lies farthest outside, and the corner of `b` that is nearest to it.
struct EdgeGap {
  Gap gap;
  bool beside;  // the corner is not beyond the edge's ends, so no two points are nearer
};
FN EdgeGap best_edge(const Outline& a, const Outline& b) {
  EdgeGap best = {{-INF, {1, 0}, {0, 0}}, false};
  for (int k = 0; k < a.count && a.count > 1; ++k) {
    const Segment edge = a.edge(k);
    const real size = length(edge.b - edge.a);
    const Vec along = unit_or(edge.b - edge.a, size, {0, 1}), outward = -left_of(along);
    real height = INF;
    int nearest = 0;
    for (int j = 0; j < b.count; ++j) {
      const real above = dot(b.corner[j] - edge.a, outward);
      nearest = above < height ? j : nearest, height = least(height, above);
    }
    if (height <= best.gap.size) continue;
    const real ahead = dot(b.corner[nearest] - edge.a, along);
    best = {{height, outward, b.corner[nearest] - outward * (0.5 * height)}, ahead >= 0 && ahead <= size};
  }
  return best;
}

// The corner of `b` that is nearest to an edge of `a`.
FN Gap best_corner(const Outline& a, const Outline& b) {
  real best = INF;
  Vec way = {0, 0}, from = {0, 0};
  for (int k = 0; k < a.count; ++k)
    for (int j = 0; j < b.count; ++j) {
      const Vec to_edge = way_to(a.edge(k), b.corner[j]);
      if (length2(to_edge) < best) best = length2(to_edge), way = to_edge, from = b.corner[j];
    }
  return {sqrt(best), unit_or(-way, sqrt(best), {1, 0}), from + way * 0.5};
}

FN Gap reversed(Gap gap) { return {gap.size, -gap.normal, gap.point}; }

RARE_FN Gap gap_of_outlines(const Mover& first, const Mover& second, real t) {
  const Outline a(first, t, first.start), b(second, t, first.start);
  const EdgeGap from_a = best_edge(a, b), from_b = best_edge(b, a);
  const bool by_b = from_b.gap.size > from_a.gap.size;
  Gap gap = by_b ? reversed(from_b.gap) : from_a.gap;
  if (gap.size > 0 && !(by_b ? from_b : from_a).beside) {
    const Gap to_b = best_corner(a, b), to_a = reversed(best_corner(b, a));
    gap = to_a.size < to_b.size ? to_a : to_b;
  }
  const Vec point = first.start + gap.point + gap.normal * (0.5 * (a.radius - b.radius));
  return {gap.size - a.radius - b.radius, gap.normal, point};
}

// Only the second of two movers may be a wall, here and below.
FN Gap level_gap(const Mover& a, const Mover& b, real t) {
  if (a.is_disc() && b.is_disc()) return gap_of_discs(a.at(t), a.radius, b.at(t) - a.at(t), b.radius);
  if (a.is_disc() && b.is_wall()) return gap_of_discs(a.at(t), a.radius, way_to(b.segment(), a.at(t)), 0);
  return gap_of_outlines(a, b, t);
}

// Their heights count. A wall has no top and no bottom.
FN bool layered(const Mover& a, const Mover& b) { return (a.span.given || b.span.given) && !b.is_wall(); }
FN Headroom headroom_at(const Mover& a, const Mover& b, real t) {
  return headroom(a.z_at(t), a.span.tall, b.z_at(t), b.span.tall);
}

// Between two upright prisms, of which `gap` is the view from above.
FN Gap with_headroom(Gap gap, Headroom room) {
  if (room.size <= least(gap.size, 0.0)) return gap;
  if (gap.size <= 0) return {room.size, {0, 0}, gap.point, room.up};
  const real size = most(length({gap.size, room.size}), 1e-150);
  return {size, gap.normal * (gap.size / size), gap.point, room.up * room.size / size};
}

FN Gap gap_at(const Mover& a, const Mover& b, real t) {
  const Gap gap = level_gap(a, b, t);
  return layered(a, b) ? with_headroom(gap, headroom_at(a, b, t)) : gap;
}
