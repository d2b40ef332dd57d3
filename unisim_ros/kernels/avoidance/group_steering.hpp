// The parts of steering by ORCA that look at every neighbour. They are done for a few agents at
// once, each in a lane of a vector.
#pragma once
#include "avoidance/neighbors.hpp"

constexpr real GIVE_WAY_HORIZON = 0.25;  // s, toward a body that will step aside
// Toward an agent that evades and is not oncoming, a long horizon would only spread every halt
// through the crowd. So it is this share of the horizon, or the time that the agent takes to react.
constexpr real SIDE_BY_SIDE_HORIZON = 0.125;
// The share of the margin that two which evade give up as they slow to a halt.
constexpr real SQUEEZE = 0.75;

// What an agent brings to the group, and gets back.
struct Course {
  Vec velocity;
  real horizon;
  bool keeps_right = false;
  bool contested = false;  // whether a neighbour that will not give way bars the velocity
};

template <int WIDTH>
struct alignas(8 * WIDTH) GroupSteering {
  real x[WIDTH] = {}, y[WIDTH] = {}, vx[WIDTH] = {}, vy[WIDTH] = {}, radius[WIDTH] = {};
  real wanted_x[WIDTH] = {}, wanted_y[WIDTH] = {};
  real horizon[WIDTH] = {}, top_speed[WIDTH] = {}, reaction[WIDTH] = {};
  i64 neighbors[WIDTH] = {}, neighbors_to_pass[WIDTH] = {};  // none in a lane that is left out
  i64 returns[WIDTH] = {}, contested[WIDTH] = {};
  int most_neighbors = 0, most_to_pass = 0;

  FN void add(int lane, const Neighborhood& nearby, const Course& course) {
    const Sim& s = nearby.s;
    const Body& own = nearby.own;
    wanted_x[lane] = course.velocity.x, wanted_y[lane] = course.velocity.y;
    if (s.method != ORCA) return;
    x[lane] = own.x, y[lane] = own.y, vx[lane] = own.vx, vy[lane] = own.vy;
    radius[lane] = own.radius, returns[lane] = own.flags & 1 << RETURNS;
    horizon[lane] = course.horizon, top_speed[lane] = s.model.max_speed[nearby.row];
    reaction[lane] = turn_time(s, nearby.row) +
                     (s.any_limited ? top_speed[lane] / s.model.max_accel[nearby.row] : 0.0);
    neighbors[lane] = nearby.neighbor_count;
    neighbors_to_pass[lane] = course.keeps_right ? nearby.neighbor_count : 0;
    most_neighbors = max_of(most_neighbors, nearby.neighbor_count);
    most_to_pass = max_of(most_to_pass, int(neighbors_to_pass[lane]));
  }

  FN void run(NeighborSearch<WIDTH>& search) {
    if (most_to_pass) keep_right(search);
    if (most_neighbors) add_half_planes(search);
  }

  FN Course operator[](int lane) const {
    return {{wanted_x[lane], wanted_y[lane]}, horizon[lane], false, contested[lane] != 0};
  }

  // Turns each velocity toward the side on which to pass the oncoming discs, which is the right
  // unless they are already offset the other way. Crowds then form lanes before they meet.
  FN void keep_right(const NeighborSearch<WIDTH>& search) {
    real ahead_x[WIDTH], ahead_y[WIDTH], turn[WIDTH];
    for_lanes<WIDTH>([&](int lane) {
      const real pace = length({wanted_x[lane], wanted_y[lane]}), scale = 1.0 / pace;
      const real unit_x = wanted_x[lane] * scale, unit_y = wanted_y[lane] * scale;
      ahead_x[lane] = pace > 1e-150 ? unit_x : 1.0, ahead_y[lane] = pace > 1e-150 ? unit_y : 0.0;
      turn[lane] = 0;
    });
    for (i64 k = 0; k < most_to_pass; ++k) {
      const BodyVector<WIDTH, BODY_PREFERRED> others(search.nearby[0].s,
                                                     search.nearest.slot[1 + k]);
      for_lanes<WIDTH>([&](int lane) {
        const Vec ahead = {ahead_x[lane], ahead_y[lane]};
        const Vec at = in_frame(others.position(lane) - Vec{x[lane], y[lane]}, ahead);
        const Vec velocity = others.preferred_velocity(lane);
        const real width = 1.75 * (radius[lane] + others.radius(lane));
        const real along = dot(velocity, ahead);
        const i64 kind = others.flags(lane) & (1 << TRAVELS | 1 << CORNERED);
        const bool oncoming = (k < neighbors_to_pass[lane]) & (kind == 1 << TRAVELS) & (at.x > 0) &
                              (fabs(at.y) < width) & (along < 0) &
                              (3.5 * along * along > length2(velocity));
        const real more = (at.y + (at.y > -0.125 * width ? -width : width)) / max_of(at.x, width);
        turn[lane] += oncoming ? more : 0.0;
      });
    }
    for_lanes<WIDTH>([&](int lane) {
      const Vec wanted = {wanted_x[lane], wanted_y[lane]};
      const Vec turned = rotate(wanted, direction(clamp_abs(1.5 * turn[lane], 0.45)));
      wanted_x[lane] = turn[lane] == 0 ? wanted.x : turned.x;
      wanted_y[lane] = turn[lane] == 0 ? wanted.y : turned.y;
    });
  }

  // Gives each agent a half-plane for each neighbour, as if all were discs.
  FN void add_half_planes(NeighborSearch<WIDTH>& search) {
    const Sim& s = search.nearby[0].s;
    const real margin = s.margin, squeeze = SQUEEZE * margin;
    real rate[WIDTH], polite_rate[WIDTH], following_rate[WIDTH], per_cruise2[WIDTH];
    for_lanes<WIDTH>([&](int lane) {
      const real whole = horizon[lane];
      rate[lane] = 1.0 / whole, polite_rate[lane] = 1.0 / min_of(whole, GIVE_WAY_HORIZON);
      following_rate[lane] = min_of(
          1.0 / clamp(reaction[lane], SIDE_BY_SIDE_HORIZON * whole, whole), polite_rate[lane]);
      per_cruise2[lane] = 1.0 / max_of(square(0.9 * top_speed[lane]), 1e-100);
    });
    constexpr i64 POLITE = 1 << SETTLED | 1 << RECIPROCATES;
    // A processor makes them all before it hands any out, so that it need not wait for one.
    constexpr int HELD = WIDTH > 1 ? MAX_NEIGHBORS : 1;
    alignas(8 * WIDTH) real normal_x[HELD][WIDTH], normal_y[HELD][WIDTH], offset[HELD][WIDTH];
    const auto make = [&](i64 k) {
      const BodyVector<WIDTH, BODY_VELOCITY> others(s, search.nearest.slot[1 + k]);
      const u64 at = u64(k) % HELD;
      for_lanes<WIDTH>([&](int lane) {
        const Vec own = {vx[lane], vy[lane]}, other = others.velocity(lane);
        const i64 flags = others.flags(lane);
        const bool gives_way = (flags & POLITE) == POLITE;
        const bool evades = others.has_flag(lane, RECIPROCATES);
        const real polite = polite_rate[lane], following = following_rate[lane], full = rate[lane];
        const real own_rate = gives_way                         ? polite
                              : evades & !(dot(own, other) < 0) ? following
                                                                : full;
        const real halted =
            max_of(1.0 - min_of(length2(own), length2(other)) * per_cruise2[lane], 0.0);
        const real size =
            radius[lane] + margin + others.radius(lane) - (evades ? squeeze * halted : 0.0);
        const HalfPlane plane = orca_half_plane(others.position(lane) - Vec{x[lane], y[lane]}, own,
                                                other, size, own_rate, evades ? 0.5 : 1.0);
        normal_x[at][lane] = plane.normal.x, normal_y[at][lane] = plane.normal.y;
        offset[at][lane] = plane.offset;
        const bool bars = (k < neighbors[lane]) & (!gives_way | ((flags & returns[lane]) != 0)) &
                          (plane.violation({wanted_x[lane], wanted_y[lane]}) > 0);
        contested[lane] |= bars ? 1 : 0;
      });
    };
    for (int from = 0; from < most_neighbors; from += HELD) {
      const int count = min_of(HELD, most_neighbors - from);
      for (int k = 0; k < count; ++k) make(from + k);
      for (int lane = 0; lane < search.count; ++lane) {
        HalfPlanes& planes = search.nearby[lane].planes;
        for (int k = 0, first = search.nearby[lane].walls + from; k < count; ++k)
          planes.set(first + k, {{normal_x[k][lane], normal_y[k][lane]}, offset[k][lane]});
      }
    }
  }
};
