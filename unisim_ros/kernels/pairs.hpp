// The pairs that may meet in a step: those that the index lists, or in small worlds all.
#pragma once
#include "index.hpp"

// A kernel over pairs has this many elements: rows in small worlds, and else listed pairs.
FN i64 pair_work(const Sim& s) { return s.small_world ? s.agents : s.status->pairs; }

// Lists the numbers below `count` that pass, and returns how many do. They become bits first, since
// on some processors a store whose place depends on a test holds up the loads after it.
template <class Test>
FN int select_passing(int count, int* passed, Test test) {
  int found = 0;
  for (int from = 0; from < count; from += 64) {
    u64 bits = 0;
    for (int k = least(from + 64, count); k-- > from;) bits += bits + test(k);
    for (; bits; bits &= bits - 1) passed[found++] = from + lowest_bit(bits);
  }
  return found;
}

template <class Visit, class Prepare>
FN void visit_listed(const Sim& s, const State& state, real gap, i64 begin, i64 end, Visit visit,
                     Prepare prepare) {
  const real *x = state.x, *y = state.y, *sweep = s.scratch.sweep;
  if (BLOCK > 1 && s.agents >= SORTED_FROM) {
    // The next block's rows are near each other, but in too ragged an order for a processor to guess.
    const void* columns[] = {x, y, sweep, s.now.x, s.now.y, s.model.radius, s.model.id};
    for (i64 k = end, last = least(end + BLOCK, s.status->pairs); k < last; k += 4)
      for (const void* column : columns) prefetch((const u64*)column + s.pairs[2 * k + 1]);
  }
  const i32* pairs = s.pairs + 2 * begin;
  int near[BLOCK];
  const int count = select_passing(int(end - begin), near, [&](int k) {
    const i32 a = pairs[2 * k], b = pairs[2 * k + 1];
    const real reach = (sweep[a] + sweep[b] + gap) * (1.0 / LEASH_USED);
    return square(x[a] - x[b]) + square(y[a] - y[b]) <= reach * reach;
  });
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
    const i64 count = least(end, s.agents - d) - begin;
    const u64 bit = 1ULL << d;
    VECTORISE
    for (i64 k = 0; k < count; ++k) {
      const real reach = (sweep[k] + sweep[k + d] + gap) * (1.0 / LEASH_USED);
      const bool close = square(x[k] - x[k + d]) + square(y[k] - y[k + d]) <= reach * reach;
      near[k] |= bit & -u64(close & (world[k] == world[k + d]));
    }
  }
  int rows[BLOCK];
  const int count = select_passing(int(end - begin), rows, [&](int k) { return near[k] != 0; });
  for (int n = 0; n < count; ++n)
    for (u64 bits = near[rows[n]]; bits; bits &= bits - 1) visit(begin + rows[n], begin + rows[n] + lowest_bit(bits));
}

// Calls visit(a, b) for the pairs of these elements whose paths can come within `gap`, the lower id
// first. `state` is either end of the paths. Listed pairs are shown to `prepare` beforehand.
template <class Visit, class Prepare>
FN void visit_pairs(const Sim& s, const State& state, real gap, i64 begin, i64 end, Visit visit, Prepare prepare) {
  if (s.small_world) visit_all(s, state, gap, begin, end, visit);
  else visit_listed(s, state, gap, begin, end, visit, prepare);
}

template <class Visit>
FN void visit_pairs(const Sim& s, const State& state, real gap, i64 begin, i64 end, Visit visit) {
  visit_pairs(s, state, gap, begin, end, visit, [](i64, i64) {});
}
