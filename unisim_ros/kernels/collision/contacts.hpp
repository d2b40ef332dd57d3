// The narrow phase, and the events that come from it. An encounter is a pair that is in contact or
// within the near-miss distance. A hash table carries the open encounters from step to step, so
// that each collision, end of contact and near miss is reported once.
#pragma once
#include "collision/response.hpp"

// Blocked shapes have parted once they are this far beyond the contact offset, m.
constexpr real RELEASE_GAP = 1e-3;
// A gap that falls by less in a step, m, may do so by rounding.
constexpr real GAP_TOLERANCE = 1e-8;

// An entry of the table of encounters holds a + 1, then b, then four bits of EncounterFlag. An
// empty entry is 0.
FN u64 key_of(i64 a, i64 b) { return u64(a + 1) << (ID_BITS + 4) | u64(b) << 4; }
FN i64 place_of(const Sim& s, u64 key) {
  return i64(key * 0x9E3779B97F4A7C15ULL >> 30) & (s.encounter_capacity - 1);
}

FN i64 encounter_flags(const Sim& s, u64 key) {
  for (i64 at = place_of(s, key);; at = (at + 1) & (s.encounter_capacity - 1)) {
    const u64 entry = s.encounters[at];
    if (entry == 0 || (entry ^ key) < 16) return i64(entry & 15);
  }
}

FN void insert_encounter(const Sim& s, u64* table, u64 entry) {
  i64 at = place_of(s, entry & ~15ULL);
  while (atomic_swap_if(&table[at], 0, entry) != 0) at = (at + 1) & (s.encounter_capacity - 1);
}

// Buffers the entries that stay open, so that threads seldom contend for the shared count.
struct OpenEncounters {
  u64 entries[BLOCK];
  int count = 0;
  FN void add(const Sim& s, u64 entry) {
    if (entry == 0) return;
    if (count == BLOCK) commit(s), count = 0;
    entries[count++] = entry;
  }
  FN void commit(const Sim& s) const {
    if (count == 0) return;
    if (atomic_add(&s.status->encounters, i64(count)) + count > s.max_encounters)
      return halt(s, ENCOUNTERS_FULL);
    for (int k = 0; k < count; ++k) insert_encounter(s, s.next_encounters, entries[k]);
  }
};

// What the narrow phase found for one pair in this step.
struct Encounter {
  real first;  // when they first touched; INF: they did not
  real start;  // their gap as the step began
  real gap, when;
  bool touching_at_end;
};

struct ContactPoint {
  Vec point, normal;
  real speed;  // of closing, per step
};

// Emits the pair's events, and returns its next entry, or 0. `describe(t)` gives the ContactPoint
// at a time of the step, and is called only for an event.
template <class Describe>
FN u64 update_encounter(const Sim& s, i64 a, i64 b, bool watched, const Encounter& encounter,
                        Describe describe) {
  if (encounter.first > 1 && !(encounter.gap < s.near_miss) && !encounter.touching_at_end &&
      encounter.gap > CONTACT_HYSTERESIS)
    return 0;
  const u64 key = key_of(a, b);
  i64 flags = encounter_flags(s, key);
  if (encounter.first <= 1 && !has(flags, TOUCHING)) {
    const ContactPoint contact = describe(encounter.first);
    emit(s, COLLISION, a, b, encounter.first, contact.point, contact.speed / s.dt + 0.0,
         contact.normal);
    if (watched && s.halt_on_collision) shared_store(&s.status->collided, 1LL);
    flags = 1 << TOUCHING | 1 << REPORTED;
  }
  if (has(flags, TOUCHING) && !encounter.touching_at_end) {
    emit(s, CONTACT_END, a, b, 1.0, describe(1.0).point, 0.0);
    flags &= ~(1 << TOUCHING);
  }
  const bool near = encounter.gap < s.near_miss;
  if (near && !has(flags, REPORTED)) {
    if (encounter.gap < encounter.start - GAP_TOLERANCE) flags |= 1 << APPROACHED;
    if (encounter.when < 1 && has(flags, APPROACHED) && encounter.gap > 0) {
      emit(s, NEAR_MISS, a, b, encounter.when, describe(encounter.when).point, encounter.gap);
      flags = 1 << REPORTED;
    }
  }
  return flags != 0 && (near || has(flags, TOUCHING)) ? key | u64(flags) : 0;
}

// The narrow phase for any two shapes. `end` is their gap at the end of the step.
NOINLINE_FN Encounter encounter_of(const Sim& s, const SweptShape& a, const SweptShape& b,
                                   bool blocking, real end) {
  const real start = gap_at(a, b, 0).size;
  if (blocking) {
    const real touch = contact_gaps(b).touch;
    const Approach found = time_of_impact(a, b, touch, s.near_miss);
    const bool bumping = found.gap <= touch && found.when > 0 && end <= 0.5 * CONTACT_HYSTERESIS;
    return {found.first, start, found.gap, found.when, end <= touch + RELEASE_GAP || bumping};
  }
  if (s.continuous) {
    const Approach found = time_of_impact(a, b, 0.0, s.near_miss);
    return {end <= 0 ? min_of(found.first, 1.0) : found.first, start, found.gap, found.when,
            end <= 0};
  }
  return {start <= 0 ? 0.0
          : end <= 0 ? 1.0
                     : INF,
          start, min_of(start, end), end < start ? 1.0 : 0.0, end <= 0};
}

NOINLINE_FN ContactPoint contact_point_of(const SweptShape& a, const SweptShape& b, real t) {
  const Gap gap = gap_at(a, b, t);
  const real level = dot(a.velocity_of(gap.point, t) - b.velocity_of(gap.point, t), gap.normal);
  return {gap.point, gap.normal, level + (a.climb(t) - b.climb(t)) * gap.up};
}

// A pair whose gap stays above this has no event, and no encounter to keep open.
FN real uneventful_gap(const Sim& s) { return max_of(s.near_miss, CONTACT_HYSTERESIS); }

// Where heights count, so does the difference in z.
FN real separation2_of(Vec apart, const SweptShape& a, const SweptShape& b, real t) {
  return use_heights(a, b) ? length2(apart) + square(b.z_at(t) - a.z_at(t)) : length2(apart);
}

// The least squared distance between centres, and the least gap, among the pairs of one block.
struct Minima {
  real separation2, clearance;
  FN void add(real apart2, real gap) {
    separation2 = min_of(separation2, apart2), clearance = min_of(clearance, gap);
  }
  FN void commit(const Sim& s) const {
    if (separation2 == INF) return;
    atomic_min(&s.status->next_min_separation, sqrt(separation2));
    atomic_min(&s.status->next_min_clearance, clearance);
  }
};

// Empties the next table of encounters. The same launch empties the spatial hash if that is stale.
struct clear_tables {
  static constexpr int COST = 0;
  static FN i64 count(const Sim& s, i64) {
    return while_running(s, max_of(s.encounter_capacity, while_stale(s, s.runs)));
  }
  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    u64* table = s.next_encounters;
    for (i64 i = begin, last = min_of(end, s.encounter_capacity); i < last; ++i) table[i] = 0;
    for (i64 run = begin, last = min_of(end, while_stale(s, s.runs)); run < last; ++run)
      clear_run(s, run);
  }
};

// Fills the empty table of encounters from Transfer::packed.
struct load_encounters : PerElement<load_encounters> {
  static constexpr int COST = 10;
  static FN i64 count(const Sim& s, i64) { return s.transfer.count; }
  static FN void one(const Sim& s, i64, i64 i) {
    insert_encounter(s, s.encounters, s.transfer.packed[i]);
  }
};

// Runs the narrow phase on each candidate pair of agents.
struct detect_contacts {
  static constexpr int COST = 8;
  static FN i64 count(const Sim& s, i64) { return while_running(s, pair_work(s)); }

  static FN bool watched(const Sim& s, i64 a, i64 b) {
    return s.halt_on_collision && !has(s.model.traits[a] & s.model.traits[b], UNWATCHED);
  }

  static FN u64 report_discs(const Sim& s, i64 a, i64 b, Encounter encounter) {
    const real radius = s.model.radius[a] + s.model.radius[b];
    const Vec start = position(s.now, b) - position(s.now, a);
    const Vec end = position(s.next, b) - position(s.next, a);
    encounter.start = length(start) - radius;
    const auto describe = [&](real t) {
      const Vec from = position(s.now, a), centre = from + (position(s.next, a) - from) * t;
      const Gap gap =
          gap_of_discs(centre, s.model.radius[a], start + (end - start) * t, s.model.radius[b]);
      return ContactPoint{gap.point, gap.normal, dot(start - end, gap.normal)};
    };
    return update_encounter(s, s.model.id[a], s.model.id[b], watched(s, a, b), encounter, describe);
  }

  // Pairs of discs on straight paths, which wait until there are enough to be tested in vectors.
  struct Discs {
    static constexpr int CAPACITY = BLOCK > 1 ? 64 : 1;
    i32 a[CAPACITY], b[CAPACITY];
    int count = 0;

    FN void add(const Sim& s, i64 first, i64 second, Minima& minima, OpenEncounters& open) {
      a[count] = i32(first), b[count] = i32(second);
      if (++count == CAPACITY) test(s, minima, open);
    }

    FN void test(const Sim& s, Minima& minima, OpenEncounters& open) {
      if (count && s.continuous) test_as<true>(s, minima, open);
      else if (count) test_as<false>(s, minima, open);
      count = 0;
    }

    // Touching is decided on squared distances between the stored positions, so no root can round
    // it away.
    template <bool CONTINUOUS>
    FN void test_as(const Sim& s, Minima& minima, OpenEncounters& open) const {
      real x0[CAPACITY], y0[CAPACITY], x1[CAPACITY], y1[CAPACITY], radius[CAPACITY];
      const int padded = (count + LANES - 1) / LANES * LANES;
      for (int k = 0; k < padded; ++k) {
        const i32 i = a[min_of(k, count - 1)], j = b[min_of(k, count - 1)];
        x0[k] = s.now.x[j] - s.now.x[i], y0[k] = s.now.y[j] - s.now.y[i];
        x1[k] = s.next.x[j] - s.next.x[i], y1[k] = s.next.y[j] - s.next.y[i];
        radius[k] = s.model.radius[i] + s.model.radius[j];
      }
      real first[CAPACITY], gap[CAPACITY], when[CAPACITY], apart2[CAPACITY], end_gap[CAPACITY];
      const auto measure = [&](int k) {
        const Vec start = {x0[k], y0[k]}, end = {x1[k], y1[k]};
        const real size = radius[k], start2 = length2(start), end2 = length2(end);
        const Approach found =
            CONTINUOUS ? approach_disc(start, end - start, size, 0.0)
                       : Approach{start2 <= size * size ? 0.0 : INF, 0,
                                  sqrt(min_of(start2, end2)) - size, end2 < start2 ? 1.0 : 0.0};
        const real latest = end2 <= size * size ? 1.0 : INF;
        first[k] = min_of(found.first, latest), gap[k] = found.gap, when[k] = found.when;
        apart2[k] = end2, end_gap[k] = sqrt(end2) - size;
      };
      for (int from = 0; from < count; from += LANES) {
        VECTORISE
        for (int k = 0; k < LANES; ++k) measure(from + k);
      }
      u64 eventful = 0, lasting = 0;
      for (int k = 0; k < count; ++k) {
        minima.add(apart2[k], end_gap[k]);
        eventful |= u64((first[k] <= 1) | (gap[k] < s.near_miss)) << k;
        lasting |= u64((first[k] == 0) & (apart2[k] <= square(radius[k]))) << k;
      }
      // Most touch all through the step. Apart from the rest, their branches are easy to predict.
      for (u64 bits = CAPACITY > 1 ? lasting : 0; bits; bits &= bits - 1) {
        constexpr i64 KNOWN = 1 << TOUCHING | 1 << REPORTED;
        const u64 key = key_of(s.model.id[a[lowest_bit(bits)]], s.model.id[b[lowest_bit(bits)]]);
        if (encounter_flags(s, key) == KNOWN) open.add(s, key | KNOWN), eventful &= ~(bits & -bits);
      }
      for (; eventful; eventful &= eventful - 1) {
        const int k = CAPACITY > 1 ? lowest_bit(eventful) : 0;
        const bool touching = apart2[k] <= square(radius[k]);
        open.add(s, report_discs(s, a[k], b[k], {first[k], 0, gap[k], when[k], touching}));
      }
    }
  };

  static FN SweptShape shape_of(const Sim& s, i64 row) {
    if (s.any_path) return agent_shape(s, row);
    SweptShape shape = straight_shape(s, s.now, row, position(s.next, row) - position(s.now, row));
    shape.rise = rise_of(s, row);
    return shape;
  }

  static NOINLINE_FN u64 test_shapes(const Sim& s, i64 a, i64 b, Minima& minima) {
    const SweptShape first = shape_of(s, a), second = shape_of(s, b);
    const real bound = gap_bound(first, second, max_of(uneventful_gap(s), s.status->min_clearance));
    const bool uneventful = bound > uneventful_gap(s);
    const real end =
        uneventful && bound > s.status->min_clearance ? INF : gap_at(first, second, 1).size;
    minima.add(separation2_of(position(s.next, b) - position(s.next, a), first, second, 1), end);
    if (uneventful) return 0;
    const Encounter encounter = encounter_of(s, first, second, s.response != PASS, end);
    const auto describe = [&](real t) { return contact_point_of(first, second, t); };
    return update_encounter(s, s.model.id[a], s.model.id[b], watched(s, a, b), encounter, describe);
  }

  static FN bool plain(const Sim& s, i64 row) {
    return s.paths[row].revisions == 0 && s.model.corner_count[row] == 0;
  }

  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    Minima minima = {INF, INF};
    OpenEncounters open;
    Discs waiting;
    const auto test_pair = [&](i64 a, i64 b) {
      const bool discs = !s.any_path || (s.response == PASS && plain(s, a) && plain(s, b));
      if (discs && !heights_count(s, a, b)) waiting.add(s, a, b, minima, open);
      else open.add(s, test_shapes(s, a, b, minima));
    };
    visit_pairs(s, s.next, gap_of_interest(s), begin, end, test_pair, [&](i64 a, i64 b) {
      const i64 place = place_of(s, key_of(s.model.id[a], s.model.id[b]));
      prefetch(s.encounters + place), prefetch(s.next_encounters + place);
      const real* columns[] = {s.now.x, s.now.y, s.model.radius};
      for (const real* column : columns) prefetch(column + a), prefetch(column + b);
    });
    if (Discs::CAPACITY > 1) waiting.test(s, minima, open);
    open.commit(s);
    minima.commit(s);
  }
};

// All walls count as one body, so an agent that slides round a corner stays in one contact.
struct detect_wall_contacts : PerElement<detect_wall_contacts> {
  static constexpr int COST = 20;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.agents); }
  static FN void one(const Sim& s, i64, i64 i) {
    const bool blocking = s.wall_response != PASS;
    const real reach =
        s.scratch.sweep[i] + max_of(s.near_miss, blocking ? CONTACT_HYSTERESIS : CONTACT_OFFSET);
    const SweptShape shape = agent_shape(s, i);
    Encounter all = {INF, INF, INF, 0, false};
    i64 touched = -1, nearest = -1;
    visit_solids(s, i, shape.start, reach, [&](i64 k, Vec) {
      const SweptShape wall = wall_shape(s, k);
      if (stay_apart(shape, wall, uneventful_gap(s))) return;
      const Encounter encounter =
          encounter_of(s, shape, wall, blocking, gap_at(shape, wall, 1).size);
      if (encounter.first < all.first) all.first = encounter.first, touched = k;
      if (encounter.gap < all.gap) all.gap = encounter.gap, all.when = encounter.when, nearest = k;
      all.start = min_of(all.start, encounter.start);
      all.touching_at_end |= encounter.touching_at_end;
    });
    if (nearest < 0) return;
    const auto describe = [&](real t) {
      const ContactPoint contact =
          contact_point_of(shape, wall_shape(s, t == all.first ? touched : nearest), t);
      return ContactPoint{contact.point, -contact.normal, contact.speed};
    };
    OpenEncounters open;
    open.add(s, update_encounter(s, WALL, s.model.id[i], !has(s.model.traits[i], UNWATCHED), all,
                                 describe));
    open.commit(s);
  }
};

// The least separation and clearance among the listed pairs as they stand, between steps.
struct measure_pairs : PerElement<measure_pairs> {
  static constexpr int COST = 20;
  static FN i64 count(const Sim& s, i64) { return while_running(s, s.status->pairs); }
  static FN void one(const Sim& s, i64, i64 k) {
    const i64 one = s.pairs[2 * k], other = s.pairs[2 * k + 1];
    const bool ordered = s.model.id[one] < s.model.id[other];
    const SweptShape a = straight_shape(s, s.now, ordered ? one : other, {0, 0});
    const SweptShape b = straight_shape(s, s.now, ordered ? other : one, {0, 0});
    Minima{separation2_of(b.start - a.start, a, b, 0), gap_at(a, b, 0).size}.commit(s);
  }
};
