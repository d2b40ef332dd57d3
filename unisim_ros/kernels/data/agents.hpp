// The agents' columns, in three structs: `Model` stays constant, `Commands` holds what has been
// asked of each agent, and `State` is what a step changes. sim.hpp has the rules for this folder.
#pragma once
#include "data/fleet.hpp"
#include "data/models.hpp"
#include "data/progress.hpp"
#include "data/racing.hpp"
#include "data/roads.hpp"
#include "data/tasks.hpp"
#include "data/waypoints.hpp"
#include "data/wheels.hpp"

enum Driver { COMMAND, FILTER, SUGGESTION, LANE, ROUTE, RACER, FLEET };
enum Trait { YIELDS, BRAKE_ONLY, UNWATCHED, MEASURED_LATENCY, COORDINATED };  // bit numbers

// Constant while the world steps. One entry per agent. Here and below, a feature's columns, such
// as those of `motion`, exist only while its flag, such as Sim::any_motion, is set.
struct Model {
  i64* id;
  i64* world;  // its place in Worlds
  i64* model;
  i64* driver;
  i64* traits;
  real* radius;  // with a footprint, of the disc that covers it
  real* max_speed;
  real* max_ang_vel;
  real* max_accel;
  real* max_ang_accel;
  real* command_latency;
  real* goal_tolerance;
  real* linear_drift;
  real* angular_drift;
  i64* first_corner;  // in Sim::corners
  i64* corner_count;  // 0 for a disc
  real* half_width;   // of a footprint across its heading; 0 if it is routed as a disc
  MotionConstants motion;
  RoadConstants road;
  RaceConstants race;
};

// What has been asked of each agent. A velocity is live while the age is below its `until`.
struct Commands {
  real* command_v;
  real* command_omega;
  i64* command_until;
  real* desired_v;
  real* desired_omega;
  i64* desired_until;
  real* goal_x;  // NaN: no goal
  real* goal_y;
  i64* arrived_at;    // the age at which it reached this goal; any later age means not yet
  i64* route;         // where the costs to its goal begin, in Navigation::costs; -1: none
  i64* roadmap;       // for its size, if it has a route
  i64* first_sample;  // of its plan, in Sim::plans
  i64* sample_count;  // 0: no plan
  MotionCommands motion;
  RoadCommands road;
  RaceCommands race;
  SlipCommands slip;
  ProgressCommands progress;
  TaskCommands task;
};

// What a step changes. It reads one copy and writes the other, so it can be given up at any point.
struct State {
  real* x;
  real* y;
  real* theta;
  real* v;
  real* omega;
  real* lateral;
  // With drift, its pose in the frame `odom`. Without, the pose of `map` in `odom`, which only
  // slip changes in a step.
  real* odom_x;
  real* odom_y;
  real* odom_theta;
  i64* intervention;  // the filter's Cause in the last step
  i64* steps_away;    // since it was last at its goal
  MotionState motion;
  RoadState road;
  RaceState race;
  WheelState wheels;
  SlipState slip;
  WaypointState waypoints;
  FleetState fleet;
};
