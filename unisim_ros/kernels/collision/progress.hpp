// The kernel that notices an agent which makes no headway toward its goal, and what is in its way.
//
// It needs no route, so it judges any driver alike. An agent that sets a new record for nearness to
// its goal makes headway. Without one it may be on a detour, and is stuck only if it stays in one
// place or keeps coming back to one. That place is a mark that is moved up to the agent at doubling
// intervals, as in Brent's cycle detection, so a loop of any size is found.
#pragma once
#include "broadphase/spatial_hash.hpp"
#include "collision/shapes.hpp"
#include "maps/fleet_paths.hpp"
#include "maps/navigation.hpp"

// The direction in which an agent is trying to go.
FN Vec intended_direction(const Sim& s, i64 i, Vec p, Vec goal) {
  const i64 driver = s.model.driver[i];
  const Vec heading = direction(s.next.theta[i]);
  const real radius = s.model.radius[i];
  if (driver == COMMAND || driver == FILTER) {
    const real v = s.status->age < s.commands.command_until[i] ? s.commands.command_v[i] : 0.0;
    if (v != 0) return heading * (v > 0 ? 1.0 : -1.0);
  } else if (driver != SUGGESTION ||
             (s.any_zones &&
              door_between(s, s.model.world[i], p, p + heading * (4.0 * radius), radius) >= 0)) {
    return heading;
  } else if (has_walls(s)) {
    if (const Waypoint next = waypoint(s, i, p, goal); !next.last) goal = next.point;
  }
  return unit_or(goal - p, length(goal - p), heading);
}

// What is nearest and most squarely ahead, as in ProgressCommands::blocker; or NOBODY.
FN i64 body_in_the_way(const Sim& s, i64 i, Vec ahead) {
  const SweptShape own = straight_shape(s, s.next, i, {0, 0});
  const real widest_gap = 4.0 * own.radius + 2.0 * s.margin, reach = own.radius + widest_gap;
  real lowest = INF;
  i64 found = NOBODY;
  const auto consider = [&](const SweptShape& other, i64 id, real weight) {
    const Gap gap = gap_at(own, other, 0);
    const real squarely = dot(gap.normal, ahead);
    if (squarely < 0.2 || gap.size > widest_gap * square(squarely)) return;
    const real score = weight * (max_of(gap.size, 0.0) + 0.2 * own.radius) / square(squarely);
    if (score < lowest || (score == lowest && id < found)) lowest = score, found = id;
  };
  const auto consider_agent = [&](i64 j) {
    const real near = 1.001 * (reach + s.model.radius[j]);
    if (j != i && length2(position(s.next, j) - own.start) <= near * near)
      consider(straight_shape(s, s.next, j, {0, 0}), s.model.id[j], 1.0);
  };
  const i64 world = s.model.world[i];
  if (s.small_world)
    for (i64 k = 0; k < s.small_world; ++k) consider_agent(world * s.small_world + k);
  else visit_agents(s, world, own.start, reach, consider_agent);
  // In a doorway that an agent closes, the frame is as near, but it is not to blame.
  visit_solids(s, i, own.start, reach, [&](i64 k, Vec) {
    const i64 door = k - s.walls.first_door;
    consider(wall_shape(s, k), door < 0 ? WALL : FIRST_DOOR - door, door < 0 ? 4.0 : 1.0);
  });
  return found;
}

// Looks at each agent once in `period` steps, a power of two. If the step is given up and retried,
// a second look leaves the columns as they are, and reports the same.
struct watch_progress {
  static constexpr int COST = 10;
  // A detour may come back past a place once, and again if it has to turn back too.
  static constexpr i64 PASSES_OF_A_LOOP = 3;

  static FN i64 count(const Sim& s, i64 period) {
    const bool due = ((s.status->age + 1 - s.worlds.start[0]) & (period - 1)) == 0;
    return due || s.worlds.count > 1 ? while_running(s, s.agents) : 0;
  }

  static FN void run(const Sim& s, i64 period, i64 begin, i64 end) {
    // A small world's rows lie together, so one test does for all of them.
    const i64 alike = BLOCK > 1 && s.small_world ? s.small_world : 1;
    for (i64 first = begin - begin % alike; first < end; first += alike) {
      if ((age_of(s, first) + 1) & (period - 1)) continue;
      for (i64 i = max_of(first, begin); i < min_of(first + alike, end); ++i) look(s, period, i);
    }
  }

  static FN void look(const Sim& s, i64 period, i64 i) {
    const ProgressCommands& own = s.commands.progress;
    const Vec p = position(s.next, i), goal = {s.commands.goal_x[i], s.commands.goal_y[i]};
    const i64 now = s.status->age + 1, driver = s.model.driver[i];
    const bool heeds_goals = driver != LANE && driver != ROUTE && driver != RACER;
    if (goal.x != goal.x || s.commands.arrived_at[i] <= now || !heeds_goals) {
      own.moved_at[i] = 0;
      return;
    }
    const auto drop_anchor = [&] {
      own.anchor_x[i] = p.x, own.anchor_y[i] = p.y, own.moved_at[i] = now;
    };
    const auto drop_mark = [&] {
      own.mark_x[i] = p.x, own.mark_y[i] = p.y;
      own.passes[i] = 0, own.travelled[i] = own.farthest[i] = 0;
    };

    const real distance = length(goal - p);
    const real stride = min_of(2.0 * s.model.radius[i], 0.05 * STUCK_AFTER * s.model.max_speed[i]);
    const bool fresh = own.moved_at[i] == 0;
    const bool nearer = own.record_at[i] && distance < own.record[i] - 0.25 * stride;
    if (fresh || nearer || own.record_at[i] == 0) {
      own.record[i] = distance, own.record_at[i] = now, drop_mark();
      if (fresh || nearer || own.cause[i] == CIRCLING) own.cause[i] = NO_CAUSE;
      if (fresh || nearer) return drop_anchor();
    }

    const Vec anchor = {own.anchor_x[i], own.anchor_y[i]};
    if (length(p - anchor) > stride) {
      const Vec mark = {own.mark_x[i], own.mark_y[i]};
      own.passes[i] += length(anchor - mark) > 0.5 * stride &&
                       length(vector_to({anchor, p}, mark)) <= 0.5 * stride;
      own.travelled[i] += length(p - anchor);
      own.farthest[i] = max_of(own.farthest[i], length(p - mark));
      drop_anchor();
      if (own.cause[i] != CIRCLING) own.cause[i] = NO_CAUSE;
    }

    // One that turns slowly is given the time for a full turn, within reason.
    const real turn_rate = s.model.max_ang_vel[i];
    const real turning = turn_rate > 0 ? min_of(2.0 * PI / turn_rate, 6.0 * STUCK_AFTER) : 0.0;
    const i64 patience = (i64(max_of(STUCK_AFTER, turning) / (s.dt * period)) + 1) * period;
    const i64 since_record = now - own.record_at[i];
    i64 marked = 0;  // steps after the record
    for (i64 at = 4 * patience; at <= since_record; at *= 2) marked = at;
    if (marked == since_record) drop_mark();

    const bool stands = now - own.moved_at[i] >= patience;
    // A random walk seldom meets its mark. Far from it, a walk as long could be a way through a
    // maze.
    const bool mills =
        own.farthest[i] < 10.0 * stride && own.travelled[i] > 7.0 * max_of(own.farthest[i], stride);
    const bool circles =
        (own.passes[i] >= PASSES_OF_A_LOOP || mills) && since_record - marked >= patience;
    if (own.cause[i] == NO_CAUSE) {
      if (!stands && !circles) return;
      own.stuck_at[i] = now, own.cause[i] = stands ? STANDING : CIRCLING;
    }
    // The search is slow. It is repeated at every fourth look, and not for one that circles, since
    // what lies ahead of that changes all the time.
    const i64 stuck_for = now - own.stuck_at[i];
    if (stuck_for == 0 || (own.cause[i] == STANDING && (stuck_for & (4 * period - 1)) == 0))
      name_blocker(s, i, p, goal, stands ? now - own.moved_at[i] : since_record);
  }

  // Reports an agent that has just become stuck, after so many steps without headway.
  static NOINLINE_FN void name_blocker(const Sim& s, i64 i, Vec p, Vec goal, i64 steps) {
    const ProgressCommands& own = s.commands.progress;
    own.blocker[i] = own_id(s, body_in_the_way(s, i, intended_direction(s, i, p, goal)));
    if (in_fleet(s, i) && fleet_path(s, i).waits_for != NOBODY)
      own.blocker[i] = fleet_path(s, i).waits_for;
    if (own.stuck_at[i] != s.status->age + 1) return;
    const bool door = own.blocker[i] <= FIRST_DOOR;
    emit(s, STUCK, s.model.id[i], door ? WALL : own.blocker[i], 1.0, p, steps * s.dt, {0, 0},
         door ? i64(CLOSED_DOOR) : own.cause[i]);
  }
};
