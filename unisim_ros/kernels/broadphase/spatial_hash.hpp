// The broad phase: a spatial hash that finds the agents near a point, for contacts, avoidance and
// sensors.
//
// Each agent is stored at a reference position, with a skin distance around it. The hash, and the
// Verlet pair list in pairs.hpp, are rebuilt only when an agent moves beyond its skin. Agents of
// similar size share a level, whose cells fit them. A run is RUN neighbouring cells of one grid
// row. Runs are hashed, so empty space costs nothing. A slot is an agent's place in the arrays that
// a counting sort orders by cell.
//
// A rebuild is `clear_tables` (collision/contacts.hpp) and then the four kernels here, in order.
#pragma once
#include "core/simd_filter.hpp"

constexpr real SKIN_RADII = 2.5;
// The reference position is up to this many steps ahead of its agent, which delays the next
// rebuild.
constexpr real LEAD_STEPS = 6.0;
constexpr real SKIN_USED = 0.999;  // the rest absorbs rounding
// Where agents block each other, a contact can stay open across this gap, m.
constexpr real CONTACT_HYSTERESIS = 0.1;

// A tag tells apart the runs whose hashes collide. It has 19 bits of run, 19 of grid row, 21 of
// world and 5 of level. The last two together are a layer.
constexpr i64 TAG_SPAN = 1 << 19;
constexpr u64 LAYER_BITS = ~0ULL << 38;
FN u64 layer_of(int level, i64 world) { return u64(level) << 59 | u64(world) << 38; }
FN int level_in(u64 tag) { return int(tag >> 59); }
constexpr int DISPLACED = LEVELS - 1;  // a level without cells (displaced.hpp)
FN bool any_displaced(const Sim& s) { return s.status->levels >> DISPLACED; }
FN int level_of(real bound) { return clamp((exponent_of(bound) + 16) >> 1, 0, DISPLACED - 1); }
FN real cells_per_metre(const Sim& s, int level) {
  return 1.0 / max_of(2.0 * s.status->level_bound[level] + s.status->margin, 1e-100);
}

// Sixteen rows of cells share a hash, so that neighbours are near in memory too.
FN u64 row_hash(u64 layer, i64 cy) {
  return ((layer >> 38) * 0x632BE59BD9B4E019ULL + u64(cy >> 4)) * 0x9E3779B97F4A7C15ULL;
}
// Added to a cell's column. It keeps a column of agents from filling one place of every run.
FN i64 row_shift(u64 hash) { return i64(hash >> 58); }
FN u64 tag_of(u64 layer, i64 cy, i64 run) {
  return layer | u64(cy & (TAG_SPAN - 1)) << 19 | u64(run & (TAG_SPAN - 1));
}
FN i64 first_bucket(u64 hash, i64 cy, i64 run, i64 runs) {
  const u64 mixed = ((hash ^ hash >> 29) + u64(run)) * 0xBF58476D1CE4E5B9ULL;
  return (i64((mixed >> 32) + u64(cy & 15)) & (runs - 1)) * (RUN + 1);
}

// Calls visit(begin, end, tag, mask) for ranges of slots. Those with `slot_tag & mask == tag` are
// the agents of the cells from cx0 to cx1, and perhaps a few more; none comes twice.
template <class Visit>
FN void visit_cells(const Sim& s, u64 layer, i64 cy, i64 cx0, i64 cx1, Visit visit) {
  const u64 hash = row_hash(layer, cy);
  for (i64 from = cx0 + row_shift(hash), to = cx1 + row_shift(hash); from <= to;
       from = (from | (RUN - 1)) + 1) {
    const i32* starts = s.buckets + first_bucket(hash, cy, from >> 6, s.runs);
    const i64 last = min_of(to, from | (RUN - 1));
    visit(i64(starts[from & (RUN - 1)]), i64(starts[(last & (RUN - 1)) + 1]),
          tag_of(layer, cy, from >> 6), ~0ULL);
  }
}

// The same for every agent of the world whose disc, or braking distance, comes within `reach` of
// the box from `low` to `high`.
template <class Visit>
FN void visit_ranges(const Sim& s, i64 world, Vec low, Vec high, real reach, Visit visit) {
  for (u64 levels = s.status->levels; levels; levels &= levels - 1) {
    const int level = lowest_bit(levels);
    const u64 layer = layer_of(level, world);
    const real scale = cells_per_metre(s, level), r = reach + s.status->level_bound[level];
    const Vec from = (low - Vec{r, r}) * scale, to = (high + Vec{r, r}) * scale, span = to - from;
    const bool listed = level == DISPLACED;
    if (listed || max_of(span.y, 1.0) * (1.0 + span.x / RUN) > real(min_of(s.agents, TAG_SPAN))) {
      // All slots are quicker than so many cells. One call of `visit` serves both, as it is
      // inlined.
      for (i64 k = listed ? s.status->displaced : 1; k-- > 0;) {
        const i64 slot = listed ? s.status->displaced_slots[k] : 0;
        const real x = s.spatial_hash.slot_x[slot], y = s.spatial_hash.slot_y[slot];
        if (!listed ||
            ((x >= low.x - r) & (x <= high.x + r) & (y >= low.y - r) & (y <= high.y + r)))
          visit(slot, listed ? slot + 1 : s.agents, layer, LAYER_BITS);
      }
      continue;
    }
    const i64 cx0 = floor_to_int(from.x), cx1 = floor_to_int(to.x), cy1 = floor_to_int(to.y);
    for (i64 cy = floor_to_int(from.y); cy <= cy1; ++cy) visit_cells(s, layer, cy, cx0, cx1, visit);
  }
}

// Calls visit(row) once for each of those agents, and for some that are farther, in no fixed order.
template <class Visit>
FN void visit_agents(const Sim& s, i64 world, Vec p, real reach, Visit visit) {
  visit_ranges(s, world, p, p, reach, [&](i64 begin, i64 end, u64 tag, u64 mask) {
    for (i64 j = begin; j < end; ++j)
      if ((s.spatial_hash.slot_tag[j] & mask) == tag) visit(i64(s.spatial_hash.slot_row[j]));
  });
}

// The gap below which a pair matters, either for an event or for the least separation so far.
FN real gap_of_interest(const Sim& s) {
  const real for_events = max_of(s.near_miss, s.response == PASS ? 0.0 : CONTACT_HYSTERESIS);
  const Status& status = *s.status;
  if (status.min_separation == INF) return for_events;
  return max_of(for_events,
                max_of(status.min_separation - 2.0 * s.min_radius, status.min_clearance));
}

FN i64 while_stale(const Sim& s, i64 count) {
  return s.status->stale ? while_running(s, count) : 0;
}

// Only the motion models keep a sideways speed from one step to the next.
FN real speed_of(const Sim& s, const State& state, i64 i) {
  const bool plain = !s.any_motion || s.model.motion.moved_by[i] == BY_INTEGRATE;
  return plain ? fabs(state.v[i]) : length({state.v[i], state.lateral[i]});
}

// How fast it may go before a rebuild, if others must know its braking distance.
FN real top_speed(const Sim& s, i64 i, real speed) {
  const real accel = s.model.max_accel[i];
  const bool cooperates = follows_suggestions(s.model.driver[i]) || has(s.model.traits[i], YIELDS);
  return cooperates && accel < INF
             ? max_of(speed, min_of(s.model.max_speed[i], speed + 30.0 * accel * s.dt))
             : INF;
}

// How far from its reference position an agent can matter: its radius, skin and braking distance.
FN real bound_of(const Sim& s, i64 i) {
  const real top = s.any_limited ? s.spatial_hash.top_speed[i] : INF;
  const real braking = top == INF ? 0.0 : top * top / (2.0 * s.model.max_accel[i]);
  return s.model.radius[i] + s.spatial_hash.skin[i] + braking;
}

FN void clear_run(const Sim& s, i64 run) {
  for (i64 k = 0; k < RUN; ++k) s.buckets[run * (RUN + 1) + k] = 0;
  if (run > 0) return;
  Status& status = *s.status;
  status.slots = status.pairs = status.displaced = 0;
  status.levels = 0;
  status.margin = gap_of_interest(s);
  for (i64 level = 0; level < LEVELS; ++level) status.level_bound[level] = 0;
}

// Sets each agent's reference position and skin, and the cell size of each level. The argument is 1
// within a step, and 0 between steps.
struct set_reference_positions {
  static constexpr int COST = 3;
  static FN i64 count(const Sim& s, i64) { return while_stale(s, s.agents); }

  static FN void run(const Sim& s, i64 moving, i64 begin, i64 end) {
    const SpatialHash grid = s.spatial_hash;
    const State now = s.now, then = moving ? s.next : s.now;
    const real *radius = s.model.radius, *sweep = s.scratch.sweep;
    VECTORISE
    for (i64 i = begin; i < end; ++i) {
      const real travel = sweep[i] - radius[i], step = moving ? travel : 0.0;
      const real skin = max_of(SKIN_RADII * radius[i], 1.25 * step);
      const real lead = min_of(0.8 * (skin - step) / max_of(step, 1e-100), LEAD_STEPS);
      grid.reference_x[i] = now.x[i] + (then.x[i] - now.x[i]) * lead;
      grid.reference_y[i] = now.y[i] + (then.y[i] - now.y[i]) * lead;
      grid.skin[i] = skin;
    }
    real last = 0;
    for (i64 i = begin; i < end; ++i) {
      if (s.any_limited) grid.top_speed[i] = top_speed(s, i, speed_of(s, then, i));
      const real bound = bound_of(s, i);
      if (bound == last) continue;
      last = bound;
      atomic_max(&s.status->level_bound[level_of(bound)], bound);
      atomic_or(&s.status->levels, 1ULL << level_of(bound));
    }
  }
};

// Finds each agent's cell, counts the agents of each cell, and ranks them within it.
struct count_cells {
  static constexpr int COST = 8;
  static FN i64 count(const Sim& s, i64) { return while_stale(s, s.agents); }

  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    const SpatialHash grid = s.spatial_hash;
    const i64 *world = s.model.world, runs = s.runs;
    u64 layer[BLOCK];
    real scale[BLOCK], last_bound = 0, last_scale = 0;
    for (i64 i = begin, level = 0; i < end; ++i) {
      if (const real bound = bound_of(s, i); bound != last_bound)
        last_bound = bound, level = level_of(bound), last_scale = cells_per_metre(s, int(level));
      layer[i - begin] = layer_of(int(level), world[i]), scale[i - begin] = last_scale;
    }
    VECTORISE
    for (i64 i = begin; i < end; ++i) {
      const i64 cy = floor_to_int(grid.reference_y[i] * scale[i - begin]);
      const u64 hash = row_hash(layer[i - begin], cy);
      const i64 at = floor_to_int(grid.reference_x[i] * scale[i - begin]) + row_shift(hash);
      grid.bucket[i] = i32(first_bucket(hash, cy, at >> 6, runs) + (at & (RUN - 1)));
      grid.tag[i] = tag_of(layer[i - begin], cy, at >> 6);
    }
    for (i64 i = begin; i < end; ++i) grid.slot[i] = atomic_add(&s.buckets[grid.bucket[i]], 1);
  }
};

// Turns each cell's count into its first slot. Runs may lie in any order, so no prefix sum across
// them is needed.
struct assign_cell_ranges : PerElement<assign_cell_ranges> {
  static constexpr int COST = 40;
  static FN i64 count(const Sim& s, i64) { return while_stale(s, s.runs); }
  static FN void one(const Sim& s, i64, i64 run) {
    i32* buckets = s.buckets + run * (RUN + 1);
    i32 total = 0;
    for (i64 k = 0; k < RUN; ++k) total += buckets[k];
    i32 next = i32(atomic_add(&s.status->slots, i64(total)));
    for (i64 k = 0; k < RUN; ++k) {
      const i32 held = buckets[k];
      buckets[k] = next;
      next += held;
    }
    buckets[RUN] = next;
  }
};

// Copies each agent's data to its slot.
struct sort_into_cells : PerElement<sort_into_cells> {
  static constexpr int COST = 5;
  static FN i64 count(const Sim& s, i64) { return while_stale(s, s.agents); }
  static FN void one(const Sim& s, i64, i64 i) {
    const SpatialHash& grid = s.spatial_hash;
    const i64 slot = grid.slot[i] += s.buckets[grid.bucket[i]];
    grid.slot_row[slot] = i32(i);
    grid.slot_tag[slot] = grid.tag[i];
    grid.slot_x[slot] = grid.reference_x[i];
    grid.slot_y[slot] = grid.reference_y[i];
    grid.slot_extent[slot] = s.model.radius[i] + grid.skin[i];
  }
};
