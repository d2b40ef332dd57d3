// The goal task of a vector environment, for a policy whose arrays stay on the device. It mirrors
// `ReachGoal` (learning/environments/goals.py) bit for bit.
//
// Each kernel but the last has an element per world, a GoalTask as its packet, and the step's
// columns of results in Transfer::result. Transfer::flags says which worlds wait for their reset.
#pragma once
#include "core/transfers.hpp"
#include "maps/routes.hpp"
#include "sensors/lidar.hpp"

constexpr real LARGEST_OBSERVATION = 1000000.0;  // learning libraries want finite bounds

FN f32 observed(real x) {
  return x == x ? f32(clamp(x, -LARGEST_OBSERVATION, LARGEST_OBSERVATION)) : 0.0f;
}

struct Learner {
  const Sim& s;
  const GoalTask& task;
  i64 world, row;
  FN Learner(const Sim& sim, i64 its_world)
      : s(sim), task(packet_of<GoalTask>(sim)), world(its_world), row(row_of(task.learner)) {}

  FN i64 row_of(i64 agent) const { return row_at(s, world * task.agents + agent); }
  FN real start_height(i64 agent) const { return following<real>(&task)[agent]; }
  FN real height(i64 agent) const {
    return s.any_motion ? s.now.motion.z[row_of(agent)] : start_height(agent);
  }
  FN Vec way() const {
    return Vec{s.commands.goal_x[row], s.commands.goal_y[row]} - position(s.now, row);
  }
  FN real climb() const { return start_height(task.learner) - height(task.learner); }
  FN real distance() const { return sqrt(length2(way()) + square(climb())); }
  FN bool arrived() const { return distance() <= s.model.goal_tolerance[row]; }

  FN real& number(i64 k) const { return ((real*)s.transfer.result)[k * s.worlds.count + world]; }
  FN byte& flag(TaskFlag k) const {
    return s.transfer.result[(8 * (ACTION_3 + 1) + k) * s.worlds.count + world];
  }
};

// Takes the actions from Transfer::source, which a ColumnWrite after the heights describes. An
// action that is not finite stops the learner, and makes its reward NaN.
struct read_actions : PerElement<read_actions> {
  static constexpr int COST = 20;
  static FN i64 count(const Sim& s, i64) { return s.worlds.count; }
  static FN void one(const Sim& s, i64, i64 world) {
    const Learner own(s, world);
    const auto& table = *following<ColumnWrite>(following<real>(&own.task), own.task.agents);
    own.number(DISTANCE_BEFORE) = own.distance();
    if (s.transfer.flags[world]) return;
    for (i64 k = 0; k < table.width; ++k)
      own.number(REWARD) += 0.0 * foreign_value(s, table, world * table.width + k);
    for (i64 k = 0; k < table.width && own.number(REWARD) == 0; ++k)
      own.number(ACTION_0 + k) = foreign_value(s, table, world * table.width + k);
  }
};

// Rewards the step, and ends episodes. Transfer::source has `mark_agents`' result for collisions
// and divergences.
struct score_goals : PerElement<score_goals> {
  static constexpr int COST = 20;
  static FN i64 count(const Sim& s, i64) { return s.worlds.count; }
  static FN void one(const Sim& s, i64, i64 world) {
    const Learner own(s, world);
    const GoalTask& task = own.task;
    const byte* marks = s.transfer.source + world * task.agents + task.learner;
    const bool collided = marks[0], diverged = marks[s.agents], failed = collided || diverged;
    const bool waited = s.transfer.flags[world], arrived = own.arrived();
    const real nearer = own.number(DISTANCE_BEFORE) - own.distance();
    const real ending = failed ? task.collision : task.arrival * (arrived ? 1.0 : 0.0);
    const real reward =
        task.progress * (nearer == nearer ? nearer : 0.0) + task.per_action + ending;
    own.number(REWARD) = waited ? 0.0 : reward + own.number(REWARD);
    own.flag(TERMINATED) = !waited && (failed || arrived);
    own.flag(TRUNCATED) = !waited && age_of(s, own.row) >= task.step_limit;
    own.flag(HAS_COLLIDED) = collided, own.flag(HAS_DIVERGED) = diverged;
    const bool ended = own.flag(TERMINATED) || own.flag(TRUNCATED);
    own.flag(STARTS_ANEW) = task.resets_at_once ? ended : waited;
    s.transfer.flags[world] = ended && !task.resets_at_once;
  }
};

// Gives a goal to the learner of each world that has been reset, if it has none. A GoalWalk follows
// the heights. Walks stop short of any wall, so the goal needs no check.
struct draw_goals : PerElement<draw_goals> {
  static constexpr int COST = 20;
  static FN i64 count(const Sim& s, i64) { return s.worlds.count; }

  // From the agent to the farthest point of one walk.
  static FN Vec walk(const Sim& s, i64 i, i64 number, real stride) {
    const Random random = random_for(s, GOAL_STREAM, i, 0);
    const real radius = max_of(s.model.radius[i], 0.5 * stride);
    Vec way = {0, 0}, farthest = way;
    real turned = 0;
    for (i64 leg = 0; leg < WALK_LEGS; ++leg) {
      const real turn = random.uniform(FIRST_WALK_DRAW + number * WALK_LEGS + leg) - 0.5;
      turned += leg ? turn : 2.0 * turn;
      const Vec step = direction(PI * turned) * stride;
      for (i64 k = 0; k < LEG_STRIDES; ++k) {
        way = way + step;
        bool touches = false;
        visit_segments(s, {position(s.now, i) + way, NO_WORLD, false}, radius,
                       [&](i64, Vec) { touches = true; });
        if (touches) return farthest;
        if (length2(way) > length2(farthest)) farthest = way;
      }
    }
    return farthest;
  }

  static FN void one(const Sim& s, i64, i64 world) {
    const Learner own(s, world);
    const Commands& commands = s.commands;
    const i64 i = own.row;
    if (!own.flag(STARTS_ANEW) || commands.goal_x[i] == commands.goal_x[i]) return;
    const auto& rule = *following<GoalWalk>(following<real>(&own.task), own.task.agents);
    Vec best = {0, 0};
    for (i64 k = 0; k < WALKS && length2(best) < square(rule.length / 3.0); ++k) {
      const Vec way = walk(s, i, k, rule.length / real(WALK_LEGS * LEG_STRIDES));
      if (length2(way) > length2(best)) best = way;
    }
    const Vec goal = position(s.now, i) + best;
    commands.goal_x[i] = goal.x, commands.goal_y[i] = goal.y, commands.progress.checked[i] = 1;
    if (!has_walls(s) || rule.roadmap < 0) return;
    const i64 node = goal_node_of(s, s.navigation.roadmaps[rule.roadmap], goal);
    if (node >= 0) commands.roadmap[i] = rule.roadmap, commands.route[i] = s.transfer.column[node];
  }
};

// Writes the observations, but for the lidars', to Transfer::column, and what `info` holds. With
// the argument 1, the worlds that start anew have been reset.
struct observe_goals : PerElement<observe_goals> {
  static constexpr int COST = 200;
  static FN i64 count(const Sim& s, i64) { return s.worlds.count; }

  static FN Vec velocity(const Sim& s, i64 row) {
    return rotate({s.now.v[row], s.now.lateral[row]}, direction(s.now.theta[row]));
  }

  // The nearest come first, and of two at one distance the one with the lower id.
  static FN void see_neighbours(const Sim& s, const Learner& own, Vec back, f32* seen) {
    const GoalTask& task = own.task;
    const Vec place = position(s.now, own.row);
    const real z = own.height(task.learner);
    real last2 = -1;
    for (i64 k = 0, last = -1; k < task.neighbours; ++k, seen += 6) {
      real least2 = INF;
      i64 nearest = -1;
      for (i64 agent = 0; agent < task.agents; ++agent) {
        const real apart2 =
            length2(position(s.now, own.row_of(agent)) - place) + square(own.height(agent) - z);
        const bool later = apart2 > last2 || (apart2 == last2 && agent > last);
        if (agent != task.learner && later && apart2 < least2) least2 = apart2, nearest = agent;
      }
      if (least2 > square(task.sight)) return;
      last2 = least2, last = nearest;
      const i64 row = own.row_of(nearest);
      const Vec at = rotate(position(s.now, row) - place, back);
      const Vec moving = rotate(velocity(s, row) - velocity(s, own.row), back);
      const real numbers[] = {at.x,     at.y,     own.height(nearest) - z,
                              moving.x, moving.y, s.model.radius[row]};
      for (int n = 0; n < 6; ++n) seen[n] = observed(numbers[n]);
    }
  }

  static FN void one(const Sim& s, i64 after_resets, i64 world) {
    const Learner own(s, world);
    const i64 i = own.row;
    own.number(DISTANCE) = own.distance(), own.flag(HAS_ARRIVED) = own.arrived();
    if (after_resets && own.flag(STARTS_ANEW)) own.flag(HAS_COLLIDED) = own.flag(HAS_DIVERGED) = 0;
    const Vec back = direction(-s.now.theta[i]), goal = rotate(own.way(), back);
    const MotionState& m = s.now.motion;
    const auto of_model = [&](const real* column) { return s.any_motion ? column[i] : 0.0; };
    const real numbers[] = {goal.x,
                            goal.y,
                            own.climb(),
                            s.now.v[i],
                            s.now.lateral[i],
                            of_model(m.vz),
                            s.now.omega[i],
                            of_model(m.roll),
                            of_model(m.pitch),
                            of_model(m.roll_rate),
                            of_model(m.pitch_rate),
                            of_model(m.steer)};
    f32* seen = (f32*)s.transfer.column + world * own.task.observed;
    for (const real number : numbers) *seen++ = observed(number);
    see_neighbours(s, own, back, seen);
  }
};

// Adds the ranges of one scan in each world to the observations. The packet is an ObservedScan.
struct observe_scans : PerElement<observe_scans> {
  static constexpr int COST = 5;
  static FN i64 count(const Sim& s, i64) { return lidars_of(s).beams; }
  static FN void one(const Sim& s, i64, i64 i) {
    const ObservedScan& scan = packet_of<ObservedScan>(s);
    const i64 world = i / scan.beams, beam = i % scan.beams;
    const i64 at = scan.first + (scan.clockwise ? scan.beams - 1 - beam : beam);
    ((f32*)s.transfer.column)[world * scan.observed + at] =
        observed(clamp(lidars_of(s).ranges[i], 0.0, scan.range));
  }
};

#define GOAL_TASK(DATA, KERNEL) \
  KERNEL(read_actions)          \
  KERNEL(score_goals)           \
  KERNEL(draw_goals)            \
  KERNEL(observe_goals)         \
  KERNEL(observe_scans)
