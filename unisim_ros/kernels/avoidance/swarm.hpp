// The kernels of VelocityObstacleSim (engine/sampled_vo/): discs of one size that take a sampled
// velocity at once, with no limits, walls or contacts.
#pragma once
#include "avoidance/velocity_obstacles.hpp"

// The argument of the next two kernels is the step, from 0.
struct choose_in_swarm : PerElement<choose_in_swarm> {
  static constexpr int COST = 2000;
  static constexpr int CHUNK = BLOCK > 1 ? 32 : 4;
  static FN i64 count(const Sim& s, i64) { return s.swarm->agents; }
  static FN void one(const Sim& s, i64 step, i64 i) {
    const Swarm swarm = *s.swarm;
    const real x = swarm.x[i], y = swarm.y[i], size2 = square(2.0 * CONE_WIDENING * swarm.radius);
    const Vec to_goal = {swarm.fixed_x[i] - x, swarm.fixed_y[i] - y};
    const real distance = length(to_goal), speed = swarm.max_speed;
    const bool there = distance < swarm.radius / 5;
    const Vec wanted =
        there ? Vec{0, 0} : Vec{to_goal.x / distance * speed, to_goal.y / distance * speed};
    const auto is_free = [&](Vec velocity) {
      const real vx = velocity.x, vy = velocity.y;
      for (i64 from = 0; from < swarm.bodies; from += CHUNK) {
        const i64 to = min_of(from + CHUNK, swarm.bodies);
        i64 blocked = 0;
        VECTORISE_ANY(blocked)
        for (i64 j = from; j < to; ++j) {
          const bool hit =
              in_cone(swarm.x[j] - x, swarm.y[j] - y, size2, vx - swarm.vx[j], vy - swarm.vy[j]);
          blocked |= (hit & (j != i)) ? 1LL : 0LL;
        }
        if (blocked) return false;
      }
      return true;
    };
    const Vec chosen =
        nearest_free(s.sample_count, wanted, [&](i64 k) { return sample_at(s, k); }, is_free);
    real* out = swarm.velocities + 2 * (step * swarm.agents + i);
    out[0] = chosen.x, out[1] = chosen.y;
  }
};

struct move_swarm : PerElement<move_swarm> {
  static constexpr int COST = 3;
  static FN i64 count(const Sim& s, i64) { return s.swarm->bodies; }
  static FN void one(const Sim& s, i64 step, i64 i) {
    const Swarm& swarm = *s.swarm;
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
