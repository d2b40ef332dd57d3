// The graphs for each size of robot and each area. They follow from the scenario alone, so all
// worlds share them, and snapshots only name them.
#pragma once
#include "fleet_planner/lattice.hpp"
#include "fleet_planner/straights.hpp"

namespace fleet {

class Graphs {
 public:
  explicit Graphs(const Sim& s) : s_(s) {
    for (i64 k = 0; k < s.walls.count; ++k)
      walls_.add(wall_at(s, k).a), walls_.add(wall_at(s, k).b);
    const MapArea& map = s.map_area;
    for (int k = 0; k < 4 && map.width > 0; ++k)
      walls_.add(Vec{map.x, map.y} +
                 rotate({k % 2 * map.width, k / 2 * map.height}, {map.cos, map.sin}));
  }

  // The box round the walls and the map.
  const Box& walls() const { return walls_; }

  std::shared_ptr<const Graph> get(Size size, const Box& area, bool fine) {
    const Key key = {size.radius, size.half_width, area.low.x, area.low.y,
                     area.high.x, area.high.y,     real(fine)};
    if (const auto known = built_.find(key); known != built_.end()) return known->second;
    for (auto each = built_.begin(); each != built_.end() && built_.size() > KEPT;)
      each = each->second.use_count() == 1 ? built_.erase(each) : std::next(each);
    const auto graph = std::make_shared<Graph>(s_, size, area, fine);
    const Vec axis = main_axis(s_, size.radius);
    add_lattice(*graph, axis);
    if (s_.walls.count) Passages(*graph).add();
    if (s_.walls.count && size.half_width < 0.98 * size.radius) Straights(*graph, axis).add();
    graph->finish();
    return built_[key] = graph;
  }

 private:
  static constexpr size_t KEPT = 8;  // beyond these, graphs that nobody uses are dropped
  using Key = std::array<real, 7>;
  const Sim& s_;
  Box walls_;
  std::map<Key, std::shared_ptr<const Graph>> built_;
};

// For each size, that of its graph. Where there are many, those that are most alike share one.
inline List<Size> shared_sizes(const List<Size>& sizes) {
  constexpr int MOST = 8;
  for (real ratio = 1;; ratio *= 1.03) {
    List<Size> first, largest;
    List<i32> groups;
    for (const Size size : sizes) {
      const auto near = [&](real a, real b) { return a <= b * ratio && b <= a * ratio; };
      i32 k = 0;
      while (k < size_of(first) &&
             !(near(size.radius, first[k].radius) && near(size.half_width, first[k].half_width)))
        ++k;
      if (k == size_of(first)) first.push_back(size), largest.push_back(size);
      if (k == MOST) break;
      largest[k] = {max_of(largest[k].radius, size.radius),
                    max_of(largest[k].half_width, size.half_width)};
      groups.push_back(k);
    }
    if (size_of(first) > MOST) continue;
    List<Size> shared;
    for (const i32 k : groups) shared.push_back(largest[k]);
    return shared;
  }
}

// For each node of a graph, the nearest node of `finest` within its pitch, or -1.
inline List<i32> sites_of(const Graph& graph, const Graph& finest) {
  List<i32> sites(graph.count());
  for (i32 n = 0; n < graph.count(); ++n) {
    const List<i32> near =
        &graph == &finest ? List<i32>{n} : finest.nodes_near(graph.points[n], finest.pitch);
    sites[n] = near.empty() ? -1 : near[0];
  }
  return sites;
}

}  // namespace fleet
