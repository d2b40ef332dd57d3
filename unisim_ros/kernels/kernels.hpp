// Every kernel. Both launchers and Python take the list from here, which ends with those of
// the folders, by their names.
#pragma once
#include "bookkeeping.hpp"
#include "contacts.hpp"
#include "drivers.hpp"
#include "gradients/list.hpp"
#include "lidar.hpp"
#include "maps/list.hpp"
#include "models/list.hpp"
#include "proximity.hpp"
#include "racing/list.hpp"
#include "roads/list.hpp"

#define EACH_KERNEL(KERNEL)  \
  KERNEL(follow_plans)       \
  KERNEL(take_commands)      \
  KERNEL(show_bodies)        \
  KERNEL(choose_velocities)  \
  KERNEL(integrate)          \
  KERNEL(clear_tables)       \
  KERNEL(drop_anchors)       \
  KERNEL(count_cells)        \
  KERNEL(allot_slots)        \
  KERNEL(fill_slots)         \
  KERNEL(list_pairs)         \
  KERNEL(begin_paths)        \
  KERNEL(claim_conflicts)    \
  KERNEL(describe_conflicts) \
  KERNEL(revise_paths)       \
  KERNEL(end_paths)          \
  KERNEL(meet_agents)        \
  KERNEL(meet_walls)         \
  KERNEL(drift_odometry)     \
  KERNEL(reach_goals)        \
  KERNEL(commit_step)        \
  KERNEL(load_encounters)    \
  KERNEL(measure_pairs)      \
  KERNEL(measure_proximity)  \
  KERNEL(cast_beams)         \
  KERNEL(draw_bodies)        \
  KERNEL(read_beams)         \
  KERNEL(choose_in_swarm)    \
  KERNEL(move_swarm)         \
  KERNEL(scatter_rows)       \
  KERNEL(gather_rows)        \
  EACH_GRADIENT_KERNEL(KERNEL) EACH_MAP_KERNEL(KERNEL) EACH_MODEL_KERNEL(KERNEL) \
  EACH_RACING_KERNEL(KERNEL) EACH_ROAD_KERNEL(KERNEL)
