// The range of heights that a body takes up.
#pragma once
#include "kernel.hpp"

// Two bodies that have no heights meet whatever their z. Toward one that has, a body that has none
// is as tall as it is wide.
struct Span {
  real z, tall;
  bool given;
};

FN Span span_of(const Sim& s, const State& state, i64 row) {
  if (!s.any_motion) return {0, 0, false};
  const real height = s.model.motion.height[row];
  return {state.motion.z[row], height > 0 ? height : 2.0 * s.model.radius[row], height > 0};
}

FN bool heights_count(const Sim& s, i64 a, i64 b) {
  return s.any_motion && (s.model.motion.height[a] > 0 || s.model.motion.height[b] > 0);
}

// From the top of the lower to the underside of the upper; below 0 they overlap. `up` is 1 if the
// second is the upper, and else -1.
struct Headroom {
  real size, up;
};
FN Headroom headroom(real z_a, real tall_a, real z_b, real tall_b) {
  const real above = z_b - (z_a + tall_a), below = z_a - (z_b + tall_b);
  return above >= below ? Headroom{above, 1.0} : Headroom{below, -1.0};
}

// True if one is more than `gap` above the other, now and for `time` at their present rates of climb.
FN bool pass_over(const Sim& s, i64 a, i64 b, real gap, real time) {
  if (!heights_count(s, a, b)) return false;
  const Span first = span_of(s, s.now, a), second = span_of(s, s.now, b);
  const Headroom room = headroom(first.z, first.tall, second.z, second.tall);
  return room.size - most((s.now.motion.vz[a] - s.now.motion.vz[b]) * room.up, 0.0) * time > gap;
}
