// Puts a step's events in the order in which users see them. It runs on the host, for all backends.
#include <algorithm>
#include <cstring>
#include <tuple>
#include <vector>

#include "data/events.hpp"

namespace {
struct Key {
  i64 age;
  real time;
  i64 world, pair, kind, place;
  bool operator<(const Key& other) const {
    return std::tie(age, time, world, pair, kind, place) <
           std::tie(other.age, other.time, other.world, other.pair, other.kind, other.place);
  }
};

// `COLLISION` of engine/results.py. Only a batch's records have the last field.
struct Collision {
  i64 a, b;
  real time;
  i64 step;
  real x, y, nx, ny, speed;
  i64 world;
};

// The collisions, or all other events: by step, time, world, ids and kind.
std::vector<Key> ordered(const Event* events, i64 count, real dt, bool collisions) {
  std::vector<Key> keys;
  keys.reserve(count);
  for (const Event* e = events; e < events + count; ++e)
    if ((e->kind == COLLISION) == collisions)
      keys.push_back({e->age, (real(e->age) + e->fraction) * dt, e->world,
                      e->a * (1LL << 31) + e->b, e->kind, e - events});
  std::sort(keys.begin(), keys.end());
  return keys;
}
}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))

// Writes the collisions as records of `size` bytes, and returns their number.
EXPORT i64 unisim_collisions(const Event* events, i64 count, real dt, char* records, i64 size) {
  const std::vector<Key> keys = ordered(events, count, dt, true);
  for (const Key& key : keys) {
    const Event& e = events[key.place];
    const Collision record = {e.a, e.b,  key.time, e.age + 1, e.x,
                              e.y, e.nx, e.ny,     e.value,   e.world};
    std::memcpy(records, &record, size);
    records += size;
  }
  return i64(keys.size());
}

// Writes the places of the other events, and returns their number.
EXPORT i64 unisim_other_events(const Event* events, i64 count, real dt, i64* places) {
  const std::vector<Key> keys = ordered(events, count, dt, false);
  for (const Key& key : keys) *places++ = key.place;
  return i64(keys.size());
}
