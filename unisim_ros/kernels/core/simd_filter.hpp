// A SIMD filter picks the slots that pass a test out of many short ranges.
//
// A processor cannot predict where such a range ends, so it is quicker to test a whole vector of
// slots at once, also past the end, and to visit those that passed later.
#pragma once
#include "core/kernel.hpp"

// `take(owner, slot)` is called for each slot that passed, by `add` or at the latest by `drain`.
template <int WIDTH>
struct SimdFilter {
  static_assert(WIDTH <= SPARE_SLOTS);
  static constexpr int CHUNKS = 64 / WIDTH;
  alignas(8 * WIDTH) u64 passed[WIDTH] = {};  // bit WIDTH * chunk + lane, in its lane
  i64 first[CHUNKS], owners[CHUNKS];
  int chunks = 0;

  template <class Test, class Take>
  FN void add(i64 owner, i64 begin, i64 end, Test test, Take take) {
    do {
      const u64 bit = 1ULL << WIDTH * chunks;
      // A mask, because GCC vectorises a conditional here only for some callers.
      VECTORISE
      for (i64 lane = 0; lane < WIDTH; ++lane)
        passed[lane] |= (bit << lane) & -u64(test(begin + lane) & (begin + lane < end));
      first[chunks] = begin, owners[chunks] = owner;
      if (++chunks == CHUNKS) drain(take);
    } while ((begin += WIDTH) < end);
  }

  template <class Take>
  FN void drain(Take take) {
    u64 bits = 0;
    for (u64& lane : passed) bits |= lane, lane = 0;
    for (; bits; bits &= bits - 1) {
      const unsigned chunk = unsigned(lowest_bit(bits)) / WIDTH;
      take(owners[chunk], first[chunk] + unsigned(lowest_bit(bits)) % WIDTH);
    }
    chunks = 0;
  }
};

// On a GPU each thread is one lane, so this is a plain loop.
template <>
struct SimdFilter<1> {
  template <class Test, class Take>
  FN void add(i64 owner, i64 begin, i64 end, Test test, Take take) {
    for (i64 slot = begin; slot < end; ++slot)
      if (test(slot)) take(owner, slot);
  }
  template <class Take>
  FN void drain(Take) {}
};
