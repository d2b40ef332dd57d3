// Navigation among walls: the next waypoint toward an agent's goal, from its position alone.
//
// A route holds the cost from every node of a roadmap to the goal. The agent heads for the nearby
// node for which that cost, plus the cost of going straight there, is least. The sum falls as it
// goes, so it cannot go round in circles.
#pragma once
#include "maps/map_area.hpp"

// In radii, from a body's centre to the corners that it passes.
constexpr real AMPLE_CLEARANCE = 2.0;
constexpr real TIGHT_CLEARANCE = 1.25;
constexpr real PASSABLE_CLEARANCE = 1.03;

constexpr real COST_PER_BLOCK = 256;
// Costs count from 0 in the part of a roadmap that has the goal. In the parts that are cut off from
// it they count from multiples of this, the nearest part first.
constexpr i32 PART = 1 << 24;

// How near the straight way from p to q comes to a corner ahead, up to `enough`; 0 if it crosses a
// wall, or goes against one-way traffic. Once the answer is known to be below `cutoff`, it is
// anything below that. Corners beyond q count only `to_the_end`.
FN real clearance_along(const Sim& s, Vec p, Vec q, real cutoff, real enough, bool to_the_end) {
  if (s.any_zones && s.walls.fences == FROM_OUTSIDE && wrong_way(s, p, q) > 0.5 * enough) return 0;
  const real distance = length(q - p);
  const Vec along = unit_or(q - p, distance, {1, 0});
  real clearance2 = enough * enough;
  visit_walls_along(s, p, q, enough, [&](Segment wall) {
    const Vec a = {dot(along, wall.a), cross(along, wall.a)};
    const Vec b = {dot(along, wall.b), cross(along, wall.b)};
    const auto pass = [&](Vec corner) {
      const bool counts = (corner.x > 0) & (to_the_end | (corner.x < distance));
      clearance2 = min_of(
          clearance2, counts ? square(corner.y) + square(max_of(corner.x - distance, 0.0)) : INF);
    };
    pass(a), pass(b);
    if (a.y * b.y < 0) {
      const real crossing = a.x + (b.x - a.x) * (a.y / (a.y - b.y));
      if (crossing > 0 && crossing < distance) clearance2 = 0;
    }
    return clearance2 > 0 && clearance2 >= cutoff * cutoff;
  });
  return clearance2 < enough * enough ? sqrt(clearance2) : enough;
}

FN bool in_line_of_sight(const Sim& s, Vec p, Vec q, real radius) {
  return clearance_along(s, p, q, radius, radius, false) >= radius;
}

// Whether a disc can stand at p and at q, and go straight between them.
FN bool has_room_to(const Sim& s, Vec p, Vec q, real radius) {
  bool clear = true;
  visit_walls(s, p, radius, [&](i64, Vec) { clear = false; });
  visit_walls(s, q, radius, [&](i64, Vec) { clear = false; });
  return clear && in_line_of_sight(s, p, q, radius);
}

// Where a disc that goes straight from p to q first touches a wall; or q.
FN Vec first_touch(const Sim& s, Vec p, Vec q, real radius) {
  const real distance = length(q - p);
  const Vec along = unit_or(q - p, distance, {1, 0});
  real run = distance;
  visit_walls_along(s, p, q, radius, [&](Segment wall) {
    const auto hit_corner = [&](Vec corner) {
      const real ahead = dot(along, corner);
      const real depth2 = radius * radius - square(cross(along, corner));
      if (ahead > 0 && depth2 > 0) run = min_of(run, ahead - sqrt(depth2));
    };
    hit_corner(wall.a), hit_corner(wall.b);
    const real size = length(wall.b - wall.a);
    const Vec tangent = unit_or(wall.b - wall.a, size, {1, 0});
    const real offset = cross(tangent, wall.a), closing = cross(tangent, along);
    if (offset * closing <= 0) return true;
    const real contact = (fabs(offset) - radius) / fabs(closing);
    const real at = dot(along * contact - wall.a, tangent);
    if (at >= 0 && at <= size) run = min_of(run, contact);
    return true;
  });
  return run < distance ? p + along * max_of(run, 0.0) : q;
}

// The detour that is worth making to avoid a way with this clearance, in m.
FN real clearance_penalty(real clearance, real radius) {
  const real ratio = clearance / radius;
  return radius * (2.0 * max_of(AMPLE_CLEARANCE - ratio, 0.0) +
                   100.0 * square(max_of(TIGHT_CLEARANCE - ratio, 0.0)) +
                   1e5 * square(max_of(PASSABLE_CLEARANCE - ratio, 0.0)));
}

FN Vec node_at(const Sim& s, const Roadmap& map, i64 k) {
  const Node& node = s.navigation.nodes[map.first_node + k];
  return {node.x, node.y};
}

// Calls visit(k) for each node in the block of p and the eight round it.
template <class Visit>
FN void visit_nodes(const Sim& s, const Roadmap& map, Vec p, Visit visit) {
  const i64 column = cell_at((p.x - map.x) / map.side, map.columns);
  const i64 row = cell_at((p.y - map.y) / map.side, map.rows);
  for (i64 at = max_of(row - 1, 0LL); at < min_of(row + 2, map.rows); ++at) {
    const i32* first = s.navigation.blocks + map.first_block + at * map.columns;
    for (i64 k = first[max_of(column - 1, 0LL)]; k < first[min_of(column + 2, map.columns)]; ++k)
      visit(k);
  }
}

// Whether an agent at p must pass over some of the nodes near it, since they are off the map.
FN bool near_map_edge(const Sim& s, const Roadmap& map, Vec p, Vec goal) {
  return keeps_to_map(s, p, goal) && depth_in(s.map_area, p) < 3.0 * map.side;
}
FN bool is_off_map(const Sim& s, const Roadmap& map, i64 k) {
  return s.navigation.nodes[map.first_node + k].off_map;
}

// The detour that keep-outs and closed doors make the straight way from p to q worth, in m.
FN real detour_for(const Sim& s, const Roadmap& map, i64 world, Vec p, Vec q) {
  if (!s.any_zones) return 0;
  const bool closed = door_between(s, world, p, q, map.size) >= 0;
  return keep_out_detour(s, p, q) + (closed ? DOOR_BLOCKS * map.side : 0.0);
}

// The node near p with the least estimate(k) and detour(k) plus the penalty for its clearance(k,
// cutoff), among those that the body fits through to. Failing that, the one with the most
// clearance, or -1 if walls hide them all.
template <class Estimate, class Clearance, class Detour>
FN i64 best_node(const Sim& s, const Roadmap& map, Vec p, real radius, Estimate estimate,
                 Clearance clearance, Detour detour) {
  i64 best = -1;
  real best_cost = INF, best_clearance = 0;
  // In the order of their estimates, since looking along a way is what takes time.
  real last = -1;
  for (i64 tried = -1;;) {
    i64 next = -1;
    real lowest = best_cost;
    visit_nodes(s, map, p, [&](i64 k) {
      const real guess = estimate(k);
      const bool better = (guess < lowest) & ((guess > last) | ((guess == last) & (k > tried)));
      lowest = better ? guess : lowest, next = better ? k : next;
    });
    if (next < 0) return best;
    last = lowest, tried = next;
    const real found = clearance(next, min_of(best_clearance, radius));
    const real cost =
        found >= radius ? lowest + clearance_penalty(found, radius) + detour(next) : INF;
    if (cost < best_cost || (best_cost == INF && found > best_clearance))
      best = next, best_cost = cost, best_clearance = found;
  }
}

// Node k; but for a body that is on a link from there to a cheaper node, a point ahead on that
// link. In a narrow door a slight swerve hides all the nodes beyond, and it must not turn back for
// that.
FN Vec onward_from(const Sim& s, const Roadmap& map, const i32* costs, i64 k, Vec p, real radius) {
  const Node& node = s.navigation.nodes[map.first_node + k];
  const Link* links = s.navigation.links + map.first_link;
  const Vec start = {node.x, node.y};
  Vec point = start;
  i32 lowest = costs[k];
  for (i64 at = node.first_link; at < node.end_link; ++at) {
    const i32 j = links[at].source;  // without zones, a link is open both ways
    if (is_off_map(s, map, j) > is_off_map(s, map, k)) continue;
    if (costs[j] >= lowest || costs[j] - costs[k] + links[at].cost / 2 > 0) continue;
    const Vec end = node_at(s, map, j), way = vector_to({start, end}, p);
    if (length2(way) > square(0.6 * radius)) continue;
    if (s.any_zones && !in_line_of_sight(s, start, end, radius)) continue;
    const real left = length(end - (p + way));
    lowest = costs[j];
    point = left > 2.0 * radius ? p + way + (end - (p + way)) * (2.0 * radius / left) : end;
  }
  return point;
}

struct Waypoint {
  Vec point;
  bool last;  // the goal, or as near to it as the body can get
};

// The same, unless a closed door is in the way. Then the body waits a little before it, for which
// it counts as having arrived, and makes room for others.
NOINLINE_FN Waypoint short_of_doors(const Sim& s, i64 i, Vec p, Waypoint next) {
  const real radius = s.model.radius[i];
  const i64 door = door_between(s, s.model.world[i], p, next.point, radius);
  if (door < 0) return next;
  const Segment leaf = wall_at(s, s.walls.first_door + door);
  const Vec along = (leaf.b - leaf.a) * (1.0 / length(leaf.b - leaf.a));
  const real room = fabs(cross(along, p - leaf.a)) - 2.0 * radius;
  const real share = max_of(room, 0.0) / fabs(cross(along, next.point - p));
  return {p + (next.point - p) * share, true};
}

NOINLINE_FN Waypoint waypoint(const Sim& s, i64 i, Vec p, Vec goal) {
  const real radius = routing_radius(s, i);
  if (s.commands.route[i] < 0) return {goal, true};
  const Roadmap& map = s.navigation.roadmaps[s.commands.roadmap[i]];
  const auto detour_to = [&](Vec q) { return detour_for(s, map, world_for_doors(s, i), p, q); };
  if (in_line_of_sight(s, p, goal, TIGHT_CLEARANCE * radius) && detour_to(goal) == 0)
    return {goal, true};
  const i32* costs = s.navigation.costs + s.commands.route[i];

  // The first leg counts for a little less, so that of two nodes in line the farther one wins.
  const real unit = map.side / COST_PER_BLOCK;
  const bool by_edge = near_map_edge(s, map, p, goal);
  const i64 best = best_node(
      s, map, p, radius,
      [&](i64 k) {
        const real guess = 0.9 * length(node_at(s, map, k) - p) + costs[k] * unit;
        return by_edge && is_off_map(s, map, k) ? INF : guess;
      },
      [&](i64 k, real cutoff) {
        return clearance_along(s, p, node_at(s, map, k), cutoff, AMPLE_CLEARANCE * radius, true);
      },
      [&](i64 k) { return detour_to(node_at(s, map, k)); });
  if (best < 0) return {goal, true};

  // From the node at which the route ends, the body goes straight on as far as it can.
  Waypoint next = {onward_from(s, map, costs, best, p, radius), false};
  visit_nodes(s, map, p, [&](i64 k) {
    if (costs[k] != costs[best] / PART * PART || next.last) return;
    const Vec node = node_at(s, map, k);
    const Vec stop = first_touch(s, node, goal, PASSABLE_CLEARANCE * radius);
    const real run = length(stop - node);
    // Whether the straight way leads out of this node's reach.
    const bool too_far = run > map.side && length(goal - stop) > map.side;
    const Vec end = too_far ? node + (stop - node) * (map.side / run) : stop;
    if (in_line_of_sight(s, p, end, radius) &&
        detour_to(end) <=
            detour_to(node) + detour_for(s, map, world_for_doors(s, i), node, end) + 1e-6)
      next = {end, true};
  });
  return s.any_zones ? short_of_doors(s, i, p, next) : next;
}

// A point in sight on an agent's route, for planning. It is a node, or else the goal.
struct Aim {
  Vec point;
  real beyond;  // the cost from there, m
  i64 node;     // -1: none
  bool shut_off;
};

NOINLINE_FN Aim aim_from(const Sim& s, i64 i, Vec p) {
  const Vec goal = goal_of(s, i);
  const real radius = 0.5 * routing_radius(s, i);
  if (!has_walls(s) || s.commands.route[i] < 0) return {goal, 0, -1, false};
  const Roadmap& map = s.navigation.roadmaps[s.commands.roadmap[i]];
  const auto detour_to = [&](Vec q) { return detour_for(s, map, world_for_doors(s, i), p, q); };
  if (in_line_of_sight(s, p, goal, radius) && detour_to(goal) == 0) return {goal, 0, -1, false};
  const i32* costs = s.navigation.costs + s.commands.route[i];
  const real unit = map.side / COST_PER_BLOCK;
  const bool by_edge = near_map_edge(s, map, p, goal);
  const i64 best = best_node(
      s, map, p, 0.5 * radius,
      [&](i64 k) {
        const real guess = length(node_at(s, map, k) - p) + costs[k] * unit;
        return by_edge && is_off_map(s, map, k) ? INF : guess;
      },
      [&](i64 k, real) {
        return in_line_of_sight(s, p, node_at(s, map, k), radius) ? radius : 0.0;
      },
      [&](i64 k) { return detour_to(node_at(s, map, k)); });
  if (best < 0 || costs[best] >= PART) return {goal, 0, -1, best >= 0};
  const Vec node = node_at(s, map, best);
  return {node, costs[best] * unit + detour_to(node), best, false};
}

// What comes after a node of the route.
FN Aim aim_after(const Sim& s, i64 i, i64 k) {
  const Roadmap map = s.navigation.roadmaps[s.commands.roadmap[i]];
  const i32* costs = s.navigation.costs + s.commands.route[i];
  const Node& node = s.navigation.nodes[map.first_node + k];
  const Link* links = s.navigation.links + map.first_link;
  i64 best = -1, least = 2LL * PART;
  const auto consider = [&](i64 j, i32 cost) {
    if (costs[j] < costs[k] && costs[j] + cost < least) best = j, least = costs[j] + cost;
  };
  if (!s.any_zones) {
    for (i64 at = node.first_link; at < node.end_link; ++at)
      consider(links[at].source, links[at].cost);
  } else {
    // A node lists the links that lead to it, and those that lead from it may be others.
    visit_nodes(s, map, {node.x, node.y}, [&](i64 j) {
      const Node& next = s.navigation.nodes[map.first_node + j];
      for (i64 at = next.first_link; at < next.end_link && costs[j] < costs[k]; ++at)
        if (links[at].source == k) consider(j, links[at].cost);
    });
  }
  if (best < 0) return {goal_of(s, i), 0, -1, false};
  return {node_at(s, map, best), costs[best] * (map.side / COST_PER_BLOCK), best, false};
}
