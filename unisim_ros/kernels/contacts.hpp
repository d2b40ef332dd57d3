// Follows each pair that is in or near contact from step to step, and reports what changes.
#pragma once
#include "response.hpp"

constexpr real RELEASE = 1e-3;  // m beyond their skin at which blocked shapes have parted
constexpr real STILL = 1e-8;    // a gap that falls by less in a step, m, may do so by rounding

// An entry of the table of encounters is a + 1, b, then four bits of Marks. 0 is an empty place.
FN u64 key_of(i64 a, i64 b) { return u64(a + 1) << (ID_BITS + 4) | u64(b) << 4; }
FN i64 place_of(const Sim& s, u64 key) { return i64(key * 0x9E3779B97F4A7C15ULL >> 30) & (s.encounter_room - 1); }

FN i64 marks_of(const Sim& s, u64 key) {
  for (i64 at = place_of(s, key);; at = (at + 1) & (s.encounter_room - 1)) {
    const u64 entry = s.encounters[at];
    if (entry == 0 || (entry ^ key) < 16) return i64(entry & 15);
  }
}

FN void keep(const Sim& s, u64* table, u64 entry) {
  i64 at = place_of(s, entry & ~15ULL);
  while (atomic_swap_if(&table[at], 0, entry) != 0) at = (at + 1) & (s.encounter_room - 1);
}

// The entries that stay open, gathered so that threads seldom meet at the count.
struct StillOpen {
  u64 entries[BLOCK];
  int count = 0;
  FN void add(const Sim& s, u64 entry) {
    if (entry == 0) return;
    if (count == BLOCK) hand_in(s), count = 0;
    entries[count++] = entry;
  }
  FN void hand_in(const Sim& s) const {
    if (count == 0) return;
    if (atomic_add(&s.status->encounters, i64(count)) + count > s.max_encounters) return halt(s, ENCOUNTERS_FULL);
    for (int k = 0; k < count; ++k) keep(s, s.next_encounters, entries[k]);
  }
};

// How one pair fared in this step.
struct Encounter {
  real first;  // when they first touched; INF: they did not
  real start;  // their gap as the step began
  real gap, when;
  bool touching_at_end;
};

struct Touch {
  Vec point, normal;
  real speed;  // of closing, per step
};

// Returns the pair's next entry, or 0.
// `describe(t)` gives the Touch at a time of the step. It is called only for an event.
template <class Describe>
FN u64 follow(const Sim& s, i64 a, i64 b, bool watched, const Encounter& met, Describe describe) {
  if (met.first > 1 && !(met.gap < s.near_miss) && !met.touching_at_end && met.gap > BUMPING_GAP) return 0;
  const u64 key = key_of(a, b);
  i64 marks = marks_of(s, key);
  if (met.first <= 1 && !has(marks, TOUCHING)) {
    const Touch touch = describe(met.first);
    emit(s, COLLISION, a, b, met.first, touch.point, touch.speed / s.dt + 0.0, touch.normal);
    if (watched && s.halt_on_collision) shared_store(&s.status->collided, 1LL);
    marks = 1 << TOUCHING | 1 << SPENT;
  }
  if (has(marks, TOUCHING) && !met.touching_at_end) {
    emit(s, CONTACT_END, a, b, 1.0, describe(1.0).point, 0.0);
    marks &= ~(1 << TOUCHING);
  }
  const bool near = met.gap < s.near_miss;
  if (near && !has(marks, SPENT)) {
    if (met.gap < met.start - STILL) marks |= 1 << APPROACHED;
    if (met.when < 1 && has(marks, APPROACHED) && met.gap > 0) {
      emit(s, NEAR_MISS, a, b, met.when, describe(met.when).point, met.gap);
      marks = 1 << SPENT;
    }
  }
  return marks != 0 && (near || has(marks, TOUCHING)) ? key | u64(marks) : 0;
}

// For any two movers. `end` is their gap at the end of the step.
RARE_FN Encounter encounter_of(const Sim& s, const Mover& a, const Mover& b, bool blocking, real end) {
  const real start = gap_at(a, b, 0).size;
  if (blocking) {
    const real touch = skin_of(b).touch;
    const Approach found = approach(a, b, touch, s.near_miss);
    const bool bumping = found.gap <= touch && found.when > 0 && end <= 0.5 * BUMPING_GAP;
    return {found.first, start, found.gap, found.when, end <= touch + RELEASE || bumping};
  }
  if (s.continuous) {
    const Approach found = approach(a, b, 0.0, s.near_miss);
    return {end <= 0 ? least(found.first, 1.0) : found.first, start, found.gap, found.when, end <= 0};
  }
  return {start <= 0 ? 0.0 : end <= 0 ? 1.0 : INF, start, least(start, end), end < start ? 1.0 : 0.0, end <= 0};
}

RARE_FN Touch touch_of(const Mover& a, const Mover& b, real t) {
  const Gap gap = gap_at(a, b, t);
  const real level = dot(a.velocity_of(gap.point, t) - b.velocity_of(gap.point, t), gap.normal);
  return {gap.point, gap.normal, level + (a.climb(t) - b.climb(t)) * gap.up};
}

// A pair whose gap stays above this has no event, and no encounter to keep open.
FN real uneventful_gap(const Sim& s) { return most(s.near_miss, BUMPING_GAP); }

// Where heights count, so does the difference in z.
FN real separation2_of(Vec apart, const Mover& a, const Mover& b, real t) {
  return layered(a, b) ? length2(apart) + square(b.z_at(t) - a.z_at(t)) : length2(apart);
}

struct Closest {
  real separation2, clearance;
  FN void add(real apart2, real gap) { separation2 = least(separation2, apart2), clearance = least(clearance, gap); }
  FN void hand_in(const Sim& s) const {
    if (separation2 == INF) return;
    atomic_min(&s.status->next_min_separation, sqrt(separation2));
    atomic_min(&s.status->next_min_clearance, clearance);
  }
};

// Empties the next table of encounters, and in the same launch the index if that is stale.
struct clear_tables {
  static constexpr int COST = 0;
  static FN i64 count(const Sim& s, i64) { return while_running(s, most(s.encounter_room, while_stale(s, s.runs))); }
  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    u64* table = s.next_encounters;
    for (i64 i = begin, last = least(end, s.encounter_room); i < last; ++i) table[i] = 0;
    for (i64 run = begin, last = least(end, while_stale(s, s.runs)); run < last; ++run) clear_run(s, run);
  }
};

// Fills the empty table of encounters from Transfer::packed.
struct load_encounters : OneByOne<load_encounters> {
  static constexpr int COST = 10;
  static FN i64 count(const Sim& s, i64) { return s.transfer.count; }
  static FN void one(const Sim& s, i64, i64 i) { keep(s, s.encounters, s.transfer.packed[i]); }
};

struct meet_agents {
  static constexpr int COST = 8;
  static FN i64 count(const Sim& s, i64) { return while_running(s, pair_work(s)); }

  static FN bool watched(const Sim& s, i64 a, i64 b) {
    return s.halt_on_collision && !has(s.model.traits[a] & s.model.traits[b], UNWATCHED);
  }

  // Two discs on straight paths. Touching is decided in the squared form, from the very positions.
  static FN u64 meet_discs(const Sim& s, i64 a, i64 b, Closest& closest) {
    const real radius = s.model.radius[a] + s.model.radius[b];
    const Vec start = position(s.now, b) - position(s.now, a), end = position(s.next, b) - position(s.next, a);
    const real start2 = length2(start), end2 = length2(end), end_gap = sqrt(end2) - radius;
    const bool touching = end2 <= radius * radius;
    closest.add(end2, end_gap);
    Encounter met = {INF, 0, 0, end2 < start2 ? 1.0 : 0.0, touching};
    if (s.continuous) {
      const Approach found = approach_disc(start, end - start, radius, 0.0);
      met = {found.first, 0, found.gap, found.when, touching};
    } else {
      met.gap = sqrt(least(start2, end2)) - radius;
      if (start2 <= radius * radius) met.first = 0;
    }
    if (touching) met.first = least(met.first, 1.0);
    if (met.first > 1 && !(met.gap < s.near_miss)) return 0;
    met.start = sqrt(start2) - radius;
    return follow(s, s.model.id[a], s.model.id[b], watched(s, a, b), met, [&](real t) {
      const Vec from = position(s.now, a), centre = from + (position(s.next, a) - from) * t;
      const Gap gap = gap_of_discs(centre, s.model.radius[a], start + (end - start) * t, s.model.radius[b]);
      return Touch{gap.point, gap.normal, dot(start - end, gap.normal)};
    });
  }

  static FN Mover mover_of(const Sim& s, i64 row) {
    if (s.any_path) return agent_mover(s, row);
    Mover mover = straight_mover(s, s.now, row, position(s.next, row) - position(s.now, row));
    mover.rise = rise_of(s, row);
    return mover;
  }

  static RARE_FN u64 meet_movers(const Sim& s, i64 a, i64 b, Closest& closest) {
    const Mover first = mover_of(s, a), second = mover_of(s, b);
    const real bound = gap_bound(first, second, most(uneventful_gap(s), s.status->min_clearance));
    const bool uneventful = bound > uneventful_gap(s);
    const real end = uneventful && bound > s.status->min_clearance ? INF : gap_at(first, second, 1).size;
    closest.add(separation2_of(position(s.next, b) - position(s.next, a), first, second, 1), end);
    if (uneventful) return 0;
    const Encounter met = encounter_of(s, first, second, s.response != PASS, end);
    const auto describe = [&](real t) { return touch_of(first, second, t); };
    return follow(s, s.model.id[a], s.model.id[b], watched(s, a, b), met, describe);
  }

  static FN bool plain(const Sim& s, i64 row) { return s.paths[row].revisions == 0 && s.model.corner_count[row] == 0; }

  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    Closest closest = {INF, INF};
    StillOpen open;
    const auto meet = [&](i64 a, i64 b) {
      const bool discs = !s.any_path || (s.response == PASS && plain(s, a) && plain(s, b));
      open.add(s, discs && !heights_count(s, a, b) ? meet_discs(s, a, b, closest) : meet_movers(s, a, b, closest));
    };
    visit_pairs(s, s.next, gap_of_interest(s), begin, end, meet, [&](i64 a, i64 b) {
      const i64 place = place_of(s, key_of(s.model.id[a], s.model.id[b]));
      prefetch(s.encounters + place), prefetch(s.next_encounters + place);
      const real* columns[] = {s.now.x, s.now.y, s.model.radius};
      for (const real* column : columns) prefetch(column + a), prefetch(column + b);
    });
    open.hand_in(s);
    closest.hand_in(s);
  }
};

// All walls count as one body, so an agent that slides round a corner stays in one contact.
struct meet_walls : OneByOne<meet_walls> {
  static constexpr int COST = 20;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void one(const Sim& s, i64, i64 i) {
    const bool blocking = s.wall_response != PASS;
    const real reach = s.scratch.sweep[i] + most(s.near_miss, blocking ? BUMPING_GAP : SKIN);
    const Mover mover = agent_mover(s, i);
    Encounter all = {INF, INF, INF, 0, false};
    i64 touched = -1, nearest = -1;
    visit_walls(s, mover.start, reach, [&](i64 k, Vec) {
      const Mover wall = wall_mover(s, k);
      if (stay_apart(mover, wall, uneventful_gap(s))) return;
      const Encounter met = encounter_of(s, mover, wall, blocking, gap_at(mover, wall, 1).size);
      if (met.first < all.first) all.first = met.first, touched = k;
      if (met.gap < all.gap) all.gap = met.gap, all.when = met.when, nearest = k;
      all.start = least(all.start, met.start);
      all.touching_at_end |= met.touching_at_end;
    });
    if (nearest < 0) return;
    StillOpen open;
    open.add(s, follow(s, WALL, s.model.id[i], !has(s.model.traits[i], UNWATCHED), all, [&](real t) {
      const Touch touch = touch_of(mover, wall_mover(s, t == all.first ? touched : nearest), t);
      return Touch{touch.point, -touch.normal, touch.speed};
    }));
    open.hand_in(s);
  }
};

// The least separation and clearance among the listed pairs as they stand, between steps.
struct measure_pairs : OneByOne<measure_pairs> {
  static constexpr int COST = 20;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.status->pairs); }
  static FN void one(const Sim& s, i64, i64 k) {
    const i64 one = s.pairs[2 * k], other = s.pairs[2 * k + 1];
    const bool ordered = s.model.id[one] < s.model.id[other];
    const Mover a = straight_mover(s, s.now, ordered ? one : other, {0, 0});
    const Mover b = straight_mover(s, s.now, ordered ? other : one, {0, 0});
    Closest{separation2_of(b.start - a.start, a, b, 0), gap_at(a, b, 0).size}.hand_in(s);
  }
};
