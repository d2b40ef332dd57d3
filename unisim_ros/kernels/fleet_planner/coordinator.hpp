// One round of extending the robots' moves along their routes, with priority inheritance as in
// PIBT: a robot that finds another in its way lets that one go first. If that leads back to itself,
// or to a robot with nowhere to go, somebody makes way.
//
// Of two that meet, the one that loses less gives way. A robot that has long made no progress is
// urgent, and gives way only to one that has waited longer, so every robot gets its turn.
#pragma once
#include "fleet_planner/manoeuvres.hpp"
#include "fleet_planner/router.hpp"

namespace fleet {

class Coordinator {
 public:
  Coordinator(Schedule& schedule, Traffic& traffic, Search& search)
      : schedule_(schedule),
        traffic_(traffic),
        search_(search),
        router_(schedule, traffic, search),
        now_(schedule.now),
        turns_(schedule.robots.size()),
        budget_(i64(NODES_A_SECOND * schedule.period)),
        first_node_(search.expanded) {}

  void run() {
    List<Robot*> order;
    search_.crowding = crowding();
    for (Robot& r : schedule_.robots) {
      router_.retime(r);
      order.push_back(&r);
    }
    for (Robot& r : schedule_.robots) make_way_for_obstacles(r);
    const auto needy = std::stable_partition(order.begin(), order.end(), [&](const Robot* r) {
      return r->committed() < schedule_.horizon(*r);
    });
    std::sort(order.begin(), needy, [](const Robot* a, const Robot* b) { return a->outranks(*b); });
    for (Robot* r : order) extend(*r, nullptr, 0);
    improve_routes(order);
  }

 private:
  static constexpr int DEEPEST = 300;
  static constexpr real NODES_A_SECOND = 14000;
  static constexpr real REPAIR_EVERY = 2, ROUTE_EVERY = 8, WAIT_AT_ENTRANCE = 40;  // beats
  enum Stage { WAITING, EXTENDING, DONE };
  struct Turn {
    Stage stage = WAITING;
    std::optional<Lane> stopped_by;  // the body that cannot be moved, at the head of its queue
  };

  // From 0 to 1, by the share of the travelling robots that wait for another.
  real crowding() const {
    real waiting = 0, travelling = 5;
    for (const Robot& r : schedule_.robots)
      travelling += r.travels(), waiting += r.travels() && r.waits_for >= 0;
    return square(clamp((waiting / travelling - 0.5) / 0.2, 0.0, 1.0));
  }

  void extend(Robot& r, Robot* follower, int depth) {
    Turn& turn = turns_[r.number];
    if (turn.stage != WAITING || depth > DEEPEST) return;
    turn.stage = EXTENDING;
    r.waits_for = NOBODY;
    if (!r.held) consider_returning(r);
    // A robot that is slow or held up claims little floor, since others would have to wait for it.
    const bool queued = r.queues && r.committed() - r.granted > 0.3 * r.radius;
    const real wanted = r.held || queued
                            ? 0.0
                            : schedule_.horizon(r) * min_of(0.1 + 1.5 * r.speed / r.max_speed, 1.0);

    for (int tries = 0; tries < 64 && r.committed() < wanted; ++tries) {
      update_route(r);
      r.waits_for = NOBODY;
      if (r.route.empty() || !advance(r, follower, depth)) break;
    }
    if (r.waits_for == NOBODY || r.committed() > r.radius) r.unblocked_at = now_;
    if (!r.travels()) r.record_at = now_;
    turn.stage = DONE;
  }

  // A robot that was moved off its goal goes back, unless another has settled there.
  void consider_returning(Robot& r) {
    if (!r.has_goal || r.travels() || !r.moves.empty()) return;
    if (r.arrived ? now_ < r.retry_at || at_home(r) : same(r.at(), r.target())) return;
    bool taken = false;
    const Vec home = r.target();
    schedule_.visit_tails(r, Box(home, home), [&](const Robot& other) {
      taken |=
          r.arrived && !other.travels() && other.has_goal && at_home(other) &&
          distance(other.tail(), home) + 0.5 * r.tolerance < gap_between(r.radius, other.radius);
    });
    if (taken) r.retry_at = now_ + 5.0 * r.beat;
    else r.off_route = true, r.record = 1e12, r.record_at = now_;
  }

  static bool at_home(const Robot& r) {
    return same(r.tail(), r.target()) || distance(r.tail(), r.goal()) <= 0.9 * r.tolerance;
  }

  // Routes that are merely better are sought only while this round has searched few nodes.
  bool within_budget(real share) const {
    return real(search_.expanded - first_node_) < share * real(budget_);
  }

  void update_route(Robot& r) {
    if (r.off_route) return router_.repair(r);
    if (r.route.empty()) return;
    const real beat = r.beat, waited = now_ - r.unblocked_at;
    if (waited > 3.0 * beat && now_ - r.routed_at > max_of(3.0 * beat, 0.25 * waited) &&
        (stopped_for_good(r) || (!r.urgent(now_) && within_budget(1.5))))
      return router_.route(r);
    const bool may_choose = r.tail_node() < 0 || !r.graph->narrow[r.tail_node()];
    if (may_choose && now_ - r.repaired_at > REPAIR_EVERY * beat && !r.urgent(now_) &&
        within_budget(0.8)) {
      r.repaired_at = now_;
      if (router_.troubled(r)) router_.repair(r);
    }
  }

  bool stopped_for_good(Robot& r) {
    const Robot* other = schedule_.robot_in_way(r, next_leg(r));
    return schedule_.obstacle_in_way(r, next_leg(r)) || (other && other->held);
  }

  // A long leg is taken in parts.
  static Step next_step(const Robot& r) {
    const Step& step = r.ahead(0);
    const real pitch = r.graph->size.pitch();
    if (distance(r.tail(), step.p) <= 2.5 * pitch) return step;
    return {r.tail() + toward(r.tail(), step.p) * (1.5 * pitch), -1, step.slack};
  }
  static Segment next_leg(const Robot& r) { return {r.tail(), next_step(r).p}; }

  void take_step(Robot& r) {
    const Step step = next_step(r);
    const real left = r.ahead(0).left + distance(step.p, r.ahead(0).p);
    if (left < r.record - 0.1 * r.radius) {
      r.record = left, r.record_at = now_;
      if (now_ - r.failed_at > 20.0 * r.beat) r.failures = 0;
    }
    schedule_.commit(r, step);
    if (same(step.p, r.ahead(0).p)) traffic_.shorten(r, size_of(r.route) - 1);
  }

  // Tries for one more move. True if anything has changed, so that it is worth trying again.
  bool advance(Robot& r, Robot* follower, int depth) {
    const Segment leg = next_leg(r);
    if (const Obstacle* o = schedule_.obstacle_in_way(r, leg))
      return stop_at(r, {o->body, o->radius}, o->id);
    Robot* other = schedule_.robot_in_way(r, leg);
    const bool touches = other;
    if (!other && now_ - r.unblocked_at < WAIT_AT_ENTRANCE * r.beat) other = oncoming(r);
    if (!other) return r.waits_for == NOBODY && (take_step(r), true);
    r.waits_for = other->id;
    if (r.unresponsive()) return false;
    const Turn& theirs = turns_[other->number];
    if (theirs.stage == WAITING && depth < DEEPEST) return extend(*other, &r, depth + 1), true;
    const Lane body = {{other->tail(), other->tail()}, other->radius};
    if (other->held) return stop_at(r, body, other->id);
    if (theirs.stage == EXTENDING) {
      if (untangle(r, touches ? other : nullptr, follower)) return true;
      return !touches && (take_step(r), true);  // or two would each wait for the other to come
    }
    if (!touches) return false;
    if (!other->travels()) {
      if (!other->moves.empty() && (!other->arrived || other->committed() < other->radius))
        return false;
      return settle_beside(r, body) || clear_way(r);
    }
    if (theirs.stopped_by) {
      if (on_any(lanes_ahead(r), theirs.stopped_by->leg, theirs.stopped_by->radius))
        return turns_[r.number].stopped_by = theirs.stopped_by, false;
      return now_ - r.unblocked_at > 2.0 * r.beat && clear_way(r);
    }
    return r.urgent(now_) && r.outranks(*other) && other->waits_for != NOBODY && clear_way(r);
  }

  bool stop_at(Robot& r, Lane body, i64 id) {
    if (settle_beside(r, body)) return true;
    if (now_ - r.routed_at > 3.0 * r.beat && now_ - r.unblocked_at < 2.0 * schedule_.period)
      return router_.route(r), true;
    r.waits_for = id, turns_[r.number].stopped_by = body;
    return false;
  }

  // Ends the last leg short of a body, if that is still within the goal's tolerance.
  bool settle_beside(Robot& r, Lane body) {
    if (r.route.size() > 2) return false;
    const Segment leg = next_leg(r);
    const Vec way = toward(leg.a, leg.b);
    const real free = first_contact(leg.a, way, body.leg, gap_between(r.radius, body.radius));
    const Segment part = {leg.a, leg.a + way * min_of(free, distance(leg.a, leg.b))};
    if (distance(part.b, r.goal()) > 0.85 * r.tolerance || schedule_.robot_in_way(r, part) ||
        schedule_.obstacle_in_way(r, part))
      return false;
    schedule_.commit(r, {part.b, -1, r.ahead(0).slack});
    traffic_.shorten(r, 0);
    r.retry_at = now_ + 5.0 * r.beat;
    return true;
  }

  // Before a robot enters an aisle with no room to pass: the robot in there that is coming out. If
  // that is another driver's agent, it is named in `waits_for` instead.
  Robot* oncoming(Robot& r) {
    const Graph& graph = *r.graph;
    const auto is_narrow = [&](i32 node) { return node >= 0 && graph.narrow[node]; };
    // It had best wait a step before the entrance, where it need not be moved aside.
    const bool early = !is_narrow(r.ahead(0).node);
    if (!early && (r.tail_node() < 0 || is_narrow(r.tail_node()))) return nullptr;
    for (i32 k = early; k < size_of(r.route) && is_narrow(r.ahead(k).node); ++k) {
      const Segment leg = r.leg_ahead(k);
      const Vec way = toward(leg.a, leg.b);
      schedule_.visit_obstacles(r, Box(leg), [&](const Obstacle& o) {
        if (!o.stands && dot(o.velocity, way) < -0.7 * length(o.velocity) &&
            obstructs(o.body, leg, r.radius + o.radius))
          r.waits_for = o.id;
      });
      Robot* other = schedule_.robot_in_way(r, leg);
      if (!other) continue;
      if (other->route.empty() || other->off_route) return nullptr;
      for (i32 j = 0; early && j < min_of(size_of(other->route), k + 3); ++j)
        if (obstructs(r.tail(), other->leg_ahead(j), gap_between(r.radius, other->radius)))
          return nullptr;
      return dot(toward(other->tail(), other->ahead(0).p), way) < -0.5 ? other : nullptr;
    }
    return nullptr;
  }

  Manoeuvre manoeuvre_for(const Robot& winner) {
    const auto fixed = [this, &winner](const Robot& r) {
      return r.held || (r.urgent(now_) && r.outranks(winner) && !turns_[r.number].stopped_by);
    };
    Manoeuvre manoeuvre(schedule_, traffic_, search_, fixed, {next_leg(winner), winner.radius},
                        lanes_ahead(winner));
    manoeuvre.pin(winner);
    return manoeuvre;
  }

  // In a circle of robots that wait for each other, `r` either goes before the one `ahead` of it,
  // or lets the one `behind` it go.
  bool untangle(Robot& r, Robot* ahead, Robot* behind) {
    const auto loss = [&](Robot* winner, Robot* loser) {
      if (!winner || !loser || winner->route.empty() || winner->off_route ||
          now_ < winner->retry_at ||
          !obstructs(loser->tail(), next_leg(*winner), gap_between(winner->radius, loser->radius)))
        return -1.0;
      const real cost = manoeuvre_for(*winner).cost_of_leaving(*loser);
      return (cost + loser->beat) * (1.0 + 0.1 * real(loser->yields));
    };
    const real going = loss(&r, ahead), letting = loss(behind, &r);
    if (going < 0 && letting < 0) return false;
    const bool goes =
        letting < 0 ||
        (going >= 0 && (going < letting || (going == letting && r.outranks(*behind))));
    if (clear_way(goes ? r : *behind)) return true;
    return going >= 0 && letting >= 0 && clear_way(goes ? *behind : r);
  }

  // Moves the others out of the way of its next step, and takes it past where they were.
  bool clear_way(Robot& winner) {
    if (now_ < winner.retry_at || schedule_.obstacle_in_way(winner, next_leg(winner))) return false;
    const auto attempt = [&](bool orderly, auto how) {
      Manoeuvre manoeuvre = manoeuvre_for(winner);
      // Two that go back to their goals would push each other past them for ever.
      if (orderly && winner.arrived) manoeuvre.bar(winner.target(), 0);
      return how(manoeuvre);
    };
    const auto push = [&](Manoeuvre& m) { return m.push(winner, false); };
    if (!attempt(true, push) && !attempt(true, [&](Manoeuvre& m) { return m.swap(winner); }) &&
        !attempt(false, [&](Manoeuvre& m) { return m.push(winner, true); })) {
      winner.retry_at = now_ + 2.0 * winner.beat;
      // Others must not be bound for ever by one that cannot be helped.
      if (now_ - winner.record_at > 3.0 * PATIENCE * winner.beat) winner.record_at = now_;
      note_failure(winner);
      return false;
    }
    const List<Lane> vacated = note_evictions(&winner);
    do take_step(winner);
    while (!winner.route.empty() && on_any(vacated, {winner.tail(), winner.tail()}, 0) &&
           !schedule_.robot_in_way(winner, next_leg(winner)) &&
           !schedule_.obstacle_in_way(winner, next_leg(winner)));
    return true;
  }

  void count_failure(Robot& a, Robot& b) const {
    ++a.failures, ++b.failures;
    a.failed_at = b.failed_at = now_;
  }

  // Two that stand and cannot get past each other change to a finer graph, and then try their luck.
  void note_failure(Robot& r) {
    Robot* other = schedule_.robot_in_way(r, next_leg(r));
    if (!other || !r.moves.empty() || !other->moves.empty() || other->held ||
        turns_[other->number].stopped_by)
      return;
    count_failure(r, *other);
    const real chance = Random(0, 0, 0, 0, r.id, r.failures).uniform(0);
    if (r.graph->fine && r.failures > 3 && manoeuvre_for(r).shuffle(r, chance))
      note_evictions(nullptr);
  }

  // Updates the robots that the last manoeuvre has moved, and returns their new moves.
  List<Lane> note_evictions(Robot* winner) {
    List<Lane> vacated;
    List<i32> noted;
    for (const Schedule::Commitment& each : schedule_.journal()) {
      Robot& r = schedule_.robots[each.robot];
      if (&r == winner || each.moves_before == size_of(r.moves)) continue;
      vacated.push_back({r.leg(each.moves_before), r.radius});
      if (std::find(noted.begin(), noted.end(), r.number) != noted.end()) continue;
      noted.push_back(r.number);
      ++r.yields;
      // Two that take turns in pushing each other back get nowhere.
      if (winner && r.rival == winner->id + 1 && winner->rival == r.id + 1)
        count_failure(r, *winner);
      r.rival = winner ? winner->id + 1 : 0;
      r.off_route = r.has_goal && !r.arrived;
      if (r.off_route) continue;
      // It waits the longer before it goes back, the more often it has been in the way.
      traffic_.shorten(r, 0);
      const real chance = Random(0, 0, 0, 0, r.id, r.yields).uniform(0);
      r.retry_at = now_ + r.committed() / r.max_speed +
                   r.beat * (1.0 + chance) * 3.0 * real(min_of(r.yields, 10LL));
    }
    return vacated;
  }

  // A robot gets out of the way of a body that it holds up, or that will not stop for it.
  void make_way_for_obstacles(Robot& r) {
    if (schedule_.obstacles.empty() || r.held || r.unresponsive()) return;
    const Obstacle* found = nullptr;
    Lane lane = {};
    const bool stands = now_ - r.moved_at > r.beat || r.moves.empty();
    schedule_.visit_obstacles(
        r, Box(r.tail(), r.tail()).grown(4.0 * r.radius), [&](const Obstacle& o) {
          const real pace = length(o.preferred_velocity), gap = gap_between(r.radius, o.radius);
          if (pace < 0.05 || !stands) return;
          const bool held_up = dot(o.velocity, o.preferred_velocity) < 0.3 * pace * pace;
          const Vec p = o.body.a, way = o.preferred_velocity * (1.0 / pace);
          const Segment soon = {p, p + way * (o.blind ? gap + 3.0 * pace : gap)};
          if ((o.blind || held_up) && obstructs(r.at(), soon, gap))
            found = &o, lane = {{p, p + way * (8.0 * gap)}, o.radius};
        });
    if (!found) return;
    // It may be on its way already.
    if (!r.moves.empty() && r.waits_for == NOBODY) return;
    if (!r.moves.empty() && !on_any({lane}, {r.tail(), r.tail()}, r.radius) &&
        r.waits_for != found->id)
      return;
    schedule_.stop(r);
    const Vec p = lane.leg.a;
    const Lane next = {{p, p + (lane.leg.b - p) * 0.25}, lane.radius};
    Manoeuvre manoeuvre(schedule_, traffic_, search_, [](const Robot& other) { return other.held; },
                        next, {lane});
    manoeuvre.bar(p, found->radius);
    if (manoeuvre.evict(r, false) || manoeuvre.evict(r, true)) note_evictions(nullptr);
    r.moved_at = now_;
  }

  // Spends a fixed count of nodes on new routes, for those whose routes are oldest.
  void improve_routes(List<Robot*>& order) {
    if (!within_budget(1)) return;
    const auto fresh = std::remove_if(order.begin(), order.end(), [&](const Robot* r) {
      return r->route.size() < 4 || r->off_route || r->urgent(now_) ||
             now_ - r->routed_at < ROUTE_EVERY * r->beat;
    });
    std::sort(order.begin(), fresh, [](const Robot* a, const Robot* b) {
      return std::pair{a->routed_at, a->id} < std::pair{b->routed_at, b->id};
    });
    for (auto r = order.begin(); r != fresh && within_budget(1); ++r) router_.route(**r);
  }

  Schedule& schedule_;
  Traffic& traffic_;
  Search& search_;
  Router router_;
  const real now_;
  List<Turn> turns_;
  const i64 budget_, first_node_;
};

}  // namespace fleet
