// The fleet's planner, as engine/step/fleet_planner.py calls it. It runs on the host with every
// backend, and reads a `Sim` in the host's memory whose rows are in id order.
#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {
#include "fleet_planner/planner.hpp"

// The planners of a batch's worlds.
struct Planners {
  const Sim& s;
  fleet::Graphs graphs;
  fleet::Search search;
  std::vector<std::optional<fleet::Planner>> worlds;

  explicit Planners(const Sim& sim) : s(sim), graphs(sim) {}

  fleet::Planner& of(i64 world) {
    if (i64(worlds.size()) != s.worlds.count) worlds = decltype(worlds)(s.worlds.count);
    if (!worlds[world] || worlds[world]->outlived())
      worlds[world].emplace(s, graphs, search, world);
    return *worlds[world];
  }
};

Planners& planners(void* handle) { return *static_cast<Planners*>(handle); }

// 0 if memory has run out, which must not unwind into Python.
template <class Work>
int guarded(Work work) {
  try {
    return work(), 1;
  } catch (const std::bad_alloc&) {
    return 0;
  }
}
}  // namespace

EXPORT void* unisim_fleet_create(const void* sim) {
  return new Planners(*static_cast<const Sim*>(sim));
}

EXPORT void unisim_fleet_destroy(void* handle) { delete &planners(handle); }

// Plans for each world whose episode is at a multiple of `period` steps, or with 0 for none. Then
// fills in `Sim::fleet.paths`.
EXPORT int unisim_fleet_plan(void* handle, i64 period) {
  const Sim& s = planners(handle).s;
  return guarded([&] {
    for (i64 world = 0; world < s.worlds.count; ++world) {
      fleet::Planner& planner = planners(handle).of(world);
      const i64 step = s.status->age - s.worlds.start[world];
      if (period && step % period == 0) planner.plan(step, real(period) * s.dt);
      planner.publish(s.fleet.paths);
    }
  });
}

// Writes the robots of one world and id, or with -1 of all, and their steps. With null it only
// counts them.
EXPORT void unisim_fleet_save(void* handle, i64 only_world, i64 only_id, void* robots, void* steps,
                              i64* counts) {
  counts[0] = counts[1] = 0;
  for (i64 world = 0; world < planners(handle).s.worlds.count; ++world)
    for (const fleet::Robot& r : planners(handle).of(world).robots()) {
      if (only_id >= 0 && (world != only_world || r.id != only_id)) continue;
      if (robots) static_cast<FleetRobot*>(robots)[counts[0]] = r;
      ++counts[0];
      for (const auto* list : {&r.moves, &r.route})
        for (const fleet::Step& step : *list) {
          if (steps)
            static_cast<FleetStep*>(steps)[counts[1]] = {world,      r.id,      step.p.x,
                                                         step.p.y,   step.node, step.slack,
                                                         step.order, step.time, step.left};
          ++counts[1];
        }
    }
}

// Replaces all plans with saved ones. Both lists are in the order of worlds and then ids.
EXPORT int unisim_fleet_load(void* handle, const void* robots, i64 robot_count, const void* steps,
                             i64 step_count) {
  const FleetRobot *robot = static_cast<const FleetRobot*>(robots), *last = robot + robot_count;
  const FleetStep *step = static_cast<const FleetStep*>(steps), *last_step = step + step_count;
  return guarded([&] {
    planners(handle).worlds.clear();
    while (robot != last) {
      const i64 world = robot->world;
      std::vector<fleet::Robot> found;
      for (; robot != last && robot->world == world; ++robot) {
        fleet::Robot& r = found.emplace_back();
        static_cast<FleetRobot&>(r) = *robot;
        for (; step != last_step && step->world == world && step->id == r.id; ++step)
          (step->order < 0 ? r.route : r.moves)
              .push_back({{step->x, step->y},
                          i32(step->node),
                          step->slack,
                          step->order,
                          step->time,
                          step->left});
      }
      planners(handle).of(world).restore(std::move(found));
    }
  });
}
