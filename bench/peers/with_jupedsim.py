"""The job in JuPedSim: pedestrians of its collision-free speed model, on an open floor."""

from __future__ import annotations

import jupedsim as jps
from protocol import Fleet, Job, serve


def build(job: Job) -> Fleet:
    half = 5 + max(abs(value) for point in (*job["poses"], *job["goals"]) for value in point[:2])
    floor = [(-half, -half), (half, -half), (half, half), (-half, half)]
    # Its default step is 0.01 s, which would cost it ten times as much for the same simulated time.
    sim = jps.Simulation(model=jps.CollisionFreeSpeedModel(), geometry=floor, dt=job["dt"])
    stage = sim.add_direct_steering_stage()
    journey, ids = sim.add_journey(jps.JourneyDescription([stage])), []
    for (x, y, _), goal in zip(job["poses"], job["goals"]):
        agent = jps.CollisionFreeSpeedModelAgentParameters(
            position=(x, y),
            radius=job["radius"],
            desired_speed=job["speed"],
            journey_id=journey,
            stage_id=stage,
        )
        ids.append(sim.add_agent(agent))
        sim.agent(ids[-1]).target = tuple(goal)
    return sim.iterate, lambda: [sim.agent(id).position for id in ids]


if __name__ == "__main__":
    serve(build)
