// A smooth cost for bodies that come within a margin of each other or of a wall, and its
// derivatives.
#pragma once
#include "collision/shapes.hpp"
#include "gradients/rollout.hpp"

// A sum whose bits do not depend on the order of its terms, since none of its additions rounds.
// It holds millions of terms below 2^56, each to within 2^-57.
struct ExactSum {
  static constexpr int LIMBS = 4;
  real limb[LIMBS] = {};  // whole numbers of 2^28, 1, 2^-28 and 2^-56

  NOINLINE_FN void add(real term) {
    real rest = clamp_abs(term, 0x1p56) * 0x1p-28;
    for (real& sum : limb) {
      const real whole = nearest_whole(rest);
      sum += whole, rest = (rest - whole) * 0x1p28;
    }
  }
  FN real total() const {
    return (limb[0] * 0x1p28 + limb[1]) + (limb[2] * 0x1p-28 + limb[3] * 0x1p-56);
  }
};

// Copies the frame that the argument names into the present state, for the broad phase and the
// shapes.
struct pose_frame : PerElement<pose_frame> {
  static constexpr int COST = 3;
  static FN i64 count(const Sim& s, i64) { return s.agents; }
  static FN void one(const Sim& s, i64 frame, i64 i) {
    const auto field = [&](int f) { return s.tape->states[on_tape(s, f, frame, i)]; };
    s.now.x[i] = field(0), s.now.y[i] = field(1), s.now.theta[i] = field(3);
    if (s.any_motion) s.now.motion.z[i] = field(2);
    if (i == 0) shared_store(&s.status->stale, 1LL);
  }
};

// One agent's share of the cost in one frame, and the derivatives of the whole cost with respect to
// its own values.
struct ClearanceCost {
  const Sim& s;
  const i64 row;
  const SweptShape own;
  ExactSum sums[CLEARANCE_FIELDS];

  FN ClearanceCost(const Sim& sim, i64 i)
      : s(sim), row(i), own(straight_shape(sim, sim.now, i, {0, 0})) {}

  // The normal leads away from this agent. Returns the cost before its weight.
  FN real add(Gap gap, real weight, real share) {
    const real depth = max_of(1.0 - gap.size / s.tape->margin, 0.0);
    const real push = weight * 2.0 * depth / s.tape->margin;
    if (depth == 0) return 0;
    sums[CLEARANCE_COST].add(share * weight * depth * depth);
    sums[BY_X].add(push * gap.normal.x), sums[BY_Y].add(push * gap.normal.y);
    if (own.is_disc()) sums[BY_RADIUS].add(push);
    else sums[BY_THETA].add(push * cross(gap.point - own.start, gap.normal));
    return depth * depth;
  }

  // The cost of the view from above fades as one body rises above the other.
  NOINLINE_FN void add_agent(i64 j) {
    const SweptShape other = straight_shape(s, s.now, j, {0, 0});
    const VerticalGap vertical =
        use_heights(own, other) ? vertical_gap_at(own, other, 0) : VerticalGap{0, 0};
    const real t = clamp(vertical.size / s.tape->margin, 0.0, 1.0);
    if (t == 1) return;
    // Both see the gap that the lower id sees, also where it has more than one normal.
    const bool first = s.model.id[row] < s.model.id[j];
    const Gap gap = planar_gap(first ? own : other, first ? other : own, 0);
    const real cost = add(first ? gap : reversed(gap), 1.0 - t * t * (3.0 - 2.0 * t), 0.5);
    if (t == 0) return;
    const real fading = cost * 6.0 * t * (1.0 - t) / s.tape->margin;
    sums[BY_Z].add(vertical.up * fading);
    if (vertical.up < 0) return;
    if (own.heights.given) sums[BY_HEIGHT].add(fading);
    else if (own.is_disc()) sums[BY_RADIUS].add(2.0 * fading);
  }
};

struct measure_clearance : PerElement<measure_clearance> {
  static constexpr int COST = 300;
  static FN i64 count(const Sim& s, i64) { return s.agents; }
  static FN void one(const Sim& s, i64 frame, i64 i) {
    ClearanceCost cost(s, i);
    const SweptShape& own = cost.own;
    const real reach = own.radius + s.tape->margin;
    visit_agents(s, s.model.world[i], own.start, reach, [&](i64 j) {
      if (j != i && length2(position(s.now, j) - own.start) < square(reach + s.model.radius[j]))
        cost.add_agent(j);
    });
    visit_solids(s, i, own.start, reach,
                 [&](i64 k, Vec) { cost.add(planar_gap(own, wall_shape(s, k), 0), 1.0, 1.0); });
    for (int f = 0; f < CLEARANCE_FIELDS; ++f)
      s.tape->clearance[on_tape(s, f, frame, i)] = cost.sums[f].total();
  }
};
