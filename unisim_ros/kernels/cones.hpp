// Sampled velocity obstacles (Fiorini and Shiller, 1998), for the `vo` method and for a Swarm.
#pragma once
#include "kernel.hpp"

constexpr real CONE_WIDENING = 1.1;

// Whether the relative velocity z points strictly inside the tangents to the disc of squared radius
// `size2` at `apart`. From within the disc, that is every z that leads deeper.
FN bool in_cone(real apart_x, real apart_y, real size2, real zx, real zy) {
  const real distance2 = apart_x * apart_x + apart_y * apart_y;
  const real x = distance2 > 0 ? apart_x : -1.0;
  const real along = x * zx + apart_y * zy, aside = x * zy - apart_y * zx;
  return (along > 0) & (size2 * along * along > (distance2 - size2) * aside * aside);
}

// The free sample nearest to `wanted`, the first on a tie; zero if none is free.
template <class Sample, class Free>
FN Vec nearest_free(i64 count, Vec wanted, Sample sample, Free is_free) {
  Vec best = {0, 0};
  real miss = INF;
  for (i64 k = 0; k < count; ++k) {
    const Vec velocity = sample(k);
    if (length2(velocity - wanted) < miss && is_free(velocity)) best = velocity, miss = length2(velocity - wanted);
  }
  return best;
}

FN Vec sample_at(const Sim& s, i64 k) { return {s.samples[2 * k], s.samples[2 * k + 1]}; }

// The argument of the next two kernels is the step, from 0.
struct choose_in_swarm : OneByOne<choose_in_swarm> {
  static constexpr int COST = 2000;
  static constexpr int CHUNK = BLOCK > 1 ? 32 : 4;
  static FN i64 count(const Sim& s, i64) { return s.swarm.agents; }
  static FN void one(const Sim& s, i64 step, i64 i) {
    const Swarm swarm = s.swarm;
    const real x = swarm.x[i], y = swarm.y[i], size2 = square(2.0 * CONE_WIDENING * swarm.radius);
    const Vec to_goal = {swarm.fixed_x[i] - x, swarm.fixed_y[i] - y};
    const real distance = length(to_goal), speed = swarm.max_speed;
    const bool there = distance < swarm.radius / 5;
    const Vec wanted = there ? Vec{0, 0} : Vec{to_goal.x / distance * speed, to_goal.y / distance * speed};
    const auto is_free = [&](Vec velocity) {
      const real vx = velocity.x, vy = velocity.y;
      for (i64 from = 0; from < swarm.bodies; from += CHUNK) {
        const i64 to = least(from + CHUNK, swarm.bodies);
        i64 blocked = 0;
        VECTORISE_ANY(blocked)
        for (i64 j = from; j < to; ++j) {
          const bool hit = in_cone(swarm.x[j] - x, swarm.y[j] - y, size2, vx - swarm.vx[j], vy - swarm.vy[j]);
          blocked |= (hit & (j != i)) ? 1LL : 0LL;
        }
        if (blocked) return false;
      }
      return true;
    };
    const Vec chosen = nearest_free(s.sample_count, wanted, [&](i64 k) { return sample_at(s, k); }, is_free);
    real* out = swarm.velocities + 2 * (step * swarm.agents + i);
    out[0] = chosen.x, out[1] = chosen.y;
  }
};

struct move_swarm : OneByOne<move_swarm> {
  static constexpr int COST = 3;
  static FN i64 count(const Sim& s, i64) { return s.swarm.bodies; }
  static FN void one(const Sim& s, i64 step, i64 i) {
    const Swarm& swarm = s.swarm;
    if (i >= swarm.agents) {
      swarm.x[i] = swarm.fixed_x[i] + swarm.vx[i] * real(step + 1) * s.dt;
      swarm.y[i] = swarm.fixed_y[i] + swarm.vy[i] * real(step + 1) * s.dt;
      return;
    }
    const i64 at = 2 * (step * swarm.agents + i);
    swarm.vx[i] = swarm.velocities[at], swarm.vy[i] = swarm.velocities[at + 1];
    swarm.positions[at] = swarm.x[i] += swarm.vx[i] * s.dt;
    swarm.positions[at + 1] = swarm.y[i] += swarm.vy[i] * s.dt;
  }
};
