// Continuous collision detection. The time of impact is when the gap between two swept shapes first
// falls to a given level, and the closest approach is their least gap. Discs have closed forms, and
// footprints use conservative advancement.
#pragma once
#include "collision/separation.hpp"

// A turning footprint is tested whenever a corner may have come this much nearer, m. So a shallower
// graze, which is over by the next test, can go unseen.
constexpr real GRAZE_TOLERANCE = 1e-4;
constexpr real MIN_CLOSING_SPEED = 1e-12;  // m a step; closing more slowly is rounding

struct Approach {
  real first;   // the time at which the gap first falls to the level; INF: never
  real before;  // the last time at which it is known to be above
  real gap;     // the least, at least up to `first`; for a footprint, exact only below `near`
  real when;    // the earliest time of that gap

  FN void join(const Approach& other) {
    if (other.first < first) first = other.first, before = other.before;
    if (other.gap < gap) gap = other.gap, when = other.when;
  }
};
FN Approach no_approach() { return {INF, INF, INF, 0}; }

// A point that goes from p to p + move in a time of 1, and the disc about the origin.
FN Approach approach_disc(Vec p, Vec move, real radius, real level) {
  const real closing = -dot(p, move);
  const real speed2 = length2(move);
  const real reach2 = square(max_of(radius + level, 0.0));
  const real when = closing <= 0 ? 0.0 : closing >= speed2 ? 1.0 : closing / speed2;
  const real nearest2 = length2(p + move * when), outside = length2(p) - reach2;
  real first = outside <= 0 && radius + level >= 0 ? 0.0 : INF;
  if (outside > 0 && nearest2 <= reach2) {
    // These forms of the discriminant and the root lose no digits for a fast or grazing point.
    const real root = sqrt(max_of(speed2 * reach2 - square(cross(p, move)), 0.0));
    first = min_of(outside / (closing + root), when);
  }
  return {first, first, sqrt(nearest2) - radius, when};
}

// The same with a segment that is thickened by `radius`: its two ends, then its side.
FN Approach approach_segment(Vec p, Vec move, Segment wall, real radius, real level) {
  Approach found = approach_disc(p - wall.a, move, radius, level);
  found.join(approach_disc(p - wall.b, move, radius, level));
  const real size = length(wall.b - wall.a);
  const Vec along = unit_or(wall.b - wall.a, size, {1, 0});
  const real side = cross(along, p - wall.a), height = fabs(side);
  const real sinking = side < 0 ? cross(along, move) : -cross(along, move);
  const auto beside = [&](real t) {
    const real ahead = dot(p + move * t - wall.a, along);
    return ahead >= 0 && ahead <= size;
  };
  const real lowest = sinking <= 0 ? 0.0 : min_of(height / sinking, 1.0);
  if (beside(lowest))
    found.join({INF, INF, max_of(height - sinking * lowest, 0.0) - radius, lowest});
  const real above = height - (radius + level);
  const real first = above <= 0 ? 0.0 : above <= sinking ? above / sinking : INF;
  if (first <= 1 && beside(first)) found.join({first, first, INF, 0});
  return found;
}

// The most that turning alone can close the gap by, per step.
FN real rotation_bound(const SweptShape& a, const SweptShape& b, real t) {
  return fabs(a.spin(t)) * a.radius + fabs(b.spin(t)) * b.radius;
}

// How fast their centres close along the gap's normal, with the velocities that hold from t0.
FN real closing_of_centres(const SweptShape& a, const SweptShape& b, real t0, const Gap& gap) {
  const real level = dot(a.velocity(t0) - b.velocity(t0), gap.normal);
  return gap.up == 0 ? level : level + (a.climb(t0) - b.climb(t0)) * gap.up;
}

// How fast the gap falls at time t, with the velocities that hold from t0.
FN real closing_speed(const SweptShape& a, const SweptShape& b, real t0, real t, const Gap& gap) {
  const Vec turning =
      left_of(gap.point - a.at(t)) * a.spin(t0) - left_of(gap.point - b.at(t)) * b.spin(t0);
  const real level = dot(a.velocity(t0) - b.velocity(t0) + turning, gap.normal);
  return gap.up == 0 ? level : level + (a.climb(t0) - b.climb(t0)) * gap.up;
}

// The least gap between a time at which it falls and a later one at which it does not.
NOINLINE_FN Approach nearest_between(const SweptShape& a, const SweptShape& b, real t0,
                                     real falling, real rising) {
  Approach found = no_approach();
  for (int halving = 0; halving < 30; ++halving) {
    const real middle = 0.5 * (falling + rising);
    const Gap gap = gap_at(a, b, middle);
    found.join({INF, INF, gap.size, middle});
    (closing_speed(a, b, t0, middle, gap) > MIN_CLOSING_SPEED ? falling : rising) = middle;
  }
  return found;
}

// Conservative advancement: along the normal of the gap, nothing closes faster than `rate`.
NOINLINE_FN Approach conservative_advancement(const SweptShape& a, const SweptShape& b, real t0,
                                              real t1, real level, real near) {
  const real swing = rotation_bound(a, b, t0);
  const real shortest = swing > 0 ? max_of(GRAZE_TOLERANCE / swing, 0x1p-14) : 0x1p-14;
  Approach found = no_approach();
  real t = t0, before = t0;
  bool may_dip = false;  // to a new least gap below `near`, between the last look and this one
  for (;;) {
    const Gap gap = gap_at(a, b, t);
    const bool falling = closing_speed(a, b, t0, t, gap) > MIN_CLOSING_SPEED;
    if (may_dip && !falling && gap.size > level) found.join(nearest_between(a, b, t0, before, t));
    found.join({INF, INF, gap.size, t});
    if (gap.size <= level) break;
    if (t == t1) return found;
    const real closing = closing_of_centres(a, b, t0, gap), rate = closing + swing;
    // Aiming a little past the level ends the advance, which would otherwise only tend to it.
    const real aim = gap.size > 2.0 * near ? max_of(near, level) : level;
    const real safe = rate > 0 ? (gap.size - aim + 1e-9) / rate : INF;
    const real forced =
        swing > 0 ? min_of(shortest, closing > 0 ? GRAZE_TOLERANCE / closing : INF) : 0.0;
    before = t;
    t = min_of(t + max_of(max_of(safe, forced), 0x1p-48), t1);
    may_dip = falling && gap.size - rate * (t - before) < min_of(near, found.gap);
  }
  for (int halving = 0; halving < 40 && t - before > 1e-13; ++halving) {
    const real middle = 0.5 * (before + t);
    if (gap_at(a, b, middle).size <= level) t = middle;
    else before = middle;
  }
  found.first = t, found.before = before;
  return found;
}

// The approach over an interval in which neither shape changes its velocity.
FN Approach approach_between(const SweptShape& a, const SweptShape& b, real t0, real t1, real level,
                             real near = -INF) {
  const bool in_space =
      use_heights(a, b) &&
      (level < 0 || max_of(vertical_gap_at(a, b, t0).size, vertical_gap_at(a, b, t1).size) > 0);
  if (in_space || (MAY_HAVE_FOOTPRINTS && !(a.is_disc() && (b.is_disc() || b.is_wall()))))
    return conservative_advancement(a, b, t0, t1, level, near);
  const real span = t1 - t0;
  const Vec move = (a.velocity(t0) - b.velocity(t0)) * span;
  const Approach found = b.is_wall()
                             ? approach_segment(a.at(t0), move, b.segment(), a.radius, level)
                             : approach_disc(a.at(t0) - b.at(t0), move, a.radius + b.radius, level);
  const real first = t0 + found.first * span;
  return {first, first, found.gap, found.when == 1 ? t1 : t0 + found.when * span};
}

FN real next_change(const SweptShape& a, const SweptShape& b, real t) {
  return min_of(a.next_change(t), b.next_change(t));
}

// The approach over the whole step.
NOINLINE_FN Approach time_of_impact(const SweptShape& a, const SweptShape& b, real level,
                                    real near = -INF) {
  Approach found = no_approach();
  for (real t = 0; t < 1; t = next_change(a, b, t))
    found.join(approach_between(a, b, t, next_change(a, b, t), level, near));
  return found;
}
