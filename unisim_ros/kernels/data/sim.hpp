// `Sim`, the one argument through which a kernel sees the world, and the working data of a step.
//
// Python reads the headers of this folder to build the same layout (backends/layout.py), so they
// keep to plain forms: one field to a declaration, enums without values, and constants that are
// literals.
//
// Lengths are in metres, angles in radians and times in seconds. Positions are in the frame `map`.
// A column is an array with one entry for each row, and a row is one agent. An age is a time,
// counted in steps since the state was last reset.
#pragma once
#include "data/agents.hpp"
#include "data/events.hpp"
#include "data/gradients.hpp"
#include "data/maps.hpp"
#include "data/transfers.hpp"
#include "data/zones.hpp"

constexpr i64 NEVER = 4611686018427387904;  // an age that is never reached
constexpr i64 WALL = -1;
constexpr i64 NOBODY = -2;
constexpr i64 LEVELS = 32;         // of the spatial hash
constexpr i64 RUN = 64;            // cells of one grid row that lie together in memory
constexpr i64 MAX_DISPLACED = 64;  // agents that wait outside the cells for the next rebuild
constexpr i64 SPARE_SLOTS = 8;     // after the last slot, since a SimdFilter reads past the end
// From this many agents on, rows are kept in cell order. Fewer fit in the cache.
constexpr i64 SORTED_FROM = 30000;
// Up to this many agents, testing all pairs is quicker than the broad phase.
constexpr i64 SMALL_WORLD = 32;
constexpr i64 CLAIMANT_LISTS = 4;  // for the last round, this one and the next, and a spare
constexpr i64 ID_BITS = 30;
constexpr i64 MAX_REVISIONS = 4;  // of a path; an agent that is then still in conflict stays put

enum Integrator { EULER, SEMI_IMPLICIT, RK2, RK4, EXACT };
// Why `choose_velocities` is launched: to drive the agents, or to report what they could do.
enum Use { TO_DRIVE, TO_SUGGEST };
// The method of avoidance.
enum Method { NONE, VO, ORCA };
// What a contact does to the bodies in it.
enum Response { PASS, STOP, SLIDE };
enum EncounterFlag { TOUCHING, APPROACHED, REPORTED };  // bit numbers, of an open encounter
// Why a run of steps has ended early. The host deals with the cause, and resumes.
enum Halt { RUNNING, PAIRS_FULL, ENCOUNTERS_FULL, EVENTS_FULL, ROUNDS_SPENT, COLLIDED };
// The purposes of random numbers. Each has its own stream, so that one never disturbs another.
enum Stream {
  NO_STREAM,
  PLACEMENT_STREAM,
  GOAL_STREAM,
  HEADING_STREAM,
  LIDAR_STREAM,
  ODOMETRY_STREAM,
  PARAMETER_STREAM,
  LANE_STREAM,
  RACER_STREAM,
  FORECAST_STREAM,
  PLUGIN_STREAM,
  IMU_STREAM,
  TASK_STREAM
};

// The worlds of a batch. The columns have one entry for each.
struct Worlds {
  i64 count;
  // Model::id holds the agent's id in this many bits, and its world's place above them.
  i64 id_bits;
  i64* id;
  i64* episode;
  i64* start;  // the age at which its episode began
  real* rain;
};

// An agent's path through one step, from time 0 to 1. It is straight until `slide_start`, and then
// follows another line until `stop`. The two velocities are in metres per step.
struct Path {
  real dx;
  real dy;
  real turn;
  real slide_start;
  real slide_x;
  real slide_y;
  real stop;
  i64 revisions;
  i64 due;    // the round in which it is to be tested against its neighbours
  u64 claim;  // names this round's earliest conflict, which the next four describe
  real blocked_at;
  real normal_x;
  real normal_y;
  real normal_z;  // these three only with Sim::any_motion
  real dz;
  real slide_z;
  // Not of this agent: the k-th path has the k-th entry of the lists of claimants (response.hpp).
  i32 claimant[CLAIMANT_LISTS];
};

// What its neighbours know of an agent when they choose their velocities. It fills two cache lines,
// and avoidance/body_vectors.hpp relies on the order of the fields up to `braking`.
struct Body {
  real vx;
  real vy;
  real preferred_vx;  // the velocity that it would take if it were alone
  real preferred_vy;
  real x;
  real y;
  real radius;
  i64 flags;  // bits of BodyFlag
  i32 id;
  i32 slot;
  real braking;  // its braking distance, within the sector that the next four describe
  real axis_x;
  real axis_y;
  real sector_cos;
  real sector_sin;
  real heading_x;
  real heading_y;
};

struct Proximity {
  real clearance;
  i64 nearest;
  real time_to_collision;
  i64 threat;
};

// Working columns with one entry per agent. They carry nothing from one step to the next.
struct Scratch {
  real* chosen_v;
  real* chosen_omega;
  real* chosen_lateral;  // what the safety filter lets through
  real* sweep;           // radius plus the length of this step's path
  i64* plan_asked;       // why it needs a path, or 0
  i32* plan_queue;       // the rows that do
  i64* barrier;          // the result of `check_goals`
};

// The broad phase (broadphase/spatial_hash.hpp). The columns have one entry per agent or per slot.
struct SpatialHash {
  real* reference_x;
  real* reference_y;
  real* skin;       // how far an agent may move from its reference position before a rebuild
  real* top_speed;  // how fast it may go before one, if others must know its braking distance
  i32* bucket;
  i32* slot;  // until `sort_into_cells`, its rank within its cell
  u64* tag;
  i32* slot_row;
  u64* slot_tag;
  real* slot_x;
  real* slot_y;
  real* slot_extent;
};

// What avoidance reads of each agent in this step, with one entry per slot of the spatial hash.
struct NeighborData {
  real* x;
  real* y;
  real* extent;  // radius plus braking distance
  Body* body;
};

// Discs that move at a sampled velocity: the agents of VelocityObstacleSim, then its obstacles.
struct Swarm {
  i64 agents;
  i64 bodies;
  real radius;
  real max_speed;
  real* x;
  real* y;
  real* vx;
  real* vy;
  real* fixed_x;  // an agent's goal, or where an obstacle started
  real* fixed_y;
  real* positions;   // step, agent, axis
  real* velocities;  // the same
};

// All that the host reads back after a run of steps.
struct Status {
  i64 age;  // steps since the state was last reset
  i64 halt;
  // Set when the spatial hash and the pair list must be rebuilt.
  i64 stale;
  i64 slots;
  i64 pairs;
  i64 rebuilt_pairs;  // while agents are displaced, the pairs that the last rebuild has listed
  i64 displaced;
  i64 whole_events;  // the events of the steps that were completed
  i64 collided;
  i64 claimed_round;
  i64 revised_round;
  real min_separation;
  real min_clearance;
  real next_min_separation;
  real next_min_clearance;
  real margin;  // the list of pairs holds all whose gap can fall to this
  u64 levels;   // one bit for each level in use
  real level_bound[LEVELS];
  i64 displaced_slots[MAX_DISPLACED];
  i64 whole_counts[EVENT_KINDS];  // of each kind of event, in all the steps that were completed
  // Threads increment these, so they lie apart from the fields that all threads read.
  i64 encounters;
  i64 events;
  i64 counts[EVENT_KINDS];
  i64 parted;
  i64 not_finite;  // numbers in commands that came from the device
  i64 claimants[CLAIMANT_LISTS];
};

// CUDA 12.0 allows a launch 4 KB of arguments, so large structs that no step reads are pointed to.
struct Sim {
  i64 agents;
  real dt;
  i64 seed;
  i64 integrator;
  i64 continuous;
  i64 response;
  i64 wall_response;
  real near_miss;
  i64 method;
  real range;
  real horizon;
  real margin;
  i64 max_neighbors;
  real min_radius;
  i64 small_world;  // the agents in each world of a batch, up to SMALL_WORLD; otherwise 0
  real proximity_reach;
  i64 any_steered;  // the any_ flags skip work that no agent needs
  i64 any_filter;
  i64 any_wall;  // or a map, whose edges count as walls
  i64 any_limited;
  i64 any_footprint;
  i64 any_path;
  i64 any_motion;
  i64 any_road;
  i64 any_race;
  i64 any_wheels;
  i64 any_slip;
  i64 any_fleet;
  i64 any_progress;
  i64 any_task;
  i64 any_waypoints;
  i64 any_zones;  // or doors
  i64 halt_on_collision;
  i64 plan_start;  // the age of each plan's first sample
  i64 plan_width;  // 2, or 4 with MotionCommands::third and fourth
  Worlds worlds;
  Model model;
  Commands commands;
  State now;
  State next;
  Scratch scratch;
  SpatialHash spatial_hash;
  NeighborData neighbors;
  MapArea map_area;
  Walls walls;
  Zones zones;
  Navigation navigation;
  Planning planning;
  Swarm* swarm;
  Transfer transfer;
  Motion motion;
  Roads road;
  Race race;
  Fleet fleet;
  Tape* tape;
  Status* status;
  real* corners;  // x, y of every footprint, counter-clockwise
  real* plans;
  real* samples;  // vx, vy that a velocity obstacle chooses among
  i64 sample_count;
  Path* paths;
  Proximity* proximity;
  // For each cell of the spatial hash, its first slot. They come in `runs` runs of RUN + 1.
  i32* buckets;
  i64 runs;    // a power of two
  i32* pairs;  // two rows each
  i64 pair_capacity;
  u64* encounters;  // a hash table
  u64* next_encounters;
  i64 encounter_capacity;  // a power of two
  i64 max_encounters;
  Event* events;
  i64 event_capacity;
  Event* parted;  // the contacts that inputs have ended since the last step
};
