"""The first-collision service, on a node and thread of its own so that it never stalls a step."""

from __future__ import annotations

import threading
from concurrent.futures import TimeoutError as FutureTimeout
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor

from unisim_ros.engine import Snapshot
from unisim_ros.engine.queries import Prediction, predict_among, predict_live
from unisim_ros.msg import Pair, Plan
from unisim_ros.ros.pacing import spin_once
from unisim_ros.ros.world import TICK, Part, World
from unisim_ros.srv import FirstCollision
from unisim_ros.wire.messages import Floats

MAX_PAIRS = 100_000  # in one answer


def _samples(plans: list[Plan], live: bool) -> dict[Any, Floats]:
    """(k, 2) velocities by id, or by name where a plan gives one."""
    samples: dict[Any, Floats] = {}
    for plan in plans:
        key = plan.name or plan.id
        if plan.name and not live:
            raise ValueError(f"the plan for {key} has a name, but given agents have only ids")
        if key in samples:
            raise ValueError(f"agent {key} has two plans")
        if len(plan.v) != len(plan.omega):
            raise ValueError(
                f"the plan for agent {key} has {len(plan.v)} samples of v "
                f"and {len(plan.omega)} of omega"
            )
        samples[key] = np.array((plan.v, plan.omega), np.float64).T
    return samples


class FirstCollisionService(Part):
    def __init__(self, world: World) -> None:
        self._world = world
        self._closing = threading.Event()
        name = f"{world.node.get_name()}_queries"
        self._node = rclpy.create_node(
            name,
            namespace=world.node.get_namespace(),
            # Without a rule of its own, a launch file's name would rename this node too.
            cli_args=["--ros-args", "-r", f"__node:={name}"],
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._node.create_service(FirstCollision, "unisim/first_collision", self._answer)
        self._thread = threading.Thread(target=self._spin, name=name, daemon=True)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._thread.start()

    def _spin(self) -> None:
        while not self._closing.is_set():
            spin_once(self._executor, 1.0)

    def close(self) -> None:
        self._closing.set()
        self._executor.create_task(lambda: None)  # ends the thread's wait
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()

    def _answer(
        self, request: FirstCollision.Request, response: FirstCollision.Response
    ) -> FirstCollision.Response:
        try:
            found = self._predict(request)
        except (ValueError, MemoryError) as error:
            response.message = str(error) or "the query needs more memory than there is"
            return response
        response.success = True
        response.collides = bool(found.collides)
        response.step, response.time = int(found.step), float(found.time)
        response.from_step = int(found.from_step)
        response.pairs = [Pair(a=a, b=b) for a, b in found.pairs[:MAX_PAIRS]]
        response.touching = [Pair(a=a, b=b) for a, b in found.touching[:MAX_PAIRS]]
        if max(len(found.pairs), len(found.touching)) > MAX_PAIRS:
            response.message = f"only the first {MAX_PAIRS} pairs are listed"
        return response

    def _predict(self, request: FirstCollision.Request) -> Prediction:
        plans = _samples(request.plans, live=not request.agents)
        options: dict[str, Any] = {
            "steps": request.steps,
            "horizon": request.horizon,
            "only": list(request.only),
            "backend": self._world.settings.backend,
            "threads": 1,  # the other cores belong to the live world
            "cancelled": self._closing.is_set,
            "limit": True,
        }
        if not request.agents:
            return predict_live(self._snapshot(), plans, dt=request.dt, **options)
        agents = [
            {"id": a.id, "x": a.x, "y": a.y, "theta": a.theta, "radius": a.radius}
            for a in request.agents
        ]
        return predict_among(
            agents,
            plans,
            dt=request.dt or self._world.sim.dt,
            integrator=request.integrator or "euler",
            continuous=request.continuous,
            **options,
        )

    def _snapshot(self) -> Snapshot:
        future = self._world.submit(lambda: self._world.sim.snapshot())
        while not self._closing.is_set():
            try:
                snapshot: Snapshot = future.result(TICK)
            except FutureTimeout:
                continue
            return snapshot
        raise ValueError("the simulator is exiting")
