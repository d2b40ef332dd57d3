// What the zones say about a point, and about the straight way between two. None of this reads an
// agent's columns.
#pragma once
#include "core/kernel.hpp"

constexpr int LETHAL = 100;            // the value of a mask's cell that is kept out of
constexpr real KEEP_OUT_COST = 30;     // the detour that a metre inside a keep-out is worth, m
constexpr real COST_PER_VALUE = 0.04;  // and that of a keep-out mask's lower values, as in NavFn

// Calls visit(zone) for each of that kind whose box meets the box round p and q.
template <class Visit>
FN void visit_zones(const Sim& s, ZoneKind kind, Vec p, Vec q, Visit visit) {
  if (!s.any_zones) return;
  const Vec low = {min_of(p.x, q.x), min_of(p.y, q.y)}, high = {max_of(p.x, q.x), max_of(p.y, q.y)};
  for (i64 k = 0; k < s.zones.count; ++k) {
    const TrafficZone& zone = s.zones.list[k];
    if ((zone.kind == kind) & (zone.left <= high.x) & (zone.right >= low.x) &
        (zone.bottom <= high.y) & (zone.top >= low.y))
      visit(zone);
  }
}

// Calls visit(t, sense) where the line through p along `way` crosses a polygon's outline, at
// p + t way. The sense is 1 or -1, and differs between going in and going out.
template <class Visit>
FN void visit_crossings(const Sim& s, const TrafficZone& zone, Vec p, Vec way, Visit visit) {
  const real* corners = s.zones.corners + 2 * zone.first;
  const auto corner = [&](i64 k) { return Vec{corners[2 * k], corners[2 * k + 1]} - p; };
  Vec a = corner(zone.corner_count - 1);
  for (i64 k = 0; k < zone.corner_count; ++k) {
    const Vec b = corner(k);
    const real from = cross(way, a), to = cross(way, b);
    if ((from > 0) != (to > 0)) visit(cross(a, b) / (to - from), to > 0 ? 1.0 : -1.0);
    a = b;
  }
}

// A mask's value at p; for a polygon, 1 inside it. Outside, 0.
FN int value_at(const Sim& s, const TrafficZone& zone, Vec p) {
  if (zone.corner_count) {
    int inside = 0;
    visit_crossings(s, zone, p, {1, 0}, [&](real t, real) { inside ^= t > 0; });
    return inside;
  }
  const Vec from = (p - Vec{zone.x, zone.y}) * (1.0 / zone.resolution), axis = {zone.dx, zone.dy};
  const real u = dot(axis, from), v = cross(axis, from);
  if (!(u >= 0 && v >= 0 && u < real(zone.columns) && v < real(zone.rows))) return 0;
  const i64 at = zone.first + i64(v) * zone.columns + i64(u);
  return int(s.zones.cells[at >> 3] >> 8 * (at & 7) & 255);
}

// The mean of of(value) along the way from p to q, where of(0) is 0. A mask is sampled.
template <class Of>
FN real mean_along(const Sim& s, const TrafficZone& zone, Vec p, Vec q, Of of) {
  real sum = 0;
  if (zone.corner_count) {
    visit_crossings(s, zone, p, q - p,
                    [&](real t, real sense) { sum += sense * clamp(t, 0.0, 1.0); });
    return fabs(sum) * of(1);
  }
  const int samples = int(min_of(length(q - p) / zone.resolution, 31.0)) + 1;
  for (int k = 0; k < samples; ++k)
    if (const int value = value_at(s, zone, p + (q - p) * ((k + 0.5) / samples))) sum += of(value);
  return sum / samples;
}

NOINLINE_FN bool in_keep_out(const Sim& s, Vec p) {
  bool inside = false;
  visit_zones(s, KEEP_OUT, p, p, [&](const TrafficZone& zone) {
    inside |= value_at(s, zone, p) == (zone.corner_count ? 1 : LETHAL);
  });
  return inside;
}

FN real limit_of(const TrafficZone& zone, int value, real max_speed) {
  const real limit = zone.base + zone.multiplier * value;
  return zone.percentage ? 0.01 * limit * max_speed : min_of(limit, max_speed);
}

// The speed that the slow zones at p allow a body with this top speed.
NOINLINE_FN real speed_limit_at(const Sim& s, Vec p, real max_speed) {
  real least = max_speed;
  visit_zones(s, SLOW, p, p, [&](const TrafficZone& zone) {
    if (const int value = value_at(s, zone, p))
      least = min_of(least, limit_of(zone, value, max_speed));
  });
  return least;
}

// The top speed for the next step of a body that goes this way, from which it can still brake for
// each slow zone ahead.
NOINLINE_FN real speed_limit_ahead(const Sim& s, Vec p, Vec along, real max_speed, real max_accel) {
  constexpr int SAMPLES = 12;
  real least = speed_limit_at(s, p, max_speed);
  const real stride = least * s.dt,
             braking = max_accel > 0 ? square(least) / (2.0 * max_accel) : 0.0;
  const real spacing = braking / SAMPLES;
  bool any = false;
  visit_zones(s, SLOW, p, p + along * (stride + braking + spacing),
              [&](const TrafficZone&) { any = true; });
  for (int k = 0; any && k <= (braking > 0 ? SAMPLES + 1 : 0); ++k) {
    const real limit = speed_limit_at(s, p + along * (stride + k * spacing), max_speed);
    // The zone may begin just after the sample before.
    least =
        min_of(least, k > 1 ? sqrt(square(limit) + 2.0 * max_accel * (k - 1) * spacing) : limit);
  }
  return least;
}

// The metres that the way from p to q goes against one-way traffic. It may cross at a right angle.
NOINLINE_FN real wrong_way(const Sim& s, Vec p, Vec q) {
  real total = 0;
  visit_zones(s, ONE_WAY, p, q, [&](const TrafficZone& zone) {
    const real against = -dot(q - p, {zone.dx, zone.dy});
    if (against > 0.02 * length(q - p))
      total += mean_along(s, zone, p, q, [&](int) { return against; });
  });
  return total;
}

// The detour that is worth making to avoid what the way from p to q has of keep-outs, in m.
NOINLINE_FN real keep_out_detour(const Sim& s, Vec p, Vec q) {
  real share = 0;
  visit_zones(s, KEEP_OUT, p, q, [&](const TrafficZone& zone) {
    share += mean_along(s, zone, p, q, [&](int value) {
      return zone.corner_count || value == LETHAL ? KEEP_OUT_COST : COST_PER_VALUE * value;
    });
  });
  return share * length(q - p);
}

// The same for all zones, and INF if it goes against one-way traffic by more than a corner's worth.
// Slow zones count by the time that they cost at `max_speed`, unless that is 0.
FN real zone_detour(const Sim& s, Vec p, Vec q, real max_speed) {
  if (!s.any_zones) return 0;
  const real against = wrong_way(s, p, q);
  if (against > 0.1) return INF;
  real slower = 0;
  if (max_speed > 0)
    visit_zones(s, SLOW, p, q, [&](const TrafficZone& zone) {
      slower += mean_along(s, zone, p, q, [&](int value) {
        return max_speed / limit_of(zone, value, max_speed) - 1.0;
      });
    });
  return KEEP_OUT_COST * against + keep_out_detour(s, p, q) + slower * length(q - p);
}

FN bool door_closed(const Sim& s, i64 world, i64 door) {
  return s.zones.closed[world * (s.walls.first_fence - s.walls.first_door) + door];
}
