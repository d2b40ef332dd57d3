// Moves the agents that are not plain unicycles, each by its model.
#pragma once
#include "motion.hpp"

// What moves an agent in this step: a twist within its limits, or with `raw` its model's action.
struct Order {
  Slots<real> slots;
  bool raw;
};

FN Order order_of(const Sim& s, i64 i) {
  const Orders& orders = s.orders;
  const i64 driver = s.any_steered ? s.model.driver[i] : i64(COMMAND);
  const bool commanded = s.status->age < orders.command_until[i] && (driver == COMMAND || driver == FILTER);
  Order order = {{0, 0, 0, 0}, false};
  if (commanded) {
    order = {{orders.command_v[i], orders.command_omega[i], orders.motion.third[i], orders.motion.fourth[i]},
             orders.motion.raw[i] != 0};
    if (order.raw && (driver == COMMAND || s.next.intervention[i] == NO_CAUSE)) return order;
  }
  const bool chosen = driver != COMMAND;
  const real v = chosen ? s.scratch.chosen_v[i] : order.slots[0], omega = chosen ? s.scratch.chosen_omega[i] : order.slots[1];
  const Planar<real> level = level_within_limit(s, i, v, driver == FILTER ? s.scratch.chosen_lateral[i] : order.slots[2]);
  const real vertical = order.raw ? 0.0 : within(order.slots[3], s.model.max_speed[i]);
  return {{level.x, within(omega, s.model.max_ang_vel[i]), level.y, vertical}, false};
}

// For any kernel that moves an agent in place of `integrate`, once it has written the next state.
FN void finish_move(const Sim& s, i64 i) {
  const Index& index = s.index;
  const Vec from = position(s.now, i);
  const real travel = length(position(s.next, i) - from), slack = LEASH_USED * index.leash[i] - travel;
  s.scratch.sweep[i] = s.model.radius[i] + travel;
  bool strayed = length2(from - Vec{index.anchor_x[i], index.anchor_y[i]}) > slack * fabs(slack);
  if (s.any_limited) strayed |= index.top_speed[i] < INF && speed_of(s, s.next, i) > index.top_speed[i];
  if (strayed) shared_store(&s.status->stale, 1LL);
}

struct move_models {
  static constexpr int COST = 40;
  static constexpr real LARGEST = 1e12;  // of any value in a state that has not diverged
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }

  // Beyond half a turn in a substep, no integrator follows a rotation in space. NaN is not sound.
  template <class M>
  static FN bool sound(const Kinematics<real>& k, real h) {
    const real level = fabs(k.x) + fabs(k.y) + fabs(k.theta) + fabs(k.v) + fabs(k.lateral) + fabs(k.omega);
    if (!M::FLIES) return level < LARGEST;
    const real spin2 = square(k.roll_rate) + square(k.pitch_rate) + square(k.omega);
    return level + fabs(k.z) + fabs(k.vz) + fabs(k.roll) + fabs(k.pitch) < LARGEST && spin2 * h * h < PI * PI;
  }

  // It stays where it was last sound, until it is teleported or its world is reset.
  template <class M>
  static RARE_FN void freeze(const Sim& s, i64 i) {
    Kinematics<real> k = kinematics_of(s.now, i);
    k.v = k.lateral = k.vz = k.omega = k.roll_rate = k.pitch_rate = 0;
    store<M>(s.next, i, k);
    if (s.now.motion.diverged[i]) return;
    emit(s, DIVERGED, s.model.id[i], NOBODY, 1.0, {k.x, k.y}, real(stepping_of<M>(s, i).substeps));
  }

  // Moves the agents from `i` on for as long as they have this model, and returns the next row.
  template <class M>
  static RARE_FN i64 move_alike(const Sim& s, i64 i, i64 end, const real* cosine, const real* sine) {
    const i64 model = s.model.model[i];
    do {
      const Order order = order_of(s, i);
      const Stepping step = stepping_of<M>(s, i);
      const Parameters<real> parameters = parameters_of(s, i);
      const Planar<real> heading = {*cosine++, *sine++};
      Kinematics<real> k = kinematics_of(s.now, i);
      if (order.raw) M::act(k, heading, order.slots, parameters, step);
      else M::follow(k, heading, order.slots, parameters, step);
      const bool diverged = s.now.motion.diverged[i] || !sound<M>(k, step.h);
      s.next.motion.diverged[i] = diverged;
      if (diverged) freeze<M>(s, i);
      else store<M>(s.next, i, k);
      finish_move(s, i);
    } while (++i < end && s.model.model[i] == model && s.model.motion.moved_by[i] == BY_MODEL);
    return i;
  }

  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    real cosine[BLOCK], sine[BLOCK];
    const real* theta = s.now.theta + begin;
    const int count = int(end - begin);
    VECTORISE
    for (int k = 0; k < count; ++k) cosine[k] = direction(theta[k]).x, sine[k] = direction(theta[k]).y;
    for (i64 i = begin; i < end;) {
      if (s.model.motion.moved_by[i] != BY_MODEL) ++i;
      else i = with_model(s.model.model[i], [&](auto model) {
        return move_alike<decltype(model)>(s, i, end, cosine + (i - begin), sine + (i - begin));
      });
    }
  }
};
