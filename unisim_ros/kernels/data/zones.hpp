// The data of zones and doors. sim.hpp has the rules for this folder.
#pragma once
#include "data/scalars.hpp"

enum ZoneKind { KEEP_OUT, ONE_WAY, SLOW };

constexpr i64 DOOR_BLOCKS = 1024;  // of a roadmap: the detour that a closed door is worth

// A polygon, or else a mask: a grid of cells with values from 0 to 100.
struct TrafficZone {
  i64 kind;
  real left;  // the box round it
  real bottom;
  real right;
  real top;
  i64 first;         // in Zones::corners, or in Zones::cells
  i64 corner_count;  // 0 for a mask
  real dx;           // the direction of one-way traffic, or of a mask's rows
  real dy;
  real x;  // a mask's lower left corner
  real y;
  real resolution;
  i64 columns;
  i64 rows;
  real base;  // a speed limit is base + multiplier * value, with 1 as a polygon's value
  real multiplier;
  i64 percentage;  // whether that is in % of the agent's top speed, or else in m/s
};

struct Zones {
  i64 count;
  TrafficZone* list;
  real* corners;  // x, y
  u64* cells;     // a byte each, row by row; 0 where the mask has no effect
  i32* closed;    // for each world, for each door
};
