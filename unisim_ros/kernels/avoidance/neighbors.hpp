// The neighbour search of avoidance. It gathers the bodies and walls near an agent, both for
// steering and for the agent's safety filter.
#pragma once
#include "avoidance/orca.hpp"
#include "avoidance/preferred_velocity.hpp"
#include "broadphase/group_search.hpp"
#include "core/heights.hpp"

constexpr real WALL_HORIZON = 0.5;  // s

FN Sector sector_in(const Body& body) {
  return {body.braking, {body.axis_x, body.axis_y}, {body.sector_cos, body.sector_sin}};
}

// The bodies and walls near one agent, which `NeighborSearch` fills in.
struct Neighborhood {
  static constexpr int BUFFERED = MAX_NEIGHBORS + (LANES > 1 ? 16 : 4);
  static_assert(BUFFERED <= 64 && BUFFERED % LANES == 0);
  const Sim& s;
  const i64 slot, row;
  const Body& own;
  const Vec p;
  SafetyFilter safety_filter;
  const real reach;  // that of the safety filter
  real searched;     // the distance up to which all neighbours have been seen
  // Until `keep_nearest` has run, `neighbor` holds every candidate.
  struct Tally {
    int held, in_range, seen;
    u64 close;  // a bit for each that is within reach
  } tally = {};
  int neighbor_count = 0;  // the nearest in range, by distance and then id
  i32 neighbor[BUFFERED];
  i64 key[BUFFERED + LANES];  // 22 binary places of each one's squared distance, and then its id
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

  // Sorts by counting, which takes no branch.
  FN void keep_nearest() {
    i32 slots[BUFFERED];
    i64 keys[BUFFERED];
    unsigned char places[BUFFERED];
    for (int k = 0; k < LANES; ++k) key[tally.held + k] = 0;
    for (int from = 0; from < tally.held; from += LANES) {
      i64 nearer[LANES] = {};
      for (int other = 0; other < tally.held; ++other) {
        VECTORISE
        for (int k = 0; k < LANES; ++k) nearer[k] += key[other] < key[from + k] ? 1 : 0;
      }
      for (int k = 0; k < LANES; ++k) {
        places[from + k] = (unsigned char)nearer[k];
        keys[from + k] = key[from + k];
        slots[from + k] = neighbor[from + k];
      }
    }
    for (int k = 0; k < tally.held; ++k) neighbor[places[k]] = slots[k], key[places[k]] = keys[k];
    neighbor_count = min_of(tally.in_range, int(s.max_neighbors));
    tally = {neighbor_count, neighbor_count, tally.seen, 0};
  }

  FN void add_close_to_filter() {
    for (u64 bits = tally.close; bits; bits &= bits - 1) {
      const i32 j = neighbor[lowest_bit(bits)];
      const Body& other = s.neighbors.body[j];
      // To slow down early for a body that will not evade is to stop in its way.
      const bool prompt = safety_filter.latency > 0 && has(s.model.traits[row], MEASURED_LATENCY) &&
                          !has(other.flags, RECIPROCATES) && (other.vx != 0 || other.vy != 0);
      if (has_corners(s, row) || has_corners(s, s.spatial_hash.slot_row[j]))
        safety_filter.add_footprint(vector_to_slot(j), s.spatial_hash.slot_row[j], prompt);
      else
        safety_filter.add_agent(vector_to_slot(j), sector_in(other), other.radius,
                                own.id < other.id, prompt);
    }
  }

  NOINLINE_FN void compact(bool for_filter) {
    if (for_filter) add_close_to_filter();
    keep_nearest();
  }

  static FN i64 key_at(real distance2) { return i64(bits_of(distance2) >> ID_BITS << ID_BITS); }

  // Takes slots[k] for each bit k. One that is out of range sorts last.
  FN void take(const i32* slots, u64 bits, bool for_filter) {
    Tally so_far = tally;  // which can stay in registers
    for (; bits; bits &= bits - 1) {
      const i32 j = slots[lowest_bit(bits)];
      ++so_far.seen;
      if (s.any_motion && is_overhead(s.spatial_hash.slot_row[j])) continue;
      const real d2 = length2(vector_to_slot(j));
      const Body& other = s.neighbors.body[j];
      const bool in_range =
          d2 <= square(max_of(s.range, own.radius + other.radius + SURFACE_RANGE * s.range));
      neighbor[so_far.held] = j;
      key[so_far.held] = key_at(in_range ? d2 : INF) | other.id;
      so_far.close |= u64(d2 <= square(reach + s.neighbors.extent[j])) << so_far.held;
      so_far.in_range += in_range;
      if (++so_far.held < BUFFERED) continue;
      tally = so_far;
      compact(for_filter);
      so_far = tally;
    }
    tally = so_far;
  }

  // Whether no agent beyond those that it has seen can be among the nearest.
  FN bool has_nearest() const {
    return searched == s.range ||
           (neighbor_count == s.max_neighbors &&
            key[neighbor_count - 1] < key_at(square(searched))) ||
           (tally.seen + 1) * s.worlds.count >= s.agents;
  }

  // The safety filter has had its bodies from the first search.
  NOINLINE_FN void search_farther() {
    do {
      searched = clamp((neighbor_count > s.max_neighbors / 2 ? 1.5 : 2.5) * searched,
                       1e-6 * s.range, s.range);
      tally = {};
      GroupSearch<1> search;
      search.add(s, area());
      search.run(s, s.model.world[row],
                 [&](int, const i32* slots, u64 bits) { take(slots, bits, false); });
      keep_nearest();
    } while (!has_nearest());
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

// Finds the neighbourhoods of a few agents. Each stage is done for all of them before the next, so
// that a processor has other work while it waits for one agent's data.
template <int CAPACITY>
struct NeighborSearch {
  // It prefetches this many slots ahead, a few rows of cells, which the next agents will read.
  static constexpr i64 AHEAD = 200;
  union {
    Neighborhood nearby[CAPACITY];
  };
  int count = 0;

  FN NeighborSearch() {}
  FN void add(const Sim& s, i64 slot) {
    new (nearby + count++) Neighborhood(s, slot);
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
    for (int k = 0; k < count;) k += search_run(nearby + k, count - k);
    for (int k = 0; k < count; ++k) {
      nearby[k].add_close_to_filter();
      if (nearby[k].s.any_wall) nearby[k].look_at_walls();
    }
    for (int k = 0; k < count; ++k) nearby[k].keep_nearest();
    for (int k = 0; k < count; ++k)
      if (!nearby[k].has_nearest()) nearby[k].search_farther();
  }

  // Searches for the first of these, and the next that are in its run of cells. Returns how many.
  static FN int search_run(Neighborhood* first, int most) {
    const Sim& s = first->s;
    const u64* tags = s.spatial_hash.slot_tag;
    GroupSearch<CAPACITY> group;
    do group.add(s, first[group.count].area());
    while (group.count < min_of(most, CAPACITY) &&
           tags[first[group.count].slot] == tags[first->slot]);
    group.run(s, s.model.world[first->row],
              [&](int lane, const i32* slots, u64 bits) { first[lane].take(slots, bits, true); });
    return group.count;
  }
};
