// The kernels that keep each agent's path. Most agents need none, and follow the static route. One
// plans a path if it has a footprint and walls are near, if its way is blocked or crowded, or if it
// makes no headway. If that path leads through agents that stand, those of a lower rank leave it
// for a refuge, and ask the same of any in their own way.
//
// The kernels read other agents' columns in `now`, and write an agent's own in `next`. Their
// argument is a Use.
#pragma once
#include "planning/lookahead.hpp"
#include "planning/obstacles.hpp"

constexpr real CHECK_PERIOD = 0.5;   // s
constexpr i64 LOOK_EVERY = 4;        // checks
constexpr real PATIENCE = 1.0;       // s without headway, beside the time for half a turn
constexpr real CROWD_PATIENCE = 12;  // s, in the open, where crowds part by themselves
constexpr real HORIZON = 80;         // radii nearer to its goal, at which a path may end
constexpr real CLAIM_RANGE = 12;     // radii between an agent and one that makes way for it
constexpr i64 MAKE_WAY = 8;          // in Scratch::plan_asked, beside a Need

FN i64 steps_in(const Sim& s, real seconds) {
  return max_of(i64(nearest_whole(seconds / s.dt)), 1LL);
}

FN void ask_for_plan(const Sim& s, i64 i, i64 reason) {
  bool first = false;
  atomic_update((u64*)s.scratch.plan_asked + i,
                [&](u64 old) { return first = !old, old | reason; });
  if (first) s.scratch.plan_queue[atomic_add(s.planning.queued, 1LL)] = i32(i);
}

// Whether a body is in the way of what is left of a path, with `room` to spare.
FN bool in_way_of(const Sim& s, i64 j, i64 owner, const Itinerary& path, real room) {
  const real near = s.model.radius[owner] + s.model.radius[j] + room;
  const Vec p = position(s.now, j), from = position(s.now, owner);
  for (i64 k = 0; k < path.legs; ++k) {
    const PathLeg leg = path.leg_from(from, k);
    if (k == 0 && dot(p - from, leg.to - from) <= 0 && room <= s.margin) continue;
    if (length2(vector_to({leg.from, leg.to}, p)) < near * near) return true;
  }
  return false;
}

// Calls visit(j, path) for each agent near agent i whose path outranks it, in no fixed order.
template <class Visit>
FN void visit_claims(const Sim& s, i64 i, i64 rank, Visit visit) {
  const Vec p = position(s.now, i);
  const WaypointState& w = s.now.waypoints;
  visit_bodies_along(s, i, {p, p}, CLAIM_RANGE * s.model.radius[i], [&](i64 j) {
    if (makes_way_for(s, i, j) && makes_way_for(s, j, i) && w.legs[j] > 0 && w.rank[j] > rank)
      visit(j, Itinerary::read(s.now, j));
  });
}

FN void copy_watch(const WaypointState& from, const WaypointState& to, i64 i) {
  to.check_at[i] = from.check_at[i], to.nearest[i] = from.nearest[i], to.stalls[i] = from.stalls[i];
}

// Sets the agent's next check, and counts this one. Agents take turns, so that no step has much
// more work than the others.
FN i64 schedule_check(const Sim& s, i64 i) {
  const i64 age = age_of(s, i), period = steps_in(s, CHECK_PERIOD);
  const i64 phase = age + 7 * own_id(s, s.model.id[i]);
  s.next.waypoints.check_at[i] = age + period - phase % period;
  return phase / period;
}

// How much nearer it must come to have made headway.
FN real stride_of(const Sim& s, i64 i) {
  return 0.1 * min_of(s.model.max_speed[i], 4.0 * s.model.radius[i]);
}

// One agent's look at its progress.
struct ProgressCheck {
  const Sim& s;
  const i64 i, age;
  const Vec p;
  const WaypointState& w;
  Itinerary path;
  bool changed = false;

  FN ProgressCheck(const Sim& sim, i64 row)
      : s(sim),
        i(row),
        age(age_of(sim, row)),
        p(position(sim.now, row)),
        w(sim.next.waypoints),
        path(Itinerary::read(sim.next, row)) {}

  FN void start_afresh() { w.nearest[i] = 1e300, w.stalls[i] = 0, changed = true; }

  FN void set_out() {
    path = {};
    path.since = age + 1, path.goal_x = goal_of(s, i).x, path.goal_y = goal_of(s, i).y;
    path.lowest = 1e300, path.rank = rank_for(s, i, age);
    start_afresh();
  }

  FN void end_path() {
    const bool gave_way = path.purpose != TO_GOAL;
    path.purpose = path.purpose == TO_REFUGE ? IN_REFUGE : TO_GOAL;
    path.legs = path.kinds = 0, path.point[0] = p;
    path.plan_at = gave_way
                       ? age + steps_in(s, path.purpose == IN_REFUGE ? 1 + 2 * path.failures : 0)
                       : path.plan_at;
    if (gave_way) path.rank = rank_for(s, i, path.since - 1);
    start_afresh();
  }

  // True if that was its last leg.
  FN bool pass_waypoint() {
    const PathLeg leg = path.leg(0);
    const real radius = s.model.radius[i], distance = length(leg.to - p), left = leg.left_from(p);
    const bool last = path.legs == 1;
    if (leg.kind != ROOMY && !steers(s, i)) {
      if (left > 0.5 * LEAST_GAP) return false;
    } else if (!last && path.leg(1).kind != ROOMY && !steers(s, i)) {
      // It must be on the very line of a tight leg, so it goes the last stretch without evading.
      if (distance < 2.0 * radius) path.point[0] = p, path.kinds |= TIGHT, changed = true;
      return false;
    } else if (distance >
                   (last ? min_of(0.5 * radius, 0.15 * s.model.goal_tolerance[i]) : radius) &&
               (left > 0 || distance > 4.0 * radius)) {
      return false;
    }
    path.drop_first_leg(), changed = true;
    if (last) end_path();
    return last;
  }

  FN bool makes_headway(real left) const {
    if (left > w.nearest[i] - stride_of(s, i)) return ++w.stalls[i], false;
    return w.nearest[i] = left, w.stalls[i] = 0, true;
  }
  FN bool stalled_for(real seconds) const {
    const real turning = min_of(PI / s.model.max_ang_vel[i], 30.0);
    return real(w.stalls[i]) * max_of(CHECK_PERIOD, s.dt) >= seconds + turning;
  }

  FN void ask_others_to_make_way() const {
    visit_bodies_along(s, i, {p, p}, 4.0 * s.model.radius[i], [&](i64 j) {
      const WaypointState& other = s.now.waypoints;
      if (!makes_way_for(s, j, i) || !makes_way_for(s, i, j) || other.rank[j] >= path.rank) return;
      if (is_slow(s, j) && (other.purpose[j] != TO_REFUGE || other.stalls[j] > 3) &&
          in_way_of(s, j, i, path, s.margin))
        ask_for_plan(s, j, MAKE_WAY);
    });
  }

  // It stays in its refuge while an agent that outranks it has yet to pass.
  FN void wait_in_refuge() {
    bool passing = age < path.plan_at;
    const real radius = s.model.radius[i];
    visit_claims(s, i, path.rank, [&](i64 j, const Itinerary& other) {
      const Vec ahead = other.point[1] - position(s.now, j);
      passing |= in_way_of(s, i, j, other, 3.0 * radius) &&
                 (other.legs > 1 || dot(p - position(s.now, j), ahead) > 0);
    });
    if (!passing || age > path.plan_at + steps_in(s, 30)) end_path();
  }

  FN Need on_path(bool looks) {
    if (makes_headway(path.length_from(p))) {
      if (path.purpose == TO_GOAL && path.failures > 0 && looks) --path.failures, changed = true;
    } else {
      ask_others_to_make_way();
      if (stalled_for(4.0 * PATIENCE)) return STALLED;
    }
    return looks && path.purpose == TO_GOAL ? need_on_path(s, i, path) : NO_NEED;
  }

  FN bool is_hemmed_in() const {
    bool hemmed = false;
    const real near = 4.0 * s.model.radius[i];
    visit_walls(s, p, near, [&](i64, Vec) { hemmed = true; });
    visit_bodies_along(s, i, {p, p}, near, [&](i64 j) { hemmed |= is_parked(s, j, i); });
    return hemmed;
  }

  FN Need on_route(bool looks) {
    const Vec goal = goal_of(s, i);
    if (distance_to_goal(s, i, p) <= s.model.goal_tolerance[i]) {
      // Once it is home, it ranks below all who are on their way.
      if (path.rank != 0) path.rank = path.failures = 0, changed = true;
      return w.nearest[i] = 1e300, w.stalls[i] = 0, NO_NEED;
    }
    if (path.rank == 0) path.since = age + 1, path.rank = rank_for(s, i, age), changed = true;
    const auto door_before = [&](Vec q) {
      return s.any_zones && door_between(s, s.model.world[i], p, q, s.model.radius[i]) >= 0;
    };
    if (has_corners(s, i) && has_walls(s) &&
        (!has_room_to(s, p, goal, s.model.radius[i] + ROOM) || door_before(goal)))
      return w.stalls[i] = 0, BLOCKED;
    const Aim aim = aim_from(s, i, p);
    if ((aim.shut_off || (s.any_progress && s.commands.progress.barrier[i]) ||
         door_before(aim.point)) &&
        !has_corners(s, i))
      return NO_NEED;
    if (!makes_headway(length(aim.point - p) + aim.beyond) && stalled_for(PATIENCE) &&
        (stalled_for(CROWD_PATIENCE) || is_hemmed_in()))
      return STALLED;
    return looks && (has_walls(s) || has_corners(s, i)) ? need_on_route(s, i, aim) : NO_NEED;
  }

  FN void update() {
    const bool fresh =
        path.since == 0 || path.goal_x != goal_of(s, i).x || path.goal_y != goal_of(s, i).y;
    if (fresh) set_out();
    const bool ended = path.legs > 0 && pass_waypoint();
    if (fresh || ended || age >= w.check_at[i]) {
      const bool looks = schedule_check(s, i) % LOOK_EVERY == 0 || fresh || ended;
      if (path.purpose == IN_REFUGE) wait_in_refuge();
      const Need need = path.purpose == IN_REFUGE ? NO_NEED
                        : path.legs               ? on_path(looks)
                                                  : on_route(looks);
      const bool needs_one_now = ended && need == BLOCKED && path.failures == 0;
      if (need != NO_NEED && (age >= path.plan_at || needs_one_now)) ask_for_plan(s, i, need);
    }
    if (changed) path.commit(s, i);
  }
};

// Moves each agent on along its path, and queues those that need another.
struct check_progress : PerElement<check_progress> {
  static constexpr int COST = 10;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }

  static NOINLINE_FN void update(const Sim& s, i64 i) { ProgressCheck(s, i).update(); }

  // The check of a disc on open floor that is home or making headway, which needs no itinerary.
  static FN bool all_is_well(const Sim& s, i64 i) {
    const WaypointState& w = s.next.waypoints;
    if (s.walls.count || has_corners(s, i) || w.purpose[i] != TO_GOAL) return false;
    const real left = distance_to_goal(s, i, position(s.now, i));
    const bool home = left <= s.model.goal_tolerance[i];
    if (home != (w.rank[i] == 0) || (!home && left > w.nearest[i] - stride_of(s, i))) return false;
    w.nearest[i] = home ? 1e300 : left, w.stalls[i] = 0;
    return schedule_check(s, i), true;
  }

  static FN void one(const Sim& s, i64 use, i64 i) {
    if (!path_counts(s, use, i)) return;
    const WaypointState &now = s.now.waypoints, &next = s.next.waypoints;
    copy_watch(now, next, i);
    if (next.stamp[i] != now.stamp[i]) Itinerary::read(s.now, i).write(s.next, i);
    if (!preferred_motion(s, i).to_goal || s.model.max_speed[i] == 0) {
      if (now.since[i] != 0) Itinerary().commit(s, i);
      return;
    }
    const bool plain = now.legs[i] == 0 && now.since[i] != 0 &&
                       now.goal_x[i] == s.commands.goal_x[i] &&
                       now.goal_y[i] == s.commands.goal_y[i];
    if (!plain || (age_of(s, i) >= now.check_at[i] && !all_is_well(s, i))) update(s, i);
  }
};

// Empties the queue. After suggestions, it also keeps the paths of the agents that no step plans
// for.
struct keep_paths : PerElement<keep_paths> {
  static constexpr int COST = 3;
  static FN i64 count(const Sim& s, i64 use) {
    return while_running(s, use == TO_SUGGEST ? s.agents : min_of(s.agents, 1LL));
  }
  static FN void one(const Sim& s, i64 use, i64 i) {
    if (i == 0) *s.planning.queued = 0;
    if (use != TO_SUGGEST || s.model.driver[i] == SUGGESTION) return;
    const WaypointState &now = s.now.waypoints, &next = s.next.waypoints;
    // Until it has planned, or has lately come no nearer, there is nothing worth keeping.
    const i64 record_at = s.commands.progress.record_at[i];
    const bool held_up = record_at > 0 && s.commands.arrived_at[i] > s.status->age &&
                         s.status->age - record_at > steps_in(s, 4.0 * PATIENCE);
    const bool kept = now.since[i] != 0 || next.plan_at[i] != 0 || held_up;
    const State &from = kept ? s.next : s.now, &to = kept ? s.now : s.next;
    copy_watch(from.waypoints, to.waypoints, i);
    if (next.stamp[i] == age_of(s, i) + 1) Itinerary::read(from, i).write(to, i);
  }
};
