// A robot of the fleet and the bodies that are not, as the planner sees them.
#pragma once
#include "fleet_planner/graph.hpp"

namespace fleet {

constexpr real SHARP_TURN = -0.2;  // the cosine below which a robot stops at a corner
constexpr real PATIENCE = 150;     // beats without progress, after which a robot is urgent

// The end of a straight leg.
struct Step {
  Vec p;
  i32 node;
  real slack;
  i64 order = -1;
  i64 time = 0;
  real left = 0;
};

// A body that the planner cannot move: another driver's agent, a robot that does not follow its
// plan, or a closed door.
struct Obstacle {
  Segment body;
  real radius;
  i64 id;
  Vec velocity, preferred_velocity;
  bool stands;
  bool blind;  // it avoids nobody
};

struct Robot : FleetRobot {
  List<Step> moves;  // that it is committed to, the next one first
  List<Step> route;  // from the end of those to its target, the next step last
  const Graph* graph = nullptr;
  const List<i32>* sites = nullptr;  // of the graph's nodes in the traffic table

  // Read from the columns in each round.
  i32 number;  // in the planner's list
  Vec position, heading;
  real radius, half_width, speed, max_speed, max_ang_vel, max_accel, max_ang_accel, tolerance;
  real beat;  // the seconds in which it drives from one node to the next
  bool arrived, held;

  Vec at() const { return {at_x, at_y}; }
  Vec goal() const { return {goal_x, goal_y}; }
  Vec target() const { return {target_x, target_y}; }
  // Its tail is where it will stand once it has made all its moves.
  Vec tail() const { return moves.empty() ? at() : moves.back().p; }
  i32 tail_node() const { return moves.empty() ? i32(at_node) : moves.back().node; }
  Segment leg(i32 move) const { return {move ? moves[move - 1].p : at(), moves[move].p}; }
  Vec tail_heading() const {
    if (moves.empty()) return heading;
    return toward(leg(size_of(moves) - 1).a, tail());
  }
  // The kth step of its route, and the leg to it.
  const Step& ahead(i32 k) const { return route[route.size() - 1 - k]; }
  Segment leg_ahead(i32 k) const { return {k ? ahead(k - 1).p : tail(), ahead(k).p}; }

  real committed() const {
    real total = 0;
    for (i32 k = 0; k < size_of(moves); ++k) total += distance(leg(k).a, leg(k).b);
    return total;
  }
  real braking_distance(real from_speed) const { return square(from_speed) / (2.0 * max_accel); }
  // Once it has stalled twice, the others no longer count on it to follow its plan.
  bool unresponsive() const { return stalls >= 2; }
  bool cramped() const { return failures >= 2; }
  bool travels() const { return !route.empty() || off_route; }
  bool urgent(real now) const { return travels() && now - record_at > PATIENCE * beat; }
  // The one that has gone longer without progress goes first.
  bool outranks(const Robot& other) const {
    return record_at < other.record_at || (record_at == other.record_at && id < other.id);
  }
};

inline real gap_between(real radius, real other_radius) {
  return SPACING * (radius + other_radius);
}

}  // namespace fleet
