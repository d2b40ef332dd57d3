// The driver `fleet`. It follows the path that the planner has granted, rounds its corners with
// arcs, and stops at its end. The safety filter has the last word.
#pragma once
#include "avoidance/neighbors.hpp"
#include "maps/fleet_paths.hpp"

constexpr real QUEUE_TIME = 0.25;  // s that a robot keeps behind the end of a path that is growing

// Where a robot is on its path.
struct Pursuit {
  const FleetPath& path;
  i64 leg = 1;  // by the point at which it ends
  Vec on_path;
  real off2 = INF;
  real left = 0;  // m to the end

  FN Pursuit(const FleetPath& granted, Vec p) : path(granted) {
    for (i64 k = 1; k < path.points; ++k) {
      const Vec way = vector_to({point_of(path, k - 1), point_of(path, k)}, p);
      if (length2(way) <= off2) off2 = length2(way), on_path = p + way, leg = k;
    }
    for (i64 k = leg; k < path.points; ++k) left += length(point_of(path, k) - start_of(k));
  }

  FN Vec start_of(i64 k) const { return k == leg ? on_path : point_of(path, k - 1); }
  FN Vec direction_of(i64 k) const {
    const Vec way = point_of(path, k) - point_of(path, k - 1);
    return unit_or(way, length(way), {1, 0});
  }

  FN real length_of(i64 k) const { return length(point_of(path, k) - start_of(k)); }

  // The radius of the arcs on to and off a leg. Any that is no larger keeps clear of the walls.
  FN real arc_radius(i64 k, real radius) const {
    const real slack = min_of(path.slack[k], k > leg ? path.slack[k - 1] : INF);
    return slack < 0 ? 0.0 : 0.9 * radius + 2.2 * slack;
  }

  // How far before the end of a leg the arc to the next begins.
  FN real cut_of(i64 k, real radius) const {
    if (k + 1 >= path.points) return 0;
    const Vec in = direction_of(k), out = direction_of(k + 1);
    const real tangent = fabs(cross(in, out)) / (1.0 + max_of(dot(in, out), -0.9));
    const real share = k + 2 < path.points ? 0.5 : 1.0;
    return min_of(arc_radius(k + 1, radius) * tangent, share * length_of(k + 1));
  }
};

struct PathFollower {
  const Sim& s;
  const i64 i;
  const real delay = s.dt + 2.0 * latency_of(s, i);

  // The rate at which it can turn through an angle and stop there.
  FN real turn_rate(real angle) const {
    const real ang_accel = s.model.max_ang_accel[i];
    return min_of(s.model.max_ang_vel[i], ang_accel < INF ? sqrt(ang_accel * fabs(angle)) : INF);
  }

  // The speed from which it can slow to `later` within a distance.
  FN real speed_before(real later, real distance) const {
    const real accel = 0.9 * s.model.max_accel[i], lag = accel * delay;
    return accel < INF
               ? max_of(sqrt(lag * lag + later * later + 2.0 * accel * distance) - lag, later)
               : INF;
  }

  FN Twist face(Vec heading, Vec way) const {
    const real error = angle_of({dot(heading, way), cross(heading, way)});
    return {0, fabs(error) < 1e-3 ? 0.0 : clamp_abs(error / (2.0 * delay), turn_rate(error))};
  }

  // `course` is set to the heading that it wants, if it drives.
  FN Twist follow(const FleetPath& path, Vec p, Vec heading, Vec& course) const {
    const real radius = s.model.radius[i], top = s.model.max_speed[i];
    const real sense = path.backward ? -1.0 : 1.0;
    const Vec nose = heading * sense, next = {path.next_x, path.next_y};
    if (path.points < 2) return path.points ? face(nose, next) : Twist{0, 0};
    const Pursuit at(path, p);
    if (at.off2 > square(2.0 * radius)) return {0, 0};  // until the planner sees where it is
    if (at.left <= PATH_END * radius) return face(nose, next);

    i64 leg = at.leg;
    const real speed = fabs(s.now.v[i]), cut = at.cut_of(leg, radius);
    if (leg + 1 < path.points &&
        at.length_of(leg) <= cut + min_of(speed * delay, cut) + PATH_END * radius)
      ++leg;

    // It heads as an arc would that merges into the leg, and more gently close to that.
    const Vec along = at.direction_of(leg), to_end = point_of(path, leg) - p;
    const real aside = cross(to_end - nose * (0.5 * speed * delay), along), off = fabs(aside);
    const real room = max_of(dot(to_end, along) - at.cut_of(leg, radius), 0.2 * radius);
    const real arc = clamp((room * room + off * off) / (2.0 * off + 1e-12), 0.1 * radius,
                           max_of(at.arc_radius(leg, radius), 0.1 * radius));
    const real cosine = max_of(1.0 - off / arc, 0.0), sine = sqrt(1.0 - cosine * cosine);
    const real lag = delay + 0.2 / sqrt(s.model.max_ang_accel[i]);
    const bool tight = has_corners(s, i) && path.slack[leg] < 0;  // too tight to turn in
    const real gentle = max_of((tight ? 2.0 : 0.25) * radius, 3.0 * speed * lag),
               steep = angle_of({cosine, sine});
    const bool on_arc = sine > 0 && steep < off / gentle;
    const real approach = (aside > 0 ? -1.0 : 1.0) * (on_arc ? steep : off / gentle);
    course = rotate(along, direction(approach)) * sense;
    const real error = angle_of({dot(heading, course), cross(heading, course)});

    // The nearer the walls, the straighter it heads before it drives.
    const real drift = 0.6 * max_of(path.slack[leg], 0.01 * radius);
    const real widest = tight ? 0.05 : min_of(sqrt(6.0 * turn_rate(0.5) * drift / top), 1.0);
    // A late command must not carry it far into a corner, or off its line.
    const real straight = off < 0.1 * radius ? 0.5 * room : 0.0;
    real v = min_of(top, max_of(0.7 * radius, straight) / delay) *
             clamp(1.15 - fabs(error) / widest, 0.0, 1.0);
    if (s.any_zones) v = min_of(v, speed_limit_ahead(s, p, nose, top, s.model.max_accel[i]));
    if (on_arc) v = min_of(v, turn_rate(steep) * arc);
    v = min_of(min_of(v, at.left / delay), speed_before(0, at.left));
    if (path.queues) v = min_of(v, max_of(at.left / QUEUE_TIME, 0.2 * top));
    if (s.model.max_accel[i] < INF) v = min_of(v, speed_for_corners(at, leg, radius));

    const real bend = !on_arc ? 1.0 / gentle : cosine > 0 ? 1.0 / (arc * sine) : 0.0;
    const real pace = rate_limited(v, speed, s.model.max_accel[i] * s.dt);
    const real omega =
        clamp_abs(error / (2.0 * delay), turn_rate(error)) - bend * pace * cross(along, nose);
    return {sense * v, clamp_abs(omega, s.model.max_ang_vel[i])};
  }

  // The speed from which it can brake in time for each corner after this leg.
  FN real speed_for_corners(const Pursuit& at, i64 leg, real radius) const {
    real most = INF, ahead = leg > at.leg ? at.length_of(at.leg) : 0.0;
    for (i64 k = leg; k + 1 < at.path.points; ++k) {
      ahead += at.length_of(k);
      const Vec in = at.direction_of(k), out = at.direction_of(k + 1);
      const real turn = fabs(angle_of({dot(in, out), cross(in, out)})), cut = at.cut_of(k, radius);
      if (turn > 0.05)
        most = min_of(
            most, speed_before(turn_rate(0.5 * turn) * 1.6 * cut / turn, max_of(ahead - cut, 0.0)));
    }
    return most;
  }

  // The normal of the line with the least `rank(k)`, whatever order they are in; zero for none.
  template <class Rank>
  static FN Vec first_line(const SafetyFilter& filter, Rank rank) {
    Vec best = {0, 0};
    real least = INF;
    for (int k = 0; k < filter.count; ++k) {
      const Vec n = filter.normal[k];
      const bool before = n.x < best.x || (n.x == best.x && n.y < best.y);
      if (rank(k) < least || (rank(k) == least && least < INF && before)) least = rank(k), best = n;
    }
    return best;
  }

  // The twist that passes the filter, or else the way out of what the filter has stopped it at.
  FN Twist filtered(const SafetyFilter& filter, Twist wanted, Vec heading, Vec course) const {
    Cause cause = NO_CAUSE;
    const Twist safe = filter.limit(wanted, false, cause);
    if (cause == NO_CAUSE || length2(course) == 0) return safe;
    return filter.limit(way_out(SafetyFilter(filter), wanted, safe, heading, course), false, cause);
  }

  // A footprint that has no room for its turn creeps away from what is nearest. If that is beside
  // it, such as a rack's corner, it keeps going one way until it is past, or can go no farther.
  FN real creeping_sense(const SafetyFilter& filter, Vec heading) const {
    const real closing = dot(heading, first_line(filter, [&](int k) { return filter.allowed[k]; }));
    if (fabs(closing) > 0.2) return closing > 0 ? -1.0 : 1.0;
    const SafetyFilter::Speeds safe = filter.safe_speeds(0);
    const real least = 0.05 * s.model.max_speed[i];
    return (s.now.v[i] > 0 ? safe.ahead > least : safe.back > -least) ? 1.0 : -1.0;
  }

  NOINLINE_FN Twist way_out(const SafetyFilter& filter, Twist wanted, Twist safe, Vec heading,
                            Vec course) const {
    const bool halted = fabs(safe.v) < 1e-3 * s.model.max_speed[i];
    if (has_corners(s, i) && halted && fabs(safe.omega) < 0.2 * fabs(wanted.omega))
      return {0.3 * s.model.max_speed[i] * creeping_sense(filter, heading), wanted.omega};
    // One that grazes a body or a wall turns along it.
    if (max_of(fabs(safe.v), fabs(s.now.v[i])) >= 0.5 * fabs(wanted.v)) return wanted;
    const real sense = wanted.v > 0 ? 1.0 : -1.0;
    const Vec normal = first_line(filter, [&](int k) {
      const real closing = sense * dot(heading, filter.normal[k]);
      return closing > 0 ? filter.allowed[k] / closing : INF;
    });
    const real side = sense * cross(normal, course);
    if (fabs(side) < 0.5) return wanted;
    const Vec tangent = left_of(normal) * (side > 0 ? 1.0 : -1.0) - normal * 0.1;
    return {wanted.v, face(heading * sense, tangent).omega};
  }
};

// Gives the safety filter its lines. Nothing steers here, so the search goes no farther than that.
FN void find_filter_lines(Neighborhood& nearby) {
  const Sim& s = nearby.s;
  const Vec p = nearby.p;
  const auto take = [&](i64 begin, i64 end, u64 tag, u64 mask) {
    for (i64 j = begin; j < end; ++j)
      if (((s.spatial_hash.slot_tag[j] & mask) == tag) & (j != nearby.slot) &
          (length2(nearby.vector_to_slot(j)) <= square(nearby.reach + s.neighbors.extent[j])))
        if (!nearby.is_overhead(s.spatial_hash.slot_row[j])) nearby.add_to_filter(j);
  };
  visit_ranges(s, s.model.world[nearby.row], p, p, nearby.reach, take);
  visit_barriers(s, nearby.row, p, nearby.reach, [&](i64 k, Vec way) {
    const Segment wall = wall_at(s, k);
    nearby.safety_filter.add_wall({wall.a - p, wall.b - p}, way);
  });
}

// Follows `choose_velocities`. The argument is a Use.
struct drive_fleet : PerElement<drive_fleet> {
  static constexpr int COST = 300;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }

  static FN void one(const Sim& s, i64 use, i64 slot) {
    const i64 i = s.spatial_hash.slot_row[slot];
    const Body& own = s.neighbors.body[slot];
    if (use == TO_DRIVE) {
      s.next.fleet.preferred_vx[i] = own.preferred_vx;
      s.next.fleet.preferred_vy[i] = own.preferred_vy;
    }
    if (use == TO_DRIVE ? s.model.driver[i] != FLEET : !in_fleet(s, i)) return;
    const PathFollower follower = {s, i};
    const Vec heading = {own.heading_x, own.heading_y};
    Vec course = {0, 0};
    Twist twist = follower.follow(fleet_path(s, i), position(s.now, i), heading, course);
    if (twist.v != 0 || twist.omega != 0) {
      Neighborhood nearby(s, slot);
      find_filter_lines(nearby);
      twist = follower.filtered(nearby.safety_filter, twist, heading, course);
    }
    s.scratch.chosen_v[i] = twist.v, s.scratch.chosen_omega[i] = twist.omega;
  }
};
