// A* over poses, among the walls and the bodies that stand still. From a pose an agent turns on the
// spot and then drives straight. It tries the nearby points of a lattice, which is coarser where
// there is more room. A lattice would miss a gap that the body only just fits, so it also tries the
// line through the middle of each gap. The static route to the goal is the heuristic.
#pragma once
#include "planning/search_space.hpp"

struct Search {
  using Pose = SearchSpace::Pose;
  static constexpr i64 TESTS_PER_POSE = 200;
  static constexpr real INCHING_TURN = PI / 32;
  static constexpr real GREED = 1.3;  // the weight of the heuristic
  const Sim& s;
  const i64 row;
  SearchSpace& space;
  Obstacles& near;
  const Outlook outlook;
  const bool for_refuge;
  const Vec goal;
  const real cover, half_width, pitch;  // the last is that of the finest lattice
  const int capacity, slots;
  i64 effort;  // how many more tests of an obstacle it may make
  int count = 0, open = 0;
  Aim aim = {};  // of the pose that is being expanded, which is at `place`
  Vec place = {};

  FN Search(const Sim& sim, i64 i, SearchSpace& work, Outlook heeding, bool refuge, int poses)
      : s(sim),
        row(i),
        space(work),
        near(work.near),
        outlook(heeding),
        for_refuge(refuge),
        goal(goal_of(sim, i)),
        cover(sim.model.radius[i]),
        half_width(routing_radius(sim, i)),
        pitch(max_of(1.25 * half_width, 0.4 * cover)),
        capacity(poses),
        slots(min_of(4 << exponent_of(real(poses)), SearchSpace::SLOTS)),
        effort(TESTS_PER_POSE * poses) {
    for (int k = 0; k < slots; ++k) space.table[k] = 0;
  }

  FN bool before(i32 a, i32 b) const {
    const real first = space.poses[a].estimate, second = space.poses[b].estimate;
    return first < second || (first == second && a > b);
  }
  FN void push(i32 pose) {
    int at = open++;
    for (; at > 0 && before(pose, space.heap[(at - 1) / 2]); at = (at - 1) / 2)
      space.heap[at] = space.heap[(at - 1) / 2];
    space.heap[at] = pose;
  }
  FN i32 pop() {
    const i32 first = space.heap[0], last = space.heap[--open];
    int at = 0;
    for (int child = 1; child < open; at = child, child = 2 * at + 1) {
      child += child + 1 < open && before(space.heap[child + 1], space.heap[child]);
      if (!before(space.heap[child], last)) break;
      space.heap[at] = space.heap[child];
    }
    space.heap[at] = last;
    return first;
  }

  FN i32& slot_for(u64 key) const {
    for (u64 at = key;; ++at) {
      i32& slot = space.table[at & (slots - 1)];
      if (slot == 0 || space.poses[slot - 1].key == key) return slot;
    }
  }

  FN bool can_turn_freely(real clearance) const {
    return !has_corners(s, row) || clearance >= cover + LEAST_GAP;
  }

  // Poses with one key count as the same. `family` keeps those of the lattice, of gaps and so on
  // apart, since a few centimetres between them can matter.
  FN u64 key_of(Vec p, Vec heading, real clearance, int family) const {
    const Vec cell = (p - space.poses[0].at) * ((family == INCHING ? 12.0 : 2.0) / pitch);
    const i64 angles = family == INCHING ? 32 : 16;
    const i64 angle =
        can_turn_freely(clearance)
            ? angles
            : i64(nearest_whole(angle_of(heading) * (real(angles) / PI))) & (angles - 1);
    return mix(mix(mix(angle, family), i64(nearest_whole(cell.x))), i64(nearest_whole(cell.y)));
  }

  // An agent that makes way for another may back up a one-way zone.
  FN real zone_cost(Vec from, Vec to) const {
    if (!s.any_zones) return 0;
    return for_refuge ? keep_out_detour(s, from, to) : zone_detour(s, from, to, 0);
  }

  // Fills in the leg to `to.at`, which is driven forward if the body has room to turn that way.
  NOINLINE_FN bool connect(const Pose& from, Pose& to) const {
    const real distance = length(to.at - from.at);
    const Vec along = (to.at - from.at) * (1.0 / distance);
    const real span = max_of(length(from.at - place), length(to.at - place));
    if (span + half_width > near.reach) return false;
    const real detour = zone_cost(from.at, to.at);
    if (detour == INF) return false;
    for (real sense = 1; sense > -2; sense -= 2) {
      to.heading = along * sense;
      const real turn = angle_of(in_frame(to.heading, from.heading));
      const bool free_to_turn = can_turn_freely(from.clearance);
      if (!free_to_turn && fabs(turn) > 1e-9 &&
          !near.lets_turn(body_at(s, row, from.at, from.heading), turn, cover,
                          from.gap < LEAST_GAP ? from.gap : 0.5 * LEAST_GAP))
        continue;
      const Passage passage = near.passage(body_at(s, row, from.at, to.heading), along, distance,
                                           cover, from.gap, span);
      if (!passage.open && free_to_turn) return false;
      if (!passage.open) continue;
      // A car cannot line up on the spot, so it enters no gap that its bounding disc would not.
      if (steers(s, row) && passage.clearance < min_of(cover, from.clearance - 1e-6)) return false;
      const bool roomy = passage.leeway >= (outlook.wary ? 1.9 : 1.0) * cover + ROOM && sense > 0;
      const real squeeze = max_of(2.0 - passage.clearance / cover, 0.0);
      const real scrape = roomy ? 0.0 : 0.02 / max_of(passage.clearance - half_width, LEAST_GAP);
      to.kind = roomy ? ROOMY : sense > 0 ? TIGHT : TIGHT_BACKWARD;
      to.passage = passage.leeway, to.penalty = passage.penalty;
      to.cost = from.cost + outlook.shyness * passage.penalty + detour +
                distance * (1.0 + 0.3 * squeeze + scrape + 0.3 * (sense < 0));
      if (!roomy || from.kind != ROOMY) to.cost += cover * (fabs(turn) + (fabs(turn) > LINED_UP));
      to.gap = from.gap < LEAST_GAP ? gap_at(to) : LEAST_GAP;
      // As it leaves a keep-out, it touches the fence.
      if (detour > 0 && in_keep_out(s, from.at)) to.gap = 0;
      return true;
    }
    return false;
  }

  FN real gap_at(const Pose& pose) const {
    if (!has_corners(s, row)) return LEAST_GAP;
    const real gap = near.gap_from(body_at(s, row, pose.at, pose.heading), cover, 3.0 * LEAST_GAP);
    return gap < 1.2 * SAFETY_GAP ? 0.0 : clamp(0.4 * gap, 1.1 * SAFETY_GAP, LEAST_GAP);
  }

  FN Pose pose_at(Vec p, i32 parent) const {
    Pose pose = {};
    pose.at = p, pose.parent = parent, pose.clearance = near.clearance_at(p, length(p - place));
    return pose;
  }

  // Opens the pose at p, straight from `parent` or by way of the point `via`. False if it cannot be
  // reached like that.
  NOINLINE_FN bool reach(i32 parent, const Vec* via, Vec p, int family) {
    const Pose& from = space.poses[parent];
    const Vec last = via ? *via : from.at;
    const real distance = length(p - last);
    if (count + 2 > capacity || distance < 1e-3 * cover) return false;
    effort -= near.count;
    Pose pose = pose_at(p, via ? count : parent);
    pose.key = key_of(p, (p - last) * (1.0 / distance), pose.clearance, family);
    i32& slot = slot_for(pose.key);
    const real to_beat = slot ? space.poses[slot - 1].cost - 2.0 * pitch : INF;
    if (from.cost + 1.3 * length(p - from.at) >= to_beat) return true;
    Pose between = via ? pose_at(*via, parent) : from;
    if ((via && !connect(from, between)) || !connect(between, pose)) return false;
    if (pose.cost >= to_beat) return true;
    if (via) space.poses[count++] = between;
    pose.estimate = pose.cost + (for_refuge ? 0.0 : GREED * (length(aim.point - p) + aim.beyond));
    space.poses[count] = pose, slot = count + 1;
    push(count++);
    return true;
  }

  enum Family {
    EDGING = -1,
    LATTICE,
    STRAIGHT,
    GATE,
    TURNING_PLACE,
    END,
    WAY_OUT,
    INCHING,
    VEERING
  };

  FN void try_lattice(i32 k, real step) {
    const Vec origin = space.poses[0].at, from = (place - origin) * (1.0 / step);
    for (int u = -1; u <= 1; ++u)
      for (int v = -1; v <= 1; ++v)
        if (u || v)
          reach(k, nullptr,
                origin + Vec{nearest_whole(from.x) + u, nearest_whole(from.y) + v} * step, LATTICE);
  }

  // Brings the middle of its body through a gate, or else its centre.
  NOINLINE_FN void try_gate(i32 k, Gate gate, bool for_body = true) {
    const Sweep body = body_at(s, row, {0, 0}, {1, 0});
    const real lopsided = for_body ? 0.5 * (body.extent({0, 1}) - body.extent({0, -1})) : 0.0;
    for (real sense = -1; sense < 2; sense += 2) {
      const Vec axis = left_of(gate.across) * sense,
                middle = gate.middle - left_of(axis) * lopsided;
      const real ahead = dot(middle - place, axis);
      if (ahead < -0.5 * pitch) continue;
      if (ahead < 0.5 * pitch)
        reach(k, nullptr, middle + axis * (ahead < 0 ? 1.5 : 1.0) * pitch, GATE);
      // It lines up where it has room to turn, or failing that where it is.
      const Vec end = ahead < 0.5 * pitch ? middle + axis * pitch : middle;
      const real backs[3] = {1.3 * cover + 2.0 * ROOM, cover + ROOM, ahead};
      bool lined_up = false;
      for (const real back : backs) {
        const Vec entry = middle - axis * back;
        if ((back > ahead + cover && back != ahead) || ahead > near.reach) continue;
        if ((lined_up =
                 reach(k, length(entry - place) < 1e-3 * cover ? nullptr : &entry, end, GATE)))
          break;
      }
      // With no room for that, it edges toward the line.
      const real aside = cross(axis, middle - place);
      for (real share = 0.5; !lined_up && ahead > cover && share > 0.1; share *= 0.5) {
        const int family = EDGING - exponent_of(1.0 + square((1.0 - share) * aside / LEAST_GAP));
        lined_up = reach(k, nullptr, place + rotate({1.5 * pitch, share * aside}, axis), family);
      }
    }
  }

  // A disc that is wedged in may have only a narrow fan of directions left.
  NOINLINE_FN void try_ways_out(i32 k) {
    if (space.poses[k].clearance > cover + ROOM) return;
    const Vec out = near.way_out(place, cover + ROOM);
    if (!reach(k, nullptr, place + out * (2.0 * pitch), WAY_OUT))
      reach(k, nullptr, place + out * (0.3 * pitch), WAY_OUT);
    for (int n = 0; n < 48; ++n)
      reach(k, nullptr, place + direction((n + 0.5) * (PI / 24)) * (2.0 * pitch), WAY_OUT);
  }

  // A footprint that is hemmed in goes on or back, and veers as much as it can to get clear.
  NOINLINE_FN void try_straight(i32 k) {
    const Pose& pose = space.poses[k];
    const real spare = max_of(pose.clearance - half_width, SAFETY_GAP);
    for (real sense = -1; sense < 2; sense += 2) {
      const Vec step = pose.heading * (sense * pitch);
      if (k == 0 || spare < 2.0 * ROOM) {
        // Each veer gives room for a sharper one, so those with different gaps are kept apart.
        const int family = VEERING + exponent_of(square(spare / SAFETY_GAP));
        const real side =
            cross(step, near.pushed_out(place + step, half_width + 2.0 * ROOM) - place);
        bool veers = false;
        for (real angle = 0.3; fabs(side) > 1e-3 * pitch && angle > 3e-4 && !veers; angle *= 0.6)
          veers =
              reach(k, nullptr, place + rotate(step, direction(side < 0 ? -angle : angle)), family);
        if (veers && pose.gap < LEAST_GAP) continue;
      }
      if (!reach(k, nullptr, place + step, STRAIGHT) && k == 0 &&
          !reach(k, nullptr, place + step * 0.5, STRAIGHT))
        reach(k, nullptr, place + step * 0.25, WAY_OUT);
    }
  }

  // Small turns and short moves, by which a footprint can work its way round a tight corner.
  NOINLINE_FN void try_inching(i32 k) {
    const Pose& pose = space.poses[k];
    const bool free = can_turn_freely(pose.clearance);
    for (int n = free ? 0 : -1; n <= (free ? 31 : 1); ++n) {
      const Vec step = rotate(pose.heading, direction(n * INCHING_TURN)) * (0.2 * pitch);
      reach(k, nullptr, place + step, INCHING), reach(k, nullptr, place - step, INCHING);
    }
  }

  // The place with the most room, on the line of its heading and then near it.
  NOINLINE_FN void try_turning_place(i32 k) {
    if (k == 0) {
      Vec best = place;
      real most = space.poses[k].clearance;
      for (int n = -16; n <= 16; ++n) {
        const Vec spot = place + space.poses[k].heading * (pitch * n / 16);
        const real clearance = near.clearance_at(spot, length(spot - place));
        if (clearance > most) most = clearance, best = spot;
      }
      reach(k, nullptr, best, TURNING_PLACE);
    }
    const Vec ahead =
        place + space.poses[k].heading * (space.poses[k].kind == TIGHT_BACKWARD ? -pitch : pitch);
    for (real room = 1.5 * ROOM; room > LEAST_GAP; room *= 0.3) {
      const Vec spot = near.pushed_out(ahead, cover + room);
      if (length(spot - ahead) <= pitch &&
          can_turn_freely(near.clearance_at(spot, length(spot - place))) &&
          reach(k, nullptr, spot, TURNING_PLACE))
        return;
    }
  }

  FN void try_goal(i32 k) {
    const real distance = length(goal - place), slack = 0.8 * s.model.goal_tolerance[row];
    const Vec heading = space.poses[k].heading,
              abreast = place + heading * dot(goal - place, heading);
    if (reach(k, nullptr, goal, END)) return;
    if (length(abreast - goal) < slack && reach(k, nullptr, abreast, END)) return;
    for (real share = 0.3; share < 1; share += 0.3)
      if (distance > slack &&
          reach(k, nullptr, goal + (place - goal) * (share * slack / distance), END))
        return;
  }

  // A goal that has no room for a turn is approached along the wall beside it, like a gap.
  NOINLINE_FN void try_alongside(i32 k) {
    Vec nearest = {INF, 0};
    visit_barriers(s, row, goal, cover + LEAST_GAP, [&](i64, Vec way) {
      nearest = length2(way) < length2(nearest) ? way : nearest;
    });
    if (nearest.x == INF) return;
    const Vec across = unit_or(nearest, length(nearest), {1, 0});
    const real spare =
        min_of(0.5 * s.model.goal_tolerance[row], cover + LEAST_GAP - length(nearest));
    try_gate(k, {goal - across * spare, across, 0}, false);
  }

  // Gathers the obstacles for steps of this length. Returns a shorter one if they are too many.
  NOINLINE_FN real look_round(const Pose& pose, real step) {
    place = pose.at;
    for (real within = max_of(3.5 * step, 2.0 * pitch + 3.0 * cover + 3.0 * ROOM);; within *= 0.6) {
      near.gather(s, row, {place, place}, within, outlook);
      effort -= near.count;
      if (near.count < near.CAPACITY || within < cover) return step;
      step = max_of(0.5 * step, pitch);
    }
  }

  NOINLINE_FN void expand(i32 k) {
    const Pose& pose = space.poses[k];
    real step = pitch;
    while (2.0 * step <= pose.clearance - cover - ROOM && step < 16.0 * pitch) step *= 2;
    step = look_round(pose, step);
    if (!for_refuge && length(goal - place) < 2.0 * step + cover) try_goal(k);
    if (!for_refuge && has_corners(s, row) && length(goal - place) < 6.0 * cover) try_alongside(k);
    try_lattice(k, step);
    if (!has_corners(s, row) && (k == 0 || pose.clearance < cover + LEAST_GAP)) try_ways_out(k);
    if (pose.clearance > cover + ROOM + 2.0 * pitch) return;
    near.visit_gates(place, 2.0 * (half_width + LEAST_GAP), 2.0 * (cover + ROOM) + 1.5 * pitch,
                     [&](Gate gate) { try_gate(k, gate); });
    if (has_corners(s, row) && pose.clearance < cover + ROOM) try_straight(k), try_turning_place(k);
    // In a plain aisle there is nothing to be gained by that.
    if (has_corners(s, row) && outlook.inches && pose.clearance < cover + 2.0 * ROOM &&
        pose.clearance > half_width + 0.25 * (cover - half_width))
      try_inching(k);
  }

  FN bool is_refuge(const Pose& pose) const {
    return pose.penalty < Obstacles::STANDING_COST * 0.1 && pose.clearance >= half_width &&
           space.claims.distance_from(pose.at) > cover + 2.0 * s.margin;
  }

  struct Outcome {
    i32 pose;
    bool found;  // otherwise that pose is the nearest to the goal
  };

  // A path to the goal may end early, in a roomy place whose cost to go is below `far_enough`.
  NOINLINE_FN Outcome run(real far_enough) {
    Pose& start = space.poses[count++] = {};
    start.at = position(s.now, row), start.heading = direction(s.now.theta[row]);
    look_round(start, pitch);
    start.clearance = near.clearance_at(place, 0), start.gap = gap_at(start), start.parent = -1;
    slot_for(start.key = key_of(place, start.heading, start.clearance, LATTICE)) = 1;
    push(0);
    Outcome best = {0, false};
    for (real nearest = INF; open > 0 && count + 2 <= capacity && effort > 0;) {
      const i32 k = pop();
      const Pose& pose = space.poses[k];
      if (slot_for(pose.key) != k + 1) continue;
      if (for_refuge) {
        if (is_refuge(pose)) return {k, true};
      } else {
        if (length(goal - pose.at) <= 0.81 * s.model.goal_tolerance[row]) return {k, true};
        aim = aim_from(s, row, pose.at);
        const real left = length(aim.point - pose.at) + aim.beyond;
        if (left < far_enough && pose.clearance >= half_width + ROOM && pose.penalty == 0)
          return {k, true};
        if (left < nearest - 0.5 * pitch) nearest = left, best.pose = k;
      }
      expand(k);
    }
    return best;
  }
};
