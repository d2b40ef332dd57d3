// Suggested velocities, and the drivers that follow them.
#pragma once
#include "steering.hpp"

// What a driver asks for, before any avoidance. A feature's kernel may choose again afterwards.
FN Wish wish_by(const Sim& s, i64 driver, i64 i) {
  switch (driver) {
    case SUGGESTION: return wish_of(s, i);
    case FILTER: return {false, filtered_command(s, i)};
    default: return {false, live_command(s, i)};
  }
}

// Fills Scratch::chosen_v and chosen_omega where nobody follows suggestions.
struct take_commands : OneByOne<take_commands> {
  static constexpr int COST = 3;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void one(const Sim& s, i64, i64 i) {
    const Twist twist = wish_by(s, s.model.driver[i], i).twist;
    s.scratch.chosen_v[i] = twist.v, s.scratch.chosen_omega[i] = twist.omega;
  }
};

// One agent's way from its wish to its twist.
struct Choice {
  i64 row;
  Wish wish;
  Twist twist;
  Cause cause;
  bool filtered, brake_only;
  bool looks, steers;
  Steering steering;

  FN void begin(const Sim& s, i64 use, i64 i) {
    const i64 driver = use == TO_SUGGEST ? i64(SUGGESTION) : s.model.driver[i];
    row = i, cause = NO_CAUSE, filtered = driver == FILTER;
    wish = wish_by(s, driver, i);
    twist = wish.twist;
    brake_only = filtered && has(s.model.traits[i], BRAKE_ONLY);
    looks = driver == SUGGESTION || (filtered && (moves(twist) || twist.omega != 0));
    steers = !filtered || (!brake_only && moves(twist));
  }

  FN void limit(const Surroundings& around) {
    const i64 method = around.s.method;
    if (filtered || method == ORCA || (method == VO && around.guard.overlaps))
      twist = around.guard.limit(twist, brake_only, cause);
  }

  FN void hand_in(const Sim& s, i64 because_of) {
    s.scratch.chosen_v[row] = twist.v, s.scratch.chosen_omega[row] = twist.omega;
    if (!filtered) return;
    if (s.any_motion) s.scratch.chosen_lateral[row] = twist.lateral;
    if (twist.v == wish.twist.v && twist.omega == wish.twist.omega && twist.lateral == wish.twist.lateral)
      cause = NO_CAUSE;
    s.next.intervention[row] = cause;
    if (cause == NO_CAUSE || cause == s.now.intervention[row]) return;
    emit(s, INTERVENTION, s.model.id[row], because_of, 0.0, position(s.now, row), twist.v - wish.twist.v, {0, 0}, cause);
  }
};

// Fills them where some do.
struct choose_velocities {
  static constexpr int COST = 300;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }

  static FN void run(const Sim& s, i64 use, i64 slot, i64 end) {
    while (slot < end) {
      Lookout<LANES> lookout;
      Choice choices[LANES];
      for (; slot < end && lookout.count < LANES; ++slot) {
        Choice& choice = choices[lookout.count];
        choice.begin(s, use, s.index.slot_row[slot]);
        if (choice.looks) lookout.add(s, slot);
        else choice.hand_in(s, NOBODY);
      }
      lookout.look();
      choose(s, lookout.around, choices, lookout.count);
    }
  }

  static FN void choose(const Sim& s, Surroundings* around, Choice* choices, int count) {
    for (int k = 0; k < count; ++k)
      if (Choice& c = choices[k]; c.steers) c.steering.aim(around[k], c.wish, c.filtered);
    for (int k = 0; k < count; ++k)
      if (Choice& c = choices[k]; c.steers) c.steering.evade(around[k]);
    for (int k = 0; k < count; ++k)
      if (Choice& c = choices[k]; c.steers) c.twist = c.steering.twist(around[k], c.wish, c.cause);
    for (int k = 0; k < count; ++k) {
      Choice& c = choices[k];
      c.limit(around[k]);
      c.hand_in(s, c.filtered && c.cause != NO_CAUSE ? nearest_body(around[k]) : NOBODY);
    }
  }
};
