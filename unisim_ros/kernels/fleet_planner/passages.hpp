// Adds to a lattice what it has missed: doors, slanted aisles and nooks.
//
// A fine mesh covers the floor near walls. Its points are pushed away from them, so in a narrow
// place they line up exactly in the middle. Each point belongs to the nearest node. One that is far
// from all becomes a node, and two nodes whose regions touch are joined along the mesh unless the
// graph has a way between them that is about as short.
#pragma once
#include "fleet_planner/graph.hpp"

namespace fleet {

struct Spot {
  Vec p;
  real room;  // to the nearest wall
};

// Moves a point straight away from the nearest wall, until it has `wanted` room or another wall is
// as near.
inline Spot pushed_from_walls(const Sim& s, Vec p, real wanted) {
  Vec nearest = {wanted, 0};
  visit_walls(s, p, wanted, [&](i64, Vec way) {
    if (length2(way) < length2(nearest)) nearest = way;
  });
  const real room = length(nearest);
  if (room >= wanted || room < TINY) return {p, room};
  const Vec away = nearest * (-1.0 / room);
  real shift = wanted - room;
  visit_walls(s, p + away * shift, wanted, [&](i64 k, Vec) {
    const auto fits = [&](real t) {
      return distance2(wall_at(s, k), p + away * t) >= square(room + t - TINY);
    };
    if (fits(shift)) return;
    real low = 0;
    for (int round = 0; round < 12; ++round) {
      const real middle = 0.5 * (low + shift);
      (fits(middle) ? low : shift) = middle;
    }
    shift = low;
  });
  return {p + away * shift, room + shift};
}

// Points in square tiles, which exist only near walls.
class Mesh {
 public:
  static constexpr int TILE = 8;
  struct Point {
    Vec p;
    float room;
    i32 column, row;
    i32 links;  // a bit for each of the eight neighbours that it can reach
  };
  List<Point> points;

  // For bodies that need `radius` of room.
  Mesh(const Graph& graph, real radius) : graph_(graph), radius_(radius), step_(0.5 * radius) {
    while (!choose_tiles()) step_ *= 1.5;
    for (i64 tile = 0; tile < i64(tiles_.size()); ++tile)
      if (tiles_[tile] >= 0) fill(tile % columns_ * TILE, tile / columns_ * TILE);
    for (i32 k = 0; k < size_of(points); ++k)
      for (int side = 0; side < 4; ++side)
        if (const i32 other = beside(k, side); other >= 0 && joins(points[k], points[other]))
          points[k].links |= 1 << side, points[other].links |= 16 << side;
  }

  template <class Visit>
  void visit_links(i32 k, Visit visit) const {
    for (int side = 0; side < 8; ++side)
      if (points[k].links >> side & 1) visit(beside(k, side));
  }

  template <class Visit>
  void visit_around(Vec p, Visit visit) const {
    const Vec at = (p - graph_.area.low) * (1.0 / step_);
    for (int k = 0; k < 16; ++k)
      if (const i32 found =
              point_at(floor_to_int(at.x) - 1 + k % 4, floor_to_int(at.y) - 1 + k / 4);
          found >= 0)
        visit(found);
  }

 private:
  static constexpr i64 MOST_TILES = 100000, MOST_PLACES = 4000000;

  Vec place(real column, real row) const { return graph_.area.low + Vec{column, row} * step_; }

  bool choose_tiles() {
    const Vec span = graph_.area.size() * (1.0 / (step_ * TILE));
    if ((span.x + 1) * (span.y + 1) > MOST_PLACES) return false;
    columns_ = i64(span.x) + 1, rows_ = i64(span.y) + 1;
    tiles_.assign(columns_ * rows_, -1);
    const real reach = 0.71 * TILE * step_ + radius_ + 1.5 * graph_.pitch;
    i32 used = 0;
    for (i64 tile = 0; tile < columns_ * rows_; ++tile) {
      const Vec centre = place((tile % columns_ + 0.5) * TILE, (tile / columns_ + 0.5) * TILE);
      if (wall_distance(graph_.s, centre, reach) < 0.999 * reach) tiles_[tile] = used++;
      if (used > MOST_TILES) return false;
    }
    return true;
  }

  void fill(i64 left, i64 bottom) {
    const real ample = radius_ * (1.0 + AMPLE_SLACK);
    for (int k = 0; k < TILE * TILE; ++k) {
      const i32 column = i32(left + k % TILE), row = i32(bottom + k / TILE);
      const Vec p = place(column, row);
      const real room = wall_distance(graph_.s, p, ample + 2.0 * step_);
      const Spot spot = room < ample && room > radius_ - 0.75 * step_
                            ? pushed_from_walls(graph_.s, p, ample)
                            : Spot{p, room};
      const bool free = spot.room >= radius_ + WALL_GAP && graph_.may_hold_node(spot.p);
      numbers_.push_back(free ? size_of(points) : -1);
      if (free) points.push_back({spot.p, float(spot.room), column, row, 0});
    }
  }

  i32 point_at(i64 column, i64 row) const {
    if (column < 0 || row < 0 || column >= columns_ * TILE || row >= rows_ * TILE) return -1;
    const i64 tile = tiles_[row / TILE * columns_ + column / TILE];
    return tile < 0 ? -1 : numbers_[(tile * TILE + row % TILE) * TILE + column % TILE];
  }

  i32 beside(i32 k, int side) const {
    constexpr int RIGHT[] = {1, 1, 0, -1, -1, -1, 0, 1}, UP[] = {0, 1, 1, 1, 0, -1, -1, -1};
    return point_at(points[k].column + RIGHT[side], points[k].row + UP[side]);
  }

  bool joins(const Point& a, const Point& b) const {
    const real needed = radius_ + WALL_GAP;
    if (square(min_of(a.room, b.room)) > needed * needed + 0.26 * length2(b.p - a.p)) return true;
    return wall_distance(graph_.s, {a.p, b.p}, 1.01 * needed, needed) >= needed &&
           wall_distance(graph_.s, {b.p, a.p}, 1.01 * needed, needed) >= needed;
  }

  const Graph& graph_;
  const real radius_;
  real step_;
  i64 columns_ = 0, rows_ = 0;
  List<i32> tiles_, numbers_;
};

// Whether the graph has a way from one node to another that is no longer than `limit`.
inline bool leads_within(const Graph& graph, i32 from, i32 to, real limit) {
  if (graph.edge(from, to)) return true;
  List<i32> closed;
  Frontier frontier;
  const auto beyond = [&](i32 n) { return distance(graph.points[n], graph.points[to]); };
  for (frontier.push(beyond(from), from); !frontier.empty() && closed.size() < 400;) {
    const auto [cost, n] = frontier.pop();
    if (n == to) return true;
    if (std::find(closed.begin(), closed.end(), n) != closed.end()) continue;
    closed.push_back(n);
    for (const Edge& e : graph.edges[n])
      if (const real total = cost - beyond(n) + e.length + beyond(e.to); total <= limit)
        frontier.push(total, e.to);
  }
  return false;
}

class Passages {
 public:
  explicit Passages(Graph& graph)
      : graph_(graph), mesh_(graph, graph.size.radius), labels_(mesh_.points.size()) {}

  void add() {
    for (i32 n = 0; n < graph_.count(); ++n)
      mesh_.visit_around(graph_.points[n], [&](i32 k) {
        const Segment leg = {graph_.points[n], mesh_.points[k].p};
        const real cost = distance(leg.a, leg.b), spare = mesh_.points[k].room - graph_.size.radius;
        if (cost < labels_[k].cost &&
            (cost + WALL_GAP < spare || graph_.slack_along(leg) >= WALL_GAP))
          reach(k, {float(cost), n, -1});
      });
    spread();
    for (i32 k = 0; k < size_of(labels_); ++k)
      if (labels_[k].node < 0 && mesh_.points[k].links) found_node_at(k), spread();
    for (const Border& border : borders()) {
      const i32 a = labels_[border.first].node, b = labels_[border.second].node;
      if (!leads_within(graph_, a, b, STRETCH * border.cost)) join(border);
    }
  }

 private:
  static constexpr real STRETCH = 1.3;
  struct Label {
    float cost = 1e30f;
    i32 node = -1, parent = -1;
  };
  struct Border {
    real cost;
    i32 first, second;  // points of the mesh
  };

  void reach(i32 k, Label label) { labels_[k] = label, frontier_.push(label.cost, k); }
  void found_node_at(i32 k) { reach(k, {0, graph_.add_node(mesh_.points[k].p), -1}); }
  real cost_between(i32 a, i32 b) const {
    return distance(mesh_.points[a].p, mesh_.points[b].p) + 1e-3 * graph_.size.radius;
  }

  void spread() {
    while (!frontier_.empty()) {
      const auto [cost, k] = frontier_.pop();
      if (cost > labels_[k].cost) continue;
      if (cost > 1.25 * max_of(graph_.pitch, graph_.size.radius)) {
        found_node_at(k);
        continue;
      }
      mesh_.visit_links(k, [&, cost = cost, k = k](i32 other) {
        const float total = float(cost + cost_between(k, other));
        if (total < labels_[other].cost) reach(other, {total, labels_[k].node, k});
      });
    }
  }

  // The shortest crossing between each two regions, shortest first.
  List<Border> borders() const {
    List<List<Border>> by_node(graph_.count());
    for (i32 k = 0; k < size_of(labels_); ++k)
      mesh_.visit_links(k, [&](i32 other) {
        const i32 a = labels_[k].node, b = labels_[other].node;
        if (a >= b) return;
        const Border border = {labels_[k].cost + cost_between(k, other) + labels_[other].cost, k,
                               other};
        for (Border& known : by_node[a])
          if (labels_[known.second].node == b) {
            if (border.cost < known.cost) known = border;
            return;
          }
        by_node[a].push_back(border);
      });
    List<Border> all;
    for (const auto& some : by_node) all.insert(all.end(), some.begin(), some.end());
    std::stable_sort(all.begin(), all.end(),
                     [](const Border& a, const Border& b) { return a.cost < b.cost; });
    return all;
  }

  // Follows the mesh in as few straight legs as keep nearly all of its slack.
  void join(const Border& border) {
    i32 from = labels_[border.first].node;
    const i32 to = labels_[border.second].node;
    List<Vec> way;
    for (i32 k = border.first; k >= 0; k = labels_[k].parent) way.push_back(mesh_.points[k].p);
    way.push_back(graph_.points[from]);
    std::reverse(way.begin(), way.end());
    for (i32 k = border.second; k >= 0; k = labels_[k].parent) way.push_back(mesh_.points[k].p);
    way.push_back(graph_.points[to]);
    real tightest = INF;
    for (i32 k = 1; k < size_of(way); ++k)
      tightest = min_of(tightest, graph_.slack_along({way[k - 1], way[k]}));
    const real least = max_of(0.7 * tightest, WALL_GAP);
    for (i32 at = 0, last = size_of(way) - 1; at < last;) {
      i32 next = last;
      while (next > at + 1 && graph_.slack_along({way[at], way[next]}) < least) --next;
      at = next;
      if (at < last && same(way[at], graph_.points[from])) continue;
      const i32 node = at == last ? to : graph_.add_node(way[at]);
      graph_.link(from, node, WALL_GAP - TINY);
      from = node;
    }
  }

  Graph& graph_;
  const Mesh mesh_;
  List<Label> labels_;
  Frontier frontier_;
};

}  // namespace fleet
