// Keeps the broad phase valid through teleports, spawns and deletes, with no rebuild.
//
// A displaced agent keeps a slot, but its tag puts it in the level DISPLACED, which has no cells.
// Searches go through that level's short list instead. Its old pairs stay in the pair list and are
// passed over, and its new ones are appended. The next rebuild ends all that.
#pragma once
#include "broadphase/spatial_hash.hpp"
#include "core/transfers.hpp"

// Follows the changes of rows that the packet lists, in order, and gives every displaced agent a
// reference position. The host sees to it that Status::displaced_slots has room.
struct displace_agents : PerElement<displace_agents> {
  static constexpr int COST = 1;
  static FN i64 count(const Sim&, i64) { return 1; }

  // No two tags are alike, or a group search would take their agents for neighbours.
  static FN void put(const Sim& s, i64 row, i64 slot, bool is_listed) {
    const SpatialHash& grid = s.spatial_hash;
    if (!is_listed) s.status->displaced_slots[s.status->displaced++] = slot;
    grid.slot[row] = i32(slot), grid.slot_row[slot] = i32(row);
    grid.tag[row] = grid.slot_tag[slot] = layer_of(DISPLACED, s.model.world[row]) | u64(slot);
  }
  static FN void put(const Sim& s, i64 row, i64 slot) {
    put(s, row, slot, level_in(s.spatial_hash.slot_tag[slot]) == DISPLACED);
  }

  // The last slot fills the gap in the slots, as the last row has in the rows.
  static FN void remove(const Sim& s, i64 row, i64 last) {
    const SpatialHash& grid = s.spatial_hash;
    Status& status = *s.status;
    put(s, grid.slot_row[last], grid.slot[row]);
    if (row != last) put(s, row, grid.slot[last]);
    for (i64 k = 0; k < status.displaced; ++k)
      if (status.displaced_slots[k] == last)
        status.displaced_slots[k] = status.displaced_slots[--status.displaced];
    grid.tag[last] = grid.slot_tag[last] = layer_of(DISPLACED, 0);
  }

  // Its direction is not known yet, so it gets no lead, and a skin that lasts as long without.
  static FN void set_reference(const Sim& s, i64 slot) {
    const SpatialHash& grid = s.spatial_hash;
    const i64 i = grid.slot_row[slot];
    grid.slot_x[slot] = grid.reference_x[i] = s.now.x[i];
    grid.slot_y[slot] = grid.reference_y[i] = s.now.y[i];
    grid.skin[i] = 2.0 * SKIN_RADII * s.model.radius[i];
    grid.slot_extent[slot] = s.model.radius[i] + grid.skin[i];
    if (s.any_limited) grid.top_speed[i] = top_speed(s, i, speed_of(s, s.now, i));
    s.status->level_bound[DISPLACED] = max_of(s.status->level_bound[DISPLACED], bound_of(s, i));
  }

  static FN void one(const Sim& s, i64, i64) {
    Status& status = *s.status;
    if (!any_displaced(s)) status.rebuilt_pairs = status.pairs;
    status.pairs = status.rebuilt_pairs;
    status.levels |= 1ULL << DISPLACED;
    const RowChange* changes = &packet_of<RowChange>(s);
    for (const RowChange* each = changes; each < changes + s.transfer.count; ++each) {
      if (each->kind == ROW_MOVED) put(s, each->row, s.spatial_hash.slot[each->row]);
      else if (each->kind == ROW_ADDED) put(s, each->row, each->row, false);
      else remove(s, each->row, each->last);
    }
    for (i64 k = 0; k < status.displaced; ++k) set_reference(s, status.displaced_slots[k]);
    if (gap_of_interest(s) > status.margin) status.stale = 1;  // as after a smaller agent's spawn
  }
};

// Appends the displaced agents' pairs. If they do not fit, the next step rebuilds the list.
struct list_displaced_pairs : PerElement<list_displaced_pairs> {
  static constexpr int COST = 200;
  static FN i64 count(const Sim& s, i64) { return s.status->displaced; }
  static FN void one(const Sim& s, i64, i64 k) {
    const SpatialHash& grid = s.spatial_hash;
    const i64 slot = s.status->displaced_slots[k], i = grid.slot_row[slot];
    const Vec p = {grid.slot_x[slot], grid.slot_y[slot]};
    const real extent = grid.slot_extent[slot] + s.status->margin;
    visit_ranges(s, s.model.world[i], p, p, extent, [&](i64 begin, i64 end, u64 tag, u64 mask) {
      for (i64 j = level_in(tag) == DISPLACED ? max_of(begin, slot + 1) : begin; j < end; ++j) {
        const real apart2 = length2(Vec{grid.slot_x[j], grid.slot_y[j]} - p);
        if ((grid.slot_tag[j] & mask) != tag || apart2 > square(extent + grid.slot_extent[j]))
          continue;
        const i64 at = atomic_add(&s.status->pairs, 1LL);
        if (at >= s.pair_capacity) return shared_store(&s.status->stale, 1LL);
        s.pairs[2 * at] = i32(i), s.pairs[2 * at + 1] = grid.slot_row[j];
      }
    });
  }
};
