// The graph on which robots of one size drive. lattice.hpp and passages.hpp build it.
#pragma once
#include "fleet_planner/geometry.hpp"
#include "maps/map_area.hpp"

namespace fleet {

// Robots plan to keep their centres this many times the sum of their radii apart.
constexpr real SPACING = 1.1;
constexpr real WALL_GAP = 3e-3;    // m that a plan keeps from walls, above the safety filter's gap
constexpr real AMPLE_SLACK = 0.4;  // radii between a body and a wall, beyond which more is no use
constexpr int LANDMARKS = 8;

// The disc in which a robot turns, and half the width that it needs to drive straight on.
struct Size {
  real radius, half_width;
  bool covers(Size other) const { return radius >= other.radius && half_width >= other.half_width; }
  real ample() const { return radius * (1.0 + AMPLE_SLACK); }
  real pitch() const { return 2.0 * SPACING * radius + 10.0 * TINY; }
};

struct Edge {
  i32 to;
  float length, slack;
  float way_x, way_y;
  float speed_limit, speed_share;  // in slow zones: m/s, and the share of the top speed
  float detour;                    // metres that it is worth beyond its length
  bool unruly = false;  // a diagonal of the lattice, or against the direction of its line
  Vec way() const { return {way_x, way_y}; }
};

struct Graph {
  const Sim& s;  // for its walls and zones
  const Size size;
  const Box area;
  const bool fine;  // for robots that need every inch to get past each other
  real pitch;       // the usual distance between nodes, which is greater in a vast area
  List<Vec> points;
  List<List<Edge>> edges;
  List<char> narrow;  // in a node with no more than two neighbours, robots cannot pass
  List<std::array<float, LANDMARKS>> landmarks;  // each node's distance from a few far ones
  List<Segment> straights;                       // on which a footprint fits, but cannot turn
  BoxGrid grid;

  Graph(const Sim& sim, Size robots, Box box, bool finer)
      : s(sim), size(robots), area(box), fine(finer), pitch(size.pitch() / (fine ? 4 : 1)) {}

  i32 count() const { return size_of(points); }

  i32 add_node(Vec p) {
    grid.add({p, p}, count());
    points.push_back(p), edges.emplace_back();
    return count() - 1;
  }

  const Edge* edge(i32 from, i32 to) const {
    for (const Edge& e : edges[from])
      if (e.to == to) return &e;
    return nullptr;
  }

  // The slack between the disc and the walls along a leg, up to what is ample.
  real slack_along(Segment leg) const {
    return wall_distance(s, leg, size.ample(), size.half_width) - size.radius;
  }

  // Whether a point is this far inside the map, if there is one.
  bool on_map(Vec p, real inset) const {
    return s.map_area.width == 0 || depth_in(s.map_area, p) >= inset;
  }
  bool may_hold_node(Vec p) const { return area.holds(p) && on_map(p, size.radius); }

  bool can_turn(Vec p) const {
    return wall_distance(s, p, size.ample()) >= size.radius + 0.5 * WALL_GAP;
  }
  bool fits(Vec p) const {
    return on_map(p, 0) && !in_keep_out(s, p) && (can_turn(p) || straight_at(p));
  }

  // The straight that a robot is on, if it cannot turn there.
  const Segment* straight_at(Vec p) const {
    const Segment* found = nullptr;
    real least = square(size.radius - size.half_width);
    if (!straights.empty() && !can_turn(p))
      for (const Segment& line : straights)
        if (distance2(line, p) < least) least = distance2(line, p), found = &line;
    return found;
  }

  // Whether a robot may drive a leg with this slack. One that is too near a wall may get no nearer.
  bool allows(Segment leg, real slack) const {
    if (zone_detour(s, leg.a, leg.b, 0) == INF) return false;
    if (slack >= WALL_GAP) return true;
    const real ends =
        min_of(wall_distance(s, leg.a, size.ample()), wall_distance(s, leg.b, size.ample()));
    if (slack + size.radius < min_of(size.half_width, ends) - TINY) return false;
    for (const auto& [end, other] : {std::pair{leg.a, leg.b}, std::pair{leg.b, leg.a}})
      if (const Segment* line = straight_at(end))
        return distance2(*line, other) < square(0.1 * size.half_width) &&
               (fabs(cross(toward(line->a, line->b), toward(end, other))) < 0.2 ||
                same(end, other));
    return slack + size.radius >= max_of(ends - TINY, TINY);
  }

  Edge edge_along(Segment leg, i32 to, real slack) const {
    const Vec way = toward(leg.a, leg.b);
    Edge e = {to, float(distance(leg.a, leg.b)), float(slack), float(way.x), float(way.y), 1e30f, 1,
              0};
    if (!s.any_zones) return e;
    const Vec middle = (leg.a + leg.b) * 0.5;
    e.speed_limit = float(speed_limit_at(s, middle, 1e30));
    e.speed_share = float(speed_limit_at(s, middle, 1e-9) / 1e-9);
    e.detour = float(zone_detour(s, leg.a, leg.b, 0));
    return e;
  }

  // Adds each direction that has this much slack. A keep-out area bars only the way in.
  void link(i32 a, i32 b, real least_slack) {
    for (const auto& [from, to] : {std::pair{a, b}, std::pair{b, a}}) {
      const Segment leg = {points[from], points[to]};
      if (from == to || edge(from, to)) continue;
      if (const real slack = slack_along(leg); slack >= least_slack)
        edges[from].push_back(edge_along(leg, to, slack));
    }
  }

  // The nodes within `reach`, nearest first.
  List<i32> nodes_near(Vec p, real reach) const {
    List<std::pair<real, i32>> found;
    grid.visit(Box(p, p).grown(reach), [&](i32 n) {
      if (const real d2 = length2(points[n] - p); d2 <= reach * reach) found.push_back({d2, n});
    });
    std::sort(found.begin(), found.end());
    List<i32> nodes;
    for (const auto& each : found) nodes.push_back(each.second);
    return nodes;
  }

  // The straight legs between a point and the nodes round it: from it, or else to it. The search
  // widens from `reach` until it finds one.
  List<Edge> legs_at(Vec p, bool outward, real reach) const {
    List<Edge> legs;
    const real farthest = distance(p, area.low) + length(area.size());
    for (int tried = 0; legs.empty() && tried < 400 && reach < 4.0 * farthest; reach *= 2.0)
      for (const i32 n : nodes_near(p, reach)) {
        if (++tried > 400) break;
        const Segment leg = outward ? Segment{p, points[n]} : Segment{points[n], p};
        const real slack = slack_along(leg);
        if (allows(leg, slack)) legs.push_back(edge_along(leg, n, slack));
      }
    return legs;
  }

  // The legs straight ahead or back, for a robot that has overshot into a gap that it is not lined
  // up with.
  List<Edge> legs_along(Vec p, Vec heading) const {
    List<Edge> legs;
    for (const i32 n : nodes_near(p, 4.0 * size.pitch())) {
      const Segment leg = {p, points[n]};
      if (fabs(cross(toward(leg.a, leg.b), heading)) > 0.2 || !can_turn(leg.b)) continue;
      if (const real slack = slack_along(leg); slack >= size.half_width - size.radius)
        legs.push_back(edge_along(leg, n, slack));
    }
    return legs;
  }

  // A lower bound on the length of the way between two nodes.
  real estimate(i32 from, i32 to) const {
    float most = 0;
    for (int k = 0; k < LANDMARKS; ++k)
      most = max_of(most, __builtin_fabsf(landmarks[from][k] - landmarks[to][k]));
    return max_of(real(most), distance(points[from], points[to]));
  }

  // Call it once all edges are there.
  void finish() {
    List<List<std::pair<i32, float>>> both(count());
    for (i32 n = 0; n < count(); ++n)
      for (const Edge& e : edges[n]) {
        both[n].push_back({e.to, e.length});
        if (!edge(e.to, n)) both[e.to].push_back({n, e.length});
      }
    for (const auto& neighbors : both) narrow.push_back(neighbors.size() <= 2);
    place_landmarks(both);
    const auto wrong_way = [](const Edge& e) { return e.detour == INF; };
    for (List<Edge>& out : edges)
      out.erase(std::remove_if(out.begin(), out.end(), wrong_way), out.end());
  }

 private:
  // Each connected part gets its own, every one as far as can be from those before it.
  void place_landmarks(const List<List<std::pair<i32, float>>>& both) {
    landmarks.resize(count());
    List<real> nearest(count(), INF), found(count(), INF);
    List<i32> part;
    Frontier frontier;
    const auto measure_from = [&](i32 source) {
      for (const i32 n : part) found[n] = INF;
      part.clear();
      for (frontier.push(found[source] = 0, source); !frontier.empty();) {
        const auto [cost, n] = frontier.pop();
        if (cost > found[n]) continue;
        part.push_back(n);
        for (const auto& [to, length] : both[n])
          if (cost + length < found[to]) frontier.push(found[to] = cost + length, to);
      }
    };
    for (i32 first = 0; first < count(); ++first) {
      if (nearest[first] < INF) continue;
      measure_from(first);
      i32 next = part.back();
      for (int k = 0; k < LANDMARKS; ++k) {
        measure_from(next);
        for (const i32 n : part) {
          landmarks[n][k] = float(found[n]), nearest[n] = min_of(nearest[n], found[n]);
          if (nearest[n] > nearest[next]) next = n;
        }
      }
    }
  }
};

}  // namespace fleet
