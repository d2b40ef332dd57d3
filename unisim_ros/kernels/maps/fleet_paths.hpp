// Finds the path that the fleet's planner has granted to an agent.
#pragma once
#include "core/kernel.hpp"

constexpr real PATH_END = 0.01;  // radii short of its path's end, at which a robot is there

FN const FleetPath& fleet_path(const Sim& s, i64 i) {
  const FleetPath* paths = s.fleet.paths;
  const i64 id = s.model.id[i];
  if (paths[i].id == id) return paths[i];  // unless the rows have been sorted
  i64 first = 0;
  for (i64 count = s.agents; count > 1; count -= count / 2)
    if (paths[first + count / 2].id <= id) first += count / 2;
  return paths[first];
}

FN Vec point_of(const FleetPath& path, i64 k) { return {path.x[k], path.y[k]}; }

// The direction in which a robot of the fleet means to go; zero if it means to stay.
FN Vec fleet_direction(const Sim& s, i64 i) {
  const FleetPath& path = fleet_path(s, i);
  if (path.points < 2) return path.points ? Vec{path.next_x, path.next_y} : Vec{0, 0};
  const Vec way = point_of(path, 1) - point_of(path, 0);
  return unit_or(way, length(way), {0, 0});
}
