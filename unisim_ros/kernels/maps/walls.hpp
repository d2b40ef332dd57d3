// Queries on the uniform grid of wall segments: those near a point, and those along a line.
// Routes see the walls and the keep-outs, bodies and sensors see the walls and the closed doors,
// and avoidance sees all three.
#pragma once
#include "maps/zones.hpp"

// The flag lets a GPU drop the code behind this test.
FN bool has_walls(const Sim& s) { return s.any_wall && s.walls.count > 0; }

struct Segment {
  Vec a, b;
};

FN Segment wall_at(const Sim& s, i64 k) {
  const real* ends = s.walls.ends + 4 * k;
  return {{ends[0], ends[1]}, {ends[2], ends[3]}};
}

// From p to the nearest point of the segment.
FN Vec vector_to(Segment segment, Vec p) {
  const Vec along = segment.b - segment.a, from = p - segment.a;
  const real ahead = dot(from, along), size = length2(along);
  if (ahead <= 0) return -from;
  if (ahead >= size) return segment.b - p;
  return left_of(along) * (cross(from, along) / size);
}

// The cell, of so many in a line, that holds a place given in cells; or else the nearest.
FN i64 cell_at(real place, i64 cells) { return i64(clamp(place, 0.0, real(cells - 1))); }

constexpr i64 NO_WORLD = -1;  // in which all doors are open

// Which segments count for a query from p. A body inside a keep-out sees no fence, so it gets out.
struct WallView {
  Vec p;
  i64 world;
  bool fences;
  bool asked = false;  // whether p is inside

  FN bool shows(const Sim& s, i64 k) {
    const Walls& walls = s.walls;
    if (!s.any_zones || k < walls.first_door) return true;
    if (k < walls.first_fence)
      return world != NO_WORLD && door_closed(s, world, k - walls.first_door);
    if (!fences || k >= walls.end_fence) return false;
    if (walls.fences != FROM_OUTSIDE) return walls.fences == FROM_BOTH_SIDES;
    if (!asked) asked = true, fences = !in_keep_out(s, p);
    return fences;
  }
};

// Calls visit(k, way) once for each segment k within `reach` of p, in an order that depends on p
// and the walls alone. `way` leads from p to the segment's nearest point.
template <class Visit>
FN void visit_segments(const Sim& s, WallView view, real reach, Visit visit) {
  const Vec p = view.p;
  const Walls& walls = s.walls;
  if (!has_walls(s)) return;
  const real scale = 1.0 / walls.cell;
  const auto column_of = [&](real x) { return cell_at((x - walls.x) * scale, walls.columns); };
  const auto row_of = [&](real y) { return cell_at((y - walls.y) * scale, walls.rows); };
  const i64 left = column_of(p.x - reach);
  const i64 right = column_of(p.x + reach);
  const i64 top = row_of(p.y + reach);
  for (i64 row = row_of(p.y - reach); row <= top; ++row) {
    const i32* first = walls.first + row * walls.columns;
    if (first[left] == first[right + 1]) continue;
    for (i64 column = left; column <= right; ++column) {
      for (i64 at = first[column]; at < first[column + 1]; ++at) {
        const Vec way = vector_to(wall_at(s, walls.listed[at]), p);
        if (length2(way) > reach * reach) continue;
        // Of the cells that list a segment, the one with its nearest point reports it.
        if (column_of(p.x + way.x) == column && row_of(p.y + way.y) == row &&
            view.shows(s, walls.listed[at]))
          visit(i64(walls.listed[at]), way);
      }
    }
  }
}

// Those that routes see.
template <class Visit>
FN void visit_walls(const Sim& s, Vec p, real reach, Visit visit) {
  visit_segments(s, {p, NO_WORLD, true}, reach, visit);
}

FN i64 world_for_doors(const Sim& s, i64 row) {
  return s.any_zones ? s.model.world[row] : NO_WORLD;
}

// Those that the agent in this row can touch.
template <class Visit>
FN void visit_solids(const Sim& s, i64 row, Vec p, real reach, Visit visit) {
  visit_segments(s, {p, world_for_doors(s, row), false}, reach, visit);
}

// Those that it avoids. The safety filter only prevents contacts, so it passes into a keep-out.
template <class Visit>
FN void visit_barriers(const Sim& s, i64 row, Vec p, real reach, Visit visit) {
  const bool fences = s.any_zones && s.model.driver[row] != FILTER;
  visit_segments(s, {p, world_for_doors(s, row), fences}, reach, visit);
}

// The first door whose line the way from p to q crosses, within `radius` of its ends; or -1. With a
// world, only the doors that are closed there count.
NOINLINE_FN i64 door_between(const Sim& s, i64 world, Vec p, Vec q, real radius) {
  for (i64 k = s.walls.first_door; k < s.walls.first_fence; ++k) {
    const Segment door = wall_at(s, k);
    const Vec along = door.b - door.a;
    const real from = cross(along, p - door.a), to = cross(along, q - door.a);
    if ((from > 0) == (to > 0)) continue;
    if (world != NO_WORLD && !door_closed(s, world, k - s.walls.first_door)) continue;
    const real size = length(along);
    const real place = dot(along, p + (q - p) * (from / (from - to)) - door.a) / size;
    if (place > -radius && place < size + radius) return k - s.walls.first_door;
  }
  return -1;
}

// Calls visit(segment) at least once for each segment that routes see within `reach` of the line
// from p to q, and for some others, until it returns false. The segment is relative to p.
template <class Visit>
FN void visit_walls_along(const Sim& s, Vec p, Vec q, real reach, Visit visit) {
  if (!has_walls(s)) return;
  const Walls& walls = s.walls;
  const real scale = 1.0 / walls.cell, wide = reach * scale + 1e-6;
  const Vec start = (p - Vec{walls.x, walls.y}) * scale, way = (q - p) * scale;
  WallView view = {p, NO_WORLD, true};
  const bool level = fabs(way.y) < 1e-6;
  const real per_row = level ? 0.0 : 1.0 / way.y;
  const i64 step = way.y < 0 ? -1 : 1, last = cell_at(start.y + way.y + wide * step, walls.rows);
  for (i64 row = cell_at(start.y - wide * step, walls.rows); row != last + step; row += step) {
    const real bottom = row > 0 ? real(row) - wide : -INF;
    const real top = row < walls.rows - 1 ? real(row + 1) + wide : INF;
    const real a = level ? 0.0 : way.x * clamp((bottom - start.y) * per_row, 0.0, 1.0);
    const real b = level ? way.x : way.x * clamp((top - start.y) * per_row, 0.0, 1.0);
    const i32* first = walls.first + row * walls.columns;
    const i64 end = first[cell_at(start.x + max_of(a, b) + wide, walls.columns) + 1];
    for (i64 at = first[cell_at(start.x + min_of(a, b) - wide, walls.columns)]; at < end; ++at) {
      if (!view.shows(s, walls.listed[at])) continue;
      const Segment wall = wall_at(s, walls.listed[at]);
      if (!visit(Segment{wall.a - p, wall.b - p})) return;
    }
  }
}
