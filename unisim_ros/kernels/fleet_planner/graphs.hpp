// The graphs for each size of robot and each area. They follow from the scenario alone, so all
// worlds share them, and snapshots only name them.
#pragma once
#include "fleet_planner/lattice.hpp"
#include "fleet_planner/passages.hpp"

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

  std::shared_ptr<const Graph> get(Size size, const Box& area) {
    const Key key = {size.radius, size.half_width, area.low.x,
                     area.low.y,  area.high.x,     area.high.y};
    if (const auto known = built_.find(key); known != built_.end()) return known->second;
    for (auto each = built_.begin(); each != built_.end() && built_.size() > KEPT;)
      each = each->second.use_count() == 1 ? built_.erase(each) : std::next(each);
    const auto graph = std::make_shared<Graph>(s_, size, area);
    add_lattice(*graph);
    if (s_.walls.count) Passages(*graph).add();
    graph->finish();
    return built_[key] = graph;
  }

 private:
  static constexpr size_t KEPT = 8;  // beyond these, graphs that nobody uses are dropped
  using Key = std::array<real, 6>;
  const Sim& s_;
  Box walls_;
  std::map<Key, std::shared_ptr<const Graph>> built_;
};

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
