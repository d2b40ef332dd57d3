// The data of tracks, lanes and routes. See data.hpp.
#pragma once
#include "portable.hpp"

constexpr i64 NO_LINE = -1;
constexpr i64 TRACK_LINE = 0;  // where the scenario has a track; lanes come after it

// A place on a line. Curvature is above 0 in a left bend; the widths are from the line to each edge.
struct Station {
  real x;
  real y;
  real tangent_x;
  real tangent_y;
  real curvature;
  real right;
  real left;
  real bend;  // the least of: a bend's radius, plus the distance to that bend
};

// It has `segments` + 1 evenly spaced stations. On a loop the last repeats the first.
struct Line {
  i64 first;
  i64 segments;
  i64 closed;
  real length;
  real spacing;
  real per_metre;  // stations
  real speed_limit;
};

struct RoadConstants {
  i64* kind;
};

struct RoadOrders {
  real* speed;
};

struct RoadState {
  i64* line;     // a lane driver's lane; for all others the track, or NO_LINE
  real* along;   // from 0 to the length of a loop; an open line goes straight on at both ends
  real* offset;  // to the left
};

// What all agents share.
struct Roads {
  i64 count;
  Line* lines;
  Station* stations;
};
