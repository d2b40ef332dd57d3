// The kernels of teleports, deletions and new episodes. They spare the host reading any state.
//
// An encounter is ended in place, by clearing its flags (collision/contacts.hpp). Its entry still
// leads the search on to later ones, and the next step's table is without it.
#pragma once
#include "core/transfers.hpp"

constexpr u64 ENCOUNTER_FLAGS = 15;
FN i64 first_id_in(u64 entry) { return i64(entry >> (ID_BITS + 4)) - 1; }
FN i64 second_id_in(u64 entry) { return i64(entry >> 4) & ((1LL << ID_BITS) - 1); }

FN bool moves(const Sim& s, const Departure& to, i64 row) {
  const bool lifted = s.any_motion && to.z == to.z && to.z != s.now.motion.z[row];
  return to.deleted || lifted || to.x != s.now.x[row] || to.y != s.now.y[row] ||
         to.theta != s.now.theta[row];
}

// Ends the encounters of an agent that departs, and lists its contacts in Sim::parted.
struct end_encounters {
  static constexpr int COST = 0;
  static FN i64 count(const Sim& s, i64) { return s.encounter_capacity; }

  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    const Departure& to = packet_of<Departure>(s);
    const u64 *table = s.encounters, id = to.id, own = (1ULL << s.worlds.id_bits) - 1;
    // A wall's id has all bits set, as no agent's has.
    const auto names_it = [=](u64 entry) {
      return ((entry >> 4 & own) == id) | ((((entry >> (ID_BITS + 4)) - 1) & own) == id);
    };
    i64 any = 0;
    VECTORISE_ANY(any)
    for (i64 i = begin; i < end; ++i) any |= names_it(table[i]) & (table[i] != 0) ? 1LL : 0LL;
    for (i64 i = begin; any && i < end; ++i) {
      const u64 entry = table[i];
      if (!(entry & ENCOUNTER_FLAGS) || !names_it(entry)) continue;
      const i64 world = second_id_in(entry) >> s.worlds.id_bits, row = following<i64>(&to)[world];
      if (row < 0 || !moves(s, to, row)) continue;
      s.encounters[i] = entry & ~ENCOUNTER_FLAGS;
      if (!has(entry, TOUCHING)) continue;
      // The end of a contact has no normal, which leaves room for the serial.
      s.parted[atomic_add(&s.status->parted, 1LL)] = {CONTACT_END,
                                                      NO_CAUSE,
                                                      own_id(s, first_id_in(entry)),
                                                      own_id(s, second_id_in(entry)),
                                                      s.status->age,
                                                      0.0,
                                                      s.now.x[row],
                                                      s.now.y[row],
                                                      real(to.serial),
                                                      0.0,
                                                      0.0,
                                                      world};
    }
  }
};

// Keeps the pose in `odom` of an agent that is about to be teleported. It mirrors `poses_of` and
// `columns_for` in engine/world/odom_frame.py.
struct keep_odometry : PerElement<keep_odometry> {
  static constexpr int COST = 50;
  static FN i64 count(const Sim& s, i64) { return s.worlds.count; }
  static FN void one(const Sim& s, i64, i64 world) {
    const Departure& to = packet_of<Departure>(s);
    const i64 i = following<i64>(&to)[world];
    if (i < 0) return;
    Vec origin = {s.now.odom_x[i], s.now.odom_y[i]};
    real turn = s.now.odom_theta[i];
    if (moves(s, to, i) && !(s.model.linear_drift[i] + s.model.angular_drift[i] > 0)) {
      Vec place = position(s.now, i);
      real heading = s.now.theta[i];
      if (origin.x != 0 || origin.y != 0 || turn != 0)
        place = origin + rotate(place, direction(turn)), heading = wrap(heading + turn);
      turn = wrap(heading - to.theta);
      origin = place - rotate({to.x, to.y}, direction(turn));
    }
    s.now.odom_x[i] = s.next.odom_x[i] = origin.x;
    s.now.odom_y[i] = s.next.odom_y[i] = origin.y;
    s.now.odom_theta[i] = s.next.odom_theta[i] = turn;
  }
};

// Counts a new episode in the worlds of a mask, and forgets their encounters.
struct begin_episodes {
  static constexpr int COST = 0;
  static FN i64 count(const Sim& s, i64) { return max_of(s.worlds.count, s.encounter_capacity); }
  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    const NewEpisodes& episodes = packet_of<NewEpisodes>(s);
    const byte* mask = s.transfer.source + episodes.first;
    const i64 step = episodes.step, id_bits = s.worlds.id_bits;
    for (i64 world = begin, last = min_of(end, s.worlds.count); world < last; ++world) {
      if (!mask[world * step]) continue;
      s.worlds.episode[world] += 1, s.worlds.start[world] = s.status->age;
      for (i64 k = 0; k < episodes.zeroed; ++k) following<u64*>(&episodes)[k][world] = 0;
    }
    u64* table = s.encounters;
    for (i64 i = begin, last = min_of(end, s.encounter_capacity); i < last; ++i)
      if (mask[(second_id_in(table[i]) >> id_bits) * step]) table[i] &= ~ENCOUNTER_FLAGS;
  }
};

// Puts the agents of those worlds where their new episode starts, and draws their parameters. It
// mirrors `Scene.starts`, and `_drawn` in engine/world/initial_state.py.
struct place_agents {
  static constexpr int COST = 1;
  static FN i64 count(const Sim& s, i64) { return s.agents; }

  static FN void place(const Sim& s, const Starts& starts, i64 world, i64 from, i64 to) {
    const i64 id = s.worlds.id[world], episode = s.worlds.episode[world];
    const real draw = Random(s.seed, id, episode, PLACEMENT_STREAM, -1, 0).uniform(0);
    const i64 placement = i64(draw * real(starts.placements));
    const StartColumn* columns = following<StartColumn>(&starts);
    const DrawnColumn* ranges = following<DrawnColumn>(columns, starts.columns);
    const i64 first = world * starts.agents, *order = s.transfer.order;
    for (i64 k = 0; k < starts.columns; ++k) {
      const StartColumn each = columns[k];
      const u64* values = s.transfer.column + each.first + placement * each.placement_step;
      for (i64 agent = from; agent < to; ++agent)
        each.column[order ? order[first + agent] : first + agent] = values[agent * each.agent_step];
    }
    for (i64 agent = from; agent < to; ++agent) {
      const i64 row = row_at(s, first + agent);
      for (const DrawnColumn* each = ranges; each < ranges + starts.drawn; ++each) {
        const u64* ends = s.transfer.column + each->first + agent;
        const real low = real_of(ends[0]), high = real_of(ends[starts.agents]);
        const real share = random_for(s, PARAMETER_STREAM, row, 0).uniform(each->draw);
        if (low == low) each->column[row] = min_of(low + share * (high - low), high);
      }
    }
  }

  static FN void run(const Sim& s, i64, i64 begin, i64 end) {
    const Starts& starts = packet_of<Starts>(s);
    const i64 agents = starts.agents;
    for (i64 world = begin / agents; world * agents < end; ++world)
      if (s.transfer.source[starts.first + world * starts.step])
        place(s, starts, world, max_of(begin - world * agents, 0LL),
              min_of(end - world * agents, agents));
  }
};
