// The arguments of the kernels that carry out an input, or hand something to the host or to another
// library. sim.hpp has the rules for this folder.
#pragma once
#include "data/scalars.hpp"

// CUDA allows all arguments of a launch 4 KB, so these kernels share one set, and each says what it
// finds there. What seldom changes is a packet in `packed`: a struct from below, and then arrays.
struct Transfer {
  i64 count;
  i64* rows;
  i64* order;  // the row of each agent in id order; null while that is its index
  u64* packed;
  u64* column;
  byte* source;
  byte* result;
  byte* flags;
};

// What the host asks of `amend_status`, as bit numbers.
enum Amendment { MAKE_STALE, EMPTY_EVENTS, EMPTY_PARTED, RESUME };

enum Origin { FROM_PACKET, FROM_COLUMN, FROM_FLOAT32, FROM_FLOAT64 };

// Where `scatter_rows` gets one column's values. Value i is word `first + i * step` of the packet,
// or that word names the row of `from` that has it. Floats are in a table of `width` columns at
// Transfer::source, with `first` and the steps in bytes.
struct ColumnWrite {
  u64* column;
  i64 origin;
  u64* from;
  i64 first;
  i64 step;
  i64 width;
  i64 column_step;
};

struct Scatter {
  i64 writes;
  i64 first_row;  // the word at which the packet lists the rows; 0: all agents, in id order
};

// An agent that is teleported or deleted. Its row in each world follows, or -1 where it stays.
struct Departure {
  i64 id;
  i64 deleted;
  i64 serial;  // orders the events of several departures
  real x;
  real y;
  real theta;
  real z;  // NaN: as it is
};

enum RowChangeKind { ROW_MOVED, ROW_ADDED, ROW_REMOVED };

// What has become of a row since the broad phase saw it. The packet has Transfer::count of these.
struct RowChange {
  i64 kind;
  i64 row;
  i64 last;  // the row that has filled the place of a removed one
};

// The worlds to reset are those with a byte other than 0 in Transfer::source. The addresses of the
// columns of Worlds to zero follow.
struct NewEpisodes {
  i64 first;  // in bytes, as is `step`
  i64 step;
  i64 zeroed;
};

// How agents start. The StartColumns follow, and then the DrawnColumns. Both refer to the words of
// Transfer::column.
struct Starts {
  i64 first;  // as in NewEpisodes
  i64 step;
  i64 agents;      // in each world
  i64 placements;  // among which an episode draws one
  i64 columns;
  i64 drawn;
};

struct StartColumn {
  u64* column;
  i64 first;
  i64 placement_step;
  i64 agent_step;
};

// Each agent's lower end of a range is at `first`, or NaN if it has none. The upper ends follow.
struct DrawnColumn {
  real* column;
  i64 first;
  i64 draw;
};

// The kinds of event follow, and then each agent's id.
struct Marks {
  i64 agents;  // in each world
  i64 kinds;
};

// The goal task of a vector environment. Each agent's height follows, for fleets without `motion`.
struct GoalTask {
  i64 agents;   // in each world
  i64 learner;  // its index
  i64 step_limit;
  i64 resets_at_once;  // and not in the step after the episode's end
  i64 neighbours;
  i64 observed;  // numbers
  real sight;
  real progress;
  real arrival;
  real collision;
  real per_action;
};

// How a learner that has no goal gets one: at the end of the best of some random walks.
constexpr i64 WALKS = 8;
constexpr i64 WALK_LEGS = 3;
constexpr i64 LEG_STRIDES = 24;
constexpr i64 FIRST_WALK_DRAW = 1099511627776;  // beyond those of a crowd's goals
struct GoalWalk {
  real length;
  i64 roadmap;  // the learner's, if Transfer::column has the route to each of its nodes; or -1
};

// Its results are columns with an entry per world: first these reals, then these bytes.
enum TaskNumber { REWARD, DISTANCE, DISTANCE_BEFORE, ACTION_0, ACTION_1, ACTION_2, ACTION_3 };
enum TaskFlag { TERMINATED, TRUNCATED, HAS_ARRIVED, HAS_COLLIDED, HAS_DIVERGED, STARTS_ANEW };

// One lidar's part of the observations.
struct ObservedScan {
  i64 observed;  // numbers in all
  i64 first;
  i64 beams;
  i64 clockwise;
  real range;
};
