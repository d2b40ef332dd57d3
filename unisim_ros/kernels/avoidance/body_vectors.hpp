// Loads the data of several bodies into the lanes of a vector.
#pragma once
#include "core/kernel.hpp"

// Where the fields of a Body lie, in words.
enum BodyWord {
  BODY_VELOCITY = 0,
  BODY_PREFERRED = 2,
  BODY_POSITION = 4,
  BODY_RADIUS = 6,
  BODY_FLAGS,
  BODY_ID_AND_SLOT,
  BODY_BRAKING
};

// Eight words of a Body for each lane, from the first that is used. They are copied whole, since a
// processor transposes them faster than it gathers them.
template <int WIDTH, BodyWord FIRST>
struct alignas(8 * WIDTH) BodyVector {
  static constexpr int WORDS = 8;
  u64 words[WIDTH][WORDS];

  FN BodyVector() {}
  FN BodyVector(const Sim& s, const i64* slots) {
    for (int lane = 0; lane < WIDTH; ++lane) load(lane, s.neighbors.body[slots[lane]]);
  }
  FN void load(int lane, const Body& body) {
    VECTORISE
    for (int k = 0; k < WORDS; ++k) words[lane][k] = word_at(&body, FIRST + k);
  }

  template <int WORD>
  FN u64 word(int lane) const {
    static_assert(FIRST <= WORD && WORD < FIRST + WORDS);
    return words[lane][WORD - FIRST];
  }
  template <int WORD>
  FN Vec pair(int lane) const {
    return {real_of(word<WORD>(lane)), real_of(word<WORD + 1>(lane))};
  }
  FN Vec velocity(int lane) const { return pair<BODY_VELOCITY>(lane); }
  FN Vec preferred_velocity(int lane) const { return pair<BODY_PREFERRED>(lane); }
  FN Vec position(int lane) const { return pair<BODY_POSITION>(lane); }
  FN real radius(int lane) const { return real_of(word<BODY_RADIUS>(lane)); }
  FN i64 flags(int lane) const { return i64(word<BODY_FLAGS>(lane)); }
  // By the sign, since GCC does not vectorise a test of the lowest bit.
  FN bool has_flag(int lane, int bit) const { return i64(u64(flags(lane)) << (63 - bit)) < 0; }
  FN i64 id(int lane) const { return i64(word<BODY_ID_AND_SLOT>(lane) & 0xFFFFFFFF); }
  FN i64 slot(int lane) const { return i64(word<BODY_ID_AND_SLOT>(lane) >> 32); }
  FN real braking(int lane) const { return real_of(word<BODY_BRAKING>(lane)); }
};
