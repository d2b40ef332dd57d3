// An agent's planned path as one value, which is read from its columns and written back.
#pragma once
#include "avoidance/preferred_velocity.hpp"

#define EACH_WAYPOINT(POINT) POINT(0) POINT(1) POINT(2) POINT(3) POINT(4) POINT(5) POINT(6) POINT(7)
#define EACH_ITINERARY_FIELD(FIELD) \
  FIELD(stamp)                      \
  FIELD(since)                      \
  FIELD(goal_x)                     \
  FIELD(goal_y)                     \
  FIELD(lowest) FIELD(purpose) FIELD(rank) FIELD(plan_at) FIELD(failures) FIELD(legs) FIELD(kinds)

// The columns of WaypointState that change seldom.
struct Itinerary {
  i64 stamp = 0, since = 0;
  real goal_x = 0, goal_y = 0, lowest = 0;
  i64 purpose = TO_GOAL, rank = 0, plan_at = 0, failures = 0, legs = 0, kinds = 0;
  Vec point[MAX_LEGS + 1] = {};

  static NOINLINE_FN Itinerary read(const State& state, i64 i) {
    const WaypointState& w = state.waypoints;
    Itinerary read;
#define READ_FIELD(name) read.name = w.name[i];
#define READ_POINT(k) read.point[k] = {w.x##k[i], w.y##k[i]};
    EACH_ITINERARY_FIELD(READ_FIELD)
    EACH_WAYPOINT(READ_POINT)
#undef READ_FIELD
#undef READ_POINT
    return read;
  }

  NOINLINE_FN void write(const State& state, i64 i) const {
    const WaypointState& w = state.waypoints;
#define WRITE_FIELD(name) w.name[i] = name;
#define WRITE_POINT(k) w.x##k[i] = point[k].x, w.y##k[i] = point[k].y;
    EACH_ITINERARY_FIELD(WRITE_FIELD) EACH_WAYPOINT(WRITE_POINT)
#undef WRITE_FIELD
#undef WRITE_POINT
  }

  // Makes it the agent's from this step on.
  FN void commit(const Sim& s, i64 i) { stamp = age_of(s, i) + 1, write(s.next, i); }

  FN PathLeg leg(i64 k) const { return {point[k], point[k + 1], kinds >> 2 * k & 3}; }
  FN void begin_at(Vec p) { legs = kinds = 0, point[0] = p; }
  FN void add(Vec to, i64 kind) { kinds |= kind << 2 * legs, point[++legs] = to; }
  FN void drop_first_leg() {
    for (i64 k = 0; k < legs; ++k) point[k] = point[k + 1];
    --legs, kinds >>= 2;
  }

  // What is left of leg k for an agent at p.
  FN PathLeg leg_from(Vec p, i64 k) const { return {k ? point[k] : p, point[k + 1], leg(k).kind}; }
  FN real length_from(Vec p) const {
    real total = 0;
    for (i64 k = 0; k < legs; ++k) total += length(point[k + 1] - leg_from(p, k).from);
    return total;
  }
};

// The rank of an agent that set out at this age. The one that has been on its way the longest comes
// first, and then the lower id. There is room between two ranks for those that make way for them.
FN i64 rank_for(const Sim& s, i64 i, i64 since) {
  const i64 id = own_id(s, s.model.id[i]);
  return max_of((1LL << 34) - since, 1LL) << 26 | (~id & 0xFFFFF) << 6 | 32;
}

// Whether agent j makes way when agent i asks.
FN bool makes_way_for(const Sim& s, i64 j, i64 i) {
  const bool self_driving = s.model.driver[j] == SUGGESTION;
  return (self_driving || (s.model.driver[i] != SUGGESTION && has(s.model.traits[j], YIELDS))) &&
         s.model.max_speed[j] > 0 && preferred_motion(s, j).to_goal;
}

FN bool is_slow(const Sim& s, i64 i) { return speed_of(s, s.now, i) <= 0.2 * s.model.max_speed[i]; }

// Whether an agent that is slow has arrived, or has been held up for some checks.
FN bool stays(const Sim& s, i64 j) {
  return s.now.waypoints.stalls[j] > 3 ||
         distance_to_goal(s, j, position(s.now, j)) <= s.model.goal_tolerance[j];
}

// A body that stands still, and will not make way for agent i.
FN bool is_parked(const Sim& s, i64 j, i64 i) {
  return speed_of(s, s.now, j) < 1e-3 && s.now.omega[j] == 0 && !makes_way_for(s, j, i);
}

// Calls visit(j) for each other body at agent i's height whose disc comes within `reach` of a
// segment, in no fixed order.
template <class Visit>
FN void visit_bodies_along(const Sim& s, i64 i, Segment way, real reach, Visit visit) {
  const real half = 0.5 * length(way.b - way.a);
  visit_agents(s, s.model.world[i], (way.a + way.b) * 0.5, half + reach, [&](i64 j) {
    const real near = reach + s.model.radius[j];
    if (length2(vector_to(way, position(s.now, j))) > near * near || j == i) return;
    if (!s.any_motion || !vertically_clear(s, i, j, 2.0 * SAFETY_GAP, 0)) visit(j);
  });
}
