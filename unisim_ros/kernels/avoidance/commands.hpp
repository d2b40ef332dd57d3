// An agent's command as a twist within its limits, whatever its model and control.
#pragma once
#include "models/integrate.hpp"

struct Twist {
  real v, omega;
  real lateral = 0;  // only in what the filter is given and lets through
};

FN Twist within_limits(const Sim& s, i64 i, real v, real omega) {
  return {clamp_abs(v, s.model.max_speed[i]), clamp_abs(omega, s.model.max_ang_vel[i])};
}

FN Twist live_command(const Sim& s, i64 i) {
  const Commands& commands = s.commands;
  if (s.status->age >= commands.command_until[i]) return {0, 0};
  if (is_plain(s, i) || !commands.motion.raw[i])
    return within_limits(s, i, commands.command_v[i], commands.command_omega[i]);
  // Its present velocity is all that others can tell of a raw action.
  return within_limits(s, i, s.now.v[i], s.now.omega[i]);
}

// What the filter is to check. A raw action stands for the velocity that it leads to.
FN Twist filtered_command(const Sim& s, i64 i) {
  const Commands& commands = s.commands;
  if (is_plain(s, i) || s.status->age >= commands.command_until[i]) return live_command(s, i);
  if (commands.motion.raw[i]) {
    const Kinematics<real> k = after_action(s, i);
    return {k.v, k.omega, sidesteps(s, i) ? k.lateral : 0.0};
  }
  const Vector2<real> level =
      planar_within_limit(s, i, commands.command_v[i], commands.motion.third[i]);
  return {level.x, clamp_abs(commands.command_omega[i], s.model.max_ang_vel[i]), level.y};
}

FN bool moves(Twist twist) { return twist.v != 0 || twist.lateral != 0; }
