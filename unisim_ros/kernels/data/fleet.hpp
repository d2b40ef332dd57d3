// The data of the driver `fleet`: what its planner (fleet_planner/) tells the kernels, and what
// snapshots keep of that planner. sim.hpp has the rules for this folder.
#pragma once
#include "data/scalars.hpp"

constexpr i64 PATH_POINTS = 8;
constexpr real PLANNING_PERIOD = 0.2;  // s, rounded to whole steps

// The stretch of its plan that a robot may drive now. It has no turn much beyond a right angle.
struct FleetPath {
  i64 id;         // as in Model::id
  i64 points;     // 0: the agent is not in the fleet
  i64 waits_for;  // an agent's own id, FIRST_DOOR less a door's number, or NOBODY
  i64 barrier;    // the Cause for which its goal is unreachable
  i64 queues;     // it ends behind another body, and will grow as that moves on
  i64 backward;   // it is driven in reverse
  real next_x;    // the way on from its end as a unit vector, or zero
  real next_y;
  real x[PATH_POINTS];
  real y[PATH_POINTS];
  real slack[PATH_POINTS];  // between body and walls, on the leg that ends at each point
};

struct FleetState {
  real* preferred_vx;  // in the last step, by which the planner tells whom a robot is blocking
  real* preferred_vy;
};

// What the planner remembers of one robot. Times are in seconds on the planner's own clock.
struct FleetRobot {
  i64 world;
  i64 id;
  // Its world's last round of planning: the step of the episode, and the time.
  i64 planned_step;
  real planned_time;
  // The size and the area that its roadmap is for.
  real roadmap_radius;
  real roadmap_half_width;
  i64 roadmap_fine;
  real left;
  real bottom;
  real right;
  real top;
  i64 has_goal;
  real goal_x;
  real goal_y;
  real target_x;  // the point nearest to the goal that it can reach
  real target_y;
  i64 barrier;
  real at_x;  // how far it has come along its moves
  real at_y;
  i64 at_node;
  real granted;  // metres of its moves that it may drive
  i64 queues;
  i64 backward;
  i64 waits_for;
  i64 off_route;  // its moves do not end where its route begins
  i64 yields;     // times that it has made way since it got its goal
  i64 delay;      // of its route's times, in ticks of the traffic table
  real record;    // the least length that its route has had
  real record_at;
  real routed_at;
  real repaired_at;
  real unblocked_at;  // when it last got all the moves that it asked for
  real retry_at;      // before which it starts no manoeuvre, and no way back to its goal
  real mark_x;        // where it was at `moved_at`
  real mark_y;
  real moved_at;
  i64 rival;     // the id of the robot that it last made way for, plus 1
  i64 failures;  // to get past another robot, lately
  real failed_at;
  i64 stalls;  // times in a row that it has not driven what it was granted
};

// A move that a robot is committed to, or a step of the route that it means to take after those.
struct FleetStep {
  i64 world;
  i64 id;
  real x;
  real y;
  i64 node;  // -1: off the roadmap
  real slack;
  i64 order;  // of a move among all the fleet's; -1 for a step of a route
  i64 time;   // at which a route's step is expected, in ticks of the traffic table
  real left;  // metres of the route after it
};

struct Fleet {
  FleetPath* paths;  // one for each agent, in the order of the ids
};
