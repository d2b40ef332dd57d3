// Limits, integration, and what else happens to each agent by itself in a step.
#pragma once
#include "index.hpp"
#include "models/models.hpp"

FN Vec chord(const Sim& s, real theta, real turn) {
  const Planar<real> along = chord_by(s.integrator, theta, turn);
  return {along.x, along.y};
}

// Turns each plan's sample for this step into a command.
struct follow_plans : OneByOne<follow_plans> {
  static constexpr int COST = 4;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void one(const Sim& s, i64, i64 i) {
    const Orders& orders = s.orders;
    if (orders.sample_count[i] == 0 || s.status->age < s.plan_start) return;
    const i64 k = least(s.status->age - s.plan_start, orders.sample_count[i] - 1);
    const real* sample = s.plans + s.plan_width * (orders.first_sample[i] + k);
    // Plans lie too far apart for a processor to guess the next.
    prefetch(s.plans + s.plan_width * (orders.first_sample[least(i + 24, s.agents - 1)] + k));
    orders.command_v[i] = sample[0];
    orders.command_omega[i] = sample[1];
    if (s.plan_width > 2 && s.any_motion) orders.motion.third[i] = sample[2], orders.motion.fourth[i] = sample[3];
  }
};

// Applies the limits and moves each agent freely, as a plain unicycle. It also notices when one
// leaves its leash. What it writes for the other models, their own kernels replace.
struct integrate {
  static constexpr int COST = 5;
  static FN i64 count(const Sim& s, i64) {
    return s.any_motion && !s.motion.any_plain ? 0 : while_running(s, s.agents);
  }

  template <int INTEGRATOR, bool LIMITED, bool MIXED>
  static FN void advance(const Sim& s, i64 begin, i64 end) {
    const Model model = s.model;
    const State now = s.now, next = s.next;
    const Index index = s.index;
    const real dt = s.dt, lead = lead_of(s.integrator);
    const real* wanted_v = s.any_steered ? s.scratch.chosen_v : s.orders.command_v;
    const real* wanted_omega = s.any_steered ? s.scratch.chosen_omega : s.orders.command_omega;
    const i64* until = s.orders.command_until;
    const i64 age = s.any_steered ? -1 : s.status->age;  // drivers have applied the timeout
    real* sweep = s.scratch.sweep;
    i64 strayed = 0;
    VECTORISE_ANY(strayed)
    for (i64 i = begin; i < end; ++i) {
      const i64 plain = !MIXED || model.motion.moved_by[i] == BY_INTEGRATE ? 1LL : 0LL;
      const real live = age < until[i] ? 1.0 : 0.0;
      real v = within(wanted_v[i] * live + 0.0, model.max_speed[i]);
      real omega = within(wanted_omega[i] * live + 0.0, model.max_ang_vel[i]);
      if (LIMITED) {
        v = reachable(v, now.v[i], model.max_accel[i] * dt);
        omega = reachable(omega, now.omega[i], model.max_ang_accel[i] * dt);
        strayed |= fabs(v) > index.top_speed[i] ? plain : 0LL;
      }
      const real x = now.x[i], y = now.y[i], theta = now.theta[i], turn = omega * dt;
      const real slack = LEASH_USED * index.leash[i] - fabs(v) * dt;
      const real off = square(x - index.anchor_x[i]) + square(y - index.anchor_y[i]);
      strayed |= off > slack * fabs(slack) ? plain : 0LL;
      const real along_x = chord_of<INTEGRATOR>(theta, turn, lead).x;
      const real along_y = chord_of<INTEGRATOR>(theta, turn, lead).y;
      next.x[i] = x + v * along_x * dt;
      next.y[i] = y + v * along_y * dt;
      next.theta[i] = wrap(theta + turn);
      next.v[i] = v;
      next.omega[i] = omega;
      sweep[i] = model.radius[i] + fabs(v) * dt;
    }
    if (strayed) shared_store(&s.status->stale, 1LL);
  }

  template <int INTEGRATOR>
  static FN void advance(const Sim& s, i64 begin, i64 end) {
    if (s.any_motion && s.any_limited) advance<INTEGRATOR, true, true>(s, begin, end);
    else if (s.any_motion) advance<INTEGRATOR, false, true>(s, begin, end);
    else if (s.any_limited) advance<INTEGRATOR, true, false>(s, begin, end);
    else advance<INTEGRATOR, false, false>(s, begin, end);
  }

  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    if (s.integrator == RK4) return advance<RK4>(s, begin, end);
    if (s.integrator == EXACT) return advance<EXACT>(s, begin, end);
    advance<EULER>(s, begin, end);
  }
};

// Adds the step's true motion, and an error whose variance grows with it, to the odometry.
struct drift_odometry : OneByOne<drift_odometry> {
  static constexpr int COST = 60;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void one(const Sim& s, i64, i64 i) {
    const real linear = s.model.linear_drift[i], angular = s.model.angular_drift[i];
    if (linear == 0 && angular == 0) return;
    const Vec moved = position(s.next, i) - position(s.now, i);
    const real driven = length(moved), turned = turn_of(s, i);
    const Vec noise = random_for(s, ODOMETRY_STREAM, i).normals(0);
    const Vec error = unit_or(moved, driven, {0, 0}) * (linear * sqrt(driven) * noise.x);
    const Vec measured = rotate(moved + error, direction(s.now.odom_theta[i] - s.now.theta[i]));
    s.next.odom_x[i] = s.now.odom_x[i] + measured.x;
    s.next.odom_y[i] = s.now.odom_y[i] + measured.y;
    const real slip = angular * sqrt(fabs(turned) + driven) * noise.y;
    s.next.odom_theta[i] = wrap(s.now.odom_theta[i] + turned + slip);
  }
};

struct reach_goals {
  static constexpr int COST = 2;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    const Orders orders = s.orders;
    const State now = s.now, next = s.next;
    const real* tolerance = s.model.goal_tolerance;
    const i64 age = s.status->age;
    const auto off2 = [&](i64 i) { return square(next.x[i] - orders.goal_x[i]) + square(next.y[i] - orders.goal_y[i]); };
    i64 news = 0;
    VECTORISE_ANY(news)
    for (i64 i = begin; i < end; ++i) {
      const real beyond = off2(i) - square(tolerance[i]);  // NaN without a goal
      const i64 longer = now.steps_away[i] + 1, arrived_at = orders.arrived_at[i];
      next.steps_away[i] = beyond > 0 ? longer : 0;
      news |= (arrived_at > age) & ((beyond <= 0) | (arrived_at != NEVER)) ? 1LL : 0LL;
    }
    for (i64 i = begin; news && i < end; ++i) {
      if (orders.arrived_at[i] <= age) continue;
      const bool there = off2(i) <= square(tolerance[i]);
      orders.arrived_at[i] = there ? age + 1 : NEVER;
      if (there) emit(s, GOAL_REACHED, s.model.id[i], NOBODY, 1.0, {orders.goal_x[i], orders.goal_y[i]}, sqrt(off2(i)));
    }
  }
};
