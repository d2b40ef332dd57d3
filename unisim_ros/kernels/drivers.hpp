// Suggested velocities, and the drivers that follow them.
#pragma once
#include "steering.hpp"

// Fills Scratch::chosen_v and chosen_omega where nobody follows suggestions.
struct take_commands : OneByOne<take_commands> {
  static constexpr int COST = 3;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void one(const Sim& s, i64, i64 i) {
    const Twist twist = live_command(s, i);
    s.scratch.chosen_v[i] = twist.v, s.scratch.chosen_omega[i] = twist.omega;
  }
};

// The same where some do.
struct choose_velocities : OneByOne<choose_velocities> {
  static constexpr int COST = 300;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }

  static FN void one(const Sim& s, i64 use, i64 slot) {
    const i64 i = s.index.slot_row[slot];
    const i64 driver = use == TO_SUGGEST ? i64(SUGGESTION) : s.model.driver[i];
    const bool filtered = driver == FILTER;
    const Wish wish = driver == SUGGESTION ? wish_of(s, i)
                                           : Wish{false, filtered ? filtered_command(s, i) : live_command(s, i)};
    Twist twist = wish.twist;
    Cause cause = NO_CAUSE;
    i64 because_of = NOBODY;
    if (driver == SUGGESTION || (filtered && (moves(twist) || twist.omega != 0))) {
      Surroundings around(s, slot);
      const bool brake_only = filtered && has(s.model.traits[i], BRAKE_ONLY);
      if (!filtered || (!brake_only && moves(twist))) twist = steer(around, wish, filtered, cause);
      const bool guarded = filtered || s.method == ORCA || (s.method == VO && around.guard.overlaps);
      if (guarded) twist = around.guard.limit(twist, brake_only, cause);
      if (filtered && cause != NO_CAUSE) because_of = nearest_body(around);
    }
    s.scratch.chosen_v[i] = twist.v, s.scratch.chosen_omega[i] = twist.omega;
    if (use == TO_SUGGEST || !filtered) return;
    if (s.any_motion) s.scratch.chosen_lateral[i] = twist.lateral;
    if (twist.v == wish.twist.v && twist.omega == wish.twist.omega && twist.lateral == wish.twist.lateral)
      cause = NO_CAUSE;
    s.next.intervention[i] = cause;
    if (cause != NO_CAUSE && cause != s.now.intervention[i])
      emit(s, INTERVENTION, s.model.id[i], because_of, 0.0, position(s.now, i), twist.v - wish.twist.v, {0, 0}, cause);
  }
};
