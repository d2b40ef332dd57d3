// Optimal reciprocal collision avoidance (van den Berg, Guy, Lin and Manocha, 2011): each neighbour
// rules out a half-plane of velocities, and a small linear program picks among the rest.
#pragma once
#include "core/kernel.hpp"

constexpr int MAX_NEIGHBORS = CONSTANT_OR(max_neighbors, 32);
constexpr int WALL_SECTORS = 8;
constexpr int MAX_HALF_PLANES = MAX_NEIGHBORS + (CONSTANT_OR(any_wall, 1) ? WALL_SECTORS : 0);
constexpr real ESCAPE_TIME = 0.5;  // s in which to regain the margin

// The velocities v with dot(normal, v) >= offset.
struct HalfPlane {
  Vec normal;
  real offset;
  FN real violation(Vec v) const { return offset - dot(normal, v); }
};

// A list of them, field by field, so that they can be made several at a time.
struct HalfPlanes {
  real x[MAX_HALF_PLANES], y[MAX_HALF_PLANES], offset[MAX_HALF_PLANES];
  FN HalfPlane operator[](int k) const { return {{x[k], y[k]}, offset[k]}; }
  FN void set(int k, HalfPlane plane) {
    x[k] = plane.normal.x, y[k] = plane.normal.y, offset[k] = plane.offset;
  }
};

// The velocities that keep a distance `size` from a body at `apart` for a time of 1 / `rate`, if we
// make `share` of the least change to the relative velocity that it takes.
FN HalfPlane orca_half_plane(Vec apart, Vec own, Vec other, real size, real rate, real share) {
  const real distance2 = length2(apart), leg2 = distance2 - size * size;
  const real k = leg2 > 0 ? rate : 1.0 / ESCAPE_TIME;
  const Vec relative = own - other, w = relative - apart * k;
  const real w2 = length2(w), ahead = dot(w, apart);
  // The nearest way out is over the cone's rounded tip, or else over one of its legs.
  const bool tip = (leg2 <= 0) | ((ahead < 0) & (ahead * ahead > size * size * w2));
  const real root = sqrt(tip ? w2 : leg2), leg = cross(apart, w) > 0 ? root : -root;
  const real scale = 1.0 / max_of(tip ? root : distance2, 1e-100);
  const real nx = (tip ? w.x : -apart.x * size - apart.y * leg) * scale;
  const real ny = (tip ? w.y : apart.x * leg - apart.y * size) * scale;
  const real change =
      tip ? (root > 1e-100 ? size * k - root : 0.0) : -(nx * relative.x + ny * relative.y);
  return {{nx, ny}, nx * own.x + ny * own.y + share * change};
}

// Moves `best` to the best point that is on the edge of planes[k], within `speed` and within the
// earlier planes: the nearest to `aim`, or the farthest along it. False if there is none.
template <bool FARTHEST>
FN bool solve_on_edge(const HalfPlanes& planes, int k, real speed, Vec aim, Vec& best) {
  const Vec along = left_of(planes[k].normal), foot = planes[k].normal * planes[k].offset;
  const real half_chord2 = speed * speed - square(planes[k].offset);
  if (half_chord2 < 0) return false;
  real high = sqrt(half_chord2), low = -high;
  bool apart = false;
  for (int j = 0; j < k; ++j) {
    const real slope = dot(planes[j].normal, along), need = planes[j].violation(foot);
    const bool parallel = fabs(slope) < 1e-9;
    const real t = need / (parallel ? 1.0 : slope);
    apart |= parallel & (need > 1e-12);
    low = max_of(low, slope >= 1e-9 ? t : low);
    high = min_of(high, slope <= -1e-9 ? t : high);
  }
  if (apart || low > high) return false;
  const real t = dot(aim, along);
  best = foot + along * (FARTHEST ? (t > 0 ? high : low) : clamp(t, low, high));
  return true;
}

// Takes the planes in turn. Returns how many it could satisfy; `best` is the answer for those.
template <bool FARTHEST>
FN int solve_in_turn(const HalfPlanes& planes, int count, real speed, Vec aim, Vec& best) {
  best = FARTHEST ? aim * speed : aim;
  for (int k = 0; k < count; ++k)
    if (planes[k].violation(best) > 0 && !solve_on_edge<FARTHEST>(planes, k, speed, aim, best))
      return k;
  return count;
}

// For when no velocity is in all the planes: the one whose worst violation is least. The first
// `hard` planes are never violated.
NOINLINE_FN Vec least_violation(const HalfPlanes& planes, int count, int hard, int solved,
                                real speed, Vec best) {
  HalfPlanes level;
  real worst = 0;
  for (int k = max_of(solved, hard); k < count; ++k) {
    if (planes[k].violation(best) <= worst) continue;
    int held = 0;
    for (int j = 0; j < hard; ++j) level.set(held++, planes[j]);
    for (int j = hard; j < k; ++j) {  // where j is violated no more than k
      const Vec normal = planes[j].normal - planes[k].normal;
      const real size = length(normal);
      if (size > 1e-9)
        level.set(held++, {normal * (1.0 / size), (planes[j].offset - planes[k].offset) / size});
    }
    Vec found;
    if (solve_in_turn<true>(level, held, speed, planes[k].normal, found) == held) best = found;
    worst = planes[k].violation(best);
  }
  return best;
}

// The permitted velocity nearest to `wanted`, which is within `speed`.
FN Vec solve(const HalfPlanes& planes, int count, int hard, real speed, Vec wanted) {
  Vec best;
  const int solved = solve_in_turn<false>(planes, count, speed, wanted, best);
  return solved == count ? best : least_violation(planes, count, hard, solved, speed, best);
}
