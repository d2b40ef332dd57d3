// Builds a visibility roadmap, which is the first of Navigation::roadmaps while it is being built.
//
// Each block is searched on a fine grid of cells, and shares its last row and column with the next
// blocks. It gets nodes until every cell where the body fits is in sight of one, and one more in
// each opening of its borders. So the nodes are connected wherever the cells are, and are far
// fewer. A gap that the body only just fits may have no such cell, so the cells there are moved to
// its middle.
#pragma once
#include "maps/navigation.hpp"

constexpr real NODE_CLEARANCE = PASSABLE_CLEARANCE + 0.01;  // radii

struct Block {
  static constexpr real FAR = 4.0;    // radii from the walls, beyond which all places are as good
  static constexpr real GRADES = 32;  // to a radius
  const Sim& s;
  const Roadmap map;
  const i64 left, bottom;  // in cells of the whole grid
  const int width;
  const real cell;
  // For each cell, its distance from the walls; 0 where the body does not fit, and negated once it
  // is in sight of a node.
  i32* const grade;
  i32* const shift;                   // x and y for each cell, in CELL_PARTS
  static constexpr i32 NEAR_FIT = 1;  // a grade

  FN Block(const Sim& sim, i64 number, i32* work)
      : s(sim),
        map(sim.navigation.roadmaps[0]),
        left(number % map.columns * map.cells),
        bottom(number / map.columns * map.cells),
        width(int(map.cells) + 1),
        cell(map.side / real(map.cells)),
        grade(work),
        shift(work + width * width) {}

  FN Vec centre(int u, int v) const {
    return {map.x + (real(left + u) + 0.5) * cell, map.y + (real(bottom + v) + 0.5) * cell};
  }
  FN Vec place(int u, int v) const {
    const i32* by = shift + 2 * (v * width + u);
    return centre(u, v) + Vec{real(by[0]), real(by[1])} * (cell / CELL_PARTS);
  }

  FN bool crosses_map_edge() const {
    const real depth = depth_in(s.map_area, centre(0, 0) + Vec{0.5, 0.5} * map.side);
    return s.map_area.width > 0 && fabs(depth) < 0.71 * map.side + FAR * map.size;
  }

  // False if no wall is near. With `within_map`, the map's edges count as walls.
  FN bool grade_cells(bool within_map) {
    // With this clearance at two cells side by side, there is enough all the way between them.
    const real fits = sqrt(square((NODE_CLEARANCE + 1e-3) * map.size) + 0.25 * cell * cell);
    const real far = max_of(FAR * map.size, fits);
    const real scale = FAR * GRADES / far;
    const auto grade_of = [&](real distance) {
      return distance >= fits         ? i32(min_of(distance, far) * scale)
             : distance > fits - cell ? NEAR_FIT
                                      : 0;
    };
    for (int k = 0; k < width * width; ++k) {
      const real depth = within_map ? depth_in(s.map_area, centre(k % width, k / width)) : INF;
      grade[k] = depth >= far ? i32(FAR * GRADES) : depth < fits ? 0 : grade_of(depth);
      shift[2 * k] = shift[2 * k + 1] = 0;
    }
    const Vec low = centre(0, 0);
    bool any = within_map;
    visit_walls(s, low + Vec{0.5, 0.5} * map.side, 0.71 * map.side + far, [&](i64 k, Vec) {
      const Segment wall = wall_at(s, k);
      const auto cell_of = [&](real place) { return int(cell_at(place / cell, width)); };
      const int first = cell_of(min_of(wall.a.x, wall.b.x) - far - low.x);
      const int last = cell_of(max_of(wall.a.x, wall.b.x) + far - low.x);
      const int top = cell_of(max_of(wall.a.y, wall.b.y) + far - low.y);
      for (int v = cell_of(min_of(wall.a.y, wall.b.y) - far - low.y); v <= top; ++v) {
        for (int u = first; u <= last; ++u) {
          i32& own = grade[v * width + u];
          if (own == 0) continue;
          const real distance = length(vector_to(wall, centre(u, v)));
          if (distance < far) own = min_of(own, grade_of(distance)), any = true;
        }
      }
    });
    for (int k = 0; k < width * width; ++k)
      if (grade[k] == NEAR_FIT && !move_into_gap(k % width, k / width, fits)) grade[k] = 0;
    return any;
  }

  // False unless the cell is near the middle of a narrow gap, where the body fits.
  NOINLINE_FN bool move_into_gap(int u, int v, real fits) {
    const Vec p = centre(u, v);
    Vec nearest = {INF, 0};
    visit_walls(s, p, fits,
                [&](i64, Vec way) { nearest = length2(way) < length2(nearest) ? way : nearest; });
    const real near = length(nearest);
    if (near == 0 || near == INF) return false;
    real opposite = INF;
    visit_walls(s, p, min_of(2.0 * fits + cell - near, near + 1.5 * cell), [&](i64, Vec way) {
      if (dot(way, nearest) < -0.5 * near * length(way)) opposite = min_of(opposite, length(way));
    });
    if (opposite == INF) return false;
    const Vec by = nearest * (0.5 * (near - opposite) / near * CELL_PARTS / cell);
    shift[2 * (v * width + u)] = i32(by.x), shift[2 * (v * width + u) + 1] = i32(by.y);
    bool clear = true;
    visit_walls(s, place(u, v), (NODE_CLEARANCE + 1e-3) * map.size,
                [&](i64, Vec) { clear = false; });
    return clear;
  }

  FN void add_node(int u, int v) const {
    const i64 at = atomic_add(s.navigation.found, 1);
    if (at >= s.navigation.found_capacity) return;
    const i32* by = shift + 2 * (v * width + u);
    s.navigation.found[1 + 2 * at] = i32((left + u) * CELL_PARTS + CELL_PARTS / 2 + by[0]);
    s.navigation.found[2 + 2 * at] = i32((bottom + v) * CELL_PARTS + CELL_PARTS / 2 + by[1]);
  }

  // Far from the walls comes first, and then near the block's middle.
  FN i64 merit(int u, int v) const {
    const i64 own = grade[v * width + u], du = 2 * u - width + 1, dv = 2 * v - width + 1;
    return max_of(own, -own) * 4 * width * width - du * du - dv * dv;
  }

  // The best cell of each run of free ones along the left border, or the lower one.
  FN void add_openings(bool upright) const {
    int best = -1;
    for (int k = 0; k <= width; ++k) {
      if (k < width && grade[upright ? k * width : k]) {
        if (best < 0 || (upright ? merit(0, k) > merit(0, best) : merit(k, 0) > merit(best, 0)))
          best = k;
      } else if (best >= 0) {
        add_node(upright ? 0 : best, upright ? best : 0);
        best = -1;
      }
    }
  }

  // The best cell in sight that is beside a hidden one; with none, the best hidden one; or -1.
  FN int next_viewpoint() const {
    int best = -1;
    i64 best_merit = 0;
    for (int v = 0; v < width; ++v) {
      for (int u = 0; u < width; ++u) {
        const i32* own = grade + v * width + u;
        if (*own == 0) continue;
        const bool fringe =
            *own < 0 && ((u > 0 && own[-1] > 0) || (u + 1 < width && own[1] > 0) ||
                         (v > 0 && own[-width] > 0) || (v + 1 < width && own[width] > 0));
        if (*own < 0 && !fringe) continue;
        const i64 worth = merit(u, v) + (i64(fringe) << 40);
        if (worth > best_merit) best = v * width + u, best_merit = worth;
      }
    }
    return best;
  }

  FN void add_viewpoints() {
    for (int at; (at = next_viewpoint()) >= 0;) {
      add_node(at % width, at / width);
      const Vec node = place(at % width, at / width);
      for (int k = 0; k < width * width; ++k) {
        if (grade[k] <= 0) continue;
        const int u = k % width, v = k / width;
        // An adjacent cell counts as in sight, whatever the rounding.
        const bool beside = square(u - at % width) + square(v - at / width) <= 1;
        if (beside || in_line_of_sight(s, node, place(u, v), NODE_CLEARANCE * map.size))
          grade[k] = -grade[k];
      }
    }
  }
};

// Fills Navigation::found, in no order.
struct place_nodes : PerElement<place_nodes> {
  static constexpr int COST = 200000;
  static FN i64 count(const Sim& s, i64) { return s.navigation.workers; }
  static FN void one(const Sim& s, i64, i64 worker) {
    const Navigation& all = s.navigation;
    for (i64 number = worker; number < all.roadmaps->columns * all.roadmaps->rows;
         number += all.workers) {
      if (shared_load(all.found) > all.found_capacity) return;
      Block block(s, number, all.work + worker * all.work_each);
      // A second search keeps the nodes on the map connected among themselves.
      for (int within_map = 0; within_map <= block.crosses_map_edge(); ++within_map) {
        const bool walled = block.grade_cells(within_map);
        if (block.left) block.add_openings(true);
        if (block.bottom) block.add_openings(false);
        if (walled) block.add_viewpoints();
        else block.add_node(block.width / 2, block.width / 2);
      }
    }
  }
};

// Fills each node's links, from all the nodes near it.
struct link_nodes : PerElement<link_nodes> {
  static constexpr int COST = 5000;
  static FN i64 count(const Sim& s, i64) { return s.navigation.roadmaps->nodes; }
  static FN void one(const Sim& s, i64, i64 k) {
    const Roadmap map = *s.navigation.roadmaps;
    const Vec node = node_at(s, map, k);
    Link* link = s.navigation.links + s.navigation.nodes[k].first_link;
    visit_nodes(s, map, node, [&](i64 j) {
      const Vec source = node_at(s, map, j);
      const real needed = PASSABLE_CLEARANCE * map.size;
      const real clearance =
          clearance_along(s, source, node, needed, AMPLE_CLEARANCE * map.size, true);
      // A link costs more than a body at its source would reckon, so that a body near there moves
      // on.
      const real detour = clearance < needed ? INF : zone_detour(s, source, node, 0);
      const real cost =
          length(node - source) + 3.0 * clearance_penalty(clearance, map.size) + detour;
      *link++ = {i32(j), j == k || detour == INF ? 0 : i32(cost * (COST_PER_BLOCK / map.side)) + 1};
    });
  }
};
