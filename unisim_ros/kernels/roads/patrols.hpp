// The `route` driver, which goes from waypoint to waypoint.
#pragma once
#include "roads/following.hpp"
#include "steering.hpp"

// Where a driver is on its route, once it has ticked off a waypoint that it is at.
struct Leg {
  const Sim& s;
  i64 row, reached;
  real tolerance, pause;
  bool arrives;

  FN Leg(const Sim& sim, i64 i) : s(sim), row(i), reached(sim.now.road.reached[i]), pause(sim.now.road.pause[i]) {
    const real own = s.model.road.tolerance[i];
    tolerance = own > 0 ? own : most(s.model.goal_tolerance[i], 1e-3);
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
    const real left = length(way), brake = DECEL_PLANNED * (car.steered ? car.decel : 0.5 * s.model.max_accel[row]);
    if (s.model.road.wait[row] > 0 || is_past_the_end(reached + 1))
      return least(sqrt(2.0 * brake * most(left - 0.9 * tolerance, 1e-9)), left / most(ARRIVAL_TIME, s.dt));
    const Vec on = point(reached + 1) - point(reached);
    const real kink2 = most(length2(unit_or(on, length(on), {0, 0}) - unit_or(way, left, {0, 0})), 1e-9);
    const real turning = car.steered ? s.model.road.lateral_accel[row] / most(car.tightest_curvature(), 1e-9) : brake * tolerance;
    return least(sqrt(turning / least(kink2, 1.0) + 2.0 * brake * most(left - tolerance, 1e-9)), most(left, tolerance) / s.dt);
  }
};

// The velocity that a body which can turn on the spot would like.
FN Vec patrol_velocity(const Vehicle& car, const Leg& leg) {
  if (leg.stands()) return {0, 0};
  const Sim& s = car.s;
  const Vec way = leg.point(leg.reached) - car.p;
  const real braking = s.orders.road.braking[car.row];
  const real told = most(car.cruise(s.model.road.route_speed[car.row]), braking > 0 ? car.speed - braking * s.dt : 0.0);
  return unit_or(way, length(way), {0, 0}) * least(told, leg.arrival_speed(car, way));
}

// Follows `show_bodies`, and tells these drivers of each other's intents.
struct show_patrols : OneByOne<show_patrols> {
  static constexpr int COST = 60;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void one(const Sim& s, i64, i64 slot) {
    const i64 i = s.index.slot_row[slot];
    if (s.model.driver[i] != ROUTE || s.model.model[i] == BICYCLE) return;
    const Vec intent = patrol_velocity(Vehicle(s, i), Leg(s, i));
    const bool travels = length2(intent) > 0, steers = travels && !has(s.model.traits[i], BRAKE_ONLY);
    Body& body = s.sight.body[slot];
    body.intent_x = intent.x, body.intent_y = intent.y;
    body.manner = steers << RECIPROCATES | travels << TRAVELS | !travels << SETTLED;
  }
};

// The argument is 1 after `drive_lanes`, which has carried RoadState::pace over.
struct drive_patrols : OneByOne<drive_patrols> {
  static constexpr int COST = 400;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }

  // As the `filter` driver would.
  static FN void avoid_bodies(const Vehicle& car, i64 slot) {
    const Sim& s = car.s;
    const i64 i = car.row;
    const Vec intent = intent_in(s.sight.body[slot]);
    Twist twist = track(s, i, car.heading, intent, 1.0);
    if (length2(intent) > 0) {
      Lookout<1> lookout;
      lookout.add(s, slot), lookout.look();
      Surroundings& around = lookout.around[0];
      const bool brake_only = has(s.model.traits[i], BRAKE_ONLY);
      Cause cause = NO_CAUSE;
      if (!brake_only) {
        const Wish wish = {false, twist};
        Steering steering;
        steering.aim(around, wish, false), steering.evade(around);
        twist = steering.twist(around, wish, cause);
      }
      twist = around.guard.limit({least(twist.v, length(intent)), twist.omega}, brake_only, cause);
    }
    s.scratch.chosen_v[i] = twist.v, s.scratch.chosen_omega[i] = twist.omega;
  }

  // A car steers for its waypoint, and brakes for what is on the arc that it drives, or straight ahead.
  static FN void brake_for_bodies(const Vehicle& car, const Leg& leg) {
    const Sim& s = car.s;
    const i64 i = car.row;
    const real pace = car.pace();
    if (leg.stands()) return car.choose(car.next_speed(pace, 0.0, {0.0, 0.0, 0.0}), 0.0);
    const Vec way = leg.point(leg.reached) - car.p;
    const Vec local = {dot(car.heading, way), cross(car.heading, way)};
    const real tightest = most(car.tightest_curvature(), 1e-9), lateral = s.model.road.lateral_accel[i];
    // It drives on until a waypoint inside its turning circle is outside, or it would circle for ever.
    const Vec from_pivot = {local.x + s.model.motion.l_r[i], fabs(local.y) - sqrt(most(1.0 / square(tightest) - square(s.model.motion.l_r[i]), 0.0))};
    const bool inside = length(from_pivot) < 1.0 / tightest - 0.5 * leg.tolerance;
    const real settling = least(most(0.5 * car.size(), car.forward() * most(0.4, 2.0 * s.dt)), 0.3 * length(way) + 1e-9);
    const real wanted = inside ? 0.0 : within(angle_of(local) / settling, tightest);
    const real curvature = within(wanted, 1.5 * lateral / most(square(car.speed), 1e-9));

    Allowed allowed;
    allowed.easy = least(leg.arrival_speed(car, way), sqrt(lateral / most(fabs(wanted), 1e-9)));
    const real reach = car.front + car.look(most(pace, car.forward()) + s.model.road.accel[i] * s.dt);
    const real side = SIDE_ROOM * car.half_width, near = car.front + 2.0 * car.min_gap;
    const real swing = fabs(curvature) * car.front * car.size();
    const Vec aim = inside ? car.heading : unit_or(way, length(way), car.heading);
    car.visit_near(car.p, reach + side, [&](i64 j) {
      const Vec apart = position(s.now, j) - car.p;
      const auto mind = [&](Vec along, real as_far_as, real right, real left) {
        const Seen seen = seen_at(s, j, dot(along, apart), cross(along, apart), along);
        if (seen.ahead > 0 && seen.back < as_far_as && car.blocks(seen, right, left))
          car.follow(allowed, seen.back - car.front - car.min_gap, seen.speed);
      };
      mind(car.heading, near + car.safe_gap(car.forward()), -side - (curvature < 0 ? swing : 0.0), side + (curvature > 0 ? swing : 0.0));
      if (dot(aim, car.heading) > 0) mind(aim, length(way) + near, -side, side);
    });
    car.choose(car.next_speed(pace, car.cruise(s.model.road.route_speed[i]), allowed), curvature);
  }

  static FN void one(const Sim& s, i64 driven, i64 slot) {
    const i64 i = s.index.slot_row[slot];
    const RoadState &now = s.now.road, &next = s.next.road;
    if (!driven) next.pace[i] = now.pace[i];
    next.reached[i] = now.reached[i], next.pause[i] = now.pause[i];
    if (s.model.driver[i] != ROUTE) return;
    const Vehicle car(s, i);
    const Leg leg(s, i);
    next.reached[i] = leg.reached, next.pause[i] = most(leg.pause - s.dt, 0.0);
    if (leg.arrives) emit(s, WAYPOINT, s.model.id[i], NOBODY, 0.0, car.p, real(leg.index(leg.reached - 1)));
    car.steered ? brake_for_bodies(car, leg) : avoid_bodies(car, slot);
  }
};
