// Distances between segments and to walls, and a grid that finds things by their boxes.
#pragma once
#include "maps/walls.hpp"

namespace fleet {

template <class T>
using List = std::vector<T>;

constexpr real TINY = 1e-7;  // m, above the rounding of any position

template <class T>
i32 size_of(const List<T>& list) {
  return i32(list.size());
}

inline real distance(Vec a, Vec b) { return length(b - a); }
inline bool same(Vec a, Vec b) { return length2(b - a) <= TINY * TINY; }
inline Vec toward(Vec from, Vec to) { return unit_or(to - from, distance(from, to), {0, 0}); }
inline real distance2(Segment s, Vec p) { return length2(vector_to(s, p)); }

inline real distance2(Segment s, Segment t) {
  const Vec u = s.b - s.a, v = t.b - t.a;
  if (cross(u, t.a - s.a) * cross(u, t.b - s.a) < 0 &&
      cross(v, s.a - t.a) * cross(v, s.b - t.a) < 0)
    return 0;
  return min_of(min_of(distance2(s, t.a), distance2(s, t.b)),
                min_of(distance2(t, s.a), distance2(t, s.b)));
}

// Whether a leg comes within `gap` of a body. One that begins nearer may lead along it or away.
template <class Body>
bool obstructs(Body body, Segment leg, real gap) {
  const real least = distance2(leg, body);
  return least < square(gap - TINY) && least < distance2(Segment{leg.a, leg.a}, body) - TINY * gap;
}

// How far `from` can go along the unit vector `way` before it is within `gap` of the segment.
inline real first_contact(Vec from, Vec way, Segment segment, real gap) {
  if (distance2(segment, from) < gap * gap) return 0;
  real first = INF;
  for (const Vec end : {segment.a, segment.b}) {
    const real ahead = dot(end - from, way), inside = gap * gap - square(cross(way, end - from));
    if (ahead > 0 && inside > 0) first = min_of(first, max_of(ahead - sqrt(inside), 0.0));
  }
  const Vec along = toward(segment.a, segment.b);
  const real side = cross(along, from - segment.a), closing = cross(along, way);
  if (side * closing >= 0 || fabs(side) < gap) return first;
  const real reached = (fabs(side) - gap) / fabs(closing);
  const real at = dot(from + way * reached - segment.a, along);
  return at >= 0 && at <= distance(segment.a, segment.b) ? min_of(first, reached) : first;
}

struct Box {
  Vec low = {INF, INF}, high = {-INF, -INF};

  Box() = default;
  Box(Vec a, Vec b) { add(a), add(b); }
  explicit Box(Segment s) : Box(s.a, s.b) {}
  void add(Vec p) {
    low = {min_of(low.x, p.x), min_of(low.y, p.y)};
    high = {max_of(high.x, p.x), max_of(high.y, p.y)};
  }
  Box grown(real by) const { return {low - Vec{by, by}, high + Vec{by, by}}; }
  bool empty() const { return low.x > high.x; }
  bool meets(const Box& other) const {
    return low.x <= other.high.x && other.low.x <= high.x && low.y <= other.high.y &&
           other.low.y <= high.y;
  }
  bool holds(Vec p) const { return meets({p, p}); }
  Vec size() const { return high - low; }
};

// The distance from a point to the nearest wall, up to `reach`.
inline real wall_distance(const Sim& s, Vec p, real reach) {
  real least = reach * reach;
  visit_walls(s, p, reach, [&](i64, Vec way) { least = min_of(least, length2(way)); });
  return sqrt(least);
}

// The same from a leg. It may stop at any value below `enough`.
inline real wall_distance(const Sim& s, Segment leg, real reach, real enough = 0) {
  if (s.walls.count == 0) return reach;
  const Segment own = {{0, 0}, leg.b - leg.a};
  const Box near = Box(own).grown(reach);
  real least = reach * reach;
  visit_walls_along(s, leg.a, leg.b, reach, [&](Segment wall) {
    if (near.meets(Box(wall))) least = min_of(least, distance2(own, wall));
    return least >= enough * enough;
  });
  return sqrt(least);
}

// A spatial hash of numbered boxes. A query may report a number twice, and some that are not near.
class BoxGrid {
 public:
  void clear(real cell, i64 expected) {
    for (bits_ = 2; (1LL << 2 * bits_) < 4 * expected;) ++bits_;
    scale_ = 1.0 / cell;
    first_.assign(size_t(1) << 2 * bits_, -1);
    entries_.clear();
  }

  void add(const Box& box, i32 number) {
    each_cell(box, [&](i64 cell) {
      entries_.push_back({number, first_[cell]});
      first_[cell] = size_of(entries_) - 1;
    });
  }

  template <class Visit>
  void visit(const Box& box, Visit visit) const {
    if (entries_.empty()) return;
    each_cell(box, [&](i64 cell) {
      for (i32 at = first_[cell]; at >= 0; at = entries_[at].next) visit(entries_[at].number);
    });
  }

 private:
  struct Entry {
    i32 number, next;
  };

  template <class Visit>
  void each_cell(const Box& box, Visit visit) const {
    const i64 mask = (1LL << bits_) - 1;
    const i64 left = floor_to_int(box.low.x * scale_), bottom = floor_to_int(box.low.y * scale_);
    const i64 right = min_of(floor_to_int(box.high.x * scale_), left + mask);
    const i64 top = min_of(floor_to_int(box.high.y * scale_), bottom + mask);
    for (i64 y = bottom; y <= top; ++y)
      for (i64 x = left; x <= right; ++x) visit((y & mask) << bits_ | (x & mask));
  }

  int bits_ = 0;
  real scale_ = 1;
  List<i32> first_;
  List<Entry> entries_;
};

// The open list of a search: the least cost first, and of equal ones the lowest number.
class Frontier {
 public:
  struct Entry {
    real cost;
    i32 number;
    bool operator<(const Entry& other) const {
      return cost > other.cost || (cost == other.cost && number > other.number);
    }
  };
  void clear() { heap_.clear(); }
  bool empty() const { return heap_.empty(); }
  void push(real cost, i32 number) {
    heap_.push_back({cost, number});
    std::push_heap(heap_.begin(), heap_.end());
  }
  Entry pop() {
    std::pop_heap(heap_.begin(), heap_.end());
    const Entry least = heap_.back();
    heap_.pop_back();
    return least;
  }

 private:
  List<Entry> heap_;
};

}  // namespace fleet
