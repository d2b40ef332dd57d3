// The traffic table: who means to pass each node, when, and which way. It gives the guidance costs
// that spread traffic and make aisles one-way. All sums are of integers, so the order in which
// routes were entered does not matter.
#pragma once
#include "fleet_planner/robot.hpp"

namespace fleet {

constexpr real TICKS = 16;  // of the table's clock in a second

class Traffic {
 public:
  static i64 ticks(real seconds) { return i64(min_of(seconds, 1e12) * TICKS); }

  void clear(i32 sites, i32 robots) { visits_.assign(sites, {}), delays_.assign(robots, 0); }
  void note_delay(const Robot& r) { delays_[r.number] = unsigned(r.delay); }

  // Enters the last steps of `r.route`, from this one on.
  void enter(const Robot& r, i32 first) {
    for (i32 k = first; k < size_of(r.route); ++k) {
      const Step& step = r.route[k];
      if (site_of(r, step.node) < 0) continue;
      const Vec out = k ? toward(step.p, r.route[k - 1].p) : Vec{0, 0};
      visits_[site_of(r, step.node)].push_back(
          {unsigned(step.time), r.number, k, short(out.x * UNIT), short(out.y * UNIT)});
    }
  }

  // Drops the next steps of its route, until so many are left.
  void shorten(Robot& r, i32 left) {
    for (; size_of(r.route) > left; r.route.pop_back()) {
      const i32 site = site_of(r, r.route.back().node);
      if (site < 0) continue;
      List<Visit>& visits = visits_[site];
      for (Visit& visit : visits)
        if (visit.robot == r.number && visit.step == size_of(r.route) - 1) {
          visit = visits.back();
          visits.pop_back();
          break;
        }
    }
  }

  i32 visits_to(const Robot& r, i32 node) const {
    return site_of(r, node) < 0 ? 0 : size_of(visits_[site_of(r, node)]);
  }

  // The seconds that others are likely to cost a robot that enters a node along `way`, `after`
  // seconds from now. The later that is, the wider the span of times in which they may meet.
  real cost(const Robot& r, i32 node, Vec way, real now, real after) const {
    const i32 site = site_of(r, node);
    if (site < 0 || visits_[site].empty()) return 0;
    const real beat = r.beat;
    const i32 span = i32(clamp((4.0 * beat + 0.15 * after) * TICKS, 1.0, 1e5));
    const unsigned time = unsigned(ticks(now + after));
    const i32 x = i32(way.x * UNIT), y = i32(way.y * UNIT);
    i64 head_on = 0, crossing = 0, any = 0, against = 0;
    for (const Visit& visit : visits_[site]) {
      if (visit.robot == r.number) continue;
      const i64 apart = i32(visit.time + delays_[visit.robot] - time);
      const i64 near = max_of(span - (apart < 0 ? -apart : apart), 0LL);
      const i32 along = x * visit.out_x + y * visit.out_y, opposed = max_of(-along, 0);
      head_on += near * opposed, against += opposed;
      crossing += near * (UNIT * UNIT - max_of(along, -along)), any += near;
    }
    const Weights& weights = r.graph->narrow[node] ? NARROW : WIDE;
    const real chance = beat * TICKS / (real(span) * span), unit = 1.0 / (UNIT * UNIT);
    const real meetings =
        unit * (weights.head_on * real(head_on) + weights.crossing * real(crossing)) +
        weights.any * real(any);
    return beat * (chance * meetings + unit * weights.against * real(against));
  }

 private:
  static constexpr i32 UNIT = 16;
  // Beats for each robot that is met in these ways, and for each that ever comes the other way.
  struct Weights {
    real head_on, crossing, any, against;
  };
  static constexpr Weights NARROW = {15, 2, 2, 2}, WIDE = {10, 2, 2, 0.4};
  struct Visit {
    unsigned time;  // which may wrap round
    i32 robot, step;
    short out_x, out_y;  // the way by which it leaves
  };

  static i32 site_of(const Robot& r, i32 node) { return node < 0 ? -1 : (*r.sites)[node]; }

  List<List<Visit>> visits_;
  List<unsigned> delays_;
};

}  // namespace fleet
