// The obstacles round one place of a search, and what they allow an agent to do there.
#pragma once
#include "planning/itinerary.hpp"

constexpr real LEAST_GAP = 0.012;  // m that a planned path leaves
constexpr real ROOM = 0.04;        // m round its covering disc, with which a body may turn at will

// A wall, a disc or one edge of a footprint: a segment with a radius.
struct Capsule {
  // A soft one stands still, but makes way if asked. A pliant one will do so by itself, and like a
  // moving one only adds to the cost of a path.
  enum Kind { HARD, SOFT, PLIANT, MOVING };
  Segment core;
  real radius;
  i64 kind;
  Vec velocity;
  real margin;    // that steering keeps from it
  real distance;  // from the place

  FN real distance_from(Vec p) const { return length(vector_to(core, p)) - radius; }
  FN bool is_within(real reach, Vec p) const {
    return length2(vector_to(core, p)) < square(reach + radius);
  }
  FN real distance_from(Segment way) const {
    const Vec along = way.b - way.a, side = core.b - core.a;
    const bool crosses = cross(along, core.a - way.a) * cross(along, core.b - way.a) < 0 &&
                         cross(side, way.a - core.a) * cross(side, way.b - core.a) < 0;
    const Vec shortest = shortest_vector(along, {core.a - way.a, core.b - way.a});
    return (crosses ? 0.0 : length(shortest)) - radius;
  }
};

// What a straight leg has in its way.
struct Passage {
  bool open;
  real clearance;  // of its centre line
  real leeway;     // the same, less the margins
  real penalty;    // m, for bodies that must make way or be passed
};

// The narrowest place between two obstacles.
struct Gate {
  Vec middle, across;
  real width;
};

// Which bodies a search heeds, and how.
struct Outlook {
  bool bodies;   // any at all
  bool traffic;  // those that move
  real shyness;  // the weight of its penalties for bodies
  bool held_up;  // so it must find its own way among those that make way
  bool inches;   // it also tries very small moves, where it has no room to turn
  bool wary;     // steering has failed it, so only a wide leg is roomy
  i64 rank;      // one of a higher rank will not make way
};

struct Obstacles {
  static constexpr int CAPACITY = 768, BODIES = 96;
  static constexpr real STANDING_COST = 20, ONCOMING_COST = 4, QUEUE_COST = 0.7;  // m for a body
  Capsule list[CAPACITY];
  int count;
  real reach;  // from the place, within which all are listed

  FN void add(Capsule obstacle, Vec place) {
    obstacle.distance = obstacle.distance_from(place);
    if (count < CAPACITY) list[count++] = obstacle;
  }

  // Lists those within `within` of a segment, whose start is the place.
  NOINLINE_FN void gather(const Sim& s, i64 i, Segment way, real within, Outlook outlook) {
    count = 0, reach = within;
    const auto add_wall = [&](Segment wall) {
      const Capsule obstacle = {wall, 0, Capsule::HARD, {0, 0}, 0, 0};
      if (length2(way.b - way.a) == 0 || obstacle.distance_from(way) <= within)
        add(obstacle, way.a);
    };
    visit_segments(s, {(way.a + way.b) * 0.5, world_for_doors(s, i), true},
                   0.5 * length(way.b - way.a) + within,
                   [&](i64 k, Vec) { add_wall(wall_at(s, k)); });
    visit_map_edges(s, i, (way.a + way.b) * 0.5, 0.5 * length(way.b - way.a) + within, add_wall);
    if (!outlook.bodies) return;
    // In the order of their ids, so that ties fall the same way on every backend.
    i32 rows[BODIES + 1];
    int bodies = 0;
    visit_bodies_along(s, i, way, within, [&](i64 j) {
      int at = bodies;
      for (; at > 0 && s.model.id[rows[at - 1]] > s.model.id[j]; --at) rows[at] = rows[at - 1];
      rows[at] = i32(j), bodies = min_of(bodies + 1, BODIES);
    });
    for (int k = 0; k < bodies; ++k) add_body(s, i, rows[k], way.a, outlook);
  }

  FN void add_body(const Sim& s, i64 i, i64 j, Vec place, Outlook outlook) {
    const bool yields = makes_way_for(s, j, i);
    const bool stands =
        !yields ? is_parked(s, j, i) : is_slow(s, j) && (outlook.held_up || stays(s, j));
    if (!stands && !outlook.traffic) return;
    const Vec p = position(s.now, j);
    const bool soft = yields && s.now.waypoints.rank[j] < outlook.rank;
    const i64 kind = !stands           ? Capsule::MOVING
                     : !soft           ? Capsule::HARD
                     : outlook.held_up ? Capsule::SOFT
                                       : Capsule::PLIANT;
    if (stands && !has_corners(s, j))
      return add({{p, p}, s.model.radius[j], kind, {0, 0}, s.margin, 0}, place);
    const Sweep body = body_at(s, j, p, direction(s.now.theta[j]));
    if (!stands)
      return add({{p, p}, s.model.radius[j], kind, body.heading * s.now.v[j], 0, 0}, place);
    const auto corner = [&](int k) {
      return p + rotate({body.corners[2 * k], body.corners[2 * k + 1]}, body.heading);
    };
    for (int k = 0; k < body.corner_count; ++k)
      add({{corner(k), corner((k + 1) % body.corner_count)}, 0, kind, {0, 0}, s.margin, 0}, place);
  }

  // From a point, which is `from_place` away, to the nearest that stands.
  FN real clearance_at(Vec p, real from_place) const {
    real least = max_of(reach - from_place, 0.0);
    for (int k = 0; k < count; ++k)
      if (list[k].kind <= Capsule::SOFT && list[k].distance - from_place < least &&
          list[k].is_within(least, p))
        least = min_of(least, list[k].distance_from(p));
    return least;
  }

  // A point near p that is this far from all that stand, if a few pushes find one.
  NOINLINE_FN Vec pushed_out(Vec p, real clearance) const {
    for (int round = 0; round < 4; ++round)
      for (int k = 0; k < count; ++k) {
        if (list[k].kind > Capsule::SOFT || !list[k].is_within(clearance, p)) continue;
        const Vec way = vector_to(list[k].core, p);
        const real distance = length(way), lack = clearance + list[k].radius - distance;
        if (lack > 0) p = p - unit_or(way, distance, {0, 0}) * lack;
      }
    return p;
  }

  // The mean direction away from all that stand within this distance of the place, which is p.
  FN Vec way_out(Vec p, real within) const {
    Vec sum = {0, 0};
    for (int k = 0; k < count; ++k)
      if (list[k].kind <= Capsule::SOFT && list[k].distance < within) {
        const Vec way = vector_to(list[k].core, p);
        sum = sum - unit_or(way, length(way), {0, 0});
      }
    return unit_or(sum, length(sum), {0, 0});
  }

  // The gap between a body and the nearest hard one, up to `enough`.
  NOINLINE_FN real gap_from(const Sweep& body, real cover, real enough) const {
    for (int k = 0; k < count; ++k)
      if (list[k].kind == Capsule::HARD && list[k].distance_from(body.start) < cover + enough)
        enough = min_of(
            enough, line_between(body, sweep_of(list[k].core, list[k].radius), enough).clearance);
    return enough;
  }

  // Whether a sweep from the pose `start` leaves this gap. The safety filter keeps a body that is
  // already at the safety gap from going any nearer, and so does this.
  static NOINLINE_FN bool keeps_off(const Sweep& start, const Sweep& sweep, const Capsule& obstacle,
                                    real gap) {
    const Sweep other = sweep_of(obstacle.core, obstacle.radius);
    if (clear_by(sweep, other, max_of(gap, 1.1 * SAFETY_GAP))) return true;
    if (gap > 1.1 * SAFETY_GAP) return false;
    const SeparatingLine line = line_between(start, other);
    return line.clearance > 0 && sweep.extent(line.normal) <= start.extent(line.normal) + 1e-10;
  }

  // Whether a body has room to turn on the spot. A soft one that is in the way stays there.
  NOINLINE_FN bool lets_turn(const Sweep& body, real angle, real cover, real gap) const {
    const Sweep turning = body.turning(angle);
    const real near = cover + max_of(gap, 1.1 * SAFETY_GAP);
    for (int k = 0; k < count; ++k) {
      const Capsule& obstacle = list[k];
      if (obstacle.kind > Capsule::SOFT || !obstacle.is_within(near, body.start)) continue;
      if (!keeps_off(body, turning, obstacle, obstacle.kind == Capsule::HARD ? gap : 0.0))
        return false;
    }
    return true;
  }

  // For a body that goes straight ahead or back, to at most `span` from the place. A disc may
  // always move away from what is too near, and so may a footprint whose `gap` is 0.
  NOINLINE_FN Passage passage(const Sweep& body, Vec along, real distance, real cover, real gap,
                              real span) const {
    const Sweep sweep = body.moving(along, distance);
    const Segment way = {body.start, body.start + along * distance};
    const real known = min_of(2.0 * cover + ROOM, max_of(reach - span, 0.0));
    const real left = body.body_extent(left_of(along)) + LEAST_GAP;
    const real right = body.body_extent(-left_of(along)) + LEAST_GAP;
    Passage found = {true, known, known, 0};
    const bool is_disc = !MAY_HAVE_FOOTPRINTS || !body.corner_count;
    bool displaces = false;
    for (int k = 0; k < count; ++k) {
      const Capsule& obstacle = list[k];
      const Vec a = in_frame(obstacle.core.a - way.a, along);
      if (obstacle.kind == Capsule::MOVING) {
        if (a.x >= 0 && a.x < distance && fabs(a.y) < 2.0 * (cover + obstacle.radius))
          found.penalty += dot(obstacle.velocity, along) < 0 ? ONCOMING_COST : QUEUE_COST;
        continue;
      }
      // The box round it, in the leg's frame, settles most of them.
      const Vec b = in_frame(obstacle.core.b - way.a, along);
      const Vec off = {max_of(max_of(min_of(a.x, b.x) - distance, -max_of(a.x, b.x)), 0.0),
                       max_of(max_of(min_of(a.y, b.y), -max_of(a.y, b.y)), 0.0)};
      const real matters = max_of(found.clearance + obstacle.margin, cover + LEAST_GAP);
      if (length2(off) >= square(matters + obstacle.radius)) continue;
      const real clearance = obstacle.distance_from(way);
      if (obstacle.kind == Capsule::PLIANT) {
        displaces |= clearance < 0.5 * (left + right) + obstacle.margin &&
                     obstacle.distance_from(way.b) < obstacle.distance_from(way.a) + 0.5 * distance;
        continue;
      }
      const bool beside = off.y - obstacle.radius >= (a.y > 0 ? left : right);
      if (clearance < cover + LEAST_GAP && !beside &&
          (is_disc || !keeps_off(body, sweep, obstacle, gap))) {
        const Vec toward = vector_to(obstacle.core, way.a);
        const bool leaves = clearance > 0 && dot(toward, along) < -0.02 * length(toward);
        const bool excused =
            leaves &&
            (is_disc || (gap == 0 && !clear_by(body, sweep_of(obstacle.core, obstacle.radius), 0)));
        if (obstacle.kind == Capsule::HARD && !excused) return {false, 0, 0, 0};
        if (obstacle.kind == Capsule::SOFT && !(leaves && obstacle.distance_from(way.b) > cover)) {
          displaces = true;
          continue;
        }
      }
      found.clearance = min_of(found.clearance, clearance);
      found.leeway = min_of(found.leeway, clearance - obstacle.margin);
    }
    if (displaces) found.penalty += STANDING_COST * (0.1 + distance / (4.0 * cover));
    return found;
  }

  // The narrowest place between two of them, or the one nearest to p if they are parallel.
  FN Gate gate(int a, int b, Vec p) const {
    Vec on_a = p + vector_to(list[a].core, p), on_b = on_a;
    for (int round = 0; round < 2; ++round) {
      on_b = on_a + vector_to(list[b].core, on_a);
      on_a = on_b + vector_to(list[a].core, on_b);
    }
    const real distance = length(on_b - on_a), width = distance - list[a].radius - list[b].radius;
    const Vec across = unit_or(on_b - on_a, distance, {1, 0});
    return {on_a + across * (list[a].radius + 0.5 * width), across, width};
  }

  // Whether one stands out from another, as seen from p, and at least this far along it.
  FN bool juts_out(int a, int from, Vec p, real apart) const {
    const Vec own = vector_to(list[a].core, p), other = vector_to(list[from].core, p);
    const Vec normal = unit_or(other, length(other), {1, 0});
    return fabs(cross(normal, own)) >= apart &&
           dot(normal, own) - list[a].radius < list[from].distance - 0.3 * apart;
  }

  // Calls visit(gate) for the gates between the few obstacles that are nearest to the place, which
  // is p, and at least `narrowest` apart.
  template <class Visit>
  FN void visit_gates(Vec p, real narrowest, real widest, Visit visit) const {
    constexpr int POSTS = 6;
    int posts[POSTS], found = 0;
    for (; found < POSTS; ++found) {
      int best = -1;
      real nearest = widest + narrowest;
      for (int k = 0; k < count; ++k) {
        bool distinct = list[k].kind <= Capsule::SOFT && list[k].distance < nearest;
        for (int j = 0; j < found && distinct; ++j)
          distinct = gate(posts[j], k, p).width >= narrowest || juts_out(k, posts[j], p, narrowest);
        if (distinct) best = k, nearest = list[k].distance;
      }
      if (best < 0) break;
      posts[found] = best;
    }
    for (int b = 1; b < found; ++b)
      for (int a = 0; a < b; ++a) {
        const Gate between = gate(posts[a], posts[b], p);
        if (between.width > widest || between.width < narrowest) continue;
        if (clearance_at(between.middle, length(between.middle - p)) >= 0.5 * narrowest)
          visit(between);
      }
  }
};
