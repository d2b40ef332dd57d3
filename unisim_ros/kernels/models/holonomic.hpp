// It moves in any direction. The action is in the world's frame, and leaves the heading alone.
#pragma once
#include "models/model.hpp"

struct Holonomic : Grounded {
  static constexpr const char* VELOCITY_ACTION = "|vx| <= max_speed, |vy| <= max_speed";
  static constexpr const char* ACCELERATION_ACTION = "|ax| <= max_accel, |ay| <= max_accel";
  static constexpr bool SIDESTEPS = true;

  // Within the top speed; or if it was above that before, slower than then by `change`.
  template <class T>
  static FN Planar<T> capped(Planar<T> velocity, Planar<T> before, T max_speed, T change) {
    const T scale = 1.0 / sqrt(velocity.size2()), was = (before.x * velocity.x + before.y * velocity.y) * scale;
    return velocity * (velocity.size2() > max_speed * max_speed ? most(max_speed, was - change) * scale : T(1.0));
  }

  template <class T>
  static FN void act(Kinematics<T>& k, Planar<T> heading, const Slots<T>& action, const Parameters<T>& p,
                     Stepping step) {
    const bool held = step.control == VELOCITY;
    const Planar<T> wanted = Planar<T>{action[0], action[1]}.tamed().limited(held ? p.max_speed : p.max_accel);
    const T change = p.max_accel * step.h;
    Planar<T> velocity = Planar<T>{k.v, k.lateral}.turned(heading);
    for (i64 n = 0; n < step.substeps; ++n) {
      const Planar<T> before = velocity;
      velocity = held ? wanted.reached(before, change)
                      : capped(before + wanted * T(step.h), before, p.max_speed, change);
      const real lead = held ? 1.0 : step.lead;
      const Planar<T> mean = before * T(1.0 - lead) + velocity * T(lead);
      k.x = k.x + mean.x * step.h, k.y = k.y + mean.y * step.h;
    }
    velocity = velocity.turned_back(heading);
    k.v = velocity.x, k.lateral = velocity.y, k.omega = T(0.0);
  }

  static FN void follow(Kinematics<real>& k, Planar<real>, const Slots<real>& twist, const Parameters<real>& p,
                        Stepping step) {
    Planar<real> velocity = {twist[0], twist[2]};
    const Planar<real> wanted = velocity;
    for (i64 n = 0; n < step.substeps; ++n) {
      k.omega = reachable(twist[1], k.omega, p.max_ang_accel * step.h);
      const real turn = k.omega * step.h;
      if (p.max_accel < INF)
        velocity = wanted.reached(Planar<real>{k.v, k.lateral}.turned_back(cos_sin(turn)), p.max_accel * step.h);
      const Planar<real> moving = velocity.turned(chord_by(step.integrator, k.theta, turn));
      k.x += moving.x * step.h, k.y += moving.y * step.h, k.theta = wrap(k.theta + turn);
      k.v = velocity.x, k.lateral = velocity.y;
    }
  }
};
