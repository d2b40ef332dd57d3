// The candidate pairs of the narrow phase. They come from a Verlet list, which holds every pair
// that can come close before the next rebuild. In the small worlds of a batch, all pairs are tested
// instead.
#pragma once
#include "broadphase/spatial_hash.hpp"

// Builds the Verlet list: every pair that can come within the margin while both stay within their
// skins. An agent searches the cells after its own in its level, and all round in coarser levels,
// so each pair is found once.
struct list_pairs {
  static constexpr int COST = 30;
  static constexpr int BUFFERED = BLOCK > 1 ? 512 : 8;
  static FN i64 count(const Sim& s, i64) { return while_stale(s, s.agents); }

  static NOINLINE_FN bool commit(const Sim& s, const i32* held, i64 count) {
    const i64 at = atomic_add(&s.status->pairs, count);
    if (at + count > s.pair_capacity) return halt(s, PAIRS_FULL), false;
    for (i64 k = 0; k < 2 * count; ++k) s.pairs[2 * at + k] = s.spatial_hash.slot_row[held[k]];
    return true;
  }

  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    const SpatialHash grid = s.spatial_hash;
    i32 held[2 * BUFFERED];
    i64 count = 0;
    bool fits = running(s);
    SimdFilter<LANES> candidates;
    const auto take = [&](i64 i, i64 j) {
      held[2 * count] = i32(i), held[2 * count + 1] = i32(j);
      if (++count == BUFFERED) fits = commit(s, held, count), count = 0;
    };
    for (i64 i = begin; i < end && fits; ++i) {
      const real x = grid.slot_x[i], y = grid.slot_y[i];
      const real extent = grid.slot_extent[i] + s.status->margin;
      i64 from = 0;
      const auto collect = [&](i64 first, i64 last, u64 tag, u64) {
        const auto near = [=](i64 j) {
          const real apart = square(grid.slot_x[j] - x) + square(grid.slot_y[j] - y);
          return (grid.slot_tag[j] == tag) & (apart <= square(extent + grid.slot_extent[j]));
        };
        candidates.add(i, max_of(first, from), last, near, take);
      };
      const int own = level_in(grid.slot_tag[i]);
      const u64 world = grid.slot_tag[i] & LAYER_BITS & ~layer_of(LEVELS - 1, 0);
      for (u64 levels = s.status->levels >> own << own; levels; levels &= levels - 1) {
        const int level = lowest_bit(levels);
        const real scale = cells_per_metre(s, level);
        const i64 cx = floor_to_int(x * scale), cy = floor_to_int(y * scale);
        for (i64 dy = level == own ? 0 : -1; dy <= 1; ++dy) {
          from = level == own && dy == 0 ? i + 1 : 0;
          visit_cells(s, world | layer_of(level, 0), cy + dy, cx - 1, cx + 1, collect);
        }
      }
    }
    candidates.drain(take);
    if (count) commit(s, held, count);
  }
};

// A kernel over pairs has this many elements: rows in small worlds, and else listed pairs.
FN i64 pair_work(const Sim& s) { return s.small_world ? s.agents : s.status->pairs; }

// Lists the numbers below `count` that pass, and returns how many do. They become bits first, since
// on some processors a store whose place depends on a test holds up the loads after it.
template <class Test>
FN int select_passing(int count, int* passed, Test test) {
  int found = 0;
  for (int from = 0; from < count; from += 64) {
    u64 bits = 0;
    for (int k = min_of(from + 64, count); k-- > from;) bits += bits + test(k);
    for (; bits; bits &= bits - 1) passed[found++] = from + lowest_bit(bits);
  }
  return found;
}

// Of the pairs at `first + places[k]`, drops those that were listed before an agent was displaced.
FN int drop_outdated(const Sim& s, i64 first, int* places, int count) {
  const u64* tags = s.spatial_hash.tag;
  int kept = 0;
  for (int k = 0; k < count; ++k) {
    const i64 at = first + places[k];
    const int level = level_in(max_of(tags[s.pairs[2 * at]], tags[s.pairs[2 * at + 1]]));
    if (level != DISPLACED || at >= s.status->rebuilt_pairs) places[kept++] = places[k];
  }
  return kept;
}

template <class Visit, class Prepare>
FN void visit_listed(const Sim& s, const State& state, real gap, i64 begin, i64 end, Visit visit,
                     Prepare prepare) {
  const real *x = state.x, *y = state.y, *sweep = s.scratch.sweep;
  if (BLOCK > 1 && s.agents >= SORTED_FROM) {
    // The next block's rows are near each other, but in too ragged an order for a processor to
    // guess.
    const void* columns[] = {x, y, sweep, s.now.x, s.now.y, s.model.radius, s.model.id};
    for (i64 k = end, last = min_of(end + BLOCK, s.status->pairs); k < last; k += 4)
      for (const void* column : columns) prefetch((const u64*)column + s.pairs[2 * k + 1]);
  }
  const i32* pairs = s.pairs + 2 * begin;
  int near[BLOCK];
  int count = select_passing(int(end - begin), near, [&](int k) {
    const i32 a = pairs[2 * k], b = pairs[2 * k + 1];
    const real reach = (sweep[a] + sweep[b] + gap) * (1.0 / SKIN_USED);
    return square(x[a] - x[b]) + square(y[a] - y[b]) <= reach * reach;
  });
  if (any_displaced(s)) count = drop_outdated(s, begin, near, count);
  for (int k = 0; k < count; ++k) {
    near[k] = 2 * near[k] + (s.model.id[pairs[2 * near[k]]] > s.model.id[pairs[2 * near[k] + 1]]);
    prepare(pairs[near[k]], pairs[near[k] ^ 1]);
  }
  for (int k = 0; k < count; ++k) visit(pairs[near[k]], pairs[near[k] ^ 1]);
}

// A small world's rows lie together in id order, so each row is tested against the next few.
template <class Visit>
FN void visit_all(const Sim& s, const State& state, real gap, i64 begin, i64 end, Visit visit) {
  static_assert(SMALL_WORLD <= 64);
  const real *x = state.x + begin, *y = state.y + begin, *sweep = s.scratch.sweep + begin;
  const i64* world = s.model.world + begin;
  u64 near[BLOCK] = {};  // a bit for each distance in rows
  for (i64 d = 1; d < s.small_world; ++d) {
    const i64 count = min_of(end, s.agents - d) - begin;
    const u64 bit = 1ULL << d;
    VECTORISE
    for (i64 k = 0; k < count; ++k) {
      const real reach = (sweep[k] + sweep[k + d] + gap) * (1.0 / SKIN_USED);
      const bool close = square(x[k] - x[k + d]) + square(y[k] - y[k + d]) <= reach * reach;
      near[k] |= bit & -u64(close & (world[k] == world[k + d]));
    }
  }
  int rows[BLOCK];
  const int count = select_passing(int(end - begin), rows, [&](int k) { return near[k] != 0; });
  for (int n = 0; n < count; ++n)
    for (u64 bits = near[rows[n]]; bits; bits &= bits - 1)
      visit(begin + rows[n], begin + rows[n] + lowest_bit(bits));
}

// Calls visit(a, b) for the pairs of these elements whose paths can come within `gap`, the lower id
// first. `state` is either end of the paths. Listed pairs are shown to `prepare` beforehand.
template <class Visit, class Prepare>
FN void visit_pairs(const Sim& s, const State& state, real gap, i64 begin, i64 end, Visit visit,
                    Prepare prepare) {
  if (s.small_world) visit_all(s, state, gap, begin, end, visit);
  else visit_listed(s, state, gap, begin, end, visit, prepare);
}

template <class Visit>
FN void visit_pairs(const Sim& s, const State& state, real gap, i64 begin, i64 end, Visit visit) {
  visit_pairs(s, state, gap, begin, end, visit, [](i64, i64) {});
}
