// Turns the chain of poses that a search has found into a path of few legs.
#pragma once
#include "planning/search.hpp"

struct PathSmoother {
  using Pose = SearchSpace::Pose;
  const Search& search;
  const Sim& s = search.s;
  SearchSpace& space = search.space;
  Obstacles& near = search.near;
  const i64 row = search.row;
  const real cover = search.cover;

  // Whether one roomy leg can stand for those from chain[a] to chain[b].
  NOINLINE_FN bool has_shortcut(const i32* chain, int a, int b) {
    real clearance = (search.outlook.wary ? 1.9 : 1.5) * cover + ROOM, penalty = 0, detour = 0;
    for (int k = a + 1; k <= b; ++k) {
      const Pose& pose = space.poses[chain[k]];
      if (pose.kind != ROOMY) return false;
      clearance = min_of(clearance, pose.passage), penalty += pose.penalty;
      detour += search.zone_cost(space.poses[chain[k - 1]].at, pose.at);
    }
    const Vec from = space.poses[chain[a]].at, way = space.poses[chain[b]].at - from;
    if (search.zone_cost(from, from + way) > detour + 1e-6) return false;
    const Vec along = unit_or(way, length(way), {1, 0});
    near.gather(s, row, {from, from + way}, 2.0 * cover + ROOM, search.outlook);
    near.reach = INF;
    const Passage passage =
        near.passage(body_at(s, row, from, along), along, length(way), cover, LEAST_GAP, 0);
    return near.count < near.CAPACITY && passage.open && passage.leeway >= clearance - 1e-9 &&
           passage.penalty <= penalty;
  }

  // Whether the tight legs from chain[a] to chain[b] lie in one line.
  FN bool in_line(const i32* chain, int a, int b) const {
    const Segment line = {space.poses[chain[a]].at, space.poses[chain[b]].at};
    const i32 kind = space.poses[chain[a + 1]].kind;
    for (int k = a + 1; k <= b; ++k) {
      const Pose& pose = space.poses[chain[k]];
      const Vec heading = space.poses[chain[a + 1]].heading;
      if (pose.kind != kind || dot(pose.heading, heading) < 0.9999 ||
          length2(vector_to(line, pose.at)) > square(0.25 * LEAST_GAP))
        return false;
    }
    return true;
  }

  // Writes as many legs of the path to a pose as fit, joining those that can be joined.
  NOINLINE_FN void write(i32 end, Itinerary& path) {
    i32* chain = space.heap;
    int last = -1;
    for (i32 k = end; k >= 0; k = space.poses[k].parent) ++last;
    for (i32 k = end, at = last; k >= 0; k = space.poses[k].parent) chain[at--] = k;
    path.begin_at(space.poses[0].at);
    for (int a = 0, b; a < last && path.legs < MAX_LEGS; a = b) {
      const i32 kind = space.poses[chain[a + 1]].kind;
      const auto joins = [&](int to) {
        return to <= last && (kind == ROOMY ? has_shortcut(chain, a, to) : in_line(chain, a, to));
      };
      int more = 1;
      for (b = a + 1; joins(b + more); more *= 2) b += more;
      for (more /= 2; more > 0; more /= 2) b += joins(b + more) ? more : 0;
      path.add(space.poses[chain[b]].at, kind);
    }
  }
};
