// Computes the routes that navigation.hpp follows. A route is the cost from every node of a roadmap
// to one goal.
#pragma once
#include "maps/navigation.hpp"

// The node from which the goal is best seen, or else the nearest of all. It is never one in a
// keep-out, and -1 if there is no other.
FN i64 goal_node_of(const Sim& s, const Roadmap map, Vec goal) {
  const bool within_map = on_map(s, goal);
  const auto distance = [&](i64 k) {
    return within_map && is_off_map(s, map, k) ? INF : length(node_at(s, map, k) - goal);
  };
  const auto kept_out = [&](i64 k) { return s.any_zones && in_keep_out(s, node_at(s, map, k)); };
  i64 found = best_node(
      s, map, goal, map.size, distance,
      [&](i64 k, real cutoff) {
        if (kept_out(k)) return 0.0;
        return clearance_along(s, node_at(s, map, k), goal, cutoff, AMPLE_CLEARANCE * map.size,
                               false);
      },
      [&](i64 k) { return detour_for(s, map, NO_WORLD, node_at(s, map, k), goal); });
  if (found >= 0) return found;
  real nearest = INF;
  for (i64 k = 0; k < map.nodes; ++k)
    if (distance(k) < nearest && !kept_out(k)) nearest = distance(k), found = k;
  return found;
}

struct find_goal_nodes : PerElement<find_goal_nodes> {
  static constexpr int COST = 1000;
  static FN i64 count(const Sim& s, i64) { return s.navigation.route_count; }
  static FN void one(const Sim& s, i64, i64 i) {
    Route& route = s.navigation.routes[i];
    route.goal_node = goal_node_of(s, s.navigation.roadmaps[route.roadmap], {route.x, route.y});
  }
};

// Nodes in the order of their costs, as a binary heap.
struct Queue {
  const i32* costs;
  i32 *heap, *place;
  i32 count = 0;

  FN void put(i32 node, i32 at) { heap[at] = node, place[node] = at; }
  FN void rise(i32 node, i32 at) {
    for (; at > 0 && costs[node] < costs[heap[(at - 1) / 2]]; at = (at - 1) / 2)
      put(heap[(at - 1) / 2], at);
    put(node, at);
  }
  FN void push(i32 node) { rise(node, count++); }
  FN i32 pop() {
    const i32 first = heap[0], last = heap[--count];
    i32 at = 0;
    for (i32 child = 1; child < count; at = child, child = 2 * at + 1) {
      child += costs[heap[child + 1]] < costs[heap[child]];
      put(heap[child], at);
    }
    rise(last, at);
    return first;
  }
};

// Fills the costs of each route by Dijkstra's method. A part of the roadmap that is cut off from
// the goal node gets the costs to its own node that is nearest to that.
struct measure_routes : PerElement<measure_routes> {
  static constexpr int COST = 200000;
  static constexpr i32 UNREACHED = 127 * PART;
  static FN i64 count(const Sim& s, i64) { return s.navigation.workers; }

  static FN void one(const Sim& s, i64, i64 worker) {
    const Navigation& all = s.navigation;
    for (i64 i = worker; i < all.route_count; i += all.workers)
      measure(s, all.routes[i], all.work + worker * all.work_each);
  }

  static FN void measure(const Sim& s, const Route& route, i32* work) {
    const Roadmap map = s.navigation.roadmaps[route.roadmap];
    const Node* nodes = s.navigation.nodes + map.first_node;
    const Link* links = s.navigation.links + map.first_link;
    i32* costs = s.navigation.costs + route.first_cost;
    Queue queue = {costs, work, work + map.nodes};
    const Vec goal_node = node_at(s, map, route.goal_node);
    for (i32 k = 0; k < map.nodes; ++k) {
      costs[k] = UNREACHED +
                 i32(length(node_at(s, map, k) - goal_node) * (COST_PER_BLOCK / map.side)) +
                 (k != route.goal_node);
      queue.push(k);
    }
    for (i32 base = -PART; queue.count;) {
      const i32 k = queue.pop();
      if (costs[k] >= UNREACHED) costs[k] = base = min_of(base + PART, UNREACHED - PART);
      for (i64 at = nodes[k].first_link, end = nodes[k].end_link; at < end; ++at) {
        const i32 source = links[at].source;
        // No way from the map to a goal on it leads off it.
        if (nodes[k].off_map && !nodes[source].off_map && !nodes[route.goal_node].off_map) continue;
        const i32 cost = min_of(costs[k] + links[at].cost, base + PART - 1);
        if (cost < costs[source]) costs[source] = cost, queue.rise(source, queue.place[source]);
      }
    }
  }
};
