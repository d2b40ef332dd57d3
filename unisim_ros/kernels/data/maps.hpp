// The data of walls, and of the roadmaps that lead around them. sim.hpp has the rules for this
// folder.
#pragma once
#include "data/scalars.hpp"

// The rectangle that the scenario's map covers. Its width is 0 without a map.
struct MapArea {
  real x;  // its lower left corner
  real y;
  real cos;  // of its yaw
  real sin;
  real width;
  real height;
};

// Who sees the edges of keep-outs. The last two serve to place a roadmap's nodes.
enum Fences { FROM_OUTSIDE, FROM_BOTH_SIDES, FROM_NOWHERE };

// Line segments in a uniform grid. A cell lists every segment that touches it, with a small
// tolerance, and the outermost cells reach outward without end.
struct Walls {
  i64 count;
  // The solid walls come first, then the doors, the edges of keep-outs (fences), and the edges of
  // one-way zones. The last only make the roadmap reach round them.
  i64 first_door;
  i64 first_fence;
  i64 end_fence;
  i64 fences;
  real* ends;  // ax, ay, bx, by for each
  i32* first;  // for each cell, row by row, where its list begins in `listed`; and one more
  i32* listed;
  real x;  // the grid's lower left corner
  real y;
  real cell;
  i64 columns;
  i64 rows;
};

constexpr i64 CELL_PARTS = 256;

// A graph of free places for bodies up to one radius, in a coarse grid of square blocks
// (maps/roadmap.hpp). Its blocks, nodes and links are numbered from its own first ones.
struct Roadmap {
  real size;  // a radius
  real x;     // the grid's lower left corner
  real y;
  real side;
  i64 columns;
  i64 rows;
  i64 cells;  // along a block's side, in the search for nodes
  i64 nodes;
  i64 first_block;
  i64 first_node;
  i64 first_link;
};

struct Node {
  real x;
  real y;
  i32 first_link;
  i32 end_link;
  i64 off_map;
};

// The straight way to a node from another.
struct Link {
  i32 source;
  i32 cost;  // 0: blocked
};

// A goal, and the node by which it is reached.
struct Route {
  i64 roadmap;
  real x;
  real y;
  i64 goal_node;
  i64 first_cost;
};

struct Navigation {
  Roadmap* roadmaps;
  i32* blocks;  // for each, row by row, where its nodes begin; and one more
  Node* nodes;
  Link* links;
  i32* costs;  // for each route, from every node of its roadmap
  // The rest serves the kernels that make the above.
  Route* routes;
  i64 route_count;
  i32* found;  // how many nodes, then each one's x and y in CELL_PARTS of a cell
  i64 found_capacity;
  i64 workers;
  i32* work;
  i64 work_each;
};
