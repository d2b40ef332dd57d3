"""Rolls out actions on the device, and differentiates the trajectory in reverse mode.

Each array has one flat axis for all agents of all worlds.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.engine.device.memory import RemoteGroup
from unisim_ros.engine.step import stages
from unisim_ros.engine.world.world import World, WorldOwner, world_of

# In the order of the kernels' Kinematics.
STATE = (
    *("x", "y", "z", "theta", "roll", "pitch", "v", "lateral", "vz", "omega"),
    *("roll_rate", "pitch_rate", "steer"),
)
PARAMETERS = layout.PARAMETERS
_COST, *_BY, _ = layout.enum("ClearanceField")


class Tape:
    def __init__(self, world: World, start: Floats, actions: Floats) -> None:
        """`start` is (STATE, agents), and `actions` (steps, agents, width). It rolls them out."""
        self._stepper, self._memory = world.stepper, RemoteGroup(world.memory, "tape")
        self._actions_shape = steps, self._agents, width = actions.shape
        self.frames, memory = steps + 1, self._memory
        states = np.zeros((len(STATE), self.frames, self._agents))
        states[:, 0] = start
        frozen = world.read("motion.diverged") if world.agents.has("motion") else np.zeros(1)
        stable_steps = np.where(frozen.ravel(), 0, np.full(self._agents, steps))
        memory.set(steps=steps, width=width)
        memory.load("states", states)
        memory.load("actions", actions)
        memory.load("stable_steps", stable_steps)
        memory.allocate("substeps", self._agents)
        self._stepper.memory.run_once([Launch("roll_forward")], self._agents)
        self.states = self._read("states", *states.shape)
        self.diverging = self._read("stable_steps", self._agents) < stable_steps
        self.substeps = self._read("substeps", self._agents)

    @classmethod
    def of(cls, sim: WorldOwner, start: Floats, actions: Floats) -> Tape:
        """A tape in the world of `sim`, which must be a copy that is not stepped afterwards."""
        return cls(world_of(sim), start, actions)

    def backward(
        self, partials: Floats, parameters: Iterable[str]
    ) -> tuple[Floats, Floats, dict[str, Floats]]:
        """Turns the loss's gradient with respect to `states` into three more gradients.

        They are with respect to the actions, the start state and the named parameters.
        """
        memory, agents = self._memory, self._agents
        fields = {key: PARAMETERS.index(key) for key in parameters if key in PARAMETERS}
        memory.set(wanted=sum(1 << field for field in fields.values()))
        memory.load("state_adjoints", partials)
        memory.allocate("action_adjoints", int(np.prod(self._actions_shape)))
        memory.allocate("parameter_adjoints", len(PARAMETERS) * agents)
        self._stepper.memory.run_once([Launch("chain_backward")], agents)
        by_parameter = self._read("parameter_adjoints", len(PARAMETERS), agents)
        return (
            self._read("action_adjoints", *self._actions_shape),
            self._read("state_adjoints", *partials.shape)[:, 0].copy(),
            {key: by_parameter[field] for key, field in fields.items()},
        )

    def clearance(self, margin: float) -> tuple[Floats, dict[str, Floats]]:
        """The clearance cost, and its partial derivatives by name. Each is (frames, agents)."""
        memory, shape = self._memory, (1 + len(_BY), self.frames, self._agents)
        memory.set(margin=margin)
        memory.allocate("clearance", int(np.prod(shape)))
        rebuild = stages.build_broad_phase(moving=False)
        launches = [
            launch
            for frame in range(self.frames)
            for launch in (
                Launch("pose_frame", frame),
                *rebuild,
                Launch("measure_clearance", frame),
            )
        ]
        self._stepper.broad_phase.update()
        self._stepper.memory.run_once(launches, self._agents)
        found = self._read("clearance", *shape)
        return found[_COST], {by.name.removeprefix("BY_").lower(): found[by] for by in _BY}

    def _read(self, name: str, *shape: int) -> Floats:
        return self._memory.read(name, int(np.prod(shape))).reshape(shape)
