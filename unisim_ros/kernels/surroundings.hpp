// The bodies and walls near one agent, gathered for its choice of a velocity.
#pragma once
#include "orca.hpp"
#include "wishes.hpp"

constexpr real WALL_HORIZON = 0.5;  // s

FN Fan fan_in(const Body& body) { return {body.braking, {body.axis_x, body.axis_y}, {body.fan_cos, body.fan_sin}}; }

// One agent's view of what is around it.
struct Surroundings {
  const Sim& s;
  const i64 slot, row;
  const Body& own;
  const Vec p;
  Guard guard;
  int neighbours = 0;  // the nearest in range, by distance and then id
  i32 neighbour[MAX_NEIGHBORS];
  real distance2[MAX_NEIGHBORS];
  int walls = 0;
  HalfPlane planes[MAX_HALF_PLANES];  // those of the walls come first

  FN Surroundings(const Sim& sim, i64 at)
      : s(sim), slot(at), row(sim.index.slot_row[at]), own(sim.sight.body[at]),
        p{sim.sight.x[at], sim.sight.y[at]}, guard(sim, row, fan_in(own)) {
    look_at_agents();
    if (s.walls.count) look_at_walls();
  }

  FN Vec way_to_slot(i64 j) const { return {s.sight.x[j] - p.x, s.sight.y[j] - p.y}; }

  FN void rank(i32 j, real d2) {
    const auto ahead_of = [&](int k) {
      return d2 < distance2[k] || (d2 == distance2[k] && s.sight.body[j].id < s.sight.body[neighbour[k]].id);
    };
    int at = neighbours;
    if (at < s.max_neighbors) ++neighbours;
    else if (!ahead_of(--at)) return;
    for (; at > 0 && ahead_of(at - 1); --at) neighbour[at] = neighbour[at - 1], distance2[at] = distance2[at - 1];
    neighbour[at] = j, distance2[at] = d2;
  }

  FN void look_at_agents() {
    constexpr int HELD = BLOCK > 1 ? 64 : 8;
    const Sight sight = s.sight;
    const real reach = guard.reach(), range = s.range;
    i32 held[HELD];
    int count = 0;
    const auto sift = [&] {
      for (int k = 0; k < count; ++k) {
        const i32 j = held[k];
        const Vec apart = way_to_slot(j);
        const real d2 = length2(apart);
        const Body& other = sight.body[j];
        if (d2 <= square(reach + sight.extent[j])) guard.add_agent(apart, fan_in(other), other.radius, own.id < other.id);
        if (d2 <= square(most(range, own.radius + other.radius + SURFACE_RANGE * range))) rank(j, d2);
      }
      count = 0;
    };
    const real beyond = most(reach, own.radius + SURFACE_RANGE * range);
    visit_ranges(s, s.model.world[row], p, most(range, beyond), [&](i64 begin, i64 end, u64 tag, u64 mask) {
      for (i64 j = begin; j < end; ++j) {
        const real d2 = square(sight.x[j] - p.x) + square(sight.y[j] - p.y);
        held[count] = i32(j);
        count += ((s.index.slot_tag[j] & mask) == tag) & (j != slot) & (d2 <= square(most(range, beyond + sight.extent[j])));
        if (count == HELD) sift();
      }
    });
    sift();
  }

  // The nearest wall in each of eight directions stands for the others there.
  FN void look_at_walls() {
    const real horizon = most(WALL_HORIZON, s.dt);
    const real range = own.radius + s.margin + least(s.model.max_speed[row] * horizon, s.range);
    Vec nearest[WALL_SECTORS];
    for (Vec& way : nearest) way = {INF, 0};
    visit_walls(s, p, most(range, guard.reach()), [&](i64 k, Vec way) {
      const Segment wall = wall_at(s, k);
      if (length2(way) <= square(guard.reach())) guard.add_wall({wall.a - p, wall.b - p}, way);
      Vec& best = nearest[(way.x < 0) + 2 * (way.y < 0) + 4 * (fabs(way.x) < fabs(way.y))];
      if (length2(way) <= range * range && length2(way) < length2(best)) best = way;
    });
    for (const Vec& way : nearest) {
      const real distance = length(way);
      if (distance == INF || distance == 0) continue;
      // It may creep into the margin, or it could not enter a narrow door.
      const real gap = distance - own.radius, spare = most(gap - 0.5 * s.margin, 0.5 * (gap - 4.0 * GUARD_SKIN));
      // At the guard's skin it veers off, since a heading that only nears the tangent never frees it.
      const real veer = 0.05 * length({own.intent_x, own.intent_y});
      planes[walls++] = {way * (-1.0 / distance), gap < 2.0 * GUARD_SKIN ? veer : -most(spare, 0.0) / horizon};
    }
  }

  // The nearest velocity that the walls permit.
  FN Vec along_walls(Vec velocity, real speed) const { return solve(planes, walls, walls, speed, velocity); }

  // Large bodies are seen by their surfaces, from this part of the range.
  static constexpr real SURFACE_RANGE = 0.5;
};
