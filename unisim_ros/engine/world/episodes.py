"""Begins the next episode in some worlds of a batch.

Where it can, the device does it from a mask, and the host only launches. Otherwise the host works
out the new columns and writes them. Both give the same bits.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from unisim_ros.backends import DeviceArray
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.columns import CONSTANT
from unisim_ros.engine.device.resets import Starts
from unisim_ros.engine.world import initial_state, odom_frame
from unisim_ros.engine.world.world import World

MOST_STARTS = 2**18  # agents times placements that are kept on the device


def reset_worlds(world: World, given: Any) -> None:
    """`given` is what `Batch.indices` takes, or a mask on the GPU."""
    batch = world.batch
    if isinstance(given, DeviceArray) and given.dtype == bool:
        if given.shape != (batch.count,):
            raise InputError(f"a mask of worlds needs {batch.count} entries, got {given.shape}")
        if not _keeps_worlds_on_host(world) and (starts := _starts(world, needed=True)):
            batch.follow(world.memory)
            _begin(world, given, starts)
            return
    worlds = batch.indices(given)
    if not len(worlds):
        return
    starts = _starts(world, needed=False)
    _forget(world, worlds)
    _begin(world, worlds, starts)
    if starts is None:
        _place_from_host(world, worlds)


def _keeps_worlds_on_host(world: World) -> bool:
    """Whether the host has anything that a new episode clears, and so must know the worlds."""
    return bool(
        world.batch.has_host_columns
        or any(map(len, world.lists.values()))
        or world.accelerations.on_host
        or world.pending_events
    )


def _forget(world: World, worlds: Ints) -> None:
    """Clears what the host keeps of these worlds' episodes."""
    world.batch.begin_episode(worlds, world.age)
    for name, rows in world.lists.items():
        if len(rows):
            world.lists[name] = rows[~np.isin(rows["world"], worlds)]
    world.send_doors()
    world.accelerations.zero_worlds(worlds)
    if pending := world.pending_events:
        world.pending_events = [event for event in pending if event.world not in worlds]


def _begin(world: World, worlds: Ints | DeviceArray, starts: Starts | None) -> None:
    """Counts a new episode on the device. With `starts` it also places the agents."""
    world.stepper.begin_episodes(worlds, starts)
    if starts is not None:
        world.goals_checked &= starts.checked
        world.checked_goals_placed = world.goals_checked
        if starts.drawn:
            world.forget_varied()


def _starts(world: World, needed: bool) -> Starts | None:
    """None where the host must place the agents, or unless they are `needed`, is quicker at it."""
    agents, scene, varied = world.agents, world.scene, world.varied_names
    kept = world.starts
    if kept is not None and kept[:2] == (agents, varied) and (kept[2].thorough or not needed):
        return kept[2]
    count = scene.placement_count
    if not (
        0 < len(agents) <= (MOST_STARTS // count if count > 1 else np.inf)
        and all(feature.on_device for feature in agents.features)
        and varied.isdisjoint(odom_frame.DRIFTS)  # on which the frame `odom` depends
        and not (world.batch.single and varied)  # which `Agents.column` shows
        and (needed or 2 * scene.placements_made >= count)
    ):
        return None
    each = Batch(np.arange(count), single=False)  # world k starts its first episode at placement k
    table = initial_state.starting_table(agents, each, agents.ids, each.indices())
    changing = {name: column for name, column in table.items() if name not in CONSTANT}
    if world.brings_goals(agents, table):  # the host's `write` will enable what they need
        return None
    # Routes for every start repay their cost only where the host must not wait for the device.
    # They must also be the same in every episode.
    fixed = varied.isdisjoint(("radius", "goal_tolerance")) and not scene.scenario.doors
    if (routed := needed and fixed) and (navigation := world.stepper.navigation):
        model = initial_state.constants(agents, each, agents.ids, each.indices())
        changing |= navigation.routes_for({**model, **changing})
    starts = world.stepper.keep_starts(changing, initial_state.ranges(agents, agents.ids))
    starts.thorough, starts.checked = needed, routed and _goals_accepted(world, each)
    world.starts = agents, varied, starts
    return starts


def _goals_accepted(world: World, each: Batch) -> bool:
    if world.stepper.navigation is None:
        return True
    sample = World(world.scene, world.backend, world.available_features)
    sample.begin(each, world.agents)
    return all(feature.accepts_goals(sample) for feature in sample.agents.features)


def _place_from_host(world: World, worlds: Ints) -> None:
    agents, batch, varied = world.agents, world.batch, world.varied
    kept = {name: column[worlds] for name, column in varied.items()}
    table = initial_state.starting_table(agents, batch, agents.ids, worlds, kept)
    everyone = len(worlds) == batch.count
    indices = None if everyone else world.flat_indices(np.arange(len(agents)), worlds)
    new = {name: column for name, column in table.items() if column is not kept.get(name)}
    world.write(indices, **initial_state.flat(new))
    for name, column in varied.items():
        column[worlds] = table[name]
    world.set_varied(varied)
