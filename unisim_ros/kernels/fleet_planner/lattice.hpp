// The bulk of a graph: a lattice that is turned to the walls, and whose lines are spaced unevenly
// so that they run down the aisles.
#pragma once
#include "fleet_planner/graph.hpp"

namespace fleet {

constexpr real MAX_LATTICE_NODES = 400000;
constexpr real LATTICE_SLACK = 0.08;  // radii; tighter places are left to passages.hpp

// The unit vector along which most walls line up. It goes by points on them, since the walls of a
// map are steps along its pixels, however the building lies.
inline Vec main_axis(const Sim& s, real radius) {
  constexpr real SAMPLES = 6000, BINS = 8192;
  real total = 0;
  Segment longest = {{0, 0}, {0, 0}};
  Box box;
  for (i64 k = 0; k < s.walls.count; ++k) {
    const Segment wall = wall_at(s, k);
    total += distance(wall.a, wall.b), box.add(wall.a), box.add(wall.b);
    if (distance(wall.a, wall.b) > distance(longest.a, longest.b)) longest = wall;
  }
  if (total == 0) return {1, 0};
  List<Vec> samples;
  real next = 0;
  const real spacing = max_of(total / SAMPLES, 0.1 * radius);
  for (i64 k = 0; k < s.walls.count; ++k) {
    const Segment wall = wall_at(s, k);
    const real size = distance(wall.a, wall.b);
    for (; next < size; next += spacing)
      samples.push_back(wall.a - box.low + toward(wall.a, wall.b) * next);
    next -= size;
  }
  const real span = length(box.size()), bin = max_of(0.5 * radius, 2.0 * span / BINS);
  const auto sharpness = [&](Vec axis) {
    i64 sum = 0;
    for (const Vec along : {axis, left_of(axis)}) {
      List<i32> counts(size_t(2.0 * span / bin) + 2);
      for (const Vec p : samples) sum += counts[size_t(max_of(dot(p, along) + span, 0.0) / bin)]++;
    }
    return real(sum);
  };
  Vec best = toward(longest.a, longest.b);
  real most = 1.15 * sharpness(best);
  for (int k = 0; k < 180; ++k)
    if (const real found = sharpness(direction(k * PI / 360)); found > most)
      most = found, best = direction(k * PI / 360);
  while (best.x <= 0 || best.y < 0) best = left_of(best);
  return best;
}

// Where the lines along `along` are to lie, measured along `across`. `box` is in those two
// directions. A line scores for each free place on it, and most for those in a narrow aisle.
inline List<real> fitted_lines(const Graph& graph, Vec across, Vec along, const Box& box) {
  constexpr int STEPS = 16, MOST_SECTIONS = 160;
  const Size size = graph.size;
  const real step = graph.pitch / STEPS, least = size.radius * (1.0 + LATTICE_SLACK);
  const i64 places = i64(box.size().x / step) + 1;
  const int sections = int(clamp(box.size().y / size.radius, 1.0, real(MOST_SECTIONS)));
  List<real> score(places, 1e-3), room(places);
  for (int section = 0; section < sections && graph.s.walls.count; ++section) {
    const real share = (section + Random(0, 0, 0, 0, 0, 0).uniform(section)) / sections;
    const Vec start = across * box.low.x + along * (box.low.y + share * box.size().y);
    for (i64 k = 0; k < places; ++k)
      room[k] = wall_distance(graph.s, start + across * (real(k) * step), 1.25 * size.ample());
    for (i64 begin = 0, end; begin < places; begin = end + 1) {
      for (end = begin; end < places && room[end] >= least;) ++end;
      const real lanes = real((end - begin) / STEPS + 1);
      for (i64 k = begin; k < end; ++k) {
        const real ease = (min_of(room[k], size.ample()) - least) / (size.ample() - least);
        score[k] += (0.5 + 0.5 * ease + 0.02 * room[k] / size.radius) / (lanes * sections);
      }
    }
  }
  // The best choice of places at least a pitch apart, with a slight liking for even gaps.
  List<real> best(score);
  List<i64> before(places, -1);
  i64 last = places - 1;
  for (i64 k = 0; k < places; ++k) {
    for (i64 j = max_of(k - 3 * STEPS, 0LL); j <= k - STEPS; ++j) {
      const real total = best[j] + score[k] - 1e-7 * square(real(k - j - STEPS));
      if (total > best[k]) best[k] = total, before[k] = j;
    }
  }
  for (i64 k = max_of(places - STEPS, 0LL); k < places; ++k)
    if (best[k] > best[last]) last = k;
  List<real> lines;
  for (i64 k = last; k >= 0; k = before[k]) lines.push_back(box.low.x + real(k) * step);
  std::reverse(lines.begin(), lines.end());
  return lines;
}

// `u` is the direction of its rows.
inline void add_lattice(Graph& graph, Vec u) {
  const Size size = graph.size;
  const Vec v = left_of(u);
  const Box& area = graph.area;
  Box turned;
  for (const Vec p : {area.low, area.high, {area.low.x, area.high.y}, {area.high.x, area.low.y}})
    turned.add({dot(p, u), dot(p, v)});
  const Vec span = turned.size();
  graph.pitch = max_of(max_of(graph.pitch, sqrt(span.x * span.y / MAX_LATTICE_NODES)),
                       (span.x + span.y) / 20000.0);
  graph.grid.clear(graph.pitch, i64(0.25 * span.x * span.y / square(graph.pitch)));
  const List<real> xs = fitted_lines(graph, u, v, turned);
  const List<real> ys =
      fitted_lines(graph, v, u, {{turned.low.y, turned.low.x}, {turned.high.y, turned.high.x}});
  const real least = max_of(LATTICE_SLACK * size.radius, WALL_GAP);
  const i32 columns = size_of(xs);
  List<i32> below(columns, -1), row(columns);
  for (i32 j = 0; j < size_of(ys); ++j, below.swap(row))
    for (i32 i = 0; i < columns; ++i) {
      const Vec p = u * xs[i] + v * ys[j];
      const bool free =
          graph.may_hold_node(p) && wall_distance(graph.s, p, size.ample()) >= size.radius + least;
      const i32 n = row[i] = free ? graph.add_node(p) : -1;
      if (!free) continue;
      const auto join = [&](i32 other, bool outward, bool inward) {
        if (other < 0) return;
        const size_t own = graph.edges[n].size(), others = graph.edges[other].size();
        graph.link(n, other, least);
        if (graph.edges[n].size() > own) graph.edges[n].back().unruly = !outward;
        if (graph.edges[other].size() > others) graph.edges[other].back().unruly = !inward;
      };
      // The lines take turns in their direction.
      join(i ? row[i - 1] : -1, j % 2 == 0, j % 2 == 1);
      join(i ? below[i - 1] : -1, false, false);
      join(below[i], i % 2 == 0, i % 2 == 1);
      join(i + 1 < columns ? below[i + 1] : -1, false, false);
    }
}

}  // namespace fleet
