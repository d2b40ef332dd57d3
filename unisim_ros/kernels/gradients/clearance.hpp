// A smooth cost for bodies that come within a margin of each other or of a wall, and its derivatives.
#pragma once
#include "gradients/rollout.hpp"
#include "shapes.hpp"

// A sum whose bits do not depend on the order of its terms, since none of its additions rounds.
// It holds millions of terms below 2^56, each to within 2^-57.
struct ExactSum {
  static constexpr int LIMBS = 4;
  real limb[LIMBS] = {};  // whole numbers of 2^28, 1, 2^-28 and 2^-56

  RARE_FN void add(real term) {
    real rest = within(term, 0x1p56) * 0x1p-28;
    for (real& sum : limb) {
      const real whole = nearest_whole(rest);
      sum += whole, rest = (rest - whole) * 0x1p28;
    }
  }
  FN real total() const { return (limb[0] * 0x1p28 + limb[1]) + (limb[2] * 0x1p-28 + limb[3] * 0x1p-56); }
};

// Makes the frame that the argument names the present, for the index and the shapes.
struct pose_frame : OneByOne<pose_frame> {
  static constexpr int COST = 3;
  static FN i64 count(const Sim& s, i64) { return s.agents; }
  static FN void one(const Sim& s, i64 frame, i64 i) {
    const auto field = [&](int f) { return s.tape.states[on_tape(s, f, frame, i)]; };
    s.now.x[i] = field(0), s.now.y[i] = field(1), s.now.theta[i] = field(3);
    if (s.any_motion) s.now.motion.z[i] = field(2);
    if (i == 0) shared_store(&s.status->stale, 1LL);
  }
};

// One agent's share of the cost in one frame, and the derivatives of the whole by its own values.
struct Crowding {
  const Sim& s;
  const i64 row;
  const Mover own;
  ExactSum sums[CLEARANCE_FIELDS];

  FN Crowding(const Sim& sim, i64 i) : s(sim), row(i), own(straight_mover(sim, sim.now, i, {0, 0})) {}

  // The normal leads away from this agent. Returns the cost before its weight.
  FN real add(Gap gap, real weight, real share) {
    const real depth = most(1.0 - gap.size / s.tape.margin, 0.0), push = weight * 2.0 * depth / s.tape.margin;
    if (depth == 0) return 0;
    sums[CLEARANCE_COST].add(share * weight * depth * depth);
    sums[BY_X].add(push * gap.normal.x), sums[BY_Y].add(push * gap.normal.y);
    if (own.is_disc()) sums[BY_RADIUS].add(push);
    else sums[BY_THETA].add(push * cross(gap.point - own.start, gap.normal));
    return depth * depth;
  }

  // The cost of the view from above fades as one body rises above the other.
  RARE_FN void add_agent(i64 j) {
    const Mover other = straight_mover(s, s.now, j, {0, 0});
    const Headroom room = layered(own, other) ? headroom_at(own, other, 0) : Headroom{0, 0};
    const real t = clamp(room.size / s.tape.margin, 0.0, 1.0);
    if (t == 1) return;
    // Both see the gap that the lower id sees, also where it has more than one normal.
    const bool first = s.model.id[row] < s.model.id[j];
    const Gap gap = level_gap(first ? own : other, first ? other : own, 0);
    const real cost = add(first ? gap : reversed(gap), 1.0 - t * t * (3.0 - 2.0 * t), 0.5);
    if (t == 0) return;
    const real fading = cost * 6.0 * t * (1.0 - t) / s.tape.margin;
    sums[BY_Z].add(room.up * fading);
    if (room.up < 0) return;
    if (own.span.given) sums[BY_HEIGHT].add(fading);
    else if (own.is_disc()) sums[BY_RADIUS].add(2.0 * fading);
  }
};

struct measure_clearance : OneByOne<measure_clearance> {
  static constexpr int COST = 300;
  static FN i64 count(const Sim& s, i64) { return s.agents; }
  static FN void one(const Sim& s, i64 frame, i64 i) {
    Crowding crowding(s, i);
    const Mover& own = crowding.own;
    const real reach = own.radius + s.tape.margin;
    visit_agents(s, s.model.world[i], own.start, reach, [&](i64 j) {
      if (j != i && length2(position(s.now, j) - own.start) < square(reach + s.model.radius[j])) crowding.add_agent(j);
    });
    visit_walls(s, own.start, reach, [&](i64 k, Vec) { crowding.add(level_gap(own, wall_mover(s, k), 0), 1.0, 1.0); });
    for (int f = 0; f < CLEARANCE_FIELDS; ++f) s.tape.clearance[on_tape(s, f, frame, i)] = crowding.sums[f].total();
  }
};
