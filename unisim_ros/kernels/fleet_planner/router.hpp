// Finds each robot's route by A*, with the costs of the traffic and of whatever stands in the way.
#pragma once
#include "fleet_planner/passages.hpp"
#include "fleet_planner/schedule.hpp"
#include "fleet_planner/search.hpp"
#include "fleet_planner/traffic.hpp"

namespace fleet {

class Router {
 public:
  Router(Schedule& schedule, Traffic& traffic, Search& search)
      : schedule_(schedule), traffic_(traffic), search_(search) {
    const real now = schedule.now;
    for (const Obstacle& o : schedule.obstacles)
      if (o.stands)
        standing_.push_back({o.body, o.radius, o.id, o.id <= FIRST_DOOR ? DOOR : BODY, false});
    for (const Robot& r : schedule.robots) {
      const bool waits = now - r.unblocked_at > 3.0 * r.beat;
      const bool parked = !r.travels() && r.moves.empty();
      if (r.held || waits || parked)
        standing_.push_back(
            {{r.tail(), r.tail()}, r.radius, r.id, r.held ? LOADING : PARKED, parked && !r.held});
      else if (r.waits_for != NOBODY && r.speed < 0.3 * r.max_speed)
        standing_.push_back({{r.at(), r.at()}, r.radius, r.id, QUEUEING, false});
    }
    grid_.clear(schedule.cell(), 4 * size_of(standing_));
    for (i32 k = 0; k < size_of(standing_); ++k) grid_.add(standing_[k].box, k);
  }

  // Sets the target for a goal: the nearest point to it that leaves room for the body.
  static void aim(Robot& r) {
    const Sim& s = r.graph->s;
    const real needed = r.graph->size.radius + 2.0 * WALL_GAP;
    const real wanted =
        min_of(needed + 0.1 * r.radius,
               max_of(needed, wall_distance(s, r.goal(), 2.0 * needed) + 0.5 * r.tolerance));
    Spot spot = {r.goal(), 0};
    // In a corner, it is pushed from each wall in turn.
    for (int round = 0; round < 8; ++round) {
      spot = pushed_from_walls(s, spot.p, wanted);
      if (spot.room >= needed - WALL_GAP || r.graph->straight_at(spot.p)) break;
      Vec nearest = {wanted, 0};
      visit_walls(s, spot.p, wanted, [&](i64, Vec way) {
        if (length2(way) < length2(nearest)) nearest = way;
      });
      spot.p = spot.p - toward({0, 0}, nearest) * (wanted - length(nearest));
    }
    if (const Segment* line = r.graph->straight_at(spot.p))
      spot.p = spot.p + vector_to(*line, spot.p);
    r.target_x = spot.p.x, r.target_y = spot.p.y;
    r.barrier = distance(spot.p, r.goal()) > r.tolerance + TINY ? IN_WALL : NO_CAUSE;
  }

  // A whole new route. If there is none, the target moves to the nearest place that it can reach.
  void route(Robot& r) {
    const Graph& graph = *r.graph;
    r.routed_at = r.repaired_at = schedule_.now, r.off_route = false;
    traffic_.shorten(r, 0);
    if (same(r.tail(), r.target())) return;
    const bool fits = graph.fits(r.target());
    const List<Edge> exits =
        fits ? graph.legs_at(r.target(), false, 1.6 * graph.pitch) : List<Edge>{};
    if (fits && drive_straight(r)) return;
    // A wider look leads out of a keep-out area.
    for (const real reach : {1.6, 4.0})
      if (const Edge* exit = search(r, exits, r.target(), NEVER, reach)) {
        const Search::Label& last = search_.label(exit->to);
        List<Step> steps = timed_steps(r, exit->to);
        if (exit->length > TINY)
          steps.push_back(
              {r.target(), -1, exit->slack, -1, ticks_after(r, last.time + drive_time(r, *exit))});
        return splice(r, steps, 0);
      }
    const Vec nearest = search_.point(nearest_);
    if (distance(nearest, r.goal()) > r.tolerance && !r.barrier)
      r.barrier = fits ? SHUT_OFF : in_keep_out(graph.s, r.goal()) ? KEPT_OUT : IN_WALL;
    r.target_x = nearest.x, r.target_y = nearest.y;
    splice(r, timed_steps(r, nearest_), 0);
  }

  // A new way from its tail to a node some way down its route.
  void repair(Robot& r) {
    const i32 kept = size_of(r.route) - WINDOW;
    if (kept < 3 || r.route[kept].node < 0) return route(r);
    const Step joint = r.route[kept];
    const List<Edge> exits = {r.graph->edge_along({joint.p, joint.p}, joint.node, 0)};
    if (joint.node == r.tail_node() || !search(r, exits, joint.p, 20 * WINDOW, 1.6))
      return r.off_route ? route(r) : void();
    r.repaired_at = schedule_.now, r.off_route = false;
    splice(r, timed_steps(r, joint.node), kept);
  }

  // Whether enough is in the way of its next steps for a repair to be worth trying.
  bool troubled(const Robot& r) {
    real cost = 0;
    for (i32 k = 0; k < min_of(size_of(r.route), WINDOW); ++k) {
      const Step& step = r.ahead(k);
      const Segment leg = r.leg_ahead(k);
      const real after = real(step.time + r.delay) / TICKS - schedule_.now;
      gather(r, Box(leg));
      cost += standing_cost(r, leg) +
              traffic_.cost(r, step.node, toward(leg.a, leg.b), schedule_.now, max_of(after, 0.0));
    }
    return cost > 2.0 * r.beat;
  }

  // Shifts the times of its route by how late it is.
  void retime(Robot& r) {
    if (r.route.empty()) return;
    r.delay = ticks_after(r, distance(r.tail(), r.ahead(0).p) / r.max_speed) - r.ahead(0).time;
    traffic_.note_delay(r);
  }

 private:
  static constexpr i32 WINDOW = 16;      // steps that a repair replaces
  static constexpr real LATENESS = 1.1;  // the time that a route takes, over that on an empty floor
  // The beats that it is worth to go round these.
  static constexpr real QUEUEING = 2, PARKED = 4, LOADING = 15, BODY = 30, DOOR = 1e4;
  struct Standing {
    Segment body;
    real radius;
    i64 id;
    real beats;
    bool parked;
    Box box = Box(body).grown(SPACING * radius);
  };

  real lead_time(const Robot& r) const { return r.committed() / r.max_speed; }
  i64 ticks_after(const Robot& r, real time) const {
    return Traffic::ticks(schedule_.now + lead_time(r) + LATENESS * time);
  }

  void gather(const Robot& r, const Box& box) {
    near_.clear();
    const Box near = box.grown(SPACING * r.radius);
    grid_.visit(near, [&](i32 k) {
      if (standing_[k].box.meets(near) && standing_[k].id != r.id &&
          std::find(near_.begin(), near_.end(), k) == near_.end())
        near_.push_back(k);
    });
  }

  // Of the bodies that `gather` has found. The longer it has waited, the farther it goes round.
  real standing_cost(const Robot& r, Segment leg) const {
    real cost = 0;
    for (const i32 k : near_) {
      const Standing& each = standing_[k];
      const real gap = gap_between(r.radius, each.radius);
      if (each.id >= 0 ? !obstructs(each.body.a, leg, gap) : !obstructs(each.body, leg, gap))
        continue;
      // It costs once, on the leg that comes near it.
      if (distance2(each.body, leg.a) < square(gap - TINY) && !same(leg.a, r.tail())) continue;
      // There is no way round a body on its target.
      if (each.id >= 0 && distance2(each.body, r.target()) < gap * gap) continue;
      const bool beside = each.id >= 0 && distance2(each.body, r.tail()) < square(4.0 * gap);
      const real evicts = each.parked && r.arrived ? 4.0 * real(r.yields) : 0.0;
      cost += each.beats * (1.0 + evicts) * r.beat +
              (beside ? 4.0 * (schedule_.now - r.unblocked_at) : 0.0);
    }
    return cost;
  }

  bool drive_straight(Robot& r) {
    const Segment leg = {r.tail(), r.target()};
    if (distance(leg.a, leg.b) > 1.6 * r.graph->pitch) return false;
    const real slack = r.graph->slack_along(leg);
    gather(r, Box(leg));
    if (!r.graph->allows(leg, slack) || standing_cost(r, leg) > 0) return false;
    splice(r, {{leg.b, -1, slack, -1, ticks_after(r, distance(leg.a, leg.b) / r.max_speed)}}, 0);
    return true;
  }

  // The best of the `exits`, each from its node to `end`, unless `limit` nodes are not enough.
  const Edge* search(const Robot& r, const List<Edge>& exits, Vec end, i64 limit, real reach) {
    const Graph& graph = *r.graph;
    const real now = schedule_.now, lead = lead_time(r);
    // The estimate knows no traffic. It counts the more the longer the way, which keeps searches
    // small.
    const real nodes = distance(r.tail(), end) / graph.pitch;
    const real weight = (limit == NEVER ? clamp(1.3 + 0.008 * nodes, 1.5, 2.6) : 1.3) / r.max_speed;
    const auto estimate = [&](i32 n) {
      return exits.empty() ? 0.0 : weight * graph.estimate(n, exits[0].to);
    };
    const Edge* best = nullptr;
    real least = INF, promise = 0, nearest = INF;
    nearest_ = Search::TAIL;
    search_.begin(r, reach);
    i32 n = Search::TAIL;
    do {
      const Vec p = search_.point(n);
      gather(r, search_.reach_of(n));
      search_.expand(
          n,
          [&](const Edge& e, real time) {
            return (near_.empty() ? 0.0 : standing_cost(r, {p, graph.points[e.to]})) +

                   traffic_.cost(r, e.to, e.way(), now, lead + LATENESS * time);
          },
          estimate);
      if (length2(p - end) < nearest - TINY && !in_keep_out(graph.s, p))
        nearest_ = n, nearest = length2(p - end);
      for (const Edge& exit : exits) {
        if (exit.to != (n == Search::TAIL ? r.tail_node() : n)) continue;
        const Search::Label& label = search_.label(n);
        gather(r, Box(p, end));
        const real cost = label.cost + drive_time(r, exit) + standing_cost(r, {p, end}) +
                          (exit.length > TINY ? turn_time(r, label.way, exit.way()) : 0.0) +
                          traffic_.cost(r, exit.length > r.radius ? exits[0].to : -1, exit.way(),
                                        now, lead + label.time);
        if (cost < least) least = cost, best = &exit;
      }
    } while (--limit > 0 && search_.next(n, promise) && promise < least);
    return best;
  }

  List<Step> timed_steps(const Robot& r, i32 node) const {
    if (node == r.tail_node()) return {};
    List<Step> steps = search_.steps_to(node);
    const i64 start = ticks_after(r, 0);
    for (Step& step : steps)
      step.time = start + Traffic::ticks(LATENESS * search_.label(step.node).time);
    return steps;
  }

  // Replaces all but so many of the route's last steps. The new ones end on the last that goes.
  void splice(Robot& r, const List<Step>& steps, i32 kept) {
    r.delay = kept ? steps.back().time - r.route[kept].time : 0;
    traffic_.shorten(r, kept);
    for (i32 k = size_of(steps) - 1; k >= 0; --k) {
      Step step = steps[k];
      step.time -= r.delay;
      if (!r.route.empty()) step.left = r.ahead(0).left + distance(step.p, r.ahead(0).p);
      r.route.push_back(step);
    }
    traffic_.enter(r, kept);
    traffic_.note_delay(r);
  }

  Schedule& schedule_;
  Traffic& traffic_;
  Search& search_;
  List<Standing> standing_;
  BoxGrid grid_;
  List<i32> near_;
  i32 nearest_ = Search::TAIL;  // to the end, of the nodes that the last search closed
};

}  // namespace fleet
