// The kernel that plans the paths which waypoints.hpp asks for: to the goal, or to a refuge.
#pragma once
#include "planning/smoothing.hpp"
#include "planning/waypoints.hpp"

// Plans for the agents in the queue.
struct plan_paths : PerElement<plan_paths> {
  static constexpr int COST = 200000;
  // How many poses a search may open.
  static constexpr int FOR_CROWD = 600, FOR_REFUGE = 1500, FOR_DETOUR = 3000,
                       FOR_GOAL = SearchSpace::POSES;
  static constexpr i64 ANY_RANK = NEVER;

  static FN i64 count(const Sim& s, i64) {
    return while_running(s, min_of(s.planning.workers, *s.planning.queued));
  }

  static FN void one(const Sim& s, i64, i64 worker) {
    SearchSpace& space = *(SearchSpace*)(s.planning.work + worker * SEARCH_WORDS);
    for (i64 k = worker; k < *s.planning.queued; k += s.planning.workers) {
      const i64 i = s.scratch.plan_queue[k], asked = s.scratch.plan_asked[i];
      s.scratch.plan_asked[i] = 0;
      Itinerary path = Itinerary::read(s.next, i);
      if (asked & MAKE_WAY) make_way(s, i, path, space);
      else plan(s, i, path, space, asked);
      path.commit(s, i);
    }
  }

  static FN void start_afresh(const Sim& s, i64 i) {
    s.next.waypoints.nearest[i] = 1e300, s.next.waypoints.stalls[i] = 0;
  }

  static NOINLINE_FN void plan(const Sim& s, i64 i, Itinerary& path, SearchSpace& space, i64 need) {
    const Vec p = position(s.now, i);
    const Aim aim = aim_from(s, i, p);
    const real left = length(aim.point - p) + aim.beyond, radius = s.model.radius[i];
    const bool nearer = left < path.lowest - radius;
    path.lowest = min_of(path.lowest, left);
    if (path.purpose != TO_GOAL) path.rank = rank_for(s, i, path.since - 1);
    path.purpose = TO_GOAL, path.legs = 0, path.failures += need == STALLED && !nearer;
    // Each kind of search is tried only if those before it find nothing.
    enum { ROUND_ALL, THROUGH_THOSE_THAT_YIELD, INCHING, AS_FAR_AS_THE_FIRST_BODY };
    const int last = need == CROWDED     ? ROUND_ALL
                     : has_corners(s, i) ? AS_FAR_AS_THE_FIRST_BODY
                                         : THROUGH_THOSE_THAT_YIELD;
    for (int kind = ROUND_ALL; kind <= last; ++kind) {
      Outlook outlook = {};
      outlook.bodies = kind != AS_FAR_AS_THE_FIRST_BODY;
      outlook.traffic = kind == ROUND_ALL && has_walls(s);
      outlook.shyness = kind == ROUND_ALL ? real(1 + min_of(path.failures, 4LL)) : 0.05;
      outlook.held_up = need == STALLED, outlook.inches = kind == INCHING;
      outlook.wary = need == STALLED && path.failures % 4 == 3, outlook.rank = ANY_RANK;
      const int poses = need == CROWDED ? FOR_CROWD : kind == ROUND_ALL ? FOR_DETOUR : FOR_GOAL;
      Search search(s, i, space, outlook, false, poses);
      const Search::Outcome outcome = search.run(path.lowest - HORIZON * radius);
      if (outcome.found || kind == AS_FAR_AS_THE_FIRST_BODY) {
        PathSmoother{search}.write(outcome.pose, path);
        path.failures += !outcome.found || (need == BLOCKED && kind == AS_FAR_AS_THE_FIRST_BODY);
        break;
      }
      // A search that has run out of poses would gain nothing from finer ones.
      kind += kind == THROUGH_THOSE_THAT_YIELD && search.open > 0;
      path.failures += need == BLOCKED && kind >= last;
    }
    if (path.legs > 0 || need != CROWDED) start_afresh(s, i);
    const real wait = need == CROWDED ? 10.0 : real(1 << min_of(path.failures, 5LL));
    path.plan_at = age_of(s, i) + steps_in(s, wait);
  }

  static FN void gather_claims(const Sim& s, i64 i, i64 rank, Claims& claims) {
    constexpr int MOST = Claims::CAPACITY / MAX_LEGS;
    i32 rows[MOST + 1];
    int count = 0;
    const i64* ranks = s.now.waypoints.rank;
    const auto outranks = [&](i64 a, i64 b) {
      return ranks[a] > ranks[b] || (ranks[a] == ranks[b] && s.model.id[a] < s.model.id[b]);
    };
    visit_claims(s, i, rank, [&](i64 j, const Itinerary&) {
      int at = count;
      for (; at > 0 && outranks(j, rows[at - 1]); --at) rows[at] = rows[at - 1];
      rows[at] = i32(j), count = min_of(count + 1, MOST);
    });
    claims.count = 0, claims.rank = 0;
    for (int n = 0; n < count; ++n) {
      const i64 j = rows[n];
      const Itinerary other = Itinerary::read(s.now, j);
      if (in_way_of(s, i, j, other, s.margin)) claims.rank = max_of(claims.rank, other.rank);
      for (i64 k = 0; k < other.legs; ++k) {
        PathLeg leg = other.leg_from(position(s.now, j), k);
        // Straight on beyond its end may be a dead end, which it would then close.
        if (k == other.legs - 1 && other.purpose == TO_GOAL && leg.kind != ROOMY)
          leg.to = leg.to + other.leg(k).along() * (CLAIM_RANGE * s.model.radius[j]);
        claims.list[claims.count++] = {
            {leg.from, leg.to}, s.model.radius[j], Capsule::HARD, {0, 0}, 0, 0};
      }
    }
  }

  static NOINLINE_FN void make_way(const Sim& s, i64 i, Itinerary& path, SearchSpace& space) {
    gather_claims(s, i, s.now.waypoints.rank[i], space.claims);
    if (space.claims.rank == 0) return;
    // With no way out but past those that outrank it, it goes first and they back off.
    for (int attempt = 0; attempt < 2; ++attempt) {
      Outlook outlook = {};
      outlook.bodies = outlook.held_up = true, outlook.shyness = 1;
      outlook.rank = attempt == 0 ? space.claims.rank : ANY_RANK;
      Search search(s, i, space, outlook, true, FOR_REFUGE);
      const Search::Outcome outcome = search.run(0);
      if (!outcome.found) continue;
      PathSmoother{search}.write(outcome.pose, path);
      path.purpose = path.legs > 0 ? TO_REFUGE : IN_REFUGE;
      path.rank = space.claims.rank + (attempt == 0 ? -1 : 2);
      path.failures = attempt == 0 ? min_of(path.failures, 1LL) : max_of(path.failures, 2LL);
      path.plan_at = age_of(s, i) + steps_in(s, 1);
      return start_afresh(s, i);
    }
  }
};
