// What a plugin sees of its neighbours and of the track. It runs on the host, for all backends: a
// plugin asks at every step and for a few agents, where NumPy's calls cost far more than the work.
#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>
#include <vector>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {
#include "core/arithmetic.hpp"

// Its second index is the one that varies fastest.
template <class T>
struct Table {
  T* values;
  i64 width;
  T* operator[](i64 row) const { return values + row * width; }
};

// The rows of the table that `View.neighbors` gives, and of the one that it gets back.
enum Body { X, Y, Z, THETA, V, LATERAL, RADIUS, ALONG, OFFSET };
enum Seen { DISTANCE, SEEN_X, SEEN_Y, SEEN_Z, VX, VY, SEEN_RADIUS, SEEN_ALONG, SEEN_OFFSET };
// The fields of `Spot` (scenario/schema/lines.py).
enum Station { SPOT_X, SPOT_Y, TANGENT_X, TANGENT_Y, CURVATURE, RIGHT, LEFT, FIELDS };

real within_half_a_lap(real apart, real lap) {
  const real rest = std::fmod(apart + 0.5 * lap, lap);
  return (rest < 0 ? rest + lap : rest) - 0.5 * lap;
}

// As `Line.at` gives it on a loop.
void spot_at(Table<const real> stations, real lap, real along, real* spot) {
  const i64 segments = stations.width - 1;
  const real spacing = lap / real(segments);
  const real place = (along - lap * std::floor(along / lap)) / spacing;
  const real within = place > 0 ? min_of(place, real(segments)) : 0.0;
  const i64 k = min_of(i64(within), segments - 1);
  for (int field = 0; field < FIELDS; ++field)
    spot[field] =
        stations[field][k] + (stations[field][k + 1] - stations[field][k]) * (within - real(k));
  const Vec given = {spot[TANGENT_X], spot[TANGENT_Y]};
  const Vec tangent = length(given) > 1e-150 ? given * (1 / length(given)) : Vec{1, 0};
  const real beyond = (place - within) * spacing;
  spot[SPOT_X] += tangent.x * beyond, spot[SPOT_Y] += tangent.y * beyond;
  spot[TANGENT_X] = tangent.x, spot[TANGENT_Y] = tangent.y;
}
}  // namespace

// `table` has a column for each agent of each world, and `own` names the `rows` columns that look.
// `nearest` is (rows, count): the index of each neighbour in its world, or -1. Without a race,
// `lap` is 0.
EXPORT void unisim_neighbors(const real* table, i64 worlds, i64 agents, const i64* own, i64 rows,
                             i64 count, real lap, i64* nearest, real* found) {
  const Table<const real> body = {table, worlds * agents};
  const Table<real> seen = {found, rows * count};
  const i64 known = min_of(count, agents - 1);
  std::vector<std::pair<real, i64>> others;
  for (i64 row = 0; row < rows; ++row) {
    const i64 i = own[row], first = i - i % agents;
    const auto apart = [&](i64 j) { return Vec{body[X][j] - body[X][i], body[Y][j] - body[Y][i]}; };
    others.clear();
    for (i64 j = first; j < first + agents; ++j)
      if (j != i) others.emplace_back(min_of(length2(apart(j)), INF), j);
    std::partial_sort(others.begin(), others.begin() + known, others.end());
    const Vec heading = direction(body[THETA][i]);
    for (i64 k = 0; k < count; ++k) {
      const i64 j = k < known ? others[k].second : i, at = row * count + k;
      const real there = k < known;
      const Vec way = apart(j), turn = direction(body[THETA][j] - body[THETA][i]);
      nearest[at] = k < known ? j - first : -1;
      seen[DISTANCE][at] = k < known ? length(way) : INF;
      seen[SEEN_X][at] = dot(heading, way), seen[SEEN_Y][at] = cross(heading, way);
      seen[SEEN_Z][at] = body[Z][j] - body[Z][i];
      seen[VX][at] = there * (turn.x * body[V][j] - turn.y * body[LATERAL][j]);
      seen[VY][at] = there * (turn.y * body[V][j] + turn.x * body[LATERAL][j]);
      seen[SEEN_RADIUS][at] = there * body[RADIUS][j];
      seen[SEEN_ALONG][at] =
          lap > 0 ? there * within_half_a_lap(body[ALONG][j] - body[ALONG][i], lap) : 0.0;
      seen[SEEN_OFFSET][at] = lap > 0 ? there * body[OFFSET][j] : 0.0;
    }
  }
}

// `stations` is (FIELDS, segments + 1), and `places` is (2, rows): along and theta. `found` gets
// x, y, heading, curvature, left and right as (6, rows, looks), and then each row's heading error.
EXPORT void unisim_track_ahead(const real* stations, i64 segments, real lap, const real* places,
                               i64 rows, const real* ahead, i64 looks, real* found) {
  const Table<const real> line = {stations, segments + 1};
  const Table<real> seen = {found, rows * looks};
  real spot[FIELDS];
  for (i64 row = 0; row < rows; ++row) {
    for (i64 k = 0; k < looks; ++k) {
      spot_at(line, lap, places[row] + ahead[k], spot);
      const real heading = angle_of({spot[TANGENT_X], spot[TANGENT_Y]});
      int field = 0;
      for (real value :
           {spot[SPOT_X], spot[SPOT_Y], heading, spot[CURVATURE], spot[LEFT], spot[RIGHT]})
        seen[field++][row * looks + k] = value;
    }
    spot_at(line, lap, places[row], spot);
    seen[6][row] = wrap(places[rows + row] - angle_of({spot[TANGENT_X], spot[TANGENT_Y]}));
  }
}
