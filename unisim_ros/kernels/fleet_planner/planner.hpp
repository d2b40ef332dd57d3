// The planner of one world. In each round it reads the columns, notes how far the robots have come,
// extends their moves, and grants each a path.
#pragma once
#include "fleet_planner/coordinator.hpp"
#include "fleet_planner/graphs.hpp"
#include "maps/fleet_paths.hpp"

namespace fleet {

class Planner {
 public:
  Planner(const Sim& s, Graphs& graphs, Search& search, i64 world)
      : s_(s), graphs_(graphs), search_(search), world_(world), episode_(s.worlds.episode[world]) {}

  bool outlived() const { return s_.worlds.episode[world_] != episode_; }
  const List<Robot>& robots() const { return schedule_.robots; }

  // Plans once for this step of the episode, for the `period` seconds that follow.
  void plan(i64 step, real period) {
    if (step == planned_step_) return;
    planned_step_ = step;
    schedule_.now += period, schedule_.period = period;
    const bool changed = read_robots();
    if (schedule_.robots.empty()) return;
    if (choose_graphs() || changed) file_routes();
    List<Robot*> lost;
    for (Robot& r : schedule_.robots)
      if (!follow(r)) lost.push_back(&r);
    read_obstacles();
    schedule_.index();
    for (Robot* r : lost) restart(*r);
    for (Robot& r : schedule_.robots) read_goal(r);
    Coordinator(schedule_, traffic_, search_).run();
    schedule_.clear_journal();
    schedule_.grant();
    for (Robot& r : schedule_.robots) r.planned_step = step, r.planned_time = schedule_.now;
  }

  // Fills in the paths of this world's agents.
  void publish(FleetPath* paths) const {
    auto r = schedule_.robots.begin();
    for (i64 i = first_row(); i < first_row() + rows(); ++i) {
      FleetPath& path = paths[i];
      path.id = s_.model.id[i], path.points = path.barrier = 0, path.waits_for = NOBODY;
      while (r != schedule_.robots.end() && r->id < own_id(s_, path.id)) ++r;
      if (r != schedule_.robots.end() && r->id == own_id(s_, path.id)) describe(*r, i, path);
    }
  }

  // Takes over the robots of a snapshot, in the order of their ids.
  void restore(List<Robot> robots) {
    if (robots.empty()) return;
    planned_step_ = robots[0].planned_step, schedule_.now = robots[0].planned_time;
    schedule_.robots = std::move(robots);
    attach_graphs();
    for (Robot& r : schedule_.robots) {
      // Another release may build another graph.
      const auto checked = [&](i64 node, Vec p) {
        return node >= 0 && node < r.graph->count() && same(r.graph->points[node], p) ? node : -1;
      };
      r.at_node = checked(r.at_node, r.at());
      for (List<Step>* steps : {&r.moves, &r.route})
        for (Step& step : *steps) step.node = i32(checked(step.node, step.p));
    }
    file_routes();
  }

 private:
  static constexpr real FARTHEST = 2000;  // radii that the area reaches beyond what it began with

  i64 rows() const { return s_.agents / s_.worlds.count; }
  i64 first_row() const { return world_ * rows(); }

  bool takes_part(i64 i) const {
    return in_fleet(s_, i) && s_.model.max_speed[i] > 0 && s_.model.max_ang_vel[i] > 0;
  }

  // Brings the list of robots up to date with the columns. True if any has come or gone.
  bool read_robots() {
    List<Robot>& robots = schedule_.robots;
    rows_.clear();
    for (i64 i = first_row(); i < first_row() + rows(); ++i)
      if (takes_part(i)) rows_.push_back(i);
    const auto id_at = [&](i32 k) { return own_id(s_, s_.model.id[rows_[k]]); };
    bool changed = rows_.size() != robots.size();
    for (i32 k = 0; k < size_of(rows_) && !changed; ++k) changed = robots[k].id != id_at(k);
    if (changed) {
      List<Robot> old = std::exchange(robots, {});
      auto known = old.begin();
      for (i32 k = 0; k < size_of(rows_); ++k) {
        while (known != old.end() && known->id < id_at(k)) ++known;
        const bool stays = known != old.end() && known->id == id_at(k);
        robots.push_back(stays ? std::move(*known) : Robot{});
        if (!stays) robots.back().id = id_at(k), robots.back().world = world_;
      }
      if (std::none_of(robots.begin(), robots.end(), [](const Robot& r) { return r.graph; }))
        schedule_.now = schedule_.period;  // as in a planner that is restored without any
    }
    for (i32 k = 0; k < size_of(rows_); ++k) read(robots[k], rows_[k]), robots[k].number = k;
    return changed;
  }

  void read(Robot& r, i64 i) const {
    const Model& model = s_.model;
    r.position = position(s_.now, i), r.heading = direction(s_.now.theta[i]);
    r.speed = fabs(s_.now.v[i]);
    r.radius = model.radius[i];
    r.half_width = model.corner_count[i] ? half_width_about_centre(i) : r.radius;
    r.max_speed = min_of(model.max_speed[i], 1e6), r.max_ang_vel = model.max_ang_vel[i];
    r.max_accel = model.max_accel[i], r.max_ang_accel = model.max_ang_accel[i];
    r.beat = 2.0 * SPACING * r.radius / r.max_speed + 0.5 * r.max_speed / r.max_accel;
    r.tolerance = model.goal_tolerance[i];
    r.arrived = s_.commands.arrived_at[i] <= s_.status->age;
    r.held = is_held(s_, i);
  }

  real half_width_about_centre(i64 i) const {
    real most = 0.05 * s_.model.radius[i];
    for (i64 k = 0; k < s_.model.corner_count[i]; ++k)
      most = max_of(most, fabs(s_.corners[2 * (s_.model.first_corner[i] + k) + 1]));
    return min_of(most, s_.model.radius[i]);
  }

  void read_obstacles() {
    List<Obstacle>& obstacles = schedule_.obstacles;
    obstacles.clear();
    for (i64 i = first_row(); i < first_row() + rows(); ++i) {
      if (takes_part(i)) continue;
      const Vec p = position(s_.now, i);
      const Vec velocity = rotate({s_.now.v[i], s_.now.lateral[i]}, direction(s_.now.theta[i]));
      const bool blind =
          !follows_suggestions(s_.model.driver[i]) && !has(s_.model.traits[i], YIELDS);
      const Vec preferred = {s_.now.fleet.preferred_vx[i], s_.now.fleet.preferred_vy[i]};
      const bool stands = length(velocity) < 0.15 * min_of(s_.model.max_speed[i], 1.0) + TINY;
      obstacles.push_back({{p, p},
                           s_.model.radius[i],
                           own_id(s_, s_.model.id[i]),
                           velocity,
                           blind ? velocity : preferred,
                           stands,
                           blind});
    }
    for (i64 k = s_.walls.first_door; s_.any_zones && k < s_.walls.first_fence; ++k)
      if (const i64 door = k - s_.walls.first_door; door_closed(s_, world_, door))
        obstacles.push_back({wall_at(s_, k), 0, FIRST_DOOR - door, {0, 0}, {0, 0}, true, false});
    for (const Robot& r : schedule_.robots)
      if (r.unresponsive())
        obstacles.push_back(
            {{r.position, r.position}, r.radius, r.id, {0, 0}, {0, 0}, true, false});
  }

  // The area holds the walls, and all robots and goals with room to spare. It only ever grows.
  Box needed_area() const {
    Box area;
    real largest = 0;
    for (const Robot& r : schedule_.robots) {
      largest = max_of(largest, r.radius);
      if (r.graph) area = r.graph->area;
    }
    const Box known = !area.empty() ? area : graphs_.walls();
    const Box within = (known.empty() ? Box(robots()[0].position, robots()[0].position) : known)
                           .grown(FARTHEST * largest);
    Box used = graphs_.walls();
    for (const Robot& r : schedule_.robots) {
      const i64 i = rows_[r.number];
      for (const Vec p : {r.position, Vec{s_.commands.goal_x[i], s_.commands.goal_y[i]}})
        if (within.holds(p) && s_.map_area.width == 0) used.add(p);
    }
    if (used.empty() || (area.holds(used.low) && area.holds(used.high))) return area;
    const bool walled = graphs_.walls().holds(used.low) && graphs_.walls().holds(used.high);
    const real unit = 8.0 * largest;
    used = used.grown(walled ? unit : 2.0 * unit + 0.2 * length(used.size()));
    area.add(used.low), area.add(used.high);
    return area;
  }

  // Gives each robot a graph that it fits.
  bool choose_graphs() {
    const Box area = needed_area();
    const auto suits = [&](const Robot& r) {
      return r.graph && r.graph->size.covers({r.radius, r.half_width}) &&
             r.graph->fine == r.cramped() && same(r.graph->area.low, area.low) &&
             same(r.graph->area.high, area.high);
    };
    if (std::all_of(robots().begin(), robots().end(), suits)) return false;
    List<Size> own;
    for (const Robot& r : robots()) own.push_back({r.radius, r.half_width});
    const List<Size> shared = shared_sizes(own);
    for (Robot& r : schedule_.robots) {
      const Size size = shared[r.number];
      if (suits(r) && size.covers(r.graph->size)) continue;
      r.roadmap_radius = size.radius, r.roadmap_half_width = size.half_width;
      r.roadmap_fine = r.cramped();
      r.left = area.low.x, r.bottom = area.low.y, r.right = area.high.x, r.top = area.high.y;
      r.off_route = r.has_goal && (r.travels() || !r.arrived);
      r.route.clear(), r.at_node = -1;
      if (!r.graph || !r.graph->size.covers(size) || !size.covers(r.graph->size) ||
          !same(r.graph->area.low, area.low) || !same(r.graph->area.high, area.high))
        r.has_goal = r.off_route = false;  // so that its target is chosen again
      for (Step& move : r.moves) move.node = -1;
      if (!r.graph) r.at_x = r.at_y = -1e12;  // so that it starts afresh
    }
    return true;
  }

  // The sites of the traffic table are the nodes of the smallest robot's usual graph.
  void attach_graphs() {
    const auto graph_of = [&](const Robot& r, bool fine) {
      return graphs_.get({r.roadmap_radius, r.roadmap_half_width},
                         {{r.left, r.bottom}, {r.right, r.top}}, fine);
    };
    const auto smaller = [](const Robot& a, const Robot& b) {
      return a.roadmap_radius < b.roadmap_radius;
    };
    const auto base = graph_of(*std::min_element(robots().begin(), robots().end(), smaller), false);
    if (base != base_) sites_.clear();
    base_ = base;
    for (Robot& r : schedule_.robots) {
      const auto graph = graph_of(r, r.roadmap_fine);
      if (!sites_.count(graph)) sites_[graph] = sites_of(*graph, *base);
      r.graph = graph.get(), r.sites = &sites_[graph];
    }
  }

  // Fills the traffic table afresh.
  void file_routes() {
    attach_graphs();
    traffic_.clear(base_->count(), size_of(robots()));
    i32 number = 0;
    for (Robot& r : schedule_.robots) {
      r.number = number++;
      traffic_.enter(r, 0), traffic_.note_delay(r);
    }
  }

  // Notes how far along its moves a robot has come. False if it has left them, or has stalled.
  bool follow(Robot& r) {
    const real now = schedule_.now;
    real least = length2(r.position - r.at()), before = 0;
    i32 done = 0;
    Vec at = r.at();
    for (i32 k = 0; k < size_of(r.moves) && before < r.granted - TINY; ++k) {
      const Segment leg = r.leg(k);
      const Vec way = vector_to(leg, r.position);
      if (length2(way) <= least) least = length2(way), at = r.position + way, done = k;
      before += distance(leg.a, leg.b);
    }
    if (!same(at, r.at())) r.at_node = -1;
    if (done < size_of(r.moves) && distance(at, r.moves[done].p) <= 2.0 * PATH_END * r.radius)
      at = r.moves[done].p, r.at_node = r.moves[done].node, ++done;
    r.moves.erase(r.moves.begin(), r.moves.begin() + done);
    r.granted = max_of(r.granted - distance(r.at(), at), 0.0);
    r.at_x = at.x, r.at_y = at.y;

    const real off = distance(r.position, at);
    if (distance(r.position, {r.mark_x, r.mark_y}) > 0.2 * r.radius) {
      r.mark_x = r.position.x, r.mark_y = r.position.y, r.moved_at = now;
      if (r.stalls = r.unresponsive() ? -1 : 0; r.stalls) return r.stalls = 0, false;
    }
    if (r.moves.empty()) {
      r.moved_at = now;
      const bool misses = r.has_goal && !r.arrived && !r.travels() && off > TINY && !r.barrier;
      return off < 0.25 * r.radius && !misses;
    }
    const auto waited_for =
        std::lower_bound(robots().begin(), robots().end(), r.waits_for,
                         [](const Robot& each, i64 id) { return each.id < id; });
    const bool behind_robot = waited_for != robots().end() && waited_for->id == r.waits_for &&
                              !waited_for->unresponsive();
    if (r.queues && r.granted < 0.2 * r.radius) {
      if (behind_robot) r.moved_at = now;
      else if (now - r.moved_at > 2.0 * r.beat) return false;
    } else if (now - r.moved_at > stall_time(r) && !r.unresponsive()) {
      return ++r.stalls, false;
    }
    return off < r.radius && !(r.held && r.committed() > r.tolerance + r.braking_distance(r.speed));
  }

  // The seconds after which a robot has stalled, if it has not got on with its path.
  real stall_time(const Robot& r) const {
    const real creeping =
        0.4 * r.radius / max_of(speed_limit_at(s_, r.position, r.max_speed), 1e-9);
    const real at_rest = creeping + 2.0 * schedule_.period + r.beat + 0.5;
    const bool stirs = r.speed > 0.01 * r.max_speed || fabs(s_.now.omega[rows_[r.number]]) > 0.02;
    return at_rest +
           (stirs ? 4.0 / r.max_ang_vel + 6.0 / sqrt(r.max_ang_accel) + 2.0 * r.beat : 0.0);
  }

  // Plans a robot afresh from where it really is.
  void restart(Robot& r) {
    if (distance(r.position, r.at()) >= r.radius) r.has_goal = false, r.granted = 0;
    schedule_.stop(r);
    if (r.moves.empty()) {
      r.at_x = r.position.x, r.at_y = r.position.y, r.at_node = -1;
      schedule_.stop(r);
    }
    r.moved_at = schedule_.now;
    r.off_route = r.has_goal && (r.travels() || !r.arrived);
  }

  void read_goal(Robot& r) {
    const i64 i = rows_[r.number];
    const Vec goal = {s_.commands.goal_x[i], s_.commands.goal_y[i]};
    const bool has_goal = goal.x == goal.x;
    if (has_goal ? !r.has_goal || goal.x != r.goal_x || goal.y != r.goal_y
                 : r.has_goal || r.travels()) {
      traffic_.shorten(r, 0);
      r.off_route = r.has_goal = has_goal, r.barrier = NO_CAUSE,
      r.yields = r.failures = r.rival = 0;
      r.record = 1e12, r.record_at = r.unblocked_at = r.retry_at = schedule_.now;
      if (has_goal) r.goal_x = goal.x, r.goal_y = goal.y, Router::aim(r);
    }
    r.arrived |= r.barrier && !r.travels();
  }

  void describe(const Robot& r, i64 i, FleetPath& path) const {
    path.waits_for = r.waits_for, path.queues = r.queues, path.backward = r.backward;
    if (r.goal_x == s_.commands.goal_x[i] && r.goal_y == s_.commands.goal_y[i])
      path.barrier = r.barrier;
    path.x[0] = r.at_x, path.y[0] = r.at_y, path.slack[0] = 0;
    i64 last = 0;
    Vec next = {0, 0}, previous = {0, 0};
    real left = r.granted;
    for (i32 k = 0; k < size_of(r.moves); ++k) {
      const Segment leg = r.leg(k);
      const real size = distance(leg.a, leg.b), slack = r.moves[k].slack;
      next = toward(leg.a, leg.b);
      const bool straight = dot(next, previous) > 1 - 1e-9;
      if (left <= TINY || (!straight && last == PATH_POINTS - 1)) break;
      const bool merges = straight && (last == PATH_POINTS - 1 ||
                                       fabs(slack - path.slack[last]) < 0.05 * r.roadmap_radius);
      last += !merges;
      const Vec end = left < size ? leg.a + next * left : leg.b;
      path.x[last] = end.x, path.y[last] = end.y;
      path.slack[last] = merges ? min_of(slack, path.slack[last]) : slack;
      left -= size, previous = next;
      if (left >= -TINY) next = {0, 0};
    }
    if (length2(next) == 0 && !r.route.empty() && !r.off_route)
      next = toward(r.tail(), r.ahead(0).p);
    // In a straight it must not turn toward what comes next.
    if (r.graph->straight_at(point_of(path, last))) next = {0, 0};
    path.points = last + 1, path.next_x = next.x, path.next_y = next.y;
  }

  const Sim& s_;
  Graphs& graphs_;
  Search& search_;
  const i64 world_, episode_;
  i64 planned_step_ = -1;
  Schedule schedule_;
  Traffic traffic_;
  List<i64> rows_;  // of the robots in the columns
  std::shared_ptr<const Graph> base_;
  std::map<std::shared_ptr<const Graph>, List<i32>> sites_;
};

}  // namespace fleet
