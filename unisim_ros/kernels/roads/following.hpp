// How fast a driver may go behind another body, and what both built-in drivers know of their vehicle.
#pragma once
#include "heights.hpp"
#include "motion.hpp"
#include "roads/line.hpp"

constexpr real ROAD_GRAVITY = 9.81;
constexpr real FARTHEST_LOOK = 2000.0;  // m
constexpr real DECEL_PLANNED = 0.9;     // the rest makes up for being a step late
constexpr real SIDE_ROOM = 1.3;         // it passes no nearer than this many half widths from its middle

// Another body in the frame of the driver's way: along it from the driver, and to the left of it.
struct Seen {
  real ahead;  // its origin
  real back, nose, right, left;
  real speed, drift;  // along and across
};

// Body j, whose origin is at (ahead, offset), where the way points along `tangent` and bends so.
FN Seen seen_at(const Sim& s, i64 j, real ahead, real offset, Vec tangent, real curvature = 0) {
  const Vec heading = rotate(direction(s.now.theta[j]), {tangent.x, -tangent.y});
  const Vec velocity = rotate({s.now.v[j], s.now.lateral[j]}, heading);
  const i64 corners = s.model.corner_count[j];
  const real disc = corners ? -INF : s.model.radius[j];
  Seen seen = {ahead, ahead - disc, ahead + disc, offset - disc, offset + disc, velocity.x, velocity.y};
  for (i64 k = 0; k < corners; ++k) {
    const real* given = s.corners + 2 * (s.model.first_corner[j] + k);
    const Vec arm = rotate({given[0], given[1]}, heading), corner = Vec{ahead, offset} + arm;
    const real bent = corner.y - 0.5 * curvature * arm.x * arm.x;
    seen.back = least(seen.back, corner.x), seen.nose = most(seen.nose, corner.x);
    seen.right = least(seen.right, least(corner.y, bent)), seen.left = most(seen.left, most(corner.y, bent));
  }
  return seen;
}

// Speeds that what lies ahead allows. It brakes gently for the first, and as hard as it must for the second.
struct Allowed {
  real easy = INF, urgent = INF;
  real prospect = INF;  // what it could average for some seconds
};

struct Vehicle {
  static constexpr real PROSPECT_TIME = 8.0, CROSSING_TIME = 2.0;  // s
  const Sim& s;
  i64 row;
  Vec p, heading;
  real speed;  // below 0 in reverse
  real front, rear, half_width;
  real reaction, hardest, decel, min_gap;
  bool steered;  // it cannot turn on the spot

  FN Vehicle(const Sim& sim, i64 i) : s(sim), row(i), p(position(sim.now, i)), heading(direction(sim.now.theta[i])) {
    const RoadConstants& keys = s.model.road;
    steered = s.model.model[i] == BICYCLE;
    speed = !steered ? s.now.v[i] : s.now.v[i] < 0 ? -speed_of(s, s.now, i) : speed_of(s, s.now, i);
    front = keys.front[i], rear = keys.rear[i], half_width = keys.half_width[i];
    reaction = most(keys.reaction_time[i], 2.0 * s.dt);
    hardest = least(keys.friction[i] * ROAD_GRAVITY, s.model.max_accel[i]);
    decel = least(keys.decel[i], hardest);
    min_gap = keys.min_gap[i];
  }

  FN real size() const { return front + rear; }
  FN real forward() const { return most(speed, 0.0); }
  FN real safe_gap(real v) const { return v * reaction + v * v / (2.0 * hardest); }
  // The inverse of that.
  FN real safe_speed(real gap) const {
    const real lost = hardest * reaction, v = sqrt(lost * lost + 2.0 * hardest * most(gap, 0.0)) - lost;
    return v < 0.005 * min_gap ? 0.0 : v;  // or it would creep for ever
  }
  // No gap beyond this matters at that speed.
  FN real look(real v) const { return least(min_gap + v * reaction + v * v / (2.0 * DECEL_PLANNED * decel), FARTHEST_LOOK); }

  FN real tightest_curvature() const {
    if (!steered) return INF;
    const MotionConstants& motion = s.model.motion;
    const Vec wheel = direction(motion.max_steer[row]);
    return wheel.y / length({(motion.l_f[row] + motion.l_r[row]) * wheel.x, motion.l_r[row] * wheel.y});
  }

  // From its origin back to the point that moves along its heading.
  FN real axle() const { return steered ? s.model.motion.l_r[row] : 0.0; }
  // In a bend its front swings out. The strip that it sweeps is wider by twice this, times the curvature.
  FN real swing() const { return 0.25 * square(most(front + axle(), rear - axle())); }

  // The speed that it has been told, or else its own.
  FN real cruise(real own) const {
    return least(s.orders.road.has_speed[row] ? s.orders.road.speed[row] : own, s.model.max_speed[row]);
  }

  // Whether a body is between two offsets, or is crossing the way and soon will be.
  FN bool blocks(const Seen& other, real right, real left) const {
    const bool crossing = fabs(other.drift) > 0.3 * fabs(other.speed);
    const real until = most(other.back - front, 0.0) / most(speed, 1e-9);
    const real drift = crossing ? other.drift * least(until, CROSSING_TIME) : 0.0;
    return other.left + most(drift, 0.0) > right && other.right + least(drift, 0.0) < left;
  }

  // Keeps `room` metres in hand, behind something that moves on at `their_speed`.
  FN void follow(Allowed& allowed, real room, real their_speed) const {
    if (their_speed < 0) room *= (forward() + 1e-9) / (forward() + 1e-9 - their_speed);  // they meet on the way
    const real u = most(their_speed, 0.0), spare = most(room - safe_gap(u), 0.0);
    allowed.easy = least(allowed.easy, least(safe_speed(room), u + sqrt(2.0 * DECEL_PLANNED * decel * spare)));
    allowed.urgent = least(allowed.urgent, room > -0.5 * min_gap ? safe_speed(room + u * u / (2.0 * hardest)) : 0.0);
    allowed.prospect = least(allowed.prospect, u + spare / PROSPECT_TIME);
  }

  // The speed to ask for, a step after asking for `pace`.
  FN real next_speed(real pace, real wish, const Allowed& allowed) const {
    const RoadOrders& orders = s.orders.road;
    const real braking = pace > orders.speed[row] ? orders.braking[row] : 0.0;
    real v = most(least(wish, allowed.easy), pace - decel * s.dt);
    if (braking > 0) {
      const real told = most(orders.speed[row], pace - braking * s.dt);
      v = allowed.easy < told ? least(v, told) : told;
    }
    v = least(least(v, allowed.urgent), pace + s.model.road.accel[row] * s.dt);
    return most(v, most(pace - most(hardest, braking) * s.dt, 0.0));
  }

  // A model that lags gets a speed that runs ahead of its own, but not far.
  FN real pace() const {
    const real lag = 1.0;  // s
    return clamp(s.now.road.pace[row], most(speed - hardest * lag, 0.0), forward() + s.model.road.accel[row] * lag);
  }

  FN void choose(real v, real curvature) const {
    const real during = steered ? speed + lead_of(s.integrator) * (v - speed) : v;
    s.scratch.chosen_v[row] = s.next.road.pace[row] = v;
    s.scratch.chosen_omega[row] = curvature * during;
  }

  // Calls visit(j) for the other bodies within `reach` of a point that it could touch, in no fixed order.
  template <class Visit>
  FN void visit_near(Vec centre, real reach, Visit visit) const {
    visit_agents(s, s.model.world[row], centre, reach, [&](i64 j) {
      const bool near = length2(position(s.now, j) - centre) <= square(reach + s.model.radius[j]);
      if (near && j != row && !pass_over(s, row, j, 0.0, CROSSING_TIME)) visit(j);
    });
  }
};
