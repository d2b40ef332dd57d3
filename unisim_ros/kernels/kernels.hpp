// Every kernel. Both launchers and Python take the list from here.
#pragma once
#include "bookkeeping.hpp"
#include "contacts.hpp"
#include "drivers.hpp"
#include "lidar.hpp"
#include "proximity.hpp"
#include "roadmap.hpp"
#include "routes.hpp"

#define EACH_KERNEL(KERNEL)  \
  KERNEL(follow_plans)       \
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
  KERNEL(place_nodes)        \
  KERNEL(link_nodes)         \
  KERNEL(find_gates)         \
  KERNEL(measure_routes)     \
  KERNEL(cast_beams)         \
  KERNEL(draw_bodies)        \
  KERNEL(read_beams)         \
  KERNEL(choose_in_swarm)    \
  KERNEL(move_swarm)         \
  KERNEL(scatter_rows)       \
  KERNEL(gather_rows)
