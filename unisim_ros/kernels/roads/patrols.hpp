// The `route` driver, which goes from waypoint to waypoint.
#pragma once
#include "avoidance/steering.hpp"
#include "roads/following.hpp"

// Where a driver is on its route, once it has ticked off a waypoint that it is at.
struct Leg {
  const Sim& s;
  i64 row, reached;
  real tolerance, pause;
  bool arrives;

  FN Leg(const Sim& sim, i64 i)
      : s(sim), row(i), reached(sim.now.road.reached[i]), pause(sim.now.road.pause[i]) {
    const real own = s.model.road.tolerance[i];
    tolerance = own > 0 ? own : max_of(s.model.goal_tolerance[i], 1e-3);
    arrives = !stands() && length(point(reached) - position(s.now, i)) <= tolerance;
    if (arrives) ++reached, pause = s.model.road.wait[i];
  }

  FN bool is_past_the_end(i64 visit) const {
    const i64 count = s.model.road.waypoint_count[row];
    return visit >= count && (s.model.road.mode[row] == ONCE || count < 2);
  }
  FN bool stands() const { return pause > 0.5 * s.dt || is_past_the_end(reached); }
  // The waypoint of its first, second, ... visit.
  FN i64 index(i64 visit) const {
    const i64 count = s.model.road.waypoint_count[row];
    if (s.model.road.mode[row] != BACK_AND_FORTH || count < 2) return visit % count;
    const i64 phase = visit % (2 * count - 2);
    return phase < count ? phase : 2 * count - 2 - phase;
  }
  FN Vec point(i64 visit) const {
    const real* at = s.road.waypoints + 2 * (s.model.road.first_waypoint[row] + index(visit));
    return {at[0], at[1]};
  }

  // As fast as lets it stop at the waypoint, or take the corner there.
  FN real arrival_speed(const Vehicle& car, Vec way) const {
    const real left = length(way);
    const real brake = DECEL_PLANNED * (car.steered ? car.decel : 0.5 * s.model.max_accel[row]);
    if (s.model.road.wait[row] > 0 || is_past_the_end(reached + 1))
      return min_of(sqrt(2.0 * brake * max_of(left - 0.9 * tolerance, 1e-9)),
                    left / max_of(ARRIVAL_TIME, s.dt));
    const Vec on = point(reached + 1) - point(reached);
    const real kink2 =
        max_of(length2(unit_or(on, length(on), {0, 0}) - unit_or(way, left, {0, 0})), 1e-9);
    const real turning =
        car.steered ? s.model.road.lateral_accel[row] / max_of(car.tightest_curvature(), 1e-9)
                    : brake * tolerance;
    return min_of(sqrt(turning / min_of(kink2, 1.0) + 2.0 * brake * max_of(left - tolerance, 1e-9)),
                  max_of(left, tolerance) / s.dt);
  }
};

// The velocity that a body which can turn on the spot would like.
FN Vec patrol_velocity(const Vehicle& car, const Leg& leg) {
  if (leg.stands()) return {0, 0};
  const Sim& s = car.s;
  const Vec way = leg.point(leg.reached) - car.p;
  const real braking = s.commands.road.braking[car.row];
  const real told = max_of(car.cruise(s.model.road.route_speed[car.row]),
                           braking > 0 ? car.speed - braking * s.dt : 0.0);
  return unit_or(way, length(way), {0, 0}) * min_of(told, leg.arrival_speed(car, way));
}

// Runs after `gather_neighbor_data`, and gives these drivers their preferred velocities and flags.
struct gather_patrol_data : PerElement<gather_patrol_data> {
  static constexpr int COST = 60;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void one(const Sim& s, i64, i64 slot) {
    const i64 i = s.spatial_hash.slot_row[slot];
    if (s.model.driver[i] != ROUTE || s.model.model[i] == BICYCLE) return;
    const Vec preferred_velocity = patrol_velocity(Vehicle(s, i), Leg(s, i));
    const bool travels = length2(preferred_velocity) > 0;
    const bool steers = travels && !has(s.model.traits[i], BRAKE_ONLY);
    Body& body = s.neighbors.body[slot];
    body.preferred_vx = preferred_velocity.x, body.preferred_vy = preferred_velocity.y;
    body.flags = steers << RECIPROCATES | travels << TRAVELS | !travels << SETTLED |
                 (body.flags & (1 << COOPERATES | 1 << CORNERED));
  }
};

// The argument is 1 after `drive_lanes`, which has carried RoadState::pace over.
struct drive_patrols : PerElement<drive_patrols> {
  static constexpr int COST = 400;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }

  // As the `filter` driver would.
  static FN void avoid_bodies(const Vehicle& car, i64 slot) {
    const Sim& s = car.s;
    const i64 i = car.row;
    const Vec preferred_velocity = preferred_velocity_in(s.neighbors.body[slot]);
    Twist twist = track(s, i, car.heading, preferred_velocity, 1.0);
    if (length2(preferred_velocity) > 0) {
      NeighborSearch<1> search;
      search.add(s, slot), search.look();
      Neighborhood& nearby = search.nearby[0];
      const bool brake_only = has(s.model.traits[i], BRAKE_ONLY);
      Cause cause = NO_CAUSE;
      if (!brake_only) {
        const PreferredMotion preferred = {false, twist};
        Steering steering;
        GroupSteering<1> group;
        group.add(0, nearby, steering.aim(nearby, preferred, false, TO_DRIVE));
        group.run(search), steering.evade(nearby, group[0]);
        twist = steering.twist(nearby, preferred, angle_of(steering.local), cause);
      }
      twist = nearby.safety_filter.limit({min_of(twist.v, length(preferred_velocity)), twist.omega},
                                         brake_only, cause);
    }
    s.scratch.chosen_v[i] = twist.v, s.scratch.chosen_omega[i] = twist.omega;
  }

  // A car steers for its waypoint, and brakes for what is on the arc that it drives, or straight
  // ahead.
  static FN void brake_for_bodies(const Vehicle& car, const Leg& leg) {
    const Sim& s = car.s;
    const i64 i = car.row;
    const real pace = car.pace();
    if (leg.stands()) return car.choose(car.next_speed(pace, 0.0, {0.0, 0.0, 0.0}), 0.0);
    const Vec way = leg.point(leg.reached) - car.p;
    const Vec local = {dot(car.heading, way), cross(car.heading, way)};
    const real tightest = max_of(car.tightest_curvature(), 1e-9);
    const real lateral = s.model.road.lateral_accel[i];
    // It drives on until a waypoint inside its turning circle is outside, or it would circle for
    // ever.
    const Vec from_pivot = {
        local.x + s.model.motion.l_r[i],
        fabs(local.y) - sqrt(max_of(1.0 / square(tightest) - square(s.model.motion.l_r[i]), 0.0))};
    const bool inside = length(from_pivot) < 1.0 / tightest - 0.5 * leg.tolerance;
    const real settling = min_of(max_of(0.5 * car.size(), car.forward() * max_of(0.4, 2.0 * s.dt)),
                                 0.3 * length(way) + 1e-9);
    const real wanted = inside ? 0.0 : clamp_abs(angle_of(local) / settling, tightest);
    const real curvature = clamp_abs(wanted, 1.5 * lateral / max_of(square(car.speed), 1e-9));

    Allowed allowed;
    allowed.easy = min_of(leg.arrival_speed(car, way), sqrt(lateral / max_of(fabs(wanted), 1e-9)));
    const real reach =
        car.front + car.look(max_of(pace, car.forward()) + s.model.road.accel[i] * s.dt);
    const real side = SIDE_CLEARANCE * car.half_width, near = car.front + 2.0 * car.min_gap;
    const real swing = fabs(curvature) * car.front * car.size();
    const Vec aim = inside ? car.heading : unit_or(way, length(way), car.heading);
    car.visit_near(car.p, reach + side, [&](i64 j) {
      const Vec apart = position(s.now, j) - car.p;
      const auto keep_behind = [&](Vec along, real as_far_as, real right, real left) {
        const Obstacle obstacle = obstacle_at(s, j, dot(along, apart), cross(along, apart), along);
        if (obstacle.ahead > 0 && obstacle.back < as_far_as && car.blocks(obstacle, right, left))
          car.follow(allowed, obstacle.back - car.front - car.min_gap, obstacle.speed);
      };
      keep_behind(car.heading, near + car.safe_gap(car.forward()),
                  -side - (curvature < 0 ? swing : 0.0), side + (curvature > 0 ? swing : 0.0));
      if (dot(aim, car.heading) > 0) keep_behind(aim, length(way) + near, -side, side);
    });
    car.choose(car.next_speed(pace, car.cruise(s.model.road.route_speed[i]), allowed), curvature);
  }

  static FN void one(const Sim& s, i64 driven, i64 slot) {
    const i64 i = s.spatial_hash.slot_row[slot];
    const RoadState &now = s.now.road, &next = s.next.road;
    if (!driven) next.pace[i] = now.pace[i];
    next.reached[i] = now.reached[i], next.pause[i] = now.pause[i];
    if (s.model.driver[i] != ROUTE) return;
    const Vehicle car(s, i);
    const Leg leg(s, i);
    next.reached[i] = leg.reached, next.pause[i] = max_of(leg.pause - s.dt, 0.0);
    if (leg.arrives)
      emit(s, WAYPOINT, s.model.id[i], NOBODY, 0.0, car.p, real(leg.index(leg.reached - 1)));
    car.steered ? brake_for_bodies(car, leg) : avoid_bodies(car, slot);
  }
};
