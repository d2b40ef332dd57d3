// The neighbour search of avoidance. It gathers the bodies and walls near an agent, both for
// steering and for the agent's safety filter.
#pragma once
#include "avoidance/body_vectors.hpp"
#include "avoidance/nearest_agents.hpp"
#include "avoidance/preferred_velocity.hpp"
#include "broadphase/group_search.hpp"
#include "core/heights.hpp"

constexpr real WALL_HORIZON = 0.5;  // s

FN Sector sector_in(const Body& body) {
  return {body.braking, {body.axis_x, body.axis_y}, {body.sector_cos, body.sector_sin}};
}

// The bodies and walls near one agent, which `NeighborSearch` fills in.
struct Neighborhood {
  const Sim& s;
  const i64 slot, row;
  const Body& own;
  const Vec p;
  SafetyFilter safety_filter;
  const real reach;        // that of the safety filter
  real searched;           // the distance up to which all neighbours have been seen
  int neighbor_count = 0;  // the nearest in range, by distance and then id
  i32 neighbor[MAX_NEIGHBORS];
  bool keeps_to_map = false;  // whether the map's edges count as walls
  int walls = 0;
  HalfPlanes planes;  // those of the walls come first

  FN Neighborhood(const Sim& sim, i64 at)
      : s(sim),
        slot(at),
        row(sim.spatial_hash.slot_row[at]),
        own(sim.neighbors.body[at]),
        p{sim.neighbors.x[at], sim.neighbors.y[at]},
        safety_filter(sim, row, sector_in(own)),
        reach(safety_filter.reach()),
        searched(first_range(sim, own.radius)) {}
  static FN void* operator new(decltype(sizeof 0), void* place) { return place; }

  // Where `range` holds far more than `max_neighbors` in a usual crowd, the search begins nearer.
  static FN real first_range(const Sim& s, real radius) {
    const real enough = 5.5 * radius * sqrt(real(s.max_neighbors) + 2.0);
    return s.range <= 1.2 * enough ? s.range : enough;
  }

  FN SearchArea area() const {
    const real by_surface = searched < s.range ? 0.0 : own.radius + SURFACE_RANGE * s.range;
    return {p, searched, max_of(reach, by_surface), slot};
  }

  FN Vec vector_to_slot(i64 j) const { return {s.neighbors.x[j] - p.x, s.neighbors.y[j] - p.y}; }

  // Whether another agent is so far above or below this one that it is no obstacle.
  FN bool is_overhead(i64 other) const {
    return vertically_clear(s, row, other, 2.0 * SAFETY_GAP, s.horizon);
  }

  FN void add_to_filter(i64 j) {
    const Body& other = s.neighbors.body[j];
    // To slow down early for a body that will not evade is to stop in its way.
    const bool prompt = safety_filter.latency > 0 && has(s.model.traits[row], MEASURED_LATENCY) &&
                        !has(other.flags, RECIPROCATES) && (other.vx != 0 || other.vy != 0);
    if (s.any_footprint && has(own.flags | other.flags, CORNERED))
      safety_filter.add_footprint(vector_to_slot(j), s.spatial_hash.slot_row[j], prompt);
    else
      safety_filter.add_agent(vector_to_slot(j), sector_in(other), other.radius, own.id < other.id,
                              prompt);
  }

  FN void widen() {
    searched = clamp((neighbor_count > s.max_neighbors / 2 ? 1.5 : 2.5) * searched, 1e-6 * s.range,
                     s.range);
  }

  // The nearest wall in each of eight directions stands for the others there.
  FN void look_at_walls() {
    const real horizon = max_of(WALL_HORIZON, s.dt);
    const real range = own.radius + s.margin + min_of(s.model.max_speed[row] * horizon, s.range);
    Vec nearest[WALL_SECTORS];
    for (Vec& way : nearest) way = {INF, 0};
    const auto look_at = [&](Segment wall, Vec way) {
      if (length2(way) <= square(reach)) safety_filter.add_wall({wall.a - p, wall.b - p}, way);
      Vec& best = nearest[(way.x < 0) + 2 * (way.y < 0) + 4 * (fabs(way.x) < fabs(way.y))];
      if (length2(way) <= range * range && length2(way) < length2(best)) best = way;
    };
    visit_barriers(s, row, p, max_of(range, reach),
                   [&](i64 k, Vec way) { look_at(wall_at(s, k), way); });
    if (keeps_to_map)
      visit_map_edges(s, row, p, max_of(range, reach),
                      [&](Segment edge) { look_at(edge, vector_to(edge, p)); });
    for (const Vec& way : nearest) {
      const real distance = length(way);
      if (distance == INF || distance == 0) continue;
      // It may creep into the margin, or it could not enter a narrow door.
      const bool is_disc = !has_corners(s, row);
      const real gap =
          distance - (is_disc ? own.radius
                              : extent_of_footprint(s, row, {own.heading_x, own.heading_y},
                                                    way * (1.0 / distance)));
      const real spare = max_of(gap - 0.5 * s.margin, 0.5 * (gap - 4.0 * SAFETY_GAP));
      // At the safety gap it veers off, since a heading that only nears the tangent never frees it.
      const real veer = (is_disc ? 0.05 : 0.0) * length({own.preferred_vx, own.preferred_vy});
      planes.set(walls++, {way * (-1.0 / distance),
                           gap < 2.0 * SAFETY_GAP ? veer : -max_of(spare, 0.0) / horizon});
    }
  }

  // The nearest velocity that the walls permit.
  FN Vec along_walls(Vec velocity, real speed) const {
    return solve(planes, walls, walls, speed, velocity);
  }

  // How much of a velocity they permit, from 0 to 1.
  FN real share_within_walls(Vec velocity) const {
    real share = 1;
    for (int k = 0; k < walls; ++k) {
      const real closing = -dot(planes[k].normal, velocity);
      const real allowed = max_of(-planes[k].offset, 0.0);
      if (closing > allowed) share = min_of(share, allowed / closing);
    }
    return share;
  }

  // Large bodies are seen by their surfaces, from this part of the range.
  static constexpr real SURFACE_RANGE = 0.5;
};

// Finds the neighbourhoods of a few agents, each in a lane.
template <int WIDTH>
struct NeighborSearch {
  // It prefetches this many slots ahead, a few rows of cells, which the next agents will read.
  static constexpr i64 AHEAD = 200;
  union {
    Neighborhood nearby[WIDTH];
  };
  int count = 0;
  NearestAgents<WIDTH> nearest;
  i64 seen[WIDTH] = {}, in_range[WIDTH] = {};
  real radius[WIDTH] = {}, filter_reach[WIDTH] = {};

  FN NeighborSearch() {}
  FN void add(const Sim& s, i64 slot) {
    new (nearby + count) Neighborhood(s, slot);
    radius[count] = nearby[count].own.radius, filter_reach[count] = nearby[count].reach, ++count;
    const i64 soon = min_of(slot + AHEAD, s.agents - 1);
    const NeighborData& neighbors = s.neighbors;
    prefetch(&neighbors.body[soon].vx);
    prefetch(&neighbors.body[soon].heading_y);
    prefetch(neighbors.extent + soon);
    prefetch(neighbors.x + soon);
    prefetch(neighbors.y + soon);
    prefetch(s.spatial_hash.slot_tag + soon);
  }

  FN void look() {
    // The safety filter has all its bodies from the first search.
    bool for_filter = true;
    for (unsigned lanes = (1u << count) - 1; lanes; for_filter = false) {
      for (unsigned left = lanes; left;) left &= ~search_run(left, for_filter);
      for (int lane = 0; lane < count; ++lane)
        if (has(lanes, lane) && finish(lane)) lanes -= 1u << lane;
    }
    for (int lane = 0; lane < count; ++lane)
      if (nearby[lane].s.any_wall) nearby[lane].look_at_walls();
  }

  // Searches for the first of these lanes, and the others in its run of cells. Returns which.
  FN unsigned search_run(unsigned lanes, bool for_filter) {
    const Neighborhood& first = nearby[lowest_bit(lanes)];
    const Sim& s = first.s;
    const u64* tags = s.spatial_hash.slot_tag;
    GroupSearch<WIDTH> group;
    unsigned together = 0;
    for (int lane = 0; lane < count; ++lane)
      if (has(lanes, lane) && tags[nearby[lane].slot] == tags[first.slot])
        group.add(s, lane, nearby[lane].area()), together |= 1u << lane;
    group.run(s, s.model.world[first.row],
              [&](const i32* slots, u64* passed) { take(s, group, slots, passed, for_filter); });
    return together;
  }

  NOINLINE_FN void take(const Sim& s, const GroupSearch<WIDTH>& group, const i32* slots,
                        u64* passed, bool for_filter) {
    if (s.any_motion) drop_overhead(s, slots, passed);
    const real range = s.range, surface_range = Neighborhood::SURFACE_RANGE * range;
    alignas(8 * WIDTH) u64 close[WIDTH] = {};
    // In each round, every lane takes its next candidate, if it has one left.
    int rounds = 0;
    u64 left[WIDTH];
    for (int lane = 0; lane < WIDTH; ++lane)
      left[lane] = passed[lane], rounds = max_of(rounds, count_bits(passed[lane]));
    for (; rounds > 0; --rounds) {
      BodyVector<WIDTH, BODY_POSITION> others;
      for (int lane = 0; lane < WIDTH; left[lane] &= left[lane] - 1, ++lane)
        others.load(lane,
                    s.neighbors.body[slots[lowest_bit(left[lane] | 1ULL << 63) % group.CHUNK]]);
      alignas(8 * WIDTH) real keys[WIDTH];
      alignas(8 * WIDTH) i64 taken[WIDTH];
      // With masks, because GCC does not vectorise the same with conditionals.
      for_lanes<WIDTH>([&](int lane) {
        const real d2 = length2(others.position(lane) - Vec{group.x[lane], group.y[lane]});
        const real size = others.radius(lane), braking = others.braking(lane);
        const real extent = size + (others.has_flag(lane, COOPERATES) ? braking : 0.0);
        const real limit = max_of(range, radius[lane] + size + surface_range);
        const u64 bit = passed[lane] & -passed[lane], found = -u64(bit != 0);
        const u64 near = found & -u64(d2 <= square(limit));
        const u64 key = bits_of(nearest.key_of(d2, others.id(lane)));
        keys[lane] = real_of((near & key) | (~near & bits_of(INF)));
        taken[lane] = others.slot(lane), passed[lane] -= bit;
        seen[lane] -= found, in_range[lane] -= near;
        close[lane] |= bit & -u64(d2 <= square(filter_reach[lane] + extent));
      });
      nearest.insert(keys, taken, int(s.max_neighbors));
    }
    for (int lane = 0; for_filter && lane < count; ++lane)
      for (u64 bits = close[lane]; bits; bits &= bits - 1)
        nearby[lane].add_to_filter(slots[lowest_bit(bits)]);
  }

  FN void drop_overhead(const Sim& s, const i32* slots, u64* passed) {
    for (int lane = 0; lane < count; ++lane)
      for (u64 bits = passed[lane]; bits; bits &= bits - 1)
        if (nearby[lane].is_overhead(s.spatial_hash.slot_row[slots[lowest_bit(bits)]]))
          passed[lane] -= bits & -bits, ++seen[lane];
  }

  // Hands a lane its neighbours. If an agent farther out could be among them, it prepares a wider
  // search and returns false.
  FN bool finish(int lane) {
    Neighborhood& own = nearby[lane];
    const Sim& s = own.s;
    const int found = own.neighbor_count = int(min_of(in_range[lane], s.max_neighbors));
    for (int k = 0; k < nearest.length; ++k) own.neighbor[k] = i32(nearest.slot[1 + k][lane]);
    if (own.searched == s.range || (seen[lane] + 1) * s.worlds.count >= s.agents ||
        (found == s.max_neighbors &&
         nearest.key[found][lane] < nearest.key_of(square(own.searched), 0)))
      return true;
    own.widen(), nearest.clear(lane), seen[lane] = in_range[lane] = 0;
    return false;
  }
};
