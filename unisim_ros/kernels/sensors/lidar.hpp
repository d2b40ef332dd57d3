// The planar lidar. Its three kernels cast the beams at the walls, shorten the beams that hit a
// body, and apply the range limits and the noise.
#pragma once
#include "broadphase/spatial_hash.hpp"
#include "collision/shapes.hpp"

// One sweep of one lidar. Its pose and angles are in its agent's frame.
struct Scan {
  i64 row;
  i64 first_beam;  // in Lidars::ranges
  i64 beams;
  i64 first_draw;  // of its noise, so that an agent's lidars differ
  real x;
  real y;
  real z;
  real first_angle;
  real increment;
  real range;
  real min_range;
  real noise;
};

// The scans that have been asked for.
struct Lidars {
  i64 count;
  i64 beams;
  Scan* scans;
  real* ranges;
  i64 beam_capacity;
};

FN const Lidars& lidars_of(const Sim& s) { return sensor_data<Lidars>(s); }

// Where a lidar is, and the angle of its first beam, in the world's frame.
struct ScanPose {
  Vec origin;
  real first, increment;
  FN ScanPose(const Sim& s, const Scan& scan)
      : origin(position(s.now, scan.row) +
               rotate({scan.x, scan.y}, direction(s.now.theta[scan.row]))),
        first(s.now.theta[scan.row] + scan.first_angle),
        increment(scan.increment) {}
  FN Vec beam(int k) const { return direction(first + k * increment); }
};

// Calls visit(scan, from, to) for each scan that has some of the beams from `begin` to `end`, with
// their numbers in that scan.
template <class Visit>
FN void visit_scans(const Sim& s, i64 begin, i64 end, Visit visit) {
  const Scan* scans = lidars_of(s).scans;
  i64 at = 0;
  for (i64 last = lidars_of(s).count - 1; at < last;) {
    const i64 middle = (at + last + 1) / 2;
    if (scans[middle].first_beam <= begin) at = middle;
    else last = middle - 1;
  }
  for (; at < lidars_of(s).count && scans[at].first_beam < end; ++at) {
    const Scan scan = scans[at];
    visit(scan, int(max_of(begin - scan.first_beam, 0LL)),
          int(min_of(end - scan.first_beam, scan.beams)));
  }
}

// How far a beam from the origin goes before it meets the segment. An end's side of the beam
// depends on that end alone, so no beam slips between two segments that share one.
FN real beam_to_segment(Vec beam, Vec a, Vec b) {
  const real side_a = cross(beam, a), side_b = cross(beam, b);
  if (side_a * side_b > 0) return INF;
  const real to_a = dot(beam, a), to_b = dot(beam, b);
  if (side_a == side_b) return max_of(to_a, to_b) < 0 ? INF : max_of(min_of(to_a, to_b), 0.0);
  const real distance = to_a + (to_b - to_a) * (side_a / (side_a - side_b));
  return distance < 0 ? INF : distance;
}

// Neighbouring beams, which go through the wall grid together: row by row, or column by column.
struct RayPacket {
  static constexpr int BEAMS = BLOCK > 1 ? 8 : 1;
  static constexpr real WIDEST = 0.5;  // rad
  real x[BEAMS], y[BEAMS];
  // The distance to the nearest wall if that is within range, or else anything above.
  real nearest[BEAMS];

  // Of `count` beams, of which the last is repeated to fill it.
  FN RayPacket(const ScanPose& pose, int from, int count) {
    VECTORISE
    for (int k = 0; k < BEAMS; ++k) {
      const Vec beam = pose.beam(from + min_of(k, count - 1));
      x[k] = beam.x, y[k] = beam.y, nearest[k] = INF;
    }
  }

  FN void intersect(Vec a, Vec b) {
    const real area = cross(a, b);
    // The short form below loses its digits for a wall that is seen edge on.
    if (square(area) <= 1e-12 * length2(a) * length2(b)) {
      for (int k = 0; k < BEAMS; ++k)
        nearest[k] = min_of(nearest[k], beam_to_segment({x[k], y[k]}, a, b));
      return;
    }
    const real sense = real_of(bits_of(1.0) | (bits_of(area) & bits_of(-0.0)));
    const Vec from = a * sense, to = b * sense;
    const real size = fabs(area);
    VECTORISE
    for (int k = 0; k < BEAMS; ++k) {
      const real before = from.x * y[k] - from.y * x[k], after = x[k] * to.y - y[k] * to.x;
      const real distance = size / (before + after);
      nearest[k] = ((min_of(before, after) >= 0) & (distance < nearest[k])) ? distance : nearest[k];
    }
  }

  // It goes `ahead`, which is along y or else along x, through one slab of cells after another.
  template <bool ALONG_Y>
  FN void cast(const Sim& s, WallView view, real range) {
    const Vec origin = view.p;
    const Walls& walls = s.walls;
    const real *ahead = ALONG_Y ? y : x, *across = ALONG_Y ? x : y, scale = 1.0 / walls.cell;
    const Vec start = (origin - Vec{walls.x, walls.y}) * scale;
    const real start_ahead = ALONG_Y ? start.y : start.x;
    const real start_across = ALONG_Y ? start.x : start.y;
    const i64 slabs = ALONG_Y ? walls.rows : walls.columns;
    const i64 cells = ALONG_Y ? walls.columns : walls.rows;
    const real one = across[0] / fabs(ahead[0]), other = across[BEAMS - 1] / fabs(ahead[BEAMS - 1]);
    const real low = min_of(one, other), high = max_of(one, other);
    const i64 step = ahead[0] > 0 ? 1 : -1, last = step > 0 ? slabs - 1 : 0;
    // In cells ahead of the origin: where this slab begins and ends, and where the last beam does.
    real enters = 0, end = range * scale;
    for (i64 slab = cell_at(start_ahead, slabs);; slab += step) {
      const real border = step > 0 ? real(slab + 1) - start_ahead : start_ahead - real(slab);
      const real leaves = slab == last ? end : min_of(border, end);
      const i64 from = cell_at(start_across + min_of(low * enters, low * leaves), cells);
      const i64 to = cell_at(start_across + max_of(high * enters, high * leaves), cells);
      bool any = false;
      // The lists of a row's cells lie together.
      for (i64 cell = from; cell <= (ALONG_Y ? from : to); ++cell) {
        const i32* first =
            walls.first + (ALONG_Y ? slab * walls.columns + cell : cell * walls.columns + slab);
        for (i64 at = first[0], stop = first[ALONG_Y ? to - from + 1 : 1]; at < stop; ++at) {
          if (!view.shows(s, walls.listed[at])) continue;
          const Segment wall = wall_at(s, walls.listed[at]);
          intersect(wall.a - origin, wall.b - origin), any = true;
        }
      }
      if (any) {
        end = 0;
        for (int k = 0; k < BEAMS; ++k)
          end = max_of(end, min_of(nearest[k], range) * scale * fabs(ahead[k]));
      }
      if (leaves >= end || slab == last) return;
      enters = leaves;
    }
  }
};

// Writes each beam's distance to the nearest wall.
struct cast_beams_at_walls {
  static constexpr int COST = 40;
  static FN i64 count(const Sim& s, i64) { return lidars_of(s).beams; }
  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    visit_scans(s, begin, end, [&](const Scan& scan, int from, int to) {
      const ScanPose pose(s, scan);
      const int together =
          int(min_of(RayPacket::WIDEST / pose.increment + 1.0, real(RayPacket::BEAMS)));
      for (; from < to; from += together) {
        const int count = min_of(together, to - from);
        RayPacket packet(pose, from, count);
        if (s.walls.count) {
          const WallView view = {pose.origin, world_for_doors(s, scan.row), false};
          if (fabs(packet.y[0]) > 0.7) packet.cast<true>(s, view, scan.range);
          else packet.cast<false>(s, view, scan.range);
        }
        for (int k = 0; k < count; ++k)
          lidars_of(s).ranges[scan.first_beam + from + k] = packet.nearest[k];
      }
    });
  }
};

// Calls visit(k) for each beam that may meet a disc at `apart` from the lidar.
template <class Visit>
FN void visit_beams(const Scan& scan, const ScanPose& pose, Vec apart, real radius, Visit visit) {
  const real tangent2 = length2(apart) - radius * radius;
  // The tangent of an angle is above the angle.
  const real half = tangent2 > 0 ? min_of(radius / sqrt(tangent2), PI / 2) + 1e-9 : PI + 1e-9;
  const real middle = wrap(angle_of(apart) - pose.first - PI) + PI;
  const real per_radian = 1.0 / pose.increment;
  for (int turn = -1; turn <= 1; ++turn) {
    const real at = middle + 2.0 * PI * turn;
    const i64 last = min_of(floor_to_int((at + half) * per_radian), scan.beams - 1);
    for (i64 k = max_of(-floor_to_int((half - at) * per_radian), 0LL); k <= last; ++k)
      visit(int(k));
  }
}

// Whether the scan passes above or below a body. A lidar with no mounting height counts as being
// as tall as its agent.
FN bool misses_in_height(const Sim& s, const Scan& scan, i64 body) {
  if (scan.z == 0 || !s.any_motion || s.model.motion.height[body] == 0)
    return vertically_clear(s, scan.row, body, 0, 0);
  const real above = s.now.motion.z[scan.row] + scan.z - s.now.motion.z[body];
  return above < 0 || above > s.model.motion.height[body];
}

// Shortens the beams that hit a body. From within a body, every distance is 0.
struct cast_beams_at_bodies : PerElement<cast_beams_at_bodies> {
  static constexpr int COST = 2000;
  static FN i64 count(const Sim& s, i64) { return lidars_of(s).count; }

  static FN real beam_to_disc(Vec beam, Vec centre, real radius) {
    if (length2(centre) <= radius * radius) return 0;
    const real ahead = dot(beam, centre), depth2 = radius * radius - square(cross(beam, centre));
    return ahead < 0 || depth2 < 0 ? INF : max_of(ahead - sqrt(depth2), 0.0);
  }

  static NOINLINE_FN void cast_at_footprint(const Scan& scan, const ScanPose& pose,
                                            const SweptShape& body, real* ranges) {
    const Polygon polygon(body, 0, pose.origin);
    bool inside = true;
    for (int j = 0; j < polygon.count; ++j)
      inside &= cross(polygon.edge(j).a, polygon.edge(j).b) >= 0;
    visit_beams(scan, pose, body.start - pose.origin, body.radius, [&](int k) {
      const Vec beam = pose.beam(k);
      for (int j = 0; j < polygon.count; ++j)
        ranges[k] = min_of(
            ranges[k], inside ? 0.0 : beam_to_segment(beam, polygon.edge(j).a, polygon.edge(j).b));
    });
  }

  static FN void one(const Sim& s, i64, i64 i) {
    const Scan scan = lidars_of(s).scans[i];
    const ScanPose pose(s, scan);
    real* ranges = lidars_of(s).ranges + scan.first_beam;
    visit_agents(s, s.model.world[scan.row], pose.origin, scan.range, [&](i64 j) {
      const Vec apart = position(s.now, j) - pose.origin;
      const real radius = s.model.radius[j];
      if (j == scan.row || length2(apart) > square(scan.range + radius) ||
          misses_in_height(s, scan, j))
        return;
      if (s.model.corner_count[j])
        return cast_at_footprint(scan, pose, straight_shape(s, s.now, j, {0, 0}), ranges);
      visit_beams(scan, pose, apart, radius, [&](int k) {
        ranges[k] = min_of(ranges[k], beam_to_disc(pose.beam(k), apart, radius));
      });
    });
  }
};

// Turns true distances into readings: REP 117's infinities, and noise that keeps within the limits.
struct apply_limits_and_noise {
  static constexpr int COST = 5;
  static FN i64 count(const Sim& s, i64) { return lidars_of(s).beams; }
  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    visit_scans(s, begin, end, [&](const Scan& scan, int from, int to) {
      real* ranges = lidars_of(s).ranges + scan.first_beam;
      const real nearest = max_of(scan.min_range, 1e-300);
      VECTORISE
      for (int k = from; k < to; ++k)
        ranges[k] = ranges[k] > scan.range ? INF : ranges[k] < nearest ? -INF : ranges[k];
      if (scan.noise == 0) return;
      const Random random = random_for(s, LIDAR_STREAM, scan.row);
      const int first = from / 2 * 2, pairs = (to - first + 1) / 2;
      real noise[BLOCK + 2];
      for (int k = 0; k < 2 * pairs; ++k) noise[k] = random.uniform(scan.first_draw + first + k);
      VECTORISE
      for (int k = 0; k < pairs; ++k) {
        const Vec normals = normals_from(noise[2 * k], noise[2 * k + 1]);
        noise[2 * k] = normals.x, noise[2 * k + 1] = normals.y;
      }
      VECTORISE
      for (int k = from; k < to; ++k) {
        const real noisy =
            clamp(ranges[k] + noise[k - first] * scan.noise, scan.min_range, scan.range);
        ranges[k] = fabs(ranges[k]) < INF ? noisy : ranges[k];
      }
    });
  }
};

#define LIDAR(DATA, KERNEL)    \
  DATA(Lidars)                 \
  KERNEL(cast_beams_at_walls)  \
  KERNEL(cast_beams_at_bodies) \
  KERNEL(apply_limits_and_noise)
