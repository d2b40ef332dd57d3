// The contact responses `stop` and `slide`, which shorten the paths of agents that would overlap.
//
// A conflict is a pair of paths that would come too close. Shortening one path can put that agent
// in another's way, so paths are revised in rounds, each from a snapshot of the last, until none
// conflict. In a round, each agent claims its earliest conflict by an atomic minimum.
//
// A queue takes a round for each of its agents. So from the second round on, the agents with a
// claim are listed, and a round with few of them visits only those and their neighbours.
#pragma once
#include "broadphase/pairs.hpp"
#include "collision/time_of_impact.hpp"
#include "models/integrate.hpp"

constexpr real CONTACT_OFFSET = 1e-3;  // m that blocked agents keep between them
// The offset from a wall is smaller, so that a robot fits any aisle that is wider than itself.
constexpr real WALL_CONTACT_OFFSET = 1e-6;
constexpr real GAP_EPSILON = 1e-6;
constexpr real ROUNDING = 1e-12;
constexpr real PARALLEL = 1e-4;  // rad; a face turns less than this while it closes by GAP_EPSILON
constexpr u64 NO_CLAIM = ~0ULL;

// The gaps that matter where a body blocks another. They differ by about GAP_EPSILON, so that
// rounding confuses none with another. All are below CONTACT_OFFSET, which is also the gap that the
// safety filter keeps.
struct ContactGaps {
  real touch;   // they are in contact
  real rest;    // a blocked agent stops here
  real breach;  // a path that comes nearer is blocked
};
FN ContactGaps contact_gaps(const SweptShape& obstacle) {
  const real rest = obstacle.is_wall() ? WALL_CONTACT_OFFSET : CONTACT_OFFSET - 2.0 * GAP_EPSILON;
  return {rest + GAP_EPSILON, rest, rest - 0.5 * GAP_EPSILON};
}

struct Conflict {
  real time;  // to stop at; INF: there is none
  Vec normal;
  bool blocks_a, blocks_b;
  real up = 0;  // the normal's vertical part
};

// When two shapes must stop, or INF, and their gap there. It covers an interval in which neither
// changes its velocity.
struct Blockage {
  real time;
  Gap gap;
};
FN Blockage blockage_between(const SweptShape& a, const SweptShape& b, real t0, real t1) {
  const ContactGaps gaps = contact_gaps(b);
  const Gap start = gap_at(a, b, t0);
  const real rate = closing_of_centres(a, b, t0, start) + rotation_bound(a, b, t0);
  if (start.size - max_of(rate, 0.0) * (t1 - t0) > gaps.touch) return {INF, start};
  // Most conflicts in a jam are of shapes that rest together and press on, which needs no search.
  const bool resting = start.size > 0 && start.size <= gaps.rest + 0.01 * GAP_EPSILON;
  if (resting && closing_speed(a, b, t0, t0, start) * (t1 - t0) > CONTACT_OFFSET)
    return {t0, start};
  // Shapes that are already too near may do anything but come nearer still.
  const real rounding = ROUNDING * (1.0 + 1e-3 * (fabs(a.start.x) + fabs(a.start.y)));
  const Approach breach =
      approach_between(a, b, t0, t1, min_of(gaps.breach, start.size - rounding));
  if (breach.first > t1) return {INF, start};
  const bool polygons = a.corner_count > 2 || b.corner_count > 2;
  real time = t0;
  if (start.size > gaps.rest)
    time = min_of(approach_between(a, b, t0, t1, gaps.rest).before, breach.before);
  else if (polygons && breach.before - t0 > 1e-3) time = breach.before;
  return {time, gap_at(a, b, polygons ? breach.first : time)};
}

NOINLINE_FN Conflict conflict_of(const SweptShape& a, const SweptShape& b) {
  if (stay_apart(a, b, 2.0 * CONTACT_OFFSET)) return {INF, {0, 0}, false, false};
  for (real t0 = 0, t1; t0 < 1; t0 = t1) {
    t1 = next_change(a, b, t0);
    const bool a_moves = length2(a.velocity(t0)) > 0 || a.spin(t0) != 0 || a.climb(t0) != 0;
    const bool b_moves = length2(b.velocity(t0)) > 0 || b.spin(t0) != 0 || b.climb(t0) != 0;
    if (!a_moves && !b_moves) continue;
    const Blockage blockage = blockage_between(a, b, t0, t1);
    if (blockage.time > 1) continue;
    const real time = blockage.time;
    const Gap& gap = blockage.gap;
    const bool a_closes =
        a_moves && dot(a.velocity_of(gap.point, time), gap.normal) + a.climb(time) * gap.up > 0;
    const bool b_closes =
        b_moves && dot(b.velocity_of(gap.point, time), gap.normal) + b.climb(time) * gap.up < 0;
    if (a_closes || b_closes) return {time, gap.normal, a_closes, b_closes, gap.up};
    return {time, gap.normal, a_moves, b_moves, gap.up};
  }
  return {INF, {0, 0}, false, false};
}

// Claims order an agent's conflicts by time, and then by the id of what blocks it.
FN u64 claim_of(real time, i64 id) { return u64(i64(time * 0x1p32)) << ID_BITS | u64(id - WALL); }
FN u64 time_in(u64 claim) { return claim >> ID_BITS; }
FN bool by_wall(u64 claim) { return claim == time_in(claim) << ID_BITS; }

// Starts an agent's claim for the next round with its first conflict with a wall, if it has one.
FN void claim_walls(const Sim& s, i64 i) {
  Path& path = s.paths[i];
  path.claim = NO_CLAIM, path.blocked_at = INF;
  if (s.wall_response == PASS) return;
  const SweptShape shape = agent_shape(s, i);
  visit_solids(s, i, shape.start, s.scratch.sweep[i] + WALL_CONTACT_OFFSET, [&](i64 k, Vec) {
    const Conflict conflict = conflict_of(shape, wall_shape(s, k));
    if (conflict.time >= path.blocked_at) return;
    path.claim = claim_of(conflict.time, WALL), path.blocked_at = conflict.time;
    path.normal_x = conflict.normal.x, path.normal_y = conflict.normal.y, path.normal_z = 0;
  });
}

// Makes each agent's free motion its path, and claims its first conflict with a wall.
struct begin_paths : PerElement<begin_paths> {
  static constexpr int COST = 15;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void one(const Sim& s, i64, i64 i) {
    const Vec move = position(s.next, i) - position(s.now, i);
    s.paths[i] = {move.x, move.y, turn_of(s, i), 1, 0, 0, 1, 0, 0, NO_CLAIM, INF, 0,
                  0,      0,      rise_of(s, i), 0, {}};
    if (s.walls.count > 0) claim_walls(s, i);
    for (i64 k = 0; i == 0 && k < CLAIMANT_LISTS; ++k) s.status->claimants[k] = 0;
  }
};

// The argument of the next three kernels is the round, from 0.
FN i64 in_round(const Sim& s, i64 round, i64 count) {
  return shared_load(&s.status->revised_round) >= round ? while_running(s, count) : 0;
}

FN i64& claimant_count(const Sim& s, i64 round) {
  return s.status->claimants[u64(round) % CLAIMANT_LISTS];
}
FN i32& claimant(const Sim& s, i64 round, i64 k) {
  return s.paths[k].claimant[u64(round) % CLAIMANT_LISTS];
}
FN void list_claimant(const Sim& s, i64 round, i64 row) {
  if (round > 0) claimant(s, round, atomic_add(&claimant_count(s, round), 1LL)) = i32(row);
}

// The last round's claimants are due in this one. A search round one costs as much as 24 pairs.
FN bool few_are_due(const Sim& s, i64 round) {
  return round > 1 && !s.small_world && 24 * claimant_count(s, round - 1) < s.status->pairs;
}
FN i64 conflict_work(const Sim& s, i64 round) {
  return few_are_due(s, round) ? claimant_count(s, round - 1) : pair_work(s);
}

// Calls visit(a, b) for the close pairs with an agent that is due, the lower id first.
template <class Visit>
FN void visit_due_pairs(const Sim& s, i64 round, i64 begin, i64 end, Visit visit) {
  if (!few_are_due(s, round))
    return visit_pairs(s, s.now, CONTACT_OFFSET, begin, end, [&](i64 a, i64 b) {
      if (s.paths[a].due == round || s.paths[b].due == round) visit(a, b);
    });
  for (i64 k = begin; k < end; ++k) {
    const i64 a = claimant(s, round - 1, k);
    const Vec p = position(s.now, a);
    const real reach = s.scratch.sweep[a] + CONTACT_OFFSET;
    visit_agents(s, s.model.world[a], p, reach, [&](i64 b) {
      const real apart2 = length2(position(s.now, b) - p);
      if (apart2 > square((reach + s.scratch.sweep[b]) * (1.0 / SKIN_USED))) return;
      const bool first = s.model.id[a] < s.model.id[b];
      if (first || s.paths[b].due != round) visit(first ? a : b, first ? b : a);
    });
  }
}

// Calls visit(row, other, claim, time, normal, up) for each agent that a conflict with another
// blocks.
template <class Visit>
FN void visit_conflicts(const Sim& s, i64 round, i64 begin, i64 end, Visit visit) {
  visit_due_pairs(s, round, begin, end, [&](i64 a, i64 b) {
    const Conflict conflict = conflict_of(agent_shape(s, a), agent_shape(s, b));
    if (conflict.time > 1) return;
    const real time = conflict.time;
    if (conflict.blocks_a)
      visit(a, b, claim_of(time, s.model.id[b]), time, conflict.normal, conflict.up);
    if (conflict.blocks_b)
      visit(b, a, claim_of(time, s.model.id[a]), time, -conflict.normal, -conflict.up);
  });
}

// Gives each agent the earliest of its conflicts in this round.
struct claim_conflicts {
  static constexpr int COST = 15;
  static FN i64 count(const Sim& s, i64 round) {
    return in_round(s, round, conflict_work(s, round));
  }
  static FN void run(const Sim& s, i64 round, i64 begin, i64 end) {
    visit_conflicts(s, round, begin, end, [&](i64 row, i64, u64 claim, real, Vec, real) {
      u64* own = &s.paths[row].claim;
      if (atomic_swap_if(own, NO_CLAIM, claim) == NO_CLAIM) list_claimant(s, round, row);
      else atomic_min(own, claim);
      shared_store(&s.status->claimed_round, round + 1);
    });
  }
};

// The conflict that won an agent's claim writes down its details. If the other agent is itself
// blocked sooner, it may never get there, so this one waits a round. The earliest of all never
// waits.
struct describe_conflicts {
  static constexpr int COST = 15;
  static FN i64 count(const Sim& s, i64 round) {
    return s.status->claimed_round == round + 1 ? while_running(s, conflict_work(s, round)) : 0;
  }
  static FN void run(const Sim& s, i64 round, i64 begin, i64 end) {
    const auto describe = [&](i64 row, i64 other, u64 claim, real time, Vec normal, real up) {
      Path& path = s.paths[row];
      if (path.claim != claim) return;
      path.blocked_at = time_in(s.paths[other].claim) < time_in(claim) ? INF : time;
      path.normal_x = normal.x, path.normal_y = normal.y, path.normal_z = up;
    };
    visit_conflicts(s, round, begin, end, describe);
  }
};

// Stops each blocked path at its conflict, or lets it slide on from there.
struct revise_paths : PerElement<revise_paths> {
  static constexpr int COST = 10;
  static FN i64 count(const Sim& s, i64 round) {
    return in_round(s, round, round ? claimant_count(s, round) : s.agents);
  }

  static FN void shorten(Path& path, i64 response, bool footprint) {
    const real time = path.blocked_at;
    const Vec move = {path.dx, path.dy};
    Vec normal = {path.normal_x, path.normal_y};
    const real sinking = path.dz * path.normal_z, into = dot(move, normal) + sinking;
    if (path.revisions >= MAX_REVISIONS) {
      path.slide_start = path.stop = 0;
    } else if (time >= path.slide_start && path.slide_start < 1) {
      path.stop = time;
    } else {
      // A footprint that only its turning drives into the contact may still move along or away.
      const bool goes_on = response == SLIDE || into < (footprint ? PARALLEL * length(move) : 0.0);
      // Level and vertical motion each lose their own part, so that no slide leads into the ground.
      if (path.normal_z != 0) normal = unit_or(normal, length(normal), {0, 0});
      const Vec rest = move - normal * max_of(dot(move, normal), 0.0);
      path.slide_start = min_of(time, 1.0 - 0x1p-53), path.stop = goes_on ? 1.0 : path.slide_start;
      path.slide_x = rest.x, path.slide_y = rest.y, path.slide_z = sinking > 0 ? 0.0 : path.dz;
    }
    path.revisions += 1;
  }

  static FN void one(const Sim& s, i64 round, i64 k) {
    if (k == 0) claimant_count(s, round + 2) = 0;
    const i64 i = round ? claimant(s, round, k) : k;
    Path& path = s.paths[i];
    if (path.claim == NO_CLAIM) return;
    const i64 response = by_wall(path.claim) ? s.wall_response : s.response;
    if (path.blocked_at <= 1) shorten(path, response, s.model.corner_count[i] > 0);
    claim_walls(s, i);
    if (path.claim != NO_CLAIM) list_claimant(s, round + 1, i);
    path.due = round + 1;
    shared_store(&s.status->revised_round, round + 1);
  }
};

// Moves each blocked agent to the end of its path. The argument is the number of rounds launched.
struct end_paths : PerElement<end_paths> {
  static constexpr int COST = 3;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }

  // A model's velocity is its momentum, so it is what the contact leaves at the end of the step.
  static NOINLINE_FN void end_with_momentum(const Sim& s, i64 i) {
    const SweptShape shape = agent_shape(s, i);
    const State& next = s.next;
    const bool stopped = shape.stop < 1;
    Vec velocity = rotate({next.v[i], next.lateral[i]}, direction(next.theta[i]));
    const Vec lost = shape.first - shape.second, normal = unit_or(lost, length(lost), {0, 0});
    velocity = stopped ? Vec{0, 0} : velocity - normal * max_of(dot(velocity, normal), 0.0);
    const Vec end = shape.at(1);
    next.x[i] = end.x, next.y[i] = end.y;
    if (flies(s, i)) {
      next.motion.z[i] = max_of(shape.z_at(1), 0.0);
      if (stopped || shape.second_rise != shape.rise) next.motion.vz[i] = 0;
    }
    if (!shape.is_disc() || steers(s, i)) {
      const real driven =
          min_of(length(end - shape.start) / max_of(length(shape.first), 1e-150), 1.0);
      const real share = shape.is_disc() ? driven : shape.slide_start;
      next.theta[i] = wrap(shape.theta + shape.turn * share);
      next.omega[i] *= stopped ? 0.0 : share;
    }
    velocity = in_frame(velocity, direction(next.theta[i]));
    next.v[i] = velocity.x + 0.0, next.lateral[i] = velocity.y + 0.0;
  }

  static FN void one(const Sim& s, i64 rounds, i64 i) {
    if (s.status->revised_round == rounds) return halt(s, ROUNDS_SPENT);
    if (is_plain(s, i)) s.next.lateral[i] = 0;
    if (s.paths[i].revisions == 0) return;
    if (!is_plain(s, i)) return end_with_momentum(s, i);
    const SweptShape shape = agent_shape(s, i);
    const Vec end = shape.at(1);
    const Vec moved =
        shape.first * shape.slide_start + shape.second * (shape.stop - shape.slide_start);
    const real size = length2(shape.first), scale = size > 1e-300 ? s.next.v[i] / size : 0.0;
    s.next.x[i] = end.x, s.next.y[i] = end.y;
    s.next.v[i] = dot(shape.first, moved) * scale + 0.0;
    s.next.lateral[i] = cross(shape.first, moved) * scale + 0.0;
    if (shape.is_disc()) return;  // nothing keeps a disc from turning
    s.next.theta[i] = wrap(shape.theta + shape.turn * shape.slide_start);
    s.next.omega[i] *= shape.slide_start;
  }
};
