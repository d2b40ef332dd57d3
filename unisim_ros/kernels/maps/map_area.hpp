// The rectangle that the map covers. Suggestions and routes treat its edges as walls for an agent
// that is on the map, unless its goal is not.
#pragma once
#include "maps/walls.hpp"

// How far a point is from the nearest edge; below 0 outside.
FN real depth_in(const MapArea& area, Vec p) {
  const Vec from = p - Vec{area.x, area.y}, axis = {area.cos, area.sin};
  const real u = dot(axis, from), v = cross(axis, from);
  return min_of(min_of(u, area.width - u), min_of(v, area.height - v));
}

FN bool on_map(const Sim& s, Vec p) { return s.map_area.width > 0 && depth_in(s.map_area, p) >= 0; }

FN Vec goal_of(const Sim& s, i64 i) { return {s.commands.goal_x[i], s.commands.goal_y[i]}; }

// Half the width of a gap that the body just fits, going straight.
FN real routing_radius(const Sim& s, i64 i) {
  return s.any_footprint && s.model.half_width[i] > 0 ? s.model.half_width[i] : s.model.radius[i];
}

FN bool keeps_to_map(const Sim& s, Vec p, Vec goal) {
  return on_map(s, p) && (goal.x != goal.x || on_map(s, goal));
}

// Calls visit(edge) for each edge that holds agent i and is within `reach` of p. For a goal near an
// edge they stand back, nearly as far as keeps its centre on the map.
template <class Visit>
FN void visit_map_edges(const Sim& s, i64 i, Vec p, real reach, Visit visit) {
  const MapArea& area = s.map_area;
  if (!s.any_wall || area.width == 0 || depth_in(area, p) > reach) return;
  const Vec goal = goal_of(s, i), axis = {area.cos, area.sin};
  if (!keeps_to_map(s, position(s.now, i), goal)) return;
  const real lack = goal.x == goal.x ? s.model.radius[i] + s.margin - depth_in(area, goal) : 0.0;
  const real back = clamp(lack, 0.0, 0.95 * routing_radius(s, i));
  const auto corner = [&](int k) {
    const Vec local = {k == 1 || k == 2 ? area.width + back : -back,
                       k == 2 || k == 3 ? area.height + back : -back};
    return Vec{area.x, area.y} + rotate(local, axis);
  };
  for (int k = 0; k < 4; ++k)
    if (const Segment edge = {corner(k), corner(k + 1)};
        length2(vector_to(edge, p)) <= reach * reach)
      visit(edge);
}
