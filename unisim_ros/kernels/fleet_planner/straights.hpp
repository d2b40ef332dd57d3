// Adds to a graph the doors and aisles that a footprint fits, but in which it cannot turn. Each
// becomes one straight line that ends where there is room to turn, or at a dead end. Where it comes
// out along a wall, it veers off by small angles. On it a robot turns back by driving in reverse.
#pragma once
#include "fleet_planner/passages.hpp"

namespace fleet {

class Straights {
 public:
  // `axis` is the direction that most walls have.
  Straights(Graph& graph, Vec axis)
      : graph_(graph),
        s_(graph.s),
        axis_(axis),
        turning_(graph.size.radius + 2.0 * WALL_GAP),
        passing_(graph.size.half_width + WALL_GAP) {}

  void add() {
    const Mesh mesh(graph_, graph_.size.half_width);
    List<Throat> throats;
    for (const Mesh::Point& point : mesh.points)
      if (point.room < turning_)
        if (const std::optional<Throat> throat = throat_near(point.p)) throats.push_back(*throat);
    std::stable_sort(throats.begin(), throats.end(),
                     [](const Throat& a, const Throat& b) { return a.cosine < b.cosine; });
    BoxGrid found;
    found.clear(2.0 * graph_.pitch, graph_.count());
    for (const Throat& throat : throats) {
      bool known = false;
      found.visit(Box(throat.middle, throat.middle), [&](i32 k) {
        known |= distance2(graph_.straights[k], throat.middle) < square(passing_);
      });
      if (known) continue;
      const i32 first = size_of(graph_.straights);
      add_line(line_through(throat));
      for (i32 k = first; k < size_of(graph_.straights); ++k)
        found.add(Box(graph_.straights[k]).grown(passing_), k);
    }
  }

 private:
  static constexpr int LONGEST = 2000;  // strides
  // A place between two walls, and the cosine between the ways to them.
  struct Throat {
    Vec middle, across;
    real cosine;
  };
  struct Half {
    List<Vec> corners;  // its end is the last
    bool open;
  };

  std::optional<Throat> throat_near(Vec p) const {
    const Spot spot = pushed_from_walls(s_, p, turning_);
    if (spot.room >= turning_ - TINY) return {};
    List<Vec> ways;
    visit_walls(s_, spot.p, 1.02 * spot.room, [&](i64, Vec way) { ways.push_back(way); });
    std::optional<Throat> best;
    for (const Vec a : ways)
      for (const Vec b : ways)
        if (const real cosine = dot(a, b) / (length(a) * length(b));
            cosine < (best ? best->cosine : -0.85))
          best = Throat{spot.p + (a + b) * 0.5, toward(a, b), cosine};
    return best;
  }

  // The corners of the line through a throat, or none. Between ragged walls the main axes serve
  // best.
  List<Vec> line_through(const Throat& throat) const {
    List<Vec> best;
    real most = 0;
    for (const Vec along : {axis_, left_of(axis_), left_of(throat.across)}) {
      if (fabs(dot(along, throat.across)) > 0.2) continue;
      const Half a = half_toward(throat.middle, -along), b = half_toward(throat.middle, along);
      const Segment line = {a.corners[0], b.corners[0]};
      // A dead end must reach the throat, give or take the body's length.
      if (!(a.open || b.open) || dot(line.b - line.a, along) < 0.5 * passing_ ||
          distance2(line, throat.middle) > square(turning_))
        continue;
      const real worth = a.open + b.open + 0.1 * graph_.slack_along(line) / turning_ + 0.1;
      if (worth <= most + 1e-3) continue;
      most = worth, best.assign(a.corners.rbegin(), a.corners.rend());
      best.insert(best.end(), b.corners.begin(), b.corners.end());
    }
    return best;
  }

  Half half_toward(Vec p, Vec along) const {
    const real stride = 0.25 * passing_, ample = graph_.size.ample();
    const Vec axis = along;
    List<Vec> corners;
    real room = 0, beside_one_wall = 0;
    for (int k = 0; k < LONGEST; ++k) {
      const Vec next = p + along * stride;
      const real further = wall_distance(s_, next, ample);
      if (room >= turning_ && further <= room) break;
      if (wall_distance(s_, {p, next}, 1.01 * passing_) < passing_ ||
          !graph_.on_map(next, passing_))
        break;
      p = next, room = further;
      const Spot free = pushed_from_walls(s_, p, turning_);
      const Vec away = toward(p, free.p);
      const bool alongside =
          room < turning_ && free.room >= turning_ - TINY && fabs(dot(away, axis)) < 0.1;
      beside_one_wall = alongside ? beside_one_wall + stride : 0.0;
      if (beside_one_wall < (corners.empty() ? 0.5 : 0.7) * turning_) continue;
      // It turns as far as its tail can swing toward the wall.
      const real swing = min_of(0.8 * (room - passing_) / turning_, 0.5);
      corners.push_back(p), beside_one_wall = 0;
      along = rotate(axis, direction(cross(axis, away) > 0 ? swing : -swing));
    }
    const bool open = room >= turning_;
    if (!open && !corners.empty()) return {{corners[0]}, false};
    corners.push_back(open ? p : p - along * (turning_ - 0.9 * passing_));
    return {corners, open};
  }

  void add_line(const List<Vec>& corners) {
    const i32 first = graph_.count();
    const auto add_node = [&](Vec p, bool end) {
      const List<i32> near = graph_.nodes_near(p, 1.6 * graph_.size.pitch());
      const i32 n = graph_.add_node(p);
      if (n > first) graph_.link(n - 1, n, -INF);
      for (const i32 other : near)
        if (other < first && end) graph_.link(n, other, WALL_GAP);
    };
    for (i32 c = 1; c < size_of(corners); ++c) {
      const Segment line = {corners[c - 1], corners[c]};
      const i32 legs = max_of(i32(distance(line.a, line.b) / graph_.pitch), 1);
      if (c == 1) add_node(line.a, true);
      for (i32 k = 1; k <= legs; ++k)
        add_node(line.a + (line.b - line.a) * (real(k) / legs),
                 k == legs && c + 1 == size_of(corners));
      graph_.straights.push_back(line);
    }
  }

  Graph& graph_;
  const Sim& s_;
  const Vec axis_;
  const real turning_, passing_;  // the room that it needs
};

}  // namespace fleet
