// Every motion model, and the way from an agent's row to what a model takes.
#pragma once
#include "models/bicycle.hpp"
#include "models/drone.hpp"
#include "models/holonomic.hpp"
#include "models/unicycle.hpp"

// Each is defined in the header of its name.
enum MotionModel { UNICYCLE, HOLONOMIC, BICYCLE, DRONE };

// Returns visit(M{}) for the model M with this code.
template <class Visit>
FN auto with_model(i64 model, Visit visit) {
  switch (model) {
    case HOLONOMIC: return visit(Holonomic{});
    case BICYCLE: return visit(Bicycle{});
    case DRONE: return visit(Drone{});
    default: return visit(Unicycle{});
  }
}

// A unicycle that `integrate` moves. Its `v` is along its path, and it has no other velocity.
FN bool is_plain(const Sim& s, i64 i) { return !s.any_motion || s.model.motion.moved_by[i] == BY_INTEGRATE; }

FN bool flies(const Sim& s, i64 i) {
  return s.any_motion && with_model(s.model.model[i], [](auto model) { return model.FLIES; });
}
FN bool steers(const Sim& s, i64 i) {
  return s.any_motion && with_model(s.model.model[i], [](auto model) { return model.STEERS; });
}
FN bool sidesteps(const Sim& s, i64 i) {
  return s.any_motion && with_model(s.model.model[i], [](auto model) { return model.SIDESTEPS; });
}

// What it follows of a twist's two level speeds.
FN Planar<real> level_within_limit(const Sim& s, i64 i, real v, real lateral) {
  if (lateral == 0 || !sidesteps(s, i)) return {within(v, s.model.max_speed[i]), 0};
  return Planar<real>{v, lateral}.tamed().limited(s.model.max_speed[i]);
}

// The delay that avoidance allows for: that of its commands, and that of its controller.
FN real latency_of(const Sim& s, i64 i) {
  const real given = s.model.command_latency[i];
  return s.any_motion ? given + with_model(s.model.model[i], [&](auto model) { return model.lag(s.dt); }) : given;
}

// How far an agent turns, and rises, in this step before any contact.
FN real turn_of(const Sim& s, i64 i) {
  const real held = s.next.omega[i] * s.dt;
  return is_plain(s, i) ? held : held + wrap(s.next.theta[i] - s.now.theta[i] - held);
}
FN real rise_of(const Sim& s, i64 i) { return flies(s, i) ? s.next.motion.z[i] - s.now.motion.z[i] : 0.0; }

// The rest of this file needs Sim::any_motion.
FN Parameters<real> parameters_of(const Sim& s, i64 i) {
  const Model& m = s.model;
  const MotionConstants& c = m.motion;
  return {m.max_speed[i], m.max_ang_vel[i], m.max_accel[i], m.max_ang_accel[i], c.max_steer[i],
          c.l_f[i], c.l_r[i], c.mass[i], c.gravity[i], c.arm_length[i],
          c.torque_coeff[i], c.thrust_max[i], c.inertia_x[i], c.inertia_y[i], c.inertia_z[i]};
}

template <class M>
FN Stepping stepping_of(const Sim& s, i64 i) {
  i64 substeps = s.model.motion.substeps[i];
  if constexpr (M::LONGEST_SUBSTEP > 0)
    if (substeps == 0) substeps = i64(least(s.dt / M::LONGEST_SUBSTEP + (1.0 - 1e-9), real(MAX_SUBSTEPS)));
  return {substeps > 1 ? s.dt / real(substeps) : s.dt, most(substeps, 1LL), s.integrator, s.model.motion.control[i]};
}

FN Kinematics<real> kinematics_of(const State& state, i64 i) {
  const MotionState& m = state.motion;
  return {state.x[i], state.y[i], m.z[i], state.theta[i], m.roll[i], m.pitch[i], state.v[i],
          state.lateral[i], m.vz[i], state.omega[i], m.roll_rate[i], m.pitch_rate[i], m.steer[i]};
}

template <class M>
FN void store(const State& state, i64 i, const Kinematics<real>& k) {
  const MotionState& m = state.motion;
  state.x[i] = k.x, state.y[i] = k.y, state.theta[i] = k.theta;
  state.v[i] = k.v, state.lateral[i] = k.lateral, state.omega[i] = k.omega;
  if (M::STEERS) m.steer[i] = k.steer;
  if (!M::FLIES) return;
  m.z[i] = k.z, m.vz[i] = k.vz, m.roll[i] = k.roll, m.pitch[i] = k.pitch;
  m.roll_rate[i] = k.roll_rate, m.pitch_rate[i] = k.pitch_rate;
}

// Where its raw action would take it in this step.
RARE_FN Kinematics<real> after_action(const Sim& s, i64 i) {
  const Orders& orders = s.orders;
  const Slots<real> action = {orders.command_v[i], orders.command_omega[i], orders.motion.third[i],
                              orders.motion.fourth[i]};
  const Parameters<real> parameters = parameters_of(s, i);
  Kinematics<real> k = kinematics_of(s.now, i);
  with_model(s.model.model[i], [&](auto model) {
    model.act(k, cos_sin(k.theta), action, parameters, stepping_of<decltype(model)>(s, i));
  });
  return k;
}
