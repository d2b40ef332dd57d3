// The shapes of the narrow phase, and the signed distance (the gap) between two of them. A swept
// shape is a disc, a convex footprint or a wall segment, together with its motion through one step.
#pragma once
#include "core/heights.hpp"
#include "maps/walls.hpp"

constexpr int MAX_CORNERS = 16;
constexpr bool MAY_HAVE_FOOTPRINTS = CONSTANT_OR(any_footprint, 1);
constexpr bool MAY_HAVE_HEIGHTS = CONSTANT_OR(any_motion, 1);

// Time runs from 0 to 1. It moves at the velocity `first` until `slide_start`, and at `second` from
// then until `stop`. A footprint turns only in the first part.
struct SweptShape {
  Vec start, first, second;
  real slide_start, stop;
  real theta, turn;
  real radius;
  const real* corners;
  int corner_count;  // 0: a disc; 2: a wall, whose corners are in the world's frame
  HeightRange heights = {0, 0, false};
  real rise = 0, second_rise = 0;  // the vertical parts of `first` and `second`

  FN bool is_disc() const { return corner_count == 0; }
  FN bool is_wall() const { return corner_count == 2; }
  FN Segment segment() const { return {{corners[0], corners[1]}, {corners[2], corners[3]}}; }
  FN Vec at(real t) const {
    return start + first * min_of(t, slide_start) +
           second * (clamp(t, slide_start, stop) - slide_start);
  }
  FN real z_at(real t) const {
    return heights.z + rise * min_of(t, slide_start) +
           second_rise * (clamp(t, slide_start, stop) - slide_start);
  }
  // These three hold just after t.
  FN real climb(real t) const {
    return t < slide_start || slide_start == 1 ? rise : t < stop ? second_rise : 0.0;
  }
  FN Vec velocity(real t) const {
    return t < slide_start || slide_start == 1 ? first : t < stop ? second : Vec{0, 0};
  }
  FN real spin(real t) const {
    return MAY_HAVE_FOOTPRINTS && corner_count > 2 && (t < slide_start || slide_start == 1) ? turn
                                                                                            : 0.0;
  }
  FN Vec velocity_of(Vec point, real t) const {
    return velocity(t) + left_of(point - at(t)) * spin(t);
  }
  FN real next_change(real t) const {
    return t < slide_start ? slide_start : t < stop ? stop : 1.0;
  }
};

FN SweptShape straight_shape(const Sim& s, const State& from, i64 row, Vec move) {
  const int count = s.any_footprint ? int(s.model.corner_count[row]) : 0;
  const real* corners = count ? s.corners + 2 * s.model.first_corner[row] : nullptr;
  return {position(from, row),
          move,
          {0, 0},
          1,
          1,
          from.theta[row],
          0,
          s.model.radius[row],
          corners,
          count,
          height_range(s, from, row)};
}

FN SweptShape agent_shape(const Sim& s, i64 row) {
  const Path& path = s.paths[row];
  SweptShape shape = straight_shape(s, s.now, row, {path.dx, path.dy});
  shape.second = {path.slide_x, path.slide_y};
  shape.slide_start = path.slide_start, shape.stop = path.stop, shape.turn = path.turn;
  if (s.any_motion) shape.rise = path.dz, shape.second_rise = path.slide_z;
  return shape;
}

FN SweptShape wall_shape(const Sim& s, i64 k) {
  return {{0, 0}, {0, 0}, {0, 0}, 1, 1, 0, 0, 0, s.walls.ends + 4 * k, 2};
}

struct Gap {
  real size;    // below 0: the depth of the overlap
  Vec normal;   // from the first shape to the second
  Vec point;    // midway between their surfaces
  real up = 0;  // the normal's vertical part
};

FN Gap gap_of_discs(Vec a, real radius_a, Vec apart, real radius_b) {
  const real distance = length(apart), size = distance - (radius_a + radius_b);
  const Vec normal = unit_or(apart, distance, {1, 0});
  return {size, normal, a + normal * (radius_a + 0.5 * size)};
}

// A shape's corners at one time, relative to `origin`. A disc is one corner with a radius.
struct Polygon {
  Vec corner[MAX_CORNERS];
  int count;
  real radius;

  FN Polygon(const SweptShape& shape, real t, Vec origin)
      : count(max_of(shape.corner_count, 1)), radius(shape.is_disc() ? shape.radius : 0.0) {
    const Vec centre = shape.at(t) - origin;
    const Vec heading =
        count > 2 ? direction(shape.theta + shape.turn * min_of(t, shape.slide_start)) : Vec{1, 0};
    corner[0] = centre;
    for (int k = 0; k < shape.corner_count; ++k)
      corner[k] = centre + rotate({shape.corners[2 * k], shape.corners[2 * k + 1]}, heading);
  }
  FN Segment edge(int k) const { return {corner[k], corner[k + 1 < count ? k + 1 : 0]}; }
};

// The edge of `a` that `b` lies farthest outside, and the corner of `b` that is nearest to it.
struct EdgeGap {
  Gap gap;
  bool beside;  // the corner is not beyond the edge's ends, so no two points are nearer
};
FN EdgeGap best_edge(const Polygon& a, const Polygon& b) {
  EdgeGap best = {{-INF, {1, 0}, {0, 0}}, false};
  for (int k = 0; k < a.count && a.count > 1; ++k) {
    const Segment edge = a.edge(k);
    const real size = length(edge.b - edge.a);
    const Vec along = unit_or(edge.b - edge.a, size, {0, 1}), outward = -left_of(along);
    real height = INF;
    int nearest = 0;
    for (int j = 0; j < b.count; ++j) {
      const real above = dot(b.corner[j] - edge.a, outward);
      nearest = above < height ? j : nearest, height = min_of(height, above);
    }
    if (height <= best.gap.size) continue;
    const real ahead = dot(b.corner[nearest] - edge.a, along);
    best = {{height, outward, b.corner[nearest] - outward * (0.5 * height)},
            ahead >= 0 && ahead <= size};
  }
  return best;
}

// The corner of `b` that is nearest to an edge of `a`.
FN Gap best_corner(const Polygon& a, const Polygon& b) {
  real best = INF;
  Vec way = {0, 0}, from = {0, 0};
  for (int k = 0; k < a.count; ++k)
    for (int j = 0; j < b.count; ++j) {
      const Vec to_edge = vector_to(a.edge(k), b.corner[j]);
      if (length2(to_edge) < best) best = length2(to_edge), way = to_edge, from = b.corner[j];
    }
  return {sqrt(best), unit_or(-way, sqrt(best), {1, 0}), from + way * 0.5};
}

FN Gap reversed(Gap gap) { return {gap.size, -gap.normal, gap.point}; }

NOINLINE_FN Gap gap_of_polygons(const SweptShape& first, const SweptShape& second, real t) {
  const Polygon a(first, t, first.start), b(second, t, first.start);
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

// The gap as seen from above. Here and below, only the second of two shapes may be a wall.
FN Gap planar_gap(const SweptShape& a, const SweptShape& b, real t) {
  if (a.is_disc() && b.is_disc())
    return gap_of_discs(a.at(t), a.radius, b.at(t) - a.at(t), b.radius);
  if (!MAY_HAVE_FOOTPRINTS || (a.is_disc() && b.is_wall()))
    return gap_of_discs(a.at(t), a.radius, vector_to(b.segment(), a.at(t)), 0);
  return gap_of_polygons(a, b, t);
}

// Whether their heights matter. A wall has no top and no bottom.
FN bool use_heights(const SweptShape& a, const SweptShape& b) {
  return MAY_HAVE_HEIGHTS && (a.heights.given || b.heights.given) && !b.is_wall();
}
FN VerticalGap vertical_gap_at(const SweptShape& a, const SweptShape& b, real t) {
  return vertical_gap(a.z_at(t), a.heights.tall, b.z_at(t), b.heights.tall);
}

// The gap between two upright prisms, given the `gap` that is seen from above.
FN Gap with_vertical_gap(Gap gap, VerticalGap vertical) {
  if (vertical.size <= min_of(gap.size, 0.0)) return gap;
  if (gap.size <= 0) return {vertical.size, {0, 0}, gap.point, vertical.up};
  const real size = max_of(length({gap.size, vertical.size}), 1e-150);
  return {size, gap.normal * (gap.size / size), gap.point, vertical.up * vertical.size / size};
}

FN Gap gap_at(const SweptShape& a, const SweptShape& b, real t) {
  const Gap gap = planar_gap(a, b, t);
  return use_heights(a, b) ? with_vertical_gap(gap, vertical_gap_at(a, b, t)) : gap;
}
