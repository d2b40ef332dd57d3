"""The node `unisim`: declares the parameters, and creates the simulation and the components."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import ExitStack
from importlib.util import find_spec

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.parameter import Parameter

from unisim_ros.engine.inputs import SetTimeout
from unisim_ros.recording.analysis.verdict import prepare_report
from unisim_ros.ros.graph_checks import GraphChecks
from unisim_ros.ros.harness import READY
from unisim_ros.ros.parameters import PARAMETERS, QOS_PREFIX, ParameterError, Settings, misspelt
from unisim_ros.ros.publishers.agent_topics import AgentTopics
from unisim_ros.ros.publishers.bumper import Bumpers
from unisim_ros.ros.publishers.clock import ClockTopic
from unisim_ros.ros.publishers.diagnostics import Diagnostics
from unisim_ros.ros.publishers.fleet_topics import EventTopics, FleetTopics
from unisim_ros.ros.publishers.initial_pose import InitialPoses
from unisim_ros.ros.publishers.leaderboard import LeaderboardTopic
from unisim_ros.ros.publishers.map import MapTopic
from unisim_ros.ros.publishers.markers.fleet import Markers
from unisim_ros.ros.publishers.markers.scenery import Scenery
from unisim_ros.ros.publishers.odometry import OdometryTopics
from unisim_ros.ros.publishers.robot_model import RobotModels
from unisim_ros.ros.publishers.routes import Routes
from unisim_ros.ros.publishers.sensor_faults import SensorFaults
from unisim_ros.ros.publishers.sensors import SENSORS
from unisim_ros.ros.publishers.suggestions import Suggestions
from unisim_ros.ros.publishers.tf import TransformTopics
from unisim_ros.ros.recording.components import create_context, recording_components
from unisim_ros.ros.runtime.component import Component
from unisim_ros.ros.runtime.context import TIMER_PERIOD, NodeContext
from unisim_ros.ros.runtime.engine_warnings import log_warnings
from unisim_ros.ros.runtime.polling import PollingNode
from unisim_ros.ros.runtime.transport import MANY_AGENTS
from unisim_ros.ros.services.faults import FaultService
from unisim_ros.ros.services.first_collision import FirstCollisionService
from unisim_ros.ros.services.interventions import InterventionServices
from unisim_ros.ros.services.stepping import SteppingServices
from unisim_ros.ros.subscribers.commands import Commands
from unisim_ros.ros.subscribers.pose_estimates import PoseEstimates
from unisim_ros.scenario import Scenario


def navigation_components(ctx: NodeContext) -> list[Component]:
    """What serves the user's localisation and Nav2."""
    settings = ctx.settings
    if settings.publish_initialpose and settings.follow_initialpose:
        raise ParameterError(
            "parameters publish_initialpose and follow_initialpose cannot be used together: "
            "a pose for your own localisation would move the robot"
        )
    poses = InitialPoses(ctx) if settings.publish_initialpose else None
    components: list[Component] = [poses] if poses else []
    if settings.follow_initialpose:
        components.append(PoseEstimates(ctx))
    if settings.nav2_bridge and find_spec("nav2_msgs"):
        from unisim_ros.ros.nav2_bridge import Nav2Bridge

        components.append(Nav2Bridge(ctx, poses))
    elif settings.nav2_bridge:
        ctx.log.info("The package nav2_msgs is not installed, so no goal is sent to Nav2.")
    return components


def create_components(ctx: NodeContext) -> list[Component]:
    """In the order of their hooks, so /clock is published first and unisim/state last."""
    components: list[Component] = [ClockTopic(ctx)] if ctx.settings.publish_clock else []
    commands = Commands(ctx)
    components += [commands, commands.lockstep] if commands.lockstep else [commands]
    if ctx.settings.publish_map and (occupancy := ctx.sim.scenario.map) is not None:
        components.append(MapTopic(ctx, occupancy))
    ctx.suggest = suggestions = Suggestions(ctx)
    models, faults = RobotModels(ctx), SensorFaults(ctx)
    components += [
        suggestions,
        GraphChecks(ctx),
        EventTopics(ctx),
        models,
        faults,
        TransformTopics(ctx, models, faults),
        *(sensor(ctx, faults) for sensor in SENSORS),
        OdometryTopics(ctx, faults),
        Routes(ctx),
        AgentTopics(ctx),
        Bumpers(ctx),
        *navigation_components(ctx),
        FleetTopics(ctx),
        LeaderboardTopic(ctx),
        Scenery(ctx),
        Markers(ctx),
        Diagnostics(ctx),
        SteppingServices(ctx),
        InterventionServices(ctx),
        FaultService(ctx),
    ]
    if find_spec("simulation_interfaces"):
        from unisim_ros.ros.services.simulation_interfaces.control import ControlServices
        from unisim_ros.ros.services.simulation_interfaces.entities import EntityServices
        from unisim_ros.ros.services.simulation_interfaces.spawning import SpawnServices

        components += [ControlServices(ctx), EntityServices(ctx), SpawnServices(ctx)]
    else:
        ctx.log.info(
            "The package simulation_interfaces is not installed, so its services "
            "(reset, spawn, delete and others) are not offered."
        )
    with ExitStack() as undo:
        if ctx.settings.web:  # before the recording, so that a port in use leaves no folder
            from unisim_ros.ros.dashboard import WebDashboard

            components.append(WebDashboard(ctx))
            undo.callback(components[-1].close)
        components += recording_components(ctx)
        components.append(FirstCollisionService(ctx))
        undo.pop_all()
    return components


class SimulatorNode(PollingNode):
    def __init__(self) -> None:
        super().__init__("unisim")
        self.ctx: NodeContext | None = None

    def load(
        self, settings: Settings, on_scenario: Callable[[Scenario], None] = lambda _: None
    ) -> NodeContext:
        """Builds the simulation and its components. Raises ValueError on bad input."""
        with warnings.catch_warnings(record=True) as caught:
            ctx = self.ctx = create_context(self, settings, on_scenario)
        sim, settings = ctx.sim, ctx.settings
        for warning in caught:
            ctx.log.warning(str(warning.message))
        if sim.backend.note_is_warning:
            ctx.log.warning(sim.backend.note)
        elif sim.backend.note:
            ctx.log.info(sim.backend.note)
        log_warnings(ctx)
        if (count := len(sim.agents.ids_where(lambda spec: bool(spec.topics)))) > MANY_AGENTS:
            ctx.log.info(f"Creating the topics of {count:,} agents.")
        preparing = sim.prepare()
        while wait([preparing], TIMER_PERIOD).not_done:  # an endless wait could miss Ctrl-C
            pass
        preparing.result()
        ctx.start(create_components(ctx))
        self.add_on_set_parameters_callback(lambda changes: self._change_settings(ctx, changes))
        ctx.log.info(
            f"{READY}{len(sim.agents)} agent{'s' * (len(sim.agents) != 1)} "
            f"from {settings.scenario} on "
            f"{sim.backend.name} ({sim.backend.description}), {sim.dt:g} s a step"
            f"{', paused' if ctx.paused else ''}."
        )
        return ctx

    def close(self) -> None:
        """Closes every component, even if one of them fails to."""
        with ExitStack() as stack:
            if self.ctx:  # last, for the requests that the exit has ended
                stack.callback(self.ctx.services.work)
            for component in reversed(self.ctx.components if self.ctx else []):
                stack.callback(component.close)

    def declare_settings(self) -> Settings:
        values = {}
        for row in PARAMETERS.values():
            # The table checks the types, so that an integer can stand for a float.
            descriptor = ParameterDescriptor(
                description=row.description,
                additional_constraints=row.constraint,
                read_only=not row.live,
                dynamic_typing=True,
            )
            values[row.name] = self.declare_parameter(row.name, row.default, descriptor).value
        if values["junit"] and isinstance(values["junit"], str):
            # First, so that no earlier pass outlives bad input.
            prepare_report(values["junit"], str(values["record"]))
        for name in sorted(set(self.given) - set(values)):
            if meant := misspelt(name):
                raise ParameterError(f"there is no parameter {name}; did you mean {meant}?")
            if not name.startswith(QOS_PREFIX):
                self.get_logger().warning(f"The unknown parameter {name} is ignored.")
        return Settings().changed(values)

    def _change_settings(self, ctx: NodeContext, changes: list[Parameter]) -> SetParametersResult:
        try:
            settings = ctx.settings.changed(
                {change.name: change.value for change in changes if change.name in PARAMETERS}
            )
            if settings.command_timeout != ctx.settings.command_timeout:
                ctx.apply(SetTimeout(settings.command_timeout))
        except ValueError as error:
            return SetParametersResult(successful=False, reason=str(error))
        ctx.settings = settings
        return SetParametersResult(successful=True)
