"""What the standard services share: result codes, entity names and poses."""

from __future__ import annotations

import math
from collections.abc import Generator
from typing import Any

from geometry_msgs.msg import Pose
from simulation_interfaces.msg import Result

from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.service_queue import Handler
from unisim_ros.wire.messages import MAP_FRAME
from unisim_ros.wire.poses import planar

WORLD_FRAMES = ("", "world", MAP_FRAME)


class Refusal(Exception):
    """Ends a request with one of the standard's result codes."""

    def __init__(self, code: int, cause: object) -> None:
        super().__init__(str(cause))
        self.code = code


def serve(
    ctx: NodeContext, kind: type, name: str, handle: Handler, interrupts: bool = False
) -> None:
    """Offer `unisim/<name>`. `handle(request, response)` has succeeded unless it raises.

    A long one is a generator, which yields between its slices, and may return a future of the
    response.
    """

    def callback(request: Any, response: Any) -> Generator[Any, None, Any]:
        later = None
        try:
            later = yield from handle(request, response) or ()
            response.result = Result(result=Result.RESULT_OK)
        except Refusal as error:
            response.result = Result(result=error.code, error_message=str(error))
        except ValueError as error:
            response.result = Result(
                result=Result.RESULT_OPERATION_FAILED, error_message=str(error)
            )
        return later or response

    ctx.services.advertise(kind, name, callback, interrupts)


def find_entity(ctx: NodeContext, name: str) -> int:
    try:
        return ctx.sim.agents.id_of(name)
    except ValueError as error:
        raise Refusal(Result.RESULT_NOT_FOUND, error) from None


def tilt(pose: Pose) -> tuple[float, float]:
    """Roll and pitch, of a pose that `planar_pose` has accepted."""
    q = pose.orientation
    w, x, y, z = q.w, q.x, q.y, q.z
    sideways, upward = 2 * (w * x + y * z), w * w - x * x - y * y + z * z
    return math.atan2(sideways, upward), math.atan2(
        2 * (w * y - z * x), math.hypot(sideways, upward)
    )


def planar_pose(frame: str, pose: Pose, invalid: int) -> tuple[float, float, float]:
    """x, y and yaw in the world. Refuses anything else with the code `invalid`."""
    if frame.lstrip("/") not in WORLD_FRAMES:
        raise Refusal(invalid, f"the frame must be map, world or empty, got {frame!r}")
    try:
        return planar(pose)
    except ValueError as error:
        raise Refusal(invalid, error) from None
