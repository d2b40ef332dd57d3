// The form of a kernel, and the helpers that all kernels share.
//
// A kernel is a struct with two functions. `count` gives the number of its elements in this launch,
// and 0 skips it. `run` processes the elements from `begin` to `end`, which are at most BLOCK, in
// any order relative to other blocks. `COST` is roughly the nanoseconds that an element takes, and
// decides when threads pay. Every kernel is listed in kernels.hpp.
#pragma once
#include "core/arithmetic.hpp"
#include "data/sim.hpp"

// A GPU's kernels are compiled with some options of Sim as constants (cuda.cu). This gives such a
// constant, or else `otherwise`, to size an array or to drop code that has no Sim at hand.
#define CONSTANT_OR(option, otherwise) constant_or(&Sim::option, otherwise)
constexpr i64 constant_or(const i64* constant, i64) { return *constant; }
template <class Struct>
constexpr i64 constant_or(i64 Struct::*, i64 otherwise) {
  return otherwise;
}

// For kernels with nothing to gain from seeing a block at once: they define `one` instead of `run`.
template <class Kernel>
struct PerElement {
  static FN void run(const Sim& s, i64 argument, i64 begin, i64 end) {
    for (i64 i = begin; i < end; ++i) Kernel::one(s, argument, i);
  }
};

// Calls each(lane) in one vector. GCC vectorises a body that holds structs only if it is a
// function.
template <int WIDTH, class Each>
FN void for_lanes(Each each) {
  VECTORISE
  for (int lane = 0; lane < WIDTH; ++lane) each(lane);
}

// The cosines and sines of a block's angles, which are quicker to compute all at once.
struct Headings {
  real cosine[BLOCK], sine[BLOCK];
  FN Headings(const real* theta, int count) {
    VECTORISE
    for (int k = 0; k < count; ++k)
      cosine[k] = direction(theta[k]).x, sine[k] = direction(theta[k]).y;
  }
  FN Vec operator[](int k) const { return {cosine[k], sine[k]}; }
};

// Like PerElement, for a kernel over rows whose `one` takes the agent's heading.
template <class Kernel>
struct WithHeadings {
  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    const Headings headings(s.now.theta + begin, int(end - begin));
    for (i64 i = begin; i < end; ++i) Kernel::one(s, i, headings[int(i - begin)]);
  }
};

// The struct in which a sensor's header declares its own columns. It is defined in
// sensors/list.hpp.
template <class Data>
FN const Data& sensor_data(const Sim& s);

FN bool running(const Sim& s) { return shared_load(&s.status->halt) == RUNNING; }
FN i64 while_running(const Sim& s, i64 count) { return running(s) ? count : 0; }
// Gives up the step. Later launches do nothing until the host has dealt with the cause.
FN void halt(const Sim& s, Halt cause) { shared_store(&s.status->halt, i64(cause)); }

template <class... Column>
FN void prefetch_each(i64 row, const Column*... columns) {
  (prefetch(columns + row), ...);
}

FN bool has(i64 bits, int bit) { return bits >> bit & 1; }
FN Vec position(const State& state, i64 row) { return {state.x[row], state.y[row]}; }
FN bool follows_suggestions(i64 driver) {
  return driver == FILTER || driver == SUGGESTION || driver == FLEET;
}
// Whether an agent is loading at a station.
FN bool is_held(const Sim& s, i64 row) { return s.any_task && s.commands.task.held[row]; }
// Whether it drives by the fleet's plan, or is commanded and has that plan suggested to it.
FN bool in_fleet(const Sim& s, i64 row) {
  if (!s.any_fleet) return false;
  const i64 driver = s.model.driver[row];
  return driver == FLEET ||
         (has(s.model.traits[row], COORDINATED) && (driver == COMMAND || driver == FILTER));
}

// An agent's id within its own world. WALL and NOBODY stay as they are.
FN i64 own_id(const Sim& s, i64 id) { return id < 0 ? id : id & ((1LL << s.worlds.id_bits) - 1); }
// Steps since the episode of this agent's world began.
FN i64 age_of(const Sim& s, i64 row) { return s.status->age - s.worlds.start[s.model.world[row]]; }
FN Random random_for(const Sim& s, Stream stream, i64 row, i64 step) {
  const i64 world = s.model.world[row];
  return {s.seed, s.worlds.id[world],         s.worlds.episode[world],
          stream, own_id(s, s.model.id[row]), step};
}
FN Random random_for(const Sim& s, Stream stream, i64 row) {
  return random_for(s, stream, row, age_of(s, row));
}

// Reports an event. `a` and `b` are as in Model::id, and `fraction` is its time within the step.
FN void emit(const Sim& s, EventKind kind, i64 a, i64 b, real fraction, Vec point, real value,
             Vec normal = {0, 0}, i64 cause = NO_CAUSE) {
  const i64 at = atomic_add(&s.status->events, 1LL);
  if (at >= s.event_capacity) return halt(s, EVENTS_FULL);
  atomic_add(&s.status->counts[kind], 1LL);
  s.events[at] = {kind,          cause,    own_id(s, a), own_id(s, b),
                  s.status->age, fraction, point.x,      point.y,
                  normal.x,      normal.y, value,        max_of(a, b) >> s.worlds.id_bits};
}
