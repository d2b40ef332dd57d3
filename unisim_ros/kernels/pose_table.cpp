// Positions and quaternions in the layout of ROS's Pose. It runs on the host, for all backends: in
// NumPy, the sines and the interleaving cost a large fleet as much as its step.
#include <cmath>
#include <type_traits>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {
#include "core/arithmetic.hpp"

constexpr i64 CHUNK = 256;  // rows, whose sines stay in the cache until they are used

struct Column {
  const real* values;
  i64 stride;  // in numbers; 0 gives every row the same
  real operator[](i64 row) const { return values[row * stride]; }
};

// The cosines and sines of half the angles of one chunk.
struct HalfTurns {
  real cos[CHUNK], sin[CHUNK];

  HalfTurns(Column angle, i64 first, i64 rows) {
    if (!angle.stride) rows = 1;
    for (i64 k = 0; k < rows; ++k) cos[k] = 0.5 * angle[first + k];
#pragma omp simd
    for (i64 k = 0; k < rows; ++k) {
      const Vec turn = direction(cos[k]);
      cos[k] = turn.x, sin[k] = turn.y;
    }
    for (i64 k = rows; k < CHUNK && !angle.stride; ++k) cos[k] = cos[0], sin[k] = sin[0];
  }
};
}  // namespace

// `columns` are x, y, z, theta, roll and pitch. `table` is (count, 7).
EXPORT void unisim_pose_table(const Column* columns, i64 count, real* table) {
  const Column x = columns[0], y = columns[1], z = columns[2];
  for (i64 first = 0; first < count; first += CHUNK) {
    const i64 rows = min_of(CHUNK, count - first);
    const HalfTurns yaw(columns[3], first, rows), roll(columns[4], first, rows),
        pitch(columns[5], first, rows);
    for (i64 k = 0, row = first; k < rows; ++k, ++row) {
      const real c = yaw.cos[k], s = yaw.sin[k];
      real* pose = table + 7 * row;
      pose[0] = x[row], pose[1] = y[row], pose[2] = z[row];
      pose[3] = pose[4] = 0.0, pose[5] = s, pose[6] = c;
      if (roll.sin[k] != 0 || pitch.sin[k] != 0) {
        const real cr = roll.cos[k], sr = roll.sin[k], cp = pitch.cos[k], sp = pitch.sin[k];
        pose[3] = c * cp * sr - s * sp * cr, pose[4] = c * sp * cr + s * cp * sr;
        pose[5] = s * cp * cr - c * sp * sr, pose[6] = c * cp * cr + s * sp * sr;
      }
    }
  }
}
