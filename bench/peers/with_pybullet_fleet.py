"""The job in PyBulletFleet, set up as for its own benchmark: no physics, and a batch controller."""

from __future__ import annotations

from protocol import Fleet, Job, serve
from pybullet_fleet import AgentSpawnParams, MultiRobotSimulationCore, Pose, SimulationParams
from pybullet_fleet.agent_manager import AgentManager
from pybullet_fleet.sim_object import ShapeParams
from pybullet_fleet.types import CollisionMode, SpatialHashCellSizeMode


def build(job: Job) -> Fleet:
    radius = job["radius"]
    sim = MultiRobotSimulationCore(
        SimulationParams(
            timestep=job["dt"],
            target_rtf=0,
            physics=False,
            gui=False,
            monitor=False,
            enable_monitor_gui=False,
            enable_floor=False,
            log_level="error",
            spatial_hash_cell_size_mode=SpatialHashCellSizeMode.CONSTANT,
            spatial_hash_cell_size=4 * radius,
        )
    )
    # So high that the robots are at full speed from the first step, as the others' are.
    limits = {"max_linear_vel": job["speed"], "max_linear_accel": 100, "max_angular_accel": 100}
    ball = ShapeParams(shape_type="sphere", radius=radius)
    fleet = AgentManager(sim_core=sim, fleet_controller={"type": "batch_differential"})
    agents = fleet.spawn_objects_batch(
        [
            AgentSpawnParams(
                visual_shape=ball,
                collision_shape=ball,
                collision_mode=CollisionMode.NORMAL_2D,
                initial_pose=Pose.from_yaw(x, y, radius, theta),
                mass=0.0,
                controller={"type": "differential", **limits},
            )
            for x, y, theta in job["poses"]
        ]
    )
    sim.initialize_simulation()
    for agent, (x, y), (_, _, theta) in zip(agents, job["goals"], job["poses"]):
        agent.set_goal_pose(Pose.from_yaw(x, y, radius, theta))
    return sim.step_once, lambda: [
        [float(each.get_pose().x), float(each.get_pose().y)] for each in agents
    ]


if __name__ == "__main__":
    serve(build)
