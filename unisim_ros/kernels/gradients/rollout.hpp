// A differentiable rollout: each agent's trajectory under its actions, and the gradient of a
// trajectory loss with respect to the actions, the start and the parameters.
//
// Both kernels call the models' own step with dual numbers. In the backward pass, one call gives
// the column of a step's Jacobian for one input. Its product with the next frame's adjoint is that
// input's adjoint.
#pragma once
#include "gradients/dual.hpp"
#include "models/move.hpp"

static_assert(sizeof(Kinematics<real>) == STATE_FIELDS * sizeof(real));
constexpr i64 PARAMETER_FIELDS = sizeof(Parameters<real>) / sizeof(real);
static_assert(PARAMETER_FIELDS < 64, "Tape::wanted has one bit for each parameter");

// The inputs of a step are numbered: the state, then the action, then the parameters.
constexpr int NO_INPUT = -1, FIRST_SLOT = STATE_FIELDS, FIRST_PARAMETER = FIRST_SLOT + 4;

FN i64 on_tape(const Sim& s, i64 field, i64 frame, i64 i) {
  return (field * (s.tape->steps + 1) + frame) * s.agents + i;
}
FN i64 action_at(const Sim& s, i64 step, i64 i) { return (step * s.agents + i) * s.tape->width; }

NOINLINE_FN Stepping any_stepping_of(const Sim& s, i64 i) {
  if (!s.any_motion) return {s.dt, 1, s.integrator, VELOCITY};
  return with_model(s.model.model[i],
                    [&](auto model) { return stepping_of<decltype(model)>(s, i); });
}

// The state after a step, with its derivative with respect to one input.
NOINLINE_FN void step_on_tape(const Sim& s, i64 i, i64 step, int input,
                              Dual (&after)[STATE_FIELDS]) {
  int number = 0;
  const auto next_input = [&](real value) { return Dual(value, number++ == input ? 1.0 : 0.0); };
  const auto field = [&] { return next_input(s.tape->states[on_tape(s, number, step, i)]); };
  Kinematics<Dual> k = {field(), field(), field(), field(), field(), field(), field(),
                        field(), field(), field(), field(), field(), field()};
  Slots<Dual> action;
  for (int slot = 0; slot < 4; ++slot)
    action[slot] =
        next_input(slot < s.tape->width ? s.tape->actions[action_at(s, step, i) + slot] : 0.0);
  const Parameters<real> given = s.any_motion ? parameters_of(s, i) : limits_of(s, i);
#define AS_INPUT(name) next_input(given.name),
  const Parameters<Dual> p = {EACH_PARAMETER(AS_INPUT)};
#undef AS_INPUT

  if (step < s.tape->stable_steps[i]) {
    const Stepping stepping = any_stepping_of(s, i);
    const Vector2<Dual> heading = cos_sin(k.theta);
    with_model(s.model.model[i], [&](auto model) { model.act(k, heading, action, p, stepping); });
  } else {
    // It is frozen, as by `move_models`.
    k.v = k.lateral = k.vz = k.omega = k.roll_rate = k.pitch_rate = 0.0;
  }
  const Dual fields[] = {k.x,       k.y,  k.z,     k.theta,     k.roll,       k.pitch, k.v,
                         k.lateral, k.vz, k.omega, k.roll_rate, k.pitch_rate, k.steer};
  for (int f = 0; f < STATE_FIELDS; ++f) after[f] = fields[f];
}

// Rolls the actions out from frame 0, with no contact response.
struct roll_forward {
  static constexpr int COST = 5000;
  static FN i64 count(const Sim& s, i64) { return s.agents; }

  static FN bool is_stable(const Sim& s, i64 i, const Dual (&a)[STATE_FIELDS]) {
    const Kinematics<real> k = {a[0].value,  a[1].value,  a[2].value, a[3].value, a[4].value,
                                a[5].value,  a[6].value,  a[7].value, a[8].value, a[9].value,
                                a[10].value, a[11].value, a[12].value};
    const real h = any_stepping_of(s, i).h;
    return with_model(s.model.model[i],
                      [&](auto model) { return move_models::is_stable<decltype(model)>(k, h); });
  }

  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    const Tape& tape = *s.tape;
    for (i64 i = begin; i < end; ++i) tape.substeps[i] = any_stepping_of(s, i).substeps;
    for (i64 step = 0; step < tape.steps; ++step)
      for (i64 i = begin; i < end; ++i) {
        Dual after[STATE_FIELDS];
        step_on_tape(s, i, step, NO_INPUT, after);
        if (step < tape.stable_steps[i] && !is_plain(s, i) && !is_stable(s, i, after)) {
          tape.stable_steps[i] = step;
          step_on_tape(s, i, step, NO_INPUT, after);
        }
        for (int f = 0; f < STATE_FIELDS; ++f)
          tape.states[on_tape(s, f, step + 1, i)] = after[f].value;
      }
  }
};

// The state adjoints come in as the loss's partial derivatives, and leave as total ones.
struct chain_backward {
  static constexpr int COST = 50000;
  // One bit for each field of Kinematics that only some models read or write.
  static constexpr i64 OF_FLIGHT = 1 << 2 | 1 << 4 | 1 << 5 | 1 << 8 | 1 << 10 | 1 << 11,
                       OF_STEERING = 1 << 12;
  static FN i64 count(const Sim& s, i64) { return s.agents; }

  static NOINLINE_FN real adjoint_of(const Sim& s, i64 i, i64 step, int input) {
    Dual after[STATE_FIELDS];
    step_on_tape(s, i, step, input, after);
    real sum = 0;
    for (int f = 0; f < STATE_FIELDS; ++f)
      sum += after[f].slope * s.tape->state_adjoints[on_tape(s, f, step + 1, i)];
    return sum;
  }

  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    const Tape& tape = *s.tape;
    for (i64 step = tape.steps - 1; step >= 0; --step)
      for (i64 i = begin; i < end; ++i) {
        const i64 carried = with_model(s.model.model[i], [](auto model) {
          return (model.FLIES ? 0 : OF_FLIGHT) | (model.STEERS ? 0 : OF_STEERING);
        });
        for (int f = 0; f < STATE_FIELDS; ++f)
          tape.state_adjoints[on_tape(s, f, step, i)] +=
              has(carried, f) ? tape.state_adjoints[on_tape(s, f, step + 1, i)]
                              : adjoint_of(s, i, step, f);
        for (int slot = 0; slot < tape.width; ++slot)
          tape.action_adjoints[action_at(s, step, i) + slot] =
              adjoint_of(s, i, step, FIRST_SLOT + slot);
        for (int f = 0; f < PARAMETER_FIELDS; ++f)
          if (has(tape.wanted, f))
            tape.parameter_adjoints[f * s.agents + i] +=
                adjoint_of(s, i, step, FIRST_PARAMETER + f);
      }
  }
};
