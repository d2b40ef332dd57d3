// Laser scans. Beams are cast at the walls, and each body is drawn onto the beams that it spans.
#pragma once
#include "index.hpp"
#include "shapes.hpp"

// Where a lidar is, and the angle of its first beam, in the world's frame.
struct Aim {
  Vec origin;
  real first, increment;
  FN Aim(const Sim& s, const Scan& scan)
      : origin(position(s.now, scan.row) + rotate({scan.x, scan.y}, direction(s.now.theta[scan.row]))),
        first(s.now.theta[scan.row] + scan.first_angle), increment(scan.increment) {}
  FN Vec beam(int k) const { return direction(first + k * increment); }
};

// Calls visit(scan, from, to) for each scan that has some of the beams from `begin` to `end`, with
// their numbers in that scan.
template <class Visit>
FN void visit_scans(const Sim& s, i64 begin, i64 end, Visit visit) {
  const Scan* scans = s.lidars.scans;
  i64 at = 0;
  for (i64 last = s.lidars.count - 1; at < last;) {
    const i64 middle = (at + last + 1) / 2;
    if (scans[middle].first_beam <= begin) at = middle;
    else last = middle - 1;
  }
  for (; at < s.lidars.count && scans[at].first_beam < end; ++at) {
    const Scan scan = scans[at];
    visit(scan, int(most(begin - scan.first_beam, 0LL)), int(least(end - scan.first_beam, scan.beams)));
  }
}

// How far a beam from the origin goes before it meets the segment. An end's side of the beam depends
// on that end alone, so no beam slips between two segments that share one.
FN real beam_to_segment(Vec beam, Vec a, Vec b) {
  const real side_a = cross(beam, a), side_b = cross(beam, b);
  if (side_a * side_b > 0) return INF;
  const real to_a = dot(beam, a), to_b = dot(beam, b);
  if (side_a == side_b) return most(to_a, to_b) < 0 ? INF : most(least(to_a, to_b), 0.0);
  const real distance = to_a + (to_b - to_a) * (side_a / (side_a - side_b));
  return distance < 0 ? INF : distance;
}

// Neighbouring beams, which go through the wall grid together: row by row, or column by column.
struct Sheaf {
  static constexpr int BEAMS = BLOCK > 1 ? 8 : 1;
  static constexpr real WIDEST = 0.5;  // rad
  real x[BEAMS], y[BEAMS];
  real nearest[BEAMS];  // the distance to the nearest wall if that is within range, or else anything above

  // Of `count` beams, of which the last is repeated to fill it.
  FN Sheaf(const Aim& aim, int from, int count) {
    VECTORISE
    for (int k = 0; k < BEAMS; ++k) {
      const Vec beam = aim.beam(from + least(k, count - 1));
      x[k] = beam.x, y[k] = beam.y, nearest[k] = INF;
    }
  }

  FN void meet(Vec a, Vec b) {
    const real area = cross(a, b);
    if (square(area) <= 1e-12 * length2(a) * length2(b)) {  // edge on, where the short form loses its digits
      for (int k = 0; k < BEAMS; ++k) nearest[k] = least(nearest[k], beam_to_segment({x[k], y[k]}, a, b));
      return;
    }
    const real sense = real_of(bits_of(1.0) | (bits_of(area) & bits_of(-0.0)));
    const Vec from = a * sense, to = b * sense;
    const real size = fabs(area);
    VECTORISE
    for (int k = 0; k < BEAMS; ++k) {
      const real before = from.x * y[k] - from.y * x[k], after = x[k] * to.y - y[k] * to.x;
      const real distance = size / (before + after);
      nearest[k] = ((least(before, after) >= 0) & (distance < nearest[k])) ? distance : nearest[k];
    }
  }

  // It goes `ahead`, which is along y or else along x, through one slab of cells after another.
  template <bool ALONG_Y>
  FN void cast(const Sim& s, Vec origin, real range) {
    const Walls& walls = s.walls;
    const real *ahead = ALONG_Y ? y : x, *across = ALONG_Y ? x : y, scale = 1.0 / walls.cell;
    const Vec start = (origin - Vec{walls.x, walls.y}) * scale;
    const real start_ahead = ALONG_Y ? start.y : start.x, start_across = ALONG_Y ? start.x : start.y;
    const i64 slabs = ALONG_Y ? walls.rows : walls.columns, cells = ALONG_Y ? walls.columns : walls.rows;
    const real one = across[0] / fabs(ahead[0]), other = across[BEAMS - 1] / fabs(ahead[BEAMS - 1]);
    const real low = least(one, other), high = most(one, other);
    const i64 step = ahead[0] > 0 ? 1 : -1, last = step > 0 ? slabs - 1 : 0;
    // In cells ahead of the origin: where this slab begins and ends, and where the last beam does.
    real enters = 0, end = range * scale;
    for (i64 slab = cell_at(start_ahead, slabs);; slab += step) {
      const real border = step > 0 ? real(slab + 1) - start_ahead : start_ahead - real(slab);
      const real leaves = slab == last ? end : least(border, end);
      const i64 from = cell_at(start_across + least(low * enters, low * leaves), cells);
      const i64 to = cell_at(start_across + most(high * enters, high * leaves), cells);
      bool any = false;
      // The lists of a row's cells lie together.
      for (i64 cell = from; cell <= (ALONG_Y ? from : to); ++cell) {
        const i32* first = walls.first + (ALONG_Y ? slab * walls.columns + cell : cell * walls.columns + slab);
        for (i64 at = first[0], stop = first[ALONG_Y ? to - from + 1 : 1]; at < stop; ++at) {
          const Segment wall = wall_at(s, walls.listed[at]);
          meet(wall.a - origin, wall.b - origin), any = true;
        }
      }
      if (any) {
        end = 0;
        for (int k = 0; k < BEAMS; ++k) end = most(end, least(nearest[k], range) * scale * fabs(ahead[k]));
      }
      if (leaves >= end || slab == last) return;
      enters = leaves;
    }
  }
};

struct cast_beams {
  static constexpr int COST = 40;
  static FN i64 count(const Sim& s, i64) { return s.lidars.beams; }
  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    visit_scans(s, begin, end, [&](const Scan& scan, int from, int to) {
      const Aim aim(s, scan);
      const int together = int(least(Sheaf::WIDEST / aim.increment + 1.0, real(Sheaf::BEAMS)));
      for (; from < to; from += together) {
        const int count = least(together, to - from);
        Sheaf sheaf(aim, from, count);
        if (s.walls.count) {
          if (fabs(sheaf.y[0]) > 0.7) sheaf.cast<true>(s, aim.origin, scan.range);
          else sheaf.cast<false>(s, aim.origin, scan.range);
        }
        for (int k = 0; k < count; ++k) s.lidars.ranges[scan.first_beam + from + k] = sheaf.nearest[k];
      }
    });
  }
};

// Calls visit(k) for each beam that may meet a disc at `apart` from the lidar.
template <class Visit>
FN void visit_beams(const Scan& scan, const Aim& aim, Vec apart, real radius, Visit visit) {
  const real tangent2 = length2(apart) - radius * radius;
  // The tangent of an angle is above the angle.
  const real half = tangent2 > 0 ? least(radius / sqrt(tangent2), PI / 2) + 1e-9 : PI + 1e-9;
  const real middle = wrap(angle_of(apart) - aim.first - PI) + PI, per_radian = 1.0 / aim.increment;
  for (int turn = -1; turn <= 1; ++turn) {
    const real at = middle + 2.0 * PI * turn;
    const i64 last = least(floor_to_int((at + half) * per_radian), scan.beams - 1);
    for (i64 k = most(-floor_to_int((half - at) * per_radian), 0LL); k <= last; ++k) visit(int(k));
  }
}

// From within a body, every distance is 0. One that is wholly above or below the agent is not seen.
struct draw_bodies : OneByOne<draw_bodies> {
  static constexpr int COST = 2000;
  static FN i64 count(const Sim& s, i64) { return s.lidars.count; }

  static FN real beam_to_disc(Vec beam, Vec centre, real radius) {
    if (length2(centre) <= radius * radius) return 0;
    const real ahead = dot(beam, centre), depth2 = radius * radius - square(cross(beam, centre));
    return ahead < 0 || depth2 < 0 ? INF : most(ahead - sqrt(depth2), 0.0);
  }

  static RARE_FN void draw_footprint(const Scan& scan, const Aim& aim, const Mover& body, real* ranges) {
    const Outline outline(body, 0, aim.origin);
    bool inside = true;
    for (int j = 0; j < outline.count; ++j) inside &= cross(outline.edge(j).a, outline.edge(j).b) >= 0;
    visit_beams(scan, aim, body.start - aim.origin, body.radius, [&](int k) {
      const Vec beam = aim.beam(k);
      for (int j = 0; j < outline.count; ++j)
        ranges[k] = least(ranges[k], inside ? 0.0 : beam_to_segment(beam, outline.edge(j).a, outline.edge(j).b));
    });
  }

  static FN void one(const Sim& s, i64, i64 i) {
    const Scan scan = s.lidars.scans[i];
    const Aim aim(s, scan);
    real* ranges = s.lidars.ranges + scan.first_beam;
    visit_agents(s, s.model.world[scan.row], aim.origin, scan.range, [&](i64 j) {
      const Vec apart = position(s.now, j) - aim.origin;
      const real radius = s.model.radius[j];
      if (j == scan.row || length2(apart) > square(scan.range + radius) || pass_over(s, scan.row, j, 0, 0)) return;
      if (s.model.corner_count[j]) return draw_footprint(scan, aim, straight_mover(s, s.now, j, {0, 0}), ranges);
      visit_beams(scan, aim, apart, radius, [&](int k) {
        ranges[k] = least(ranges[k], beam_to_disc(aim.beam(k), apart, radius));
      });
    });
  }
};

// Turns true distances into readings: REP 117's infinities, and noise that keeps within the limits.
struct read_beams {
  static constexpr int COST = 5;
  static FN i64 count(const Sim& s, i64) { return s.lidars.beams; }
  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    visit_scans(s, begin, end, [&](const Scan& scan, int from, int to) {
      real* ranges = s.lidars.ranges + scan.first_beam;
      const real nearest = most(scan.min_range, 1e-300);
      VECTORISE
      for (int k = from; k < to; ++k) ranges[k] = ranges[k] > scan.range ? INF : ranges[k] < nearest ? -INF : ranges[k];
      if (scan.noise == 0) return;
      const Random random = random_for(s, LIDAR_STREAM, scan.row);
      const int first = from / 2 * 2, pairs = (to - first + 1) / 2;
      real noise[BLOCK + 2];
      for (int k = 0; k < 2 * pairs; ++k) noise[k] = random.uniform(first + k);
      VECTORISE
      for (int k = 0; k < pairs; ++k) {
        const Vec normals = normals_from(noise[2 * k], noise[2 * k + 1]);
        noise[2 * k] = normals.x, noise[2 * k + 1] = normals.y;
      }
      VECTORISE
      for (int k = from; k < to; ++k) {
        const real noisy = clamp(ranges[k] + noise[k - first] * scan.noise, scan.min_range, scan.range);
        ranges[k] = fabs(ranges[k]) < INF ? noisy : ranges[k];
      }
    });
  }
};
