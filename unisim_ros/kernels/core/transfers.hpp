// The kernels that copy values between columns, the host, and the arrays of other libraries.
#pragma once
#include "core/kernel.hpp"

template <class Header>
FN const Header& packet_of(const Sim& s) {
  return *(const Header*)s.transfer.packed;
}

// The array that follows `count` elements of another.
template <class Next, class Element>
FN const Next* following(const Element* first, i64 count = 1) {
  return (const Next*)(first + count);
}

FN i64 row_at(const Sim& s, i64 index) {
  return s.transfer.order ? s.transfer.order[index] : index;
}

// Value i of a table of floats that belongs to another library.
FN real foreign_value(const Sim& s, const ColumnWrite& table, i64 i) {
  const byte* at = s.transfer.source + table.first + i / table.width * table.step +
                   i % table.width * table.column_step;
  return table.origin == FROM_FLOAT32 ? real(*(const f32*)at) : *(const real*)at;
}

// Writes Transfer::count rows of several columns. The packet is a Scatter and its ColumnWrites.
struct scatter_rows : PerElement<scatter_rows> {
  static constexpr int COST = 10;
  static FN i64 count(const Sim& s, i64) { return s.transfer.count; }
  static FN void one(const Sim& s, i64, i64 i) {
    const Scatter& scatter = packet_of<Scatter>(s);
    const u64* words = s.transfer.packed;
    const i64 row = scatter.first_row ? i64(words[scatter.first_row + i]) : row_at(s, i);
    for (i64 k = 0; k < scatter.writes; ++k) {
      const ColumnWrite& write = following<ColumnWrite>(&scatter)[k];
      if (write.origin == FROM_PACKET || write.origin == FROM_COLUMN) {
        const u64 word = words[write.first + i * write.step];
        write.column[row] = write.origin == FROM_PACKET ? word : write.from[word];
        continue;
      }
      // The host has not seen these, so it could not refuse NaN and infinity.
      const real value = foreign_value(s, write, i);
      write.column[row] = bits_of(fabs(value) < INF ? value : 0.0);
      if (!(fabs(value) < INF)) atomic_add(&s.status->not_finite, 1LL);
    }
  }
};

// Copies the given rows of a column to Transfer::packed, or without rows its first ones.
struct gather_rows : PerElement<gather_rows> {
  static constexpr int COST = 2;
  static FN i64 count(const Sim& s, i64) { return s.transfer.count; }
  static FN void one(const Sim& s, i64, i64 i) {
    s.transfer.packed[i] = s.transfer.column[s.transfer.rows ? s.transfer.rows[i] : i];
  }
};

// Sets the bytes of the agents that the events in Transfer::source name. Transfer::result is
// (kinds, worlds, agents), and the packet is a Marks.
struct mark_agents : PerElement<mark_agents> {
  static constexpr int COST = 10;
  static FN i64 count(const Sim& s, i64) { return s.transfer.count; }

  static FN void mark(const i64* ids, i64 agents, i64 id, byte* marks) {
    i64 low = 0;
    for (i64 high = agents; low < high;) {
      const i64 middle = (low + high) / 2;
      if (ids[middle] < id) low = middle + 1;
      else high = middle;
    }
    if (low < agents && ids[low] == id) shared_store(marks + low, byte(1));
  }

  static FN void one(const Sim& s, i64, i64 i) {
    const Marks& marks = packet_of<Marks>(s);
    const i64* kinds = following<i64>(&marks);
    const Event& event = ((const Event*)s.transfer.source)[i];
    if (event.kind == COLLISION && event.a == event.b) return;  // an entry that is still all zeros
    if (event.world >= s.worlds.count) return;                  // of another simulation
    for (i64 k = 0; k < marks.kinds; ++k) {
      if (event.kind != kinds[k]) continue;
      byte* own = s.transfer.result + (k * s.worlds.count + event.world) * marks.agents;
      mark(kinds + marks.kinds, marks.agents, event.a, own);
      mark(kinds + marks.kinds, marks.agents, event.b, own);
    }
  }
};
