// The bodies and walls near one agent, gathered for its choice of a velocity.
#pragma once
#include "heights.hpp"
#include "orca.hpp"
#include "wishes.hpp"

constexpr real WALL_HORIZON = 0.5;  // s

FN Fan fan_in(const Body& body) { return {body.braking, {body.axis_x, body.axis_y}, {body.fan_cos, body.fan_sin}}; }

// One agent's view of what is around it.
struct Surroundings {
  static constexpr int HELD = MAX_NEIGHBORS + 16;
  const Sim& s;
  const i64 slot, row;
  const Body& own;
  const Vec p;
  Guard guard;
  int neighbours = 0;  // the nearest in range, by distance and then id
  i32 neighbour[HELD];
  i64 key[HELD + LANES];  // 22 binary places of each one's squared distance, and then its id
  int walls = 0;
  HalfPlanes planes;  // those of the walls come first

  FN Surroundings(const Sim& sim, i64 at)
      : s(sim), slot(at), row(sim.index.slot_row[at]), own(sim.sight.body[at]),
        p{sim.sight.x[at], sim.sight.y[at]}, guard(sim, row, fan_in(own)) {
    look_at_agents();
    if (s.walls.count) look_at_walls();
  }

  FN Vec way_to_slot(i64 j) const { return {s.sight.x[j] - p.x, s.sight.y[j] - p.y}; }

  // Or underfoot, and so no obstacle.
  FN bool is_overhead(i64 other) const { return pass_over(s, row, other, 2.0 * GUARD_SKIN, s.horizon); }

  // Sorts the neighbours by counting, which takes no branch, and drops those past the limit.
  FN void keep_nearest() {
    i32 slots[HELD];
    i64 keys[HELD], places[HELD];
    for (int k = 0; k < LANES; ++k) key[neighbours + k] = 0;
    for (int from = 0; from < neighbours; from += LANES) {
      i64 nearer[LANES] = {};
      for (int other = 0; other < neighbours; ++other) {
        VECTORISE
        for (int k = 0; k < LANES; ++k) nearer[k] += key[other] < key[from + k] ? 1 : 0;
      }
      for (int k = 0; k < LANES; ++k)
        places[from + k] = nearer[k], keys[from + k] = key[from + k], slots[from + k] = neighbour[from + k];
    }
    for (int k = 0; k < neighbours; ++k) neighbour[places[k]] = slots[k], key[places[k]] = keys[k];
    neighbours = least(neighbours, int(s.max_neighbors));
  }

  FN void look_at_agents() {
    const Sight sight = s.sight;
    const u64* tags = s.index.slot_tag;
    const real reach = guard.reach(), range = s.range, x = p.x, y = p.y;
    const i64 self = slot;
    i32 close[HELD];
    int closes = 0;
    const auto guard_against_close = [&] {
      for (int k = 0; k < closes; ++k) {
        const Body& other = sight.body[close[k]];
        guard.add_agent(way_to_slot(close[k]), fan_in(other), other.radius, own.id < other.id);
      }
      closes = 0;
    };
    const bool any_height = s.any_motion;
    const auto take = [&](i64 j) {
      if (any_height && is_overhead(s.index.slot_row[j])) return;
      const real d2 = length2(way_to_slot(j));
      const Body& other = sight.body[j];
      close[closes] = neighbour[neighbours] = i32(j);
      key[neighbours] = i64(bits_of(d2) >> ID_BITS << ID_BITS) | other.id;
      closes += d2 <= square(reach + sight.extent[j]);
      neighbours += d2 <= square(most(range, own.radius + other.radius + SURFACE_RANGE * range));
      if (closes == HELD) guard_against_close();
      if (neighbours == HELD) keep_nearest();
    };
    const real beyond = most(reach, own.radius + SURFACE_RANGE * range);
    Sieve<LANES> sieve;
    visit_ranges(s, s.model.world[row], p, most(range, beyond), [&](i64 begin, i64 end, u64 tag, u64 mask) {
      const auto near = [=](i64 j) {
        const real d2 = square(sight.x[j] - x) + square(sight.y[j] - y);
        return ((tags[j] & mask) == tag) & (j != self) & (d2 <= square(most(range, beyond + sight.extent[j])));
      };
      sieve.add(begin, end, near, take);
    });
    sieve.drain(take);
    keep_nearest();
    guard_against_close();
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
      planes.set(walls++, {way * (-1.0 / distance), gap < 2.0 * GUARD_SKIN ? veer : -most(spare, 0.0) / horizon});
    }
  }

  // The nearest velocity that the walls permit.
  FN Vec along_walls(Vec velocity, real speed) const { return solve(planes, walls, walls, speed, velocity); }

  // How much of a velocity they permit, from 0 to 1.
  FN real share_within_walls(Vec velocity) const {
    real share = 1;
    for (int k = 0; k < walls; ++k) {
      const real closing = -dot(planes[k].normal, velocity), allowed = most(-planes[k].offset, 0.0);
      if (closing > allowed) share = least(share, allowed / closing);
    }
    return share;
  }

  // Large bodies are seen by their surfaces, from this part of the range.
  static constexpr real SURFACE_RANGE = 0.5;
};
