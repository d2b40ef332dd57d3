"""The standard services that spawn agents in a running simulation, and delete them."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from geometry_msgs.msg import Pose
from rclpy.exceptions import NameValidationException
from rclpy.validate_full_topic_name import validate_full_topic_name
from simulation_interfaces import msg, srv

from unisim_ros.engine.inputs import Delete, Spawn
from unisim_ros.ros.runtime.component import Component
from unisim_ros.ros.runtime.context import TIMER_PERIOD, NodeContext
from unisim_ros.ros.services.simulation_interfaces.service import (
    Refusal,
    find_entity,
    planar_pose,
    serve,
)
from unisim_ros.scenario import AgentSpec
from unisim_ros.scenario.parsing.document import read_text
from unisim_ros.scenario.parsing.errors import Fault
from unisim_ros.scenario.parsing.names import MAX_NAME_LENGTH, Namespace

NAME_NOT_UNIQUE = 101
NAME_INVALID = 102
UNSUPPORTED_FORMAT = 103
NO_RESOURCE = 104
NAMESPACE_INVALID = 105
RESOURCE_PARSE_ERROR = 106
MISSING_ASSETS = 107
INVALID_POSE = 109
ENTITIES_SPAWN_FAILED = 150

SPAWNS_MANY = hasattr(srv, "SpawnEntities")  # which 2.0 and the older of 1.x lack
MAX_SPAWNS = 1000  # in one request
LONGEST_TOPIC = "robot_description"
EXAMPLE = "one agent of a scenario as YAML, such as {radius: 0.3}"


def _file(uri: str) -> Path:
    scheme, _, rest = uri.rpartition("://")
    if scheme not in ("", "file"):
        raise Refusal(UNSUPPORTED_FORMAT, f"the uri must be a path or file://, got {uri!r}")
    path = Path(unquote(rest) if scheme else rest)
    try:
        if path.expanduser().is_file():
            return path.expanduser()
    except (OSError, RuntimeError):  # an impossible name, or an unknown user's home
        pass
    raise Refusal(MISSING_ASSETS, f"there is no file {path}")


class SpawnServices(Component):
    def __init__(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._home = ctx.node.get_namespace().rstrip("/") + "/"
        serve(ctx, srv.SpawnEntity, "spawn_entity", self._spawn)
        if SPAWNS_MANY:
            serve(ctx, srv.SpawnEntities, "spawn_entities", self._spawn_many)
        serve(ctx, srv.DeleteEntity, "delete_entity", self._delete)

    def _delete(self, request: Any, response: Any) -> None:
        self._ctx.apply(Delete(find_entity(self._ctx, request.entity)))

    def _spawn_many(self, request: Any, response: Any) -> Iterator[Future[None] | None]:
        """In order, and each for itself: one that is refused does not stop the others."""
        if (count := len(request.spawn_requests)) > MAX_SPAWNS:
            raise ValueError(f"{count:,} spawns in a request are above the limit of {MAX_SPAWNS:,}")
        causes, ended_by, began = [], self._ctx.services.watch(), time.monotonic()
        for index, wanted in enumerate(request.spawn_requests):
            if time.monotonic() - began > TIMER_PERIOD:
                yield None
                began = time.monotonic()
            answer = msg.SpawnResult(result=msg.Result(result=msg.Result.RESULT_OK))
            try:
                if cause := ended_by():
                    failed = msg.Result.RESULT_OPERATION_FAILED
                    raise Refusal(failed, f"{cause} has ended the request")
                yield from self._spawn(wanted, answer)
            except Refusal as error:
                answer.result = msg.Result(result=error.code, error_message=str(error))
                causes.append(f"spawn_requests[{index}]: {error}")
            response.results.append(answer)
        if causes:
            raise Refusal(ENTITIES_SPAWN_FAILED, f"{len(causes)} of {count} failed; {causes[0]}")

    def _spawn(self, request: Any, response: Any) -> Iterator[Future[None]]:
        # Only version 1's SpawnEntity has the uri and the text as fields of its own.
        agent = self._read(getattr(request, "entity_resource", request))
        if not (kernels := self._ctx.sim.prepare(agent)).done():
            yield kernels
        if error := kernels.exception():
            failed = msg.Result.RESULT_OPERATION_FAILED
            raise Refusal(failed, f"backend cuda cannot run this agent: {error}")
        if request.entity_namespace not in ("", "/"):
            agent = replace(agent, namespace=request.entity_namespace)
        if agent.namespace is not None:
            agent = replace(agent, namespace=self._namespace(agent.namespace))
        name = self._name(request.name or agent.name or "", request.allow_renaming, agent)
        frame, pose = request.initial_pose.header.frame_id, request.initial_pose.pose
        x, y, theta = planar_pose(frame, pose, INVALID_POSE)
        if pose != Pose():
            agent = replace(agent, x=x, y=y, theta=theta, z=pose.position.z or agent.z)
        try:
            self._ctx.apply(Spawn(replace(agent, name=name)))
        except ValueError as cause:  # all but the place has been checked
            raise Refusal(INVALID_POSE, cause) from None
        response.entity_name = name

    def _read(self, resource: Any) -> AgentSpec:
        if not (resource.uri or resource.resource_string):
            raise Refusal(NO_RESOURCE, f"give a uri or a resource_string: {EXAMPLE}")
        try:
            file = _file(resource.uri) if resource.uri else None
            scenario, source = self._ctx.sim.scenario, resource.uri or "resource_string"
            if file and file.suffix.lower() in (".urdf", ".xacro"):
                return scenario.parse_agent({"urdf": str(file.absolute())}, source)
            text = read_text(file) if file else resource.resource_string
            if text.lstrip().startswith("<") and "<robot" in text:
                return scenario.parse_agent({"urdf": {"text": text}}, source)
            if text.lstrip().startswith(("<?", "<!", "<sdf", "<mujoco", "#usda")):
                raise Refusal(UNSUPPORTED_FORMAT, f"the resource must be a URDF, or {EXAMPLE}")
            return scenario.parse_agent(text, source, base=file and file.parent)
        except ValueError as error:
            raise Refusal(RESOURCE_PARSE_ERROR, error) from None

    def _name(self, wanted: str, allow_renaming: bool, agent: AgentSpec) -> str:
        if wanted:
            try:
                self._ctx.sim.scenario.parse_agent({"name": wanted}, "the request")
            except ValueError as error:
                raise Refusal(NAME_INVALID, error) from None
        elif not allow_renaming:
            raise Refusal(NAME_INVALID, "give a name, or set allow_renaming to get one")

        def is_free(name: str) -> bool:
            needs_namespace = agent.topics and agent.namespace is None
            taken = needs_namespace and self._is_taken(name)
            return self._ctx.sim.agents.find(name) is None and not taken

        if wanted and is_free(wanted):
            return wanted
        if not allow_renaming:
            raise Refusal(NAME_NOT_UNIQUE, f"the name {wanted} is taken")
        stem = wanted[: MAX_NAME_LENGTH - 10].rstrip("_") or "robot"
        return next(filter(is_free, (f"{stem}_{number}" for number in count(1))))

    def _namespace(self, wanted: str) -> str:
        """As it is stored: relative if it is under the node's own namespace."""
        absolute = posixpath.join(self._home, wanted, "")
        try:
            validate_full_topic_name(absolute + LONGEST_TOPIC)
            namespace = Namespace().read(absolute.removeprefix(self._home))
        except (NameValidationException, Fault) as error:
            raise Refusal(NAMESPACE_INVALID, error) from None
        if self._is_taken(namespace):
            raise Refusal(NAMESPACE_INVALID, f"the namespace {wanted!r} is taken")
        return namespace

    def _is_taken(self, namespace: str) -> bool:
        spellings = (namespace, posixpath.join(self._home, namespace).rstrip("/"))
        return any(self._ctx.sim.agents.find_in(each) is not None for each in spellings)
