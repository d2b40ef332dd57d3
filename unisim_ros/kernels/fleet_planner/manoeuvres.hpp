// How robots make way, as in Push and Swap. One that is in the way goes to the nearest refuge, and
// pushes those in its own way to theirs. From a dead end, the robot that wants in backs out first.
// A manoeuvre is committed whole or not at all, so nobody can undo it halfway.
#pragma once
#include "fleet_planner/schedule.hpp"
#include "fleet_planner/search.hpp"
#include "fleet_planner/traffic.hpp"

namespace fleet {

// Floor that a body of this radius is going to drive over.
struct Lane {
  Segment leg;
  real radius;
};

inline bool on_any(const List<Lane>& lanes, Segment body, real radius) {
  const bool point = same(body.a, body.b);
  for (const Lane& lane : lanes)
    if ((point ? distance2(lane.leg, body.a) : distance2(lane.leg, body)) <
        square(gap_between(lane.radius, radius) - TINY))
      return true;
  return false;
}

inline List<Lane> lanes_ahead(const Robot& r) {
  List<Lane> lanes;
  for (i32 k = 0; k < min_of(size_of(r.route), 100); ++k)
    lanes.push_back({r.leg_ahead(k), r.radius});
  return lanes;
}

// One attempt to clear the way for a robot or for an obstacle. What it has committed is in the
// schedule's journal.
class Manoeuvre {
 public:
  // `fixed` says of each robot whether it must stay where it is. `next` must become clear, and the
  // `lanes` after it should.
  Manoeuvre(Schedule& schedule, const Traffic& traffic, Search& search,
            std::function<bool(const Robot&)> fixed, Lane next, List<Lane> lanes)
      : schedule_(schedule),
        traffic_(traffic),
        search_(search),
        fixed_(std::move(fixed)),
        reserved_{next},
        lanes_(std::move(lanes)),
        last_node_(search.expanded + MOST_NODES) {
    schedule.clear_journal();
  }

  // Nobody may pass this place.
  void bar(Vec p, real radius) { barred_.push_back({{p, p}, radius}); }
  void pin(const Robot& r) { pinned_.push_back(r.number); }

  // The seconds that it would take a robot to get off the lanes.
  real cost_of_leaving(Robot& r) { return can_move(r) ? refuge_for(r, INF).cost : INF; }

  // Moves a robot off the lanes or, if `anywhere`, at least off the next leg.
  bool evict(Robot& r, bool anywhere, int depth = 0) {
    for (int attempt = 0; attempt < 3 && can_move(r) && depth < DEEPEST; ++attempt) {
      const Refuge refuge = refuge_for(r, anywhere ? ON_LANE * r.beat : INF);
      if (refuge.cost == INF) break;
      if (walk(r, refuge.steps, depth)) return true;
    }
    if (depth) pin(r);  // so that the robot behind it tries another way
    return false;
  }

  // Clears the next leg of the robot that it is for.
  bool push(Robot& winner, bool anywhere) {
    const size_t before = schedule_.journal().size();
    pin(winner);
    while (Robot* other = schedule_.robot_in_way(winner, reserved_[0].leg))
      if (!evict(*other, anywhere)) return schedule_.roll_back(before), false;
    return true;
  }

  // The same out of a dead end: the winner backs past a junction, lets the others out, and returns.
  bool swap(Robot& winner) {
    const Lane next = reserved_[0];
    const List<Lane> lanes = lanes_;
    const Step home = {winner.tail(), winner.tail_node(), 0};
    for (const List<Step>& out : sidings(winner)) {
      List<Step> back;
      for (i32 k = size_of(out) - 1; k >= 0; --k) {
        back.push_back(k ? out[k - 1] : home);
        back.back().slack = out[k].slack;
      }
      reserved_ = {next}, lanes_ = lanes, pinned_.clear();
      if (walk(winner, out, 0) && let_out(winner, back, next)) return true;
      schedule_.roll_back(0);
    }
    return false;
  }

  // Where nothing else has helped: sends a robot to some place nearby, by a number from 0 to 1.
  bool shuffle(Robot& r, real chance) {
    lanes_.clear(), reserved_.clear(), pinned_.clear();
    const List<List<Step>> ways = sidings(r);
    return !ways.empty() && walk(r, ways[size_t(chance * real(ways.size()))], 0);
  }

 private:
  static constexpr i64 MOST_NODES = 20000;  // that its searches may expand together
  static constexpr int DEEPEST = 200, SIDINGS = 12;
  // The beats that it is worth to avoid pushing a robot, and to avoid stopping on the lanes.
  static constexpr real PUSH = 3, ON_LANE = 4;
  struct Refuge {
    List<Step> steps;
    real cost = INF;
  };

  bool spent() const { return search_.expanded > last_node_; }
  bool can_move(const Robot& r) const {
    return !fixed_(r) && std::find(pinned_.begin(), pinned_.end(), r.number) == pinned_.end();
  }

  // Offers a node's neighbours, at a price for each robot that would have to be pushed.
  void expand(const Robot& r, i32 n) {
    const Vec p = search_.point(n);
    near_.clear();
    schedule_.visit_tails(r, search_.reach_of(n), [&](const Robot& other) {
      if (std::find(near_.begin(), near_.end(), &other) == near_.end()) near_.push_back(&other);
    });
    const auto pushing = [&](const Edge& e, real) {
      const Segment leg = {p, search_.point(e.to)};
      real cost = schedule_.obstacle_in_way(r, leg) ? INF : 0.0;
      for (const Lane& place : barred_)
        if (obstructs(place.leg.a, leg, gap_between(r.radius, place.radius))) cost = INF;
      for (const Robot* other : near_)
        if (obstructs(other->tail(), leg, gap_between(r.radius, other->radius)))
          cost += can_move(*other) ? PUSH * r.beat : INF;
      return cost;
    };
    search_.expand(n, pushing, [](i32) { return 0.0; });
  }

  // The best place that is off everything reserved. One on the lanes costs `on_lane` more.
  Refuge refuge_for(const Robot& r, real on_lane) {
    const Graph& graph = *r.graph;
    i32 bound_for = -1;
    for (i32 k = max_of(size_of(r.route) - 12, 0); k < size_of(r.route) && bound_for < 0; ++k)
      bound_for = r.route[k].node;
    const real beat = r.beat;
    real here = INF, least = INF, cost;
    i32 best = Search::TAIL, n;
    search_.begin(r);
    for (const Edge& e : search_.edges(Search::TAIL))
      if (bound_for >= 0) here = min_of(here, e.length + graph.estimate(e.to, bound_for));
    expand(r, Search::TAIL);
    while (!spent() && search_.next(n, cost) && cost < least + 2.0 * beat) {
      expand(r, n);
      const Segment place = {graph.points[n], graph.points[n]};
      if (on_any(reserved_, place, r.radius)) continue;
      if (on_any(lanes_, place, r.radius)) cost += on_lane;
      // One that travels keeps toward its goal, and one that stays keeps out of the traffic.
      if (bound_for >= 0) cost += (graph.estimate(n, bound_for) - here) / r.max_speed;
      else cost += beat * (min_of(traffic_.visits_to(r, n), 6) + 3.0 * graph.narrow[n]);
      if (cost < least) least = cost, best = n;
    }
    return {search_.steps_to(best), max_of(least, 0.0)};
  }

  // Commits a robot to these steps, and evicts whoever is in their way.
  bool walk(Robot& r, const List<Step>& steps, int depth) {
    const size_t before = schedule_.journal().size(), reserved = reserved_.size();
    for (i32 k = size_of(steps) - 1; k >= 0; --k)
      reserved_.push_back({{k ? steps[k - 1].p : r.tail(), steps[k].p}, r.radius});
    pin(r);
    bool clear = true;
    for (i32 k = 0; k < size_of(steps) && clear; ++k) {
      const Segment leg = {r.tail(), steps[k].p};
      for (Robot* other; clear && (other = schedule_.robot_in_way(r, leg));)
        clear = evict(*other, true, depth + 1);
      if (clear) schedule_.commit(r, steps[k]), reserved_.pop_back();
    }
    reserved_.resize(reserved);
    pinned_.erase(std::find(pinned_.begin(), pinned_.end(), r.number));
    if (!clear) schedule_.roll_back(before);
    return clear;
  }

  // The ways to the nearest places behind a robot that lie just past a junction.
  List<List<Step>> sidings(const Robot& r) {
    List<List<Step>> found;
    const Graph& graph = *r.graph;
    real cost;
    search_.begin(r);
    expand(r, Search::TAIL);
    for (i32 n; !spent() && size_of(found) < SIDINGS && search_.next(n, cost);) {
      if (on_any(lanes_, {graph.points[n], graph.points[n]}, 0.5 * r.radius)) continue;
      const i32 parent = search_.label(n).parent, junction = parent < 0 ? r.tail_node() : parent;
      if (parent >= 0 && !graph.edge(n, parent)) continue;
      expand(r, n);
      const bool apart = std::none_of(found.begin(), found.end(), [&](const List<Step>& other) {
        return distance(other.back().p, graph.points[n]) < 0.8 * r.radius;
      });
      if (apart && (junction < 0 || !graph.narrow[junction])) found.push_back(search_.steps_to(n));
    }
    return found;
  }

  // With the winner in a siding, empties as much of the dead end as it can, and brings it `back`.
  bool let_out(Robot& winner, const List<Step>& back, Lane next) {
    List<Lane> way;
    for (i32 k = 0; k < size_of(back); ++k)
      way.push_back({{k ? back[k - 1].p : winner.tail(), back[k].p}, winner.radius});
    const size_t needed = way.size() + 1;
    way.push_back(next);
    reserved_ = way, pinned_ = {winner.number};
    way.insert(way.end(), lanes_.begin(), lanes_.end());
    for (size_t k = 0; k < way.size(); ++k)
      while (Robot* other = schedule_.robot_in_way(winner, way[k].leg)) {
        if (evict(*other, false) || (k < needed && winner.cramped() && evict(*other, true)))
          continue;
        if (k < needed) return false;
        k = way.size() - 1;
        break;
      }
    reserved_ = {next}, pinned_.clear();
    return walk(winner, back, 0) && !schedule_.robot_in_way(winner, next.leg);
  }

  Schedule& schedule_;
  const Traffic& traffic_;
  Search& search_;
  const std::function<bool(const Robot&)> fixed_;
  List<Lane> reserved_, lanes_, barred_;
  List<i32> pinned_;
  List<const Robot*> near_;
  const i64 last_node_;
};

}  // namespace fleet
