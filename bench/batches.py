"""1,024 worlds of 8 agents through the Python API, beside VMAS, on one thread.

Both sides move discs of one size by a new array of actions in each step, limit their speed, look
for contacts, and hand back positions and velocities. Neither computes a reward or a sensor. Every
world is reset once in 100 steps, to new random places. Holonomic agents get accelerations, which is
VMAS's default and its fastest. Unicycles get (v, omega), through VMAS's DiffDrive with Euler steps.

They differ in contacts. VMAS pushes overlapping discs apart with a soft force, in float32. Here a
step is float64, finds each contact's time and returns it as an event, and places discs apart.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from bench.report import side_by_side, table
from unisim_ros import Scenario, Simulation

WORLDS, AGENTS, EPISODE = 1024, 8, 100
DT, RADIUS, HALF_SIDE, MAX_SPEED, MAX_ACCEL = 0.05, 0.25, 2.5, 1.0, 2.0
MODELS: dict[str, dict[str, Any]] = {
    "holonomic": {"control": "acceleration", "max_accel": MAX_ACCEL},
    "unicycle": {},
}
# About the fixed values, so that both runs have about as many contacts.
RANGES = {"max_speed": [0.8, 1.2], "max_ang_vel": [2.5, 3.5], "radius": [0.24, 0.26]}
# The worlds that are reset after each step of an episode.
RESETS: dict[str, list[np.ndarray]] = {
    "all at once": [np.arange(WORLDS * (step == EPISODE - 1)) for step in range(EPISODE)],
    "1% in each step": [np.arange(step, WORLDS, EPISODE) for step in range(EPISODE)],
}


def some_actions() -> np.ndarray:
    """(steps, worlds, agents, 2). Each agent has its own bent, so that they travel and meet."""
    random, limit = np.random.default_rng(0), MAX_ACCEL / 2
    bent = random.uniform(-limit, limit, (WORLDS, AGENTS, 2))
    return bent + random.uniform(-limit, limit, (EPISODE, *bent.shape))


def scene(model: str, response: str = "pass", **keys: Any) -> Scenario:
    crowd = {
        "count": AGENTS,
        "area": [-HALF_SIDE, -HALF_SIDE, HALF_SIDE, HALF_SIDE],
        "driver": "command",
        "model": model,
        "radius": RADIUS,
        "max_speed": MAX_SPEED,
        **MODELS[model],
        **keys,
    }
    world = {"dt": DT, "integrator": "semi_implicit", "contacts": {"response": response}}
    return Scenario.from_dict({**world, "crowds": [crowd]})


def ours(
    model: str, resets: list[np.ndarray], response: str = "pass", **keys: Any
) -> Callable[[], None]:
    scenario = scene(model, response, **keys)
    sim, actions = Simulation(scenario, backend="cpu", threads=1, worlds=WORLDS), some_actions()

    def episode() -> None:
        contacts = 0
        for action, ended in zip(actions, resets):
            sim.command(action)
            contacts += len(sim.step().collisions)
            state = sim.state
            if len(ended):
                sim.reset(worlds=ended)
        assert contacts > WORLDS and np.hypot(state.v, state.lateral).mean() > MAX_SPEED / 2

    return episode


def theirs(model: str, resets: list[np.ndarray]) -> Callable[[], None]:
    import torch
    import vmas
    from vmas.simulator.core import Agent, Sphere, World
    from vmas.simulator.dynamics.diff_drive import DiffDrive
    from vmas.simulator.scenario import BaseScenario

    class Discs(BaseScenario):
        def make_world(self, batch_dim: int, device: Any, **_: Any) -> Any:
            world = World(batch_dim, device, dt=DT, drag=0.0)
            for k in range(AGENTS):
                keys = {"max_speed": MAX_SPEED, "u_range": MAX_ACCEL, "rotatable": False}
                if model == "unicycle":
                    keys |= {"rotatable": True, "dynamics": DiffDrive(world, "euler")}
                world.add_agent(Agent(f"agent_{k}", shape=Sphere(RADIUS), **keys))
            self.nothing = torch.zeros(batch_dim)
            return world

        def reset_world_at(self, env_index: int | None = None) -> None:
            self.scatter(torch.arange(WORLDS))

        def scatter(self, worlds: Any) -> None:
            """VMAS's own `reset_at` takes one world a call, which would be far slower."""
            for agent in self.world.agents:
                agent.state.pos[worlds] = (2 * torch.rand(len(worlds), 2) - 1) * HALF_SIDE
                agent.state.vel[worlds] = 0
                if agent.rotatable:
                    agent.state.rot[worlds] = torch.rand(len(worlds), 1) * 2 * np.pi

        def observation(self, agent: Any) -> Any:
            return torch.cat([agent.state.pos, agent.state.vel], dim=-1)

        def reward(self, agent: Any) -> Any:
            return self.nothing

    torch.set_num_threads(1)
    discs = Discs()
    env = vmas.make_env(discs, num_envs=WORLDS, device="cpu", seed=0)
    actions = torch.tensor(some_actions(), dtype=torch.float32).transpose(1, 2).contiguous()

    def episode() -> None:
        with torch.no_grad():
            for action, ended in zip(actions, resets):
                seen = env.step(list(action))[0]
                if len(ended):
                    discs.scatter(torch.from_numpy(ended))
        assert torch.stack(seen)[..., 2:].norm(dim=-1).mean() > MAX_SPEED / 2

    return episode


def run() -> None:
    rates, costs, work = [], [], WORLDS * AGENTS * EPISODE / 1e6
    for model in MODELS:
        for name, resets in RESETS.items():
            fixed, drawn = ours(model, resets), ours(model, resets, randomize=RANGES)
            sliding = ours(model, resets, "slide")
            *own, peer = side_by_side(fixed, sliding, theirs(model, resets))
            shown = [f"{work / seconds:.3g} ({peer / seconds:.1f}x)" for seconds in own]
            rates.append([model, name, work / peer, *shown])
            plain, varied = side_by_side(fixed, drawn, rounds=15)
            costs.append([model, name, work / plain, work / varied, f"{varied / plain - 1:+.1%}"])
    table(
        f"{WORLDS:,} worlds of {AGENTS} agents, one thread: million agent steps a second",
        ["model", "resets", "VMAS", "unisim_ros", "with contacts.response: slide"],
        rates,
    )
    table(
        f"The same with {', '.join(RANGES)} drawn for each agent and episode",
        ["model", "resets", "fixed", "randomised", "cost"],
        costs,
    )
