"""Gives each agent that wanders its next place, once it has stayed long enough at the last."""

from __future__ import annotations

import numpy as np

from unisim_ros.engine.tasks.crew import Crew
from unisim_ros.engine.tasks.records import NONE, PAUSING, WALKING
from unisim_ros.scenario import Wander
from unisim_ros.scenario.schema.footprint import Points

PATIENCE = 10.0  # s without progress, after which a person goes somewhere else
_AMONG_OTHERS = 4.0  # radii from a place, within which one that is held up has got there


def walk(crew: Crew) -> None:
    rows, specs = crew.rows, crew.world.agents.specs.specs
    if not len(people := crew.members(WALKING, PAUSING)):
        return
    walking, left = rows.phase[people] == WALKING, crew.to_goal(people)
    crowded = (left < _AMONG_OTHERS * crew.read("radius")[people]) & crew.standing()[people]
    for member in people[walking & (crew.arrived[people] | crowded | np.isnan(left))].tolist():
        wander = specs[crew.spec_rows[member]].wander or Wander()
        rows.phase[member], rows.until[member] = PAUSING, crew.now + crew.steps_in(wander.wait)
    due = np.where(rows.phase == PAUSING, rows.until <= crew.now, crew.stalled(PATIENCE))
    leaving, anywhere = people[due[people]], []
    rows.phase[leaving], rows.moved_at[leaving] = WALKING, crew.now
    for member in leaving.tolist():
        if (wander := specs[crew.spec_rows[member]].wander) and wander.places:
            _to_next_place(crew, member, wander.places, wander.order)
        else:
            anywhere.append(member)
    if anywhere:
        crew.send_anywhere(np.array(anywhere))


def _to_next_place(crew: Crew, member: int, places: Points, order: str) -> None:
    rows, one = crew.rows, np.array([member])
    count, last = len(places), rows.place[member]
    if order == "loop":
        place = (last + 1) % count
    else:
        first = last == NONE
        place = (last + 1 + int(crew.draws(one)[0] * (count - 1 + first))) % count
    rows.place[member] = place
    crew.send(member, *places[place])
