// A best-first search of a robot's graph from its tail, which routes and manoeuvres both use.
#pragma once
#include "fleet_planner/robot.hpp"

namespace fleet {

// The seconds that a robot loses by turning from one unit vector to another.
inline real turn_time(const Robot& r, Vec from, Vec to) {
  const real cosine = dot(from, to);
  if (cosine < SHARP_TURN) return (1.4 - 1.7 * cosine) / r.max_ang_vel + r.max_speed / r.max_accel;
  return (1.0 - cosine) * (0.6 / r.max_ang_vel + 0.3 * r.max_speed / r.max_accel);
}

inline real drive_time(const Robot& r, const Edge& e) {
  return e.length / max_of(min_of(r.max_speed * e.speed_share, real(e.speed_limit)), 1e-9);
}

class Search {
 public:
  static constexpr i32 TAIL = -1;  // stands for the robot's tail, on a node or not
  struct Label {
    real cost, time;
    Vec way;
    real slack;
    i32 parent;
    bool closed;
    u64 search = 0;
  };
  real crowding = 0;  // from 0 to 1; the more, the more robots in the open keep to one-way lines
  i64 expanded = 0;   // nodes, by all searches

  // `reach` is how far a robot that is off the graph looks for a node.
  void begin(const Robot& r, real reach = 1.6) {
    robot_ = &r, graph_ = r.graph, ++search_;
    if (size_of(labels_) < graph_->count()) labels_.resize(graph_->count());
    frontier_.clear();
    start_ = {0, 0, r.tail_heading(), 0, TAIL, true, search_};
    const i32 node = r.tail_node();
    first_legs_ = node >= 0 && reach < 2 ? graph_->edges[node]
                                         : graph_->legs_at(r.tail(), true, reach * graph_->pitch);
    if (node < 0 && first_legs_.empty()) first_legs_ = graph_->legs_along(r.tail(), start_.way);
    if (node >= 0) labels_[node] = start_;
  }

  const Label& label(i32 n) const { return n == TAIL ? start_ : labels_[n]; }
  Vec point(i32 n) const { return n == TAIL ? robot_->tail() : graph_->points[n]; }
  const List<Edge>& edges(i32 n) const { return n == TAIL ? first_legs_ : graph_->edges[n]; }

  // The box round a node's edges.
  Box reach_of(i32 n) const {
    Box box(point(n), point(n));
    for (const Edge& e : edges(n)) box.add(point(n) + e.way() * e.length);
    return box;
  }

  // Offers the neighbours of a node. `extra(edge, time)` is the cost of an edge beyond its driving
  // time, or INF, and `estimate(node)` that of the rest of the way.
  template <class Extra, class Estimate>
  void expand(i32 n, Extra extra, Estimate estimate) {
    ++expanded;
    const Robot& r = *robot_;
    const Label from = label(n);
    for (const Edge& e : edges(n)) {
      Label& to = labels_[e.to];
      const bool known = to.search == search_;
      if (known && to.closed) continue;
      const Vec way = e.length > 0 ? e.way() : from.way;
      const real time = drive_time(r, e) + turn_time(r, from.way, way);
      const real tight = max_of(1.0 - e.slack / (AMPLE_SLACK * r.radius), 0.0);
      real cost = from.cost + time + (e.detour + 0.5 * min_of(tight, 2.0) * e.length) / r.max_speed;
      if (e.unruly && graph_->edges[e.to].size() >= 7) cost += 30.0 * crowding * r.beat;
      if (known && cost >= to.cost) continue;
      cost += extra(e, from.time + time);
      if (!(cost < (known ? to.cost : INF))) continue;
      to = {cost, from.time + time, way, e.slack, n, false, search_};
      frontier_.push(cost + estimate(e.to), e.to);
    }
  }

  // Closes the most promising node, and gives its cost with the estimate. False if there is none.
  bool next(i32& n, real& promise) {
    while (!frontier_.empty()) {
      const Frontier::Entry entry = frontier_.pop();
      if (labels_[entry.number].closed) continue;
      n = entry.number, promise = entry.cost;
      return labels_[n].closed = true;
    }
    return false;
  }

  // The steps from the tail to a node, the first one first.
  List<Step> steps_to(i32 n) const {
    List<Step> steps;
    for (; n != TAIL; n = labels_[n].parent) steps.push_back({point(n), n, labels_[n].slack});
    std::reverse(steps.begin(), steps.end());
    return steps;
  }

 private:
  const Robot* robot_ = nullptr;
  const Graph* graph_ = nullptr;
  u64 search_ = 0;
  Label start_;
  List<Label> labels_;
  List<Edge> first_legs_;
  Frontier frontier_;
};

}  // namespace fleet
