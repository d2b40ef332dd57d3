// Searches round several agents at once. Agents of one run of cells lie side by side, so they share
// most candidates, and a processor can test a candidate against all of them in one vector.
#pragma once
#include "broadphase/spatial_hash.hpp"

// A block's slots, reordered so that those of one run are together. Runs whose hashes collide are
// interleaved in the slots.
struct SlotsByRun {
  i32 slots[BLOCK];

  FN SlotsByRun(const Sim& s, i64 begin, i64 end) {
    int held = 0;
    for (i64 from = begin; from < end; from += 64) {
      const u64* tags = s.spatial_hash.slot_tag + from;
      const i64 count = min_of(end - from, 64LL);
      for (u64 left = ~0ULL >> (64 - count); left;) {
        const u64 tag = tags[lowest_bit(left)];
        u64 same = 0;
        VECTORISE_ANY(same)
        for (i64 k = 0; k < count; ++k) same |= u64(tags[k] == tag) << k;
        for (left &= ~same; same; same &= same - 1) slots[held++] = i32(from + lowest_bit(same));
      }
    }
  }
  FN i64 operator[](i64 k) const { return slots[k]; }
};

// What a search accepts: centres within `range` of p, and bodies whose NeighborData::extent comes
// within `reach` of it.
struct SearchArea {
  Vec p;
  real range, reach;
  i64 self;  // a slot to leave out
};

// Up to WIDTH searches in one world, each in a lane.
template <int WIDTH>
struct alignas(8 * WIDTH) GroupSearch {
  static constexpr int CHUNK = WIDTH > 1 ? 64 : 1;  // candidates between two reports
  real x[WIDTH], y[WIDTH] = {}, range[WIDTH] = {}, reach[WIDTH] = {};
  i64 self[WIDTH] = {};
  Vec low = {INF, INF}, high = {-INF, -INF};
  real farthest = 0;  // from a centre to another body's extent

  FN GroupSearch() {
    for (real& unused : x) unused = INF;
  }

  FN void add(const Sim& s, int lane, const SearchArea& area) {
    x[lane] = area.p.x, y[lane] = area.p.y, range[lane] = area.range, reach[lane] = area.reach;
    low = {min_of(low.x, area.p.x), min_of(low.y, area.p.y)};
    high = {max_of(high.x, area.p.x), max_of(high.y, area.p.y)};
    farthest = max_of(farthest, max_of(area.range - s.min_radius, area.reach));
    self[lane] = area.self;
  }

  // Calls found(slots, passed) until it has named every slot in each lane's area once, as slots[k]
  // for a bit k that is set in passed[lane]. The last of the CHUNK slots is always valid.
  template <class Found>
  FN void run(const Sim& s, i64 world, Found found) const {
    const NeighborData neighbors = s.neighbors;
    const u64* tags = s.spatial_hash.slot_tag;
    i32 slots[CHUNK];
    slots[CHUNK - 1] = 0;
    int held = 0;
    alignas(8 * WIDTH) u64 passed[WIDTH] = {};
    const auto report = [&] {
      if (WIDTH > 1 || passed[0]) found(slots, passed);
      for (u64& lane : passed) lane = 0;
      held = 0;
    };
    visit_ranges(s, world, low, high, farthest, [&](i64 begin, i64 end, u64 tag, u64 mask) {
      while (begin < end) {
        u64 hits[WIDTH] = {};
        for (const i64 last = min_of(end, begin + CHUNK - held); begin < last; ++begin) {
          const real at_x = neighbors.x[begin], at_y = neighbors.y[begin];
          const real extent = neighbors.extent[begin];
          const u64 bit = u64((tags[begin] & mask) == tag) << held;
          VECTORISE
          for (int lane = 0; lane < WIDTH; ++lane) {
            const real d2 = square(at_x - x[lane]) + square(at_y - y[lane]);
            const bool near = d2 <= square(max_of(range[lane], reach[lane] + extent));
            hits[lane] |= bit & -u64(near & (self[lane] != begin));
          }
          slots[held++] = i32(begin);
        }
        VECTORISE
        for (int lane = 0; lane < WIDTH; ++lane) passed[lane] |= hits[lane];
        if (held == CHUNK) report();
      }
    });
    if (held) report();
  }
};
