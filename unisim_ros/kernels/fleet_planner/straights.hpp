// Adds to a graph the doors and aisles that a footprint fits, but in which it cannot turn. Each
// becomes one straight line that ends where there is room to turn, or at a dead end. On it a robot
// turns back by driving in reverse.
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
    BoxGrid found;
    found.clear(2.0 * graph_.pitch, graph_.count());
    for (const Mesh::Point& point : mesh.points) {
      if (point.room >= turning_) continue;
      const Spot middle = pushed_from_walls(s_, point.p, turning_);
      bool known = middle.room >= turning_ - TINY;
      found.visit(Box(middle.p, middle.p), [&](i32 k) {
        known |= distance2(graph_.straights[k], middle.p) < square(passing_);
      });
      if (known) continue;
      if (const std::optional<Segment> line = straight_through(middle)) {
        found.add(Box(*line).grown(passing_), size_of(graph_.straights));
        add_line(*line);
      }
    }
  }

 private:
  static constexpr int LONGEST = 2000;  // strides
  struct End {
    Vec p;
    bool open;
  };

  // The line along the passage whose middle this is. Between ragged walls the main axes serve best.
  std::optional<Segment> straight_through(Spot middle) const {
    List<Vec> ways;
    visit_walls(s_, middle.p, 1.02 * middle.room, [&](i64, Vec way) { ways.push_back(way); });
    Vec across = {0, 0};
    for (const Vec a : ways)
      for (const Vec b : ways)
        if (dot(a, b) < -0.99 * length(a) * length(b)) across = toward(a, b);
    if (length2(across) == 0) return {};
    std::optional<Segment> best;
    real most = 0;
    for (const Vec along : {axis_, left_of(axis_), left_of(across)}) {
      if (fabs(dot(along, across)) > 0.2) continue;
      const End a = end_toward(middle.p, -along), b = end_toward(middle.p, along);
      const Segment line = {a.p, b.p};
      const real worth = a.open + b.open + 0.1 * graph_.slack_along(line) / turning_ + 0.1;
      if ((a.open || b.open) && dot(b.p - a.p, along) > 0.5 * passing_ && worth > most + 1e-3)
        most = worth, best = line;
    }
    // A dead end must reach the place that it was found by, give or take the body's length.
    return best && distance2(*best, middle.p) <= square(turning_) ? best : std::nullopt;
  }

  End end_toward(Vec p, Vec along) const {
    const real stride = 0.25 * passing_, ample = graph_.size.ample();
    real room = 0;
    for (int k = 0; k < LONGEST; ++k) {
      const Vec next = p + along * stride;
      const real further = wall_distance(s_, next, ample);
      if (room >= turning_ && further <= room) return {p, true};
      if (wall_distance(s_, {p, next}, 1.01 * passing_) < passing_ || !graph_.may_hold_node(next))
        break;
      p = next, room = further;
    }
    return room >= turning_ ? End{p, true} : End{p - along * (turning_ - 0.9 * passing_), false};
  }

  void add_line(Segment line) {
    const i32 legs = max_of(i32(distance(line.a, line.b) / graph_.size.pitch()), 1);
    const i32 first = graph_.count();
    for (i32 k = 0; k <= legs; ++k) {
      const Vec p = line.a + (line.b - line.a) * (real(k) / legs);
      const List<i32> near = graph_.nodes_near(p, 1.6 * graph_.pitch);
      const i32 n = graph_.add_node(p);
      if (k) graph_.link(n - 1, n, -INF);
      for (const i32 other : near)
        if (other < first && (k == 0 || k == legs)) graph_.link(n, other, WALL_GAP);
    }
    graph_.straights.push_back(line);
  }

  Graph& graph_;
  const Sim& s_;
  const Vec axis_;
  const real turning_, passing_;  // the room that it needs
};

}  // namespace fleet
