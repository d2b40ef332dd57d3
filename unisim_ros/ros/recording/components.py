"""Creates the context and components that the recording, replay and test parameters ask for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from unisim_ros.engine import Simulation
from unisim_ros.recording import Recording, Replay
from unisim_ros.ros.parameters import ParameterError, Settings, split_names
from unisim_ros.ros.recording.files import BagRecorder, SnapshotServices
from unisim_ros.ros.recording.follow_clock import ClockedSimulation, FollowClock
from unisim_ros.ros.recording.replay import ReplayContext
from unisim_ros.ros.recording.run_monitor import RunMonitor
from unisim_ros.ros.recording.topics import RecordingTopics
from unisim_ros.ros.recording.wait_for import RequireCommand, WaitFor, WaitForGraph
from unisim_ros.ros.runtime.component import Component
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.polling import PollingNode
from unisim_ros.scenario import Scenario


def create_context(
    node: PollingNode, settings: Settings, on_scenario: Callable[[Scenario], None]
) -> NodeContext:
    """`on_scenario` is called once that is known, before its simulation is built."""
    engine: dict[str, Any] = {"backend": settings.backend, "threads": settings.threads or None}
    if settings.replay:
        if settings.follow_clock:
            raise ParameterError("parameters replay and follow_clock cannot be used together")
        recording = Recording(settings.replay, settings.replay_run)
        on_scenario(recording.scenario)
        replay = Replay(
            recording,
            start=settings.replay_start,
            live=split_names(settings.replay_live),
            react=settings.replay_react,
            **engine,
        )
        return ReplayContext(node, replay, replace(settings, scenario=settings.replay))
    if settings.replay_live or settings.replay_start:
        raise ParameterError("parameters replay_live and replay_start need a bag in replay")
    kind = Simulation
    if settings.follow_clock:  # that clock sets the pace, and must be the only one
        kind = ClockedSimulation
        settings = replace(settings, publish_clock=False, real_time_factor=0.0)
    scenario = Scenario.load(settings.scenario)
    on_scenario(scenario)
    sim = kind(scenario, command_timeout=settings.command_timeout, **engine)
    return NodeContext(node, sim, settings)


def recording_components(ctx: NodeContext) -> list[Component]:
    settings = ctx.settings
    watching = isinstance(ctx, ReplayContext) and not ctx.replay.live_agents
    components: list[Component] = [SnapshotServices(ctx)]
    if split_names(settings.wait_for):
        components.append(WaitFor(ctx))
    if settings.require_command and not watching:
        components.append(RequireCommand(ctx))
    if settings.wait_for_graph:
        components.append(WaitForGraph(ctx))
    if isinstance(ctx.sim, ClockedSimulation):
        components.append(FollowClock(ctx, ctx.sim))
    monitor = RunMonitor(ctx, judging=bool(settings.junit) or not watching)
    if settings.publish_recording:
        components.append(RecordingTopics(ctx, monitor))
    if settings.record:  # last, so that other bad input leaves no folder behind
        components.append(BagRecorder(ctx, monitor.failure))
    # It closes after the bag, so that its verdict knows whether that could be written.
    return [*components, monitor]
