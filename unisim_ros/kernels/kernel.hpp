// The form of a kernel, and what all of them share.
//
// A kernel is a struct with `count`, the number of its elements in this launch (0 skips it), and
// `run`, which does the elements from `begin` to `end`: at most BLOCK, in any order relative to
// other blocks. `COST` is roughly the nanoseconds an element takes, and decides when threads pay.
#pragma once
#include "arithmetic.hpp"
#include "data.hpp"

// For kernels with nothing to gain from seeing a block at once: they define `one` instead of `run`.
template <class Kernel>
struct OneByOne {
  static FN void run(const Sim& s, i64 argument, i64 begin, i64 end) {
    for (i64 i = begin; i < end; ++i) Kernel::one(s, argument, i);
  }
};

// The directions of a block's angles, which are quicker to get at once.
struct Headings {
  real cosine[BLOCK], sine[BLOCK];
  FN Headings(const real* theta, int count) {
    VECTORISE
    for (int k = 0; k < count; ++k) cosine[k] = direction(theta[k]).x, sine[k] = direction(theta[k]).y;
  }
  FN Vec operator[](int k) const { return {cosine[k], sine[k]}; }
};

// Like OneByOne, for a kernel over rows whose `one` takes the agent's heading.
template <class Kernel>
struct WithHeadings {
  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    const Headings headings(s.now.theta + begin, int(end - begin));
    for (i64 i = begin; i < end; ++i) Kernel::one(s, i, headings[int(i - begin)]);
  }
};

FN bool running(const Sim& s) { return shared_load(&s.status->halt) == RUNNING; }
FN i64 while_running(const Sim& s, i64 count) { return running(s) ? count : 0; }
// Gives up the step. Later launches do nothing until the host has dealt with the cause.
FN void halt(const Sim& s, Halt cause) { shared_store(&s.status->halt, i64(cause)); }

FN bool has(i64 bits, int bit) { return bits >> bit & 1; }
FN Vec position(const State& state, i64 row) { return {state.x[row], state.y[row]}; }
FN bool follows_suggestions(i64 driver) { return driver == FILTER || driver == SUGGESTION; }

// What its own world calls an agent, a wall or nobody.
FN i64 own_id(const Sim& s, i64 id) { return id < 0 ? id : id & ((1LL << s.worlds.id_bits) - 1); }
// Steps since the episode of this agent's world began.
FN i64 age_of(const Sim& s, i64 row) { return s.status->age - s.worlds.start[s.model.world[row]]; }
FN Random random_for(const Sim& s, Stream stream, i64 row, i64 step) {
  const i64 world = s.model.world[row];
  return {s.seed, s.worlds.id[world], s.worlds.episode[world], stream, own_id(s, s.model.id[row]), step};
}
FN Random random_for(const Sim& s, Stream stream, i64 row) { return random_for(s, stream, row, age_of(s, row)); }

// `a` and `b` are as in Model::id.
FN void emit(const Sim& s, EventKind kind, i64 a, i64 b, real fraction, Vec point, real value,
             Vec normal = {0, 0}, i64 cause = NO_CAUSE) {
  const i64 at = atomic_add(&s.status->events, 1LL);
  if (at >= s.event_room) return halt(s, EVENTS_FULL);
  s.events[at] = {kind, cause, own_id(s, a), own_id(s, b), s.status->age, fraction, point.x, point.y,
                  normal.x, normal.y, value, most(a, b) >> s.worlds.id_bits};
}
