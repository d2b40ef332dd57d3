// The moves that the robots are committed to, and the order in which they may make them. This is an
// action dependency graph whose edges are found by geometry.
//
// A move is added only if it is clear of every other robot's tail, so the moves could be made one
// at a time in the order in which they were added. A robot may drive as far as it stays clear of
// what is left of all earlier moves. The earliest move waits for nothing, so no delay can cause a
// deadlock.
#pragma once
#include "fleet_planner/robot.hpp"

namespace fleet {

constexpr real FORESIGHT = 1.0;  // s of another body's way that a robot keeps out of

class Schedule {
 public:
  List<Robot> robots;  // in the order of their ids
  List<Obstacle> obstacles;
  real now = 0, period = 0;

  // The metres of moves that it needs to drive on without slowing.
  real horizon(const Robot& r) const {
    return r.radius + r.max_speed * (2.0 * period + 0.3) + r.braking_distance(r.max_speed);
  }

  // Call it whenever the lists of robots or obstacles have changed.
  void index() {
    cell_ = 0, next_order_ = 0;
    for (const Robot& r : robots) {
      cell_ += 4.0 * r.radius / real(robots.size());
      if (!r.moves.empty()) next_order_ = max_of(next_order_, r.moves.back().order + 1);
    }
    tails_.clear(cell_, 2 * size_of(robots));
    for (const Robot& r : robots) file_tail(r);
    obstacle_grid_.clear(cell_, 2 * size_of(obstacles));
    for (i32 k = 0; k < size_of(obstacles); ++k)
      obstacle_grid_.add(Box(way_of(obstacles[k])).grown(SPACING * obstacles[k].radius), k);
    moves_filed_ = false;
  }

  real cell() const { return cell_; }

  // These two visit, perhaps twice, at least those that `r` would be too near somewhere in the box.
  template <class Visit>
  void visit_tails(const Robot& r, const Box& box, Visit visit) {
    tails_.visit(box.grown(SPACING * r.radius), [&](i32 k) {
      if (k != r.number) visit(robots[k]);
    });
  }
  template <class Visit>
  void visit_obstacles(const Robot& r, const Box& box, Visit visit) const {
    obstacle_grid_.visit(box.grown(SPACING * r.radius), [&](i32 k) {
      if (obstacles[k].id != r.id) visit(obstacles[k]);
    });
  }

  // The robot whose tail is in the way of this leg, and nearest to its start.
  Robot* robot_in_way(const Robot& r, Segment leg) {
    Robot* found = nullptr;
    visit_tails(r, Box(leg), [&](Robot& other) {
      if (obstructs(other.tail(), leg, gap_between(r.radius, other.radius)) &&
          (!found || length2(other.tail() - leg.a) < length2(found->tail() - leg.a)))
        found = &other;
    });
    return found;
  }

  const Obstacle* obstacle_in_way(const Robot& r, Segment leg) const {
    const Obstacle* found = nullptr;
    visit_obstacles(r, Box(leg), [&](const Obstacle& o) {
      if (o.stands && obstructs(o.body, leg, gap_between(r.radius, o.radius))) found = &o;
    });
    return found;
  }

  // Nothing may be in its way.
  void commit(Robot& r, const Step& step) {
    journal_.push_back({r.number, size_of(r.moves)});
    if (same(r.tail(), step.p)) {
      if (r.moves.empty()) r.at_node = step.node;
      else r.moves.back().node = step.node;
      return;
    }
    r.moves.push_back({step.p, step.node, step.slack, next_order_++});
    file_tail(r);
    moves_filed_ = false;
  }

  // The journal lists the latest commitments, so that a manoeuvre that fails can take its own back.
  struct Commitment {
    i32 robot, moves_before;
  };
  const List<Commitment>& journal() const { return journal_; }
  void clear_journal() { journal_.clear(); }
  void roll_back(size_t kept) {
    for (; journal_.size() > kept; journal_.pop_back())
      robots[journal_.back().robot].moves.resize(journal_.back().moves_before);
  }

  // Takes back a robot's moves, but for what it needs to brake, and all that counted on them.
  void stop(Robot& r) {
    if (!moves_filed_) file_moves();
    List<Robot*> stopped = {&r};
    cut(r, 0);
    while (!stopped.empty()) {
      const Robot& standing = *stopped.back();
      stopped.pop_back();
      const Vec p = standing.tail();
      const i64 since = standing.moves.empty() ? -1 : standing.moves.back().order;
      visit_moves(standing, Box(p, p), [&](Robot& other, i32 k) {
        if (other.moves[k].order > since &&
            obstructs(p, other.leg(k), gap_between(standing.radius, other.radius)) && cut(other, k))
          stopped.push_back(&other);
      });
    }
  }

  // Sets how far each robot may drive, and whom it waits for if that is not far.
  void grant() {
    file_moves();
    for (Robot& r : robots) {
      r.granted = 0, r.queues = false;
      r.backward = must_reverse(r);
      const real wanted = horizon(r) + r.radius;
      for (i32 k = 0; k < size_of(r.moves) && r.granted < wanted && !r.queues; ++k) {
        const Segment leg = r.leg(k);
        if (k && dot(toward(leg.a, leg.b), toward(r.leg(k - 1).a, leg.a)) < SHARP_TURN) break;
        if (k && r.backward && r.moves[k].slack >= 0) break;  // it turns round there
        const auto [free, behind] = free_part(r, k);
        r.granted += free, r.queues = behind != NOBODY;
        if (r.queues) r.waits_for = behind;
      }
      if (r.granted > r.radius + r.braking_distance(r.speed)) r.waits_for = NOBODY;
    }
  }

 private:
  // Whether its next move leads backward, where it has no room to turn.
  static bool must_reverse(const Robot& r) {
    if (r.moves.empty() || r.moves[0].slack >= 0 || r.half_width == r.radius) return false;
    return dot(r.heading, r.moves[0].p - r.at()) < 0 &&
           (r.backward || !r.graph->can_turn(r.position));
  }

  static Segment way_of(const Obstacle& o) { return {o.body.a, o.body.b + o.velocity * FORESIGHT}; }

  void file_tail(const Robot& r) {
    if (!r.unresponsive()) tails_.add(Box(r.tail(), r.tail()).grown(SPACING * r.radius), r.number);
  }

  void file_moves() {
    filed_.clear();
    moves_.clear(cell_, 4 * size_of(robots));
    for (const Robot& r : robots)
      for (i32 k = 0; k < size_of(r.moves) && !r.unresponsive(); ++k) {
        const Box box = Box(r.leg(k)).grown(SPACING * r.radius);
        moves_.add(box, size_of(filed_));
        filed_.push_back({box, r.moves[k].order, r.number, k});
      }
    moves_filed_ = true;
  }

  template <class Visit>
  void visit_moves(const Robot& r, const Box& box, Visit visit, i64 before = NEVER) {
    const Box near = box.grown(SPACING * r.radius);
    moves_.visit(near, [&](i32 at) {
      const Filed& filed = filed_[at];
      if (filed.order < before && filed.robot != r.number && filed.box.meets(near) &&
          filed.move < size_of(robots[filed.robot].moves))
        visit(robots[filed.robot], filed.move);
    });
  }

  // Drops the moves from the kth on, as far as the robot can still brake. True if any is shorter.
  bool cut(Robot& r, i32 k) {
    const Vec tail = r.tail();
    const i32 count = size_of(r.moves);
    real braking = min_of(r.braking_distance(r.speed), r.granted);
    i32 kept = 0;
    for (; kept < count && (kept < k || braking > 0.01 * r.radius); ++kept) {
      const Segment leg = r.leg(kept);
      if (kept >= k && distance(leg.a, leg.b) > braking + TINY)
        r.moves[kept].p = leg.a + toward(leg.a, leg.b) * braking, r.moves[kept].node = -1;
      braking -= distance(leg.a, leg.b);
    }
    r.moves.resize(kept);
    file_tail(r);
    if (kept == count && same(tail, r.tail())) return false;
    r.off_route = r.has_goal && (r.travels() || !r.arrived);
    return true;
  }

  // The metres of its kth move that a robot can drive now, and the id of who ends them early.
  std::pair<real, i64> free_part(const Robot& r, i32 k) {
    const Segment leg = r.leg(k);
    const Vec way = toward(leg.a, leg.b);
    real free = distance(leg.a, leg.b);
    i64 behind = NOBODY;
    const auto keep_from = [&](Segment body, real radius, i64 id) {
      const real contact = first_contact(leg.a, way, body, gap_between(r.radius, radius) - TINY);
      if (contact < free) free = contact, behind = id;
    };
    visit_moves(
        r, Box(leg),
        [&](const Robot& other, i32 j) { keep_from(other.leg(j), other.radius, other.id); },
        r.moves[k].order);
    visit_obstacles(r, Box(leg), [&](const Obstacle& o) {
      const real gap = gap_between(r.radius, o.radius);
      // One that is in a body's way already does better to drive on.
      const bool in_way = distance2(way_of(o), r.at()) < square(0.9 * gap);
      const Segment body = in_way || o.stands ? o.body : way_of(o);
      if (obstructs(body, leg, gap)) keep_from(body, o.radius, o.id);
    });
    return {free, behind};
  }

  struct Filed {
    Box box;
    i64 order;
    i32 robot, move;
  };
  real cell_ = 1;
  i64 next_order_ = 0;
  BoxGrid tails_, moves_, obstacle_grid_;
  List<Filed> filed_;
  bool moves_filed_ = false;
  List<Commitment> journal_;
};

}  // namespace fleet
