// The nearest agents of up to WIDTH searches, each in a lane, kept in order without a branch.
#pragma once
#include "avoidance/orca.hpp"

template <int WIDTH>
struct alignas(8 * WIDTH) NearestAgents {
  // The lists begin at index 1. An empty place has the key INF, and some valid slot.
  real key[1 + MAX_NEIGHBORS][WIDTH];
  i64 slot[1 + MAX_NEIGHBORS][WIDTH];
  int length = 0;

  // Orders by 22 binary places of the squared distance, and then by id. It is never subnormal.
  static FN real key_of(real distance2, i64 id) {
    return real_of((bits_of(distance2) >> ID_BITS << ID_BITS | u64(id)) + (1ULL << 52));
  }

  FN NearestAgents() {
    for (int lane = 0; lane < WIDTH; ++lane) key[0][lane] = 0, slot[0][lane] = 0;
  }

  FN void clear(int lane) {
    for (int k = 1; k <= length; ++k) key[k][lane] = INF;
  }

  // Puts an agent into each lane's list, which keeps the first `most`.
  FN void insert(const real* keys, const i64* slots, int most) {
    if (length < most) {
      ++length;
      VECTORISE
      for (int lane = 0; lane < WIDTH; ++lane)
        key[length][lane] = INF, slot[length][lane] = slots[lane];
    }
    for (int k = length; k > 0; --k) {
      VECTORISE
      for (int lane = 0; lane < WIDTH; ++lane) {
        const real given = keys[lane], before = key[k - 1][lane], here = key[k][lane];
        const i64 agent = slots[lane], slot_before = slot[k - 1][lane], slot_here = slot[k][lane];
        const i64 unshifted = given < here ? agent : slot_here;
        slot[k][lane] = given < before ? slot_before : unshifted;
        key[k][lane] = max_of(before, min_of(given, here));
      }
    }
  }
};
