// The drivers `command`, `filter` and `suggestion`. A driver chooses the twist that an agent takes
// in this step, and writes it to Scratch::chosen_v and chosen_omega.
#pragma once
#include "avoidance/steering.hpp"

// Turns each plan's sample for this step into a command.
struct follow_plans : PerElement<follow_plans> {
  static constexpr int COST = 4;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void one(const Sim& s, i64, i64 i) {
    const Commands& commands = s.commands;
    if (commands.sample_count[i] == 0 || s.status->age < s.plan_start) return;
    const i64 k = min_of(s.status->age - s.plan_start, commands.sample_count[i] - 1);
    const real* sample = s.plans + s.plan_width * (commands.first_sample[i] + k);
    // Plans lie too far apart for a processor to guess the next.
    prefetch(s.plans + s.plan_width * (commands.first_sample[min_of(i + 24, s.agents - 1)] + k));
    commands.command_v[i] = sample[0];
    commands.command_omega[i] = sample[1];
    if (s.plan_width > 2 && s.any_motion)
      commands.motion.third[i] = sample[2], commands.motion.fourth[i] = sample[3];
  }
};

// What a driver asks for, before any avoidance. A feature's kernel may choose again afterwards.
FN PreferredMotion preferred_by_driver(const Sim& s, i64 driver, i64 i) {
  switch (driver) {
    case SUGGESTION: return preferred_motion(s, i);
    case FILTER: return {false, filtered_command(s, i)};
    default: return {false, live_command(s, i)};
  }
}

// Fills Scratch::chosen_v and chosen_omega where nobody follows suggestions.
struct take_commands : PerElement<take_commands> {
  static constexpr int COST = 3;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void one(const Sim& s, i64, i64 i) {
    const Twist twist = preferred_by_driver(s, s.model.driver[i], i).twist;
    s.scratch.chosen_v[i] = twist.v, s.scratch.chosen_omega[i] = twist.omega;
  }
};

// One agent's choice: from its preferred motion, through steering and safety filter, to a twist.
struct Choice {
  i64 row;
  PreferredMotion preferred;
  Twist twist;
  Cause cause;
  bool filtered, brake_only;
  bool looks, steers;
  Steering steering;

  FN void begin(const Sim& s, i64 use, i64 i) {
    const i64 driver = use != TO_SUGGEST ? s.model.driver[i]
                       : in_fleet(s, i)  ? i64(FLEET)
                                         : i64(SUGGESTION);
    row = i, cause = NO_CAUSE, filtered = s.any_filter && driver == FILTER;
    preferred = preferred_by_driver(s, driver, i);
    twist = preferred.twist;
    brake_only = filtered && has(s.model.traits[i], BRAKE_ONLY);
    looks = driver == SUGGESTION || (filtered && (moves(twist) || twist.omega != 0));
    looks &= filtered || !is_held(s, i);
    steers = !filtered || (!brake_only && moves(twist));
  }

  FN void follow_tight_leg(Neighborhood& nearby, i64 use) {
    const Sim& s = nearby.s;
    if (!steers || !preferred.to_goal || !on_tight_leg(s, use, row)) return;
    const real speed = speed_behind_others(nearby, length(preferred_velocity_in(nearby.own)));
    twist = twist_on_tight_leg(s, row, {nearby.own.heading_x, nearby.own.heading_y}, speed);
    steers = false, nearby.safety_filter.holds_line = true;
  }

  // Steering keeps a margin, but the filter passes any command that touches nothing.
  FN void take_steering(const Neighborhood& nearby, real error) {
    const Twist steered = steering.twist(nearby, preferred, error, cause);
    if (filtered && cause == STEERED && stays_clear(nearby, twist)) cause = NO_CAUSE;
    else twist = steered;
  }

  // It keeps its turn rate, so that it swings no wider.
  FN void slow_for_zones(const Neighborhood& nearby) {
    const Model& model = nearby.s.model;
    const Vec along = Vec{nearby.own.heading_x, nearby.own.heading_y} * (twist.v < 0 ? -1.0 : 1.0);
    twist.v = clamp_abs(twist.v, speed_limit_ahead(nearby.s, nearby.p, along, model.max_speed[row],
                                                   model.max_accel[row]));
  }

  FN void limit(const Neighborhood& nearby) {
    const i64 method = nearby.s.method;
    if (nearby.s.any_zones && !filtered) slow_for_zones(nearby);
    if (filtered || method == ORCA || (method == VO && nearby.safety_filter.overlaps))
      twist = nearby.safety_filter.limit(twist, brake_only, cause);
  }

  FN void commit(const Sim& s, i64 because_of) {
    s.scratch.chosen_v[row] = twist.v, s.scratch.chosen_omega[row] = twist.omega;
    if (!filtered) return;
    if (s.any_motion) s.scratch.chosen_lateral[row] = twist.lateral;
    if (twist.v == preferred.twist.v && twist.omega == preferred.twist.omega &&
        twist.lateral == preferred.twist.lateral)
      cause = NO_CAUSE;
    s.next.intervention[row] = cause;
    if (cause == NO_CAUSE || cause == s.now.intervention[row]) return;
    emit(s, INTERVENTION, s.model.id[row], because_of, 0.0, position(s.now, row),
         twist.v - preferred.twist.v, {0, 0}, cause);
  }
};

// Chooses the twists where some agents follow suggestions. The argument is a Use.
struct choose_velocities {
  static constexpr int COST = 300;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }

  static FN void run(const Sim& s, i64 use, i64 begin, i64 end) {
    const SlotsByRun slots(s, begin, end);
    for (i64 next = 0; next < end - begin;) {
      NeighborSearch<LANES> search;
      Choice choices[LANES];
      while (next < end - begin && search.count < LANES) {
        const i64 slot = slots[next++];
        prefetch_row(s, s.spatial_hash.slot_row[slots[min_of(next + LANES, end - begin - 1)]]);
        Choice& choice = choices[search.count];
        choice.begin(s, use, s.spatial_hash.slot_row[slot]);
        if (!choice.looks) {
          choice.commit(s, NOBODY);
          continue;
        }
        search.add(s, slot);
        search.nearby[search.count - 1].keeps_to_map = !choice.filtered;
      }
      search.look();
      choose(s, use, search, choices);
    }
  }

  // Rows lie in too ragged an order for a processor to guess the next.
  static FN void prefetch_row(const Sim& s, i64 i) {
    const Model& model = s.model;
    const Commands& commands = s.commands;
    prefetch_each(i, model.world, model.driver, model.radius, model.max_speed, model.max_ang_vel,
                  model.max_accel, model.max_ang_accel, model.command_latency,
                  commands.desired_until, commands.goal_x, commands.goal_y, s.now.theta, s.now.v,
                  s.now.omega, s.scratch.chosen_v, s.scratch.chosen_omega);
    if (s.any_waypoints) prefetch(s.next.waypoints.legs + i);
  }

  // Each stage is done for all agents before the next, so that a processor can overlap their work.
  static FN void choose(const Sim& s, i64 use, NeighborSearch<LANES>& search, Choice* choices) {
    Neighborhood* nearby = search.nearby;
    const int count = search.count;
    GroupSteering<LANES> group;
    for (int k = 0; k < count; ++k) choices[k].follow_tight_leg(nearby[k], use);
    for (int k = 0; k < count; ++k)
      if (Choice& c = choices[k]; c.steers)
        group.add(k, nearby[k], c.steering.aim(nearby[k], c.preferred, c.filtered, use));
    group.run(search);
    real x[LANES] = {}, y[LANES] = {}, error[LANES];
    for (int k = 0; k < count; ++k)
      if (Choice& c = choices[k]; c.steers)
        c.steering.evade(nearby[k], group[k]), x[k] = c.steering.local.x, y[k] = c.steering.local.y;
    for_lanes<LANES>([&](int k) { error[k] = angle_of({x[k], y[k]}); });
    for (int k = 0; k < count; ++k)
      if (Choice& c = choices[k]; c.steers) c.take_steering(nearby[k], error[k]);
    for (int k = 0; k < count; ++k) {
      Choice& c = choices[k];
      c.limit(nearby[k]);
      c.commit(s, c.filtered && c.cause != NO_CAUSE ? nearest_body(nearby[k]) : NOBODY);
    }
  }
};
