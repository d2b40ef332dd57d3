// Every kernel, for both launchers and for Python. Those of sensors are listed in sensors/list.hpp.
//
// A header includes only from its own folder and from those before it in this order:
// data, core, broadphase, maps, models, collision, avoidance, planning, sensors, roads, racing,
// gradients, fleet_planner. The last has no kernels: its code runs only on the host.
#pragma once
#include "avoidance/drivers.hpp"
#include "avoidance/fleet_driver.hpp"
#include "avoidance/swarm.hpp"
#include "broadphase/displaced.hpp"
#include "collision/contacts.hpp"
#include "collision/progress.hpp"
#include "collision/proximity.hpp"
#include "core/bookkeeping.hpp"
#include "core/resets.hpp"
#include "gradients/clearance.hpp"
#include "maps/goals.hpp"
#include "maps/reachability.hpp"
#include "maps/roadmap.hpp"
#include "maps/routes.hpp"
#include "models/slip.hpp"
#include "planning/replanning.hpp"
#include "racing/dynamics.hpp"
#include "racing/racer.hpp"
#include "roads/lanes.hpp"
#include "roads/patrols.hpp"
#include "sensors/list.hpp"

#define EACH_KERNEL(KERNEL)       \
  /* core */                      \
  KERNEL(commit_step)             \
  KERNEL(scatter_rows)            \
  KERNEL(gather_rows)             \
  KERNEL(amend_status)            \
  KERNEL(mark_agents)             \
  KERNEL(end_encounters)          \
  KERNEL(keep_odometry)           \
  KERNEL(begin_episodes)          \
  KERNEL(place_agents)            \
  /* broadphase */                \
  KERNEL(set_reference_positions) \
  KERNEL(count_cells)             \
  KERNEL(assign_cell_ranges)      \
  KERNEL(sort_into_cells)         \
  KERNEL(list_pairs)              \
  KERNEL(displace_agents)         \
  KERNEL(list_displaced_pairs)    \
  /* maps */                      \
  KERNEL(place_nodes)             \
  KERNEL(link_nodes)              \
  KERNEL(find_goal_nodes)         \
  KERNEL(measure_routes)          \
  KERNEL(reach_goals)             \
  KERNEL(check_goals)             \
  KERNEL(detect_map_exits)        \
  /* models */                    \
  KERNEL(integrate)               \
  KERNEL(move_models)             \
  KERNEL(slip_wheels)             \
  /* collision */                 \
  KERNEL(begin_paths)             \
  KERNEL(claim_conflicts)         \
  KERNEL(describe_conflicts)      \
  KERNEL(revise_paths)            \
  KERNEL(end_paths)               \
  KERNEL(clear_tables)            \
  KERNEL(load_encounters)         \
  KERNEL(detect_contacts)         \
  KERNEL(detect_wall_contacts)    \
  KERNEL(measure_pairs)           \
  KERNEL(measure_proximity)       \
  KERNEL(watch_progress)          \
  /* avoidance */                 \
  KERNEL(follow_plans)            \
  KERNEL(take_commands)           \
  KERNEL(gather_neighbor_data)    \
  KERNEL(choose_velocities)       \
  KERNEL(drive_fleet)             \
  KERNEL(choose_in_swarm)         \
  KERNEL(move_swarm)              \
  /* planning */                  \
  KERNEL(check_progress)          \
  KERNEL(plan_paths)              \
  KERNEL(keep_paths)              \
  /* roads */                     \
  KERNEL(drive_lanes)             \
  KERNEL(gather_patrol_data)      \
  KERNEL(drive_patrols)           \
  KERNEL(follow_lines)            \
  /* racing */                    \
  KERNEL(drive_racers)            \
  KERNEL(move_vehicles)           \
  KERNEL(meter_energy)            \
  KERNEL(time_laps)               \
  /* gradients */                 \
  KERNEL(roll_forward)            \
  KERNEL(chain_backward)          \
  KERNEL(pose_frame)              \
  KERNEL(measure_clearance)       \
  EACH_SENSOR(SKIP, KERNEL)
