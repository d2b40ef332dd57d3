import importlib
import math
import sys

import numpy as np
import pytest

gymnasium = pytest.importorskip("gymnasium")

from test.learning.environments.scenes import MODELS, check, room  # noqa: E402
from unisim_ros.learning.environments import AgentEnv, ReachGoal  # noqa: E402

STRAIGHT = {"dt": 0.5, "agents": [{"name": "robot", "goal": [2, 0]}]}


@pytest.mark.parametrize(("model", "actions"), [*((m, "raw") for m in MODELS), ("drone", "twist")])
def test_gymnasiums_own_check_passes(model, actions):
    scenario = room(model=model, lidar={"beams": 8, "noise": 0.01})
    check(gymnasium.make("unisim_ros/Goal-v0", scenario=scenario, actions=actions))


def test_the_id_alone_imports_the_package_and_runs_the_sample():
    env = gymnasium.make("unisim_ros.learning.environments:unisim_ros/Goal-v0")
    assert env.reset(seed=1)[0].shape == (3 + 9 + 4 * 6 + 360,)


def test_the_return_is_progress_time_and_arrival():
    env = AgentEnv(STRAIGHT)
    assert env.reset(seed=0)[1]["distance"] == 2
    steps = [env.step([1, 0]) for _ in range(4)]
    assert [step[1] for step in steps] == pytest.approx([0.45, 0.45, 0.45, 10.45])
    assert [step[2] for step in steps] == [False, False, False, True]
    assert steps[-1][4] == {"distance": 0, "arrived": True, "collided": False, "diverged": False}


@pytest.mark.parametrize(
    "more",
    [{"walls": [[[1.1, -1], [1.1, 1]]]}, {"agents": [{"x": 1.3}, *STRAIGHT["agents"]]}],
    ids=["wall", "agent"],
)
def test_a_collision_ends_the_episode_with_a_penalty(more):
    env = AgentEnv(STRAIGHT | more, "robot", steps_per_action=2)
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step([1, 0])
    assert terminated and info["collided"] and -9.4 < reward < -9


def test_the_time_limit_truncates():
    env = AgentEnv(STRAIGHT, task=ReachGoal(time_limit=1.5))
    for _ in range(2):
        env.reset()
        assert [env.step([0, 0])[2:4] for _ in range(3)] == [(False, False)] * 2 + [(False, True)]


def test_the_observation_is_in_the_learners_frame():
    lidar = {"beams": 4, "range": 5}
    agents = [
        {"x": 1, "y": 1, "theta": math.pi / 2, "goal": [0, 4], "lidar": lidar},
        {"x": 4, "y": 1, "radius": 0.5, "command": [1, 0]},
        {"x": 1, "y": 3},
        {"x": 1, "y": 40},
    ]
    env = AgentEnv({"dt": 0.5, "agents": agents}, task=ReachGoal(neighbours=3))
    env.reset(seed=0)
    goal, motion, others, ranges = np.split(env.step([0.5, 0])[0], [3, 12, 30])
    assert goal == pytest.approx([2.75, 1, 0])
    assert motion == pytest.approx([0.5] + [0] * 8)
    expected = [1.75, 0, 0, -0.5, 0, 0.25, -0.25, -3.5, 0, -0.5, -1, 0.5, *[0] * 6]
    assert others == pytest.approx(expected, abs=1e-6)
    assert ranges == pytest.approx([5, 3.5 - math.sqrt(0.25 - 0.0625), 1.5, 5])


def test_bounds_are_physical_and_cover_what_is_drawn():
    agent = {"max_ang_vel": 2, "randomize": {"max_speed": [0.5, 4]}}
    space = AgentEnv({"agents": [agent]}).action_space
    assert space.low.tolist() == [-4, -2] and space.high.tolist() == [4, 2]


def test_drawn_goals_differ_and_stay_on_the_learners_side_of_the_walls():
    box = [[-2, -1], [3, -1], [3, 1], [-2, 1], [-2, -1]]
    env, goals = AgentEnv({"walls": [box], "agents": [{}]}), set()
    for episode in range(12):
        x, y = env.reset(seed=None if episode else 0)[0][:2].tolist()
        assert -1.75 < x < 2.75 and abs(y) < 0.75 and math.hypot(x, y) > 0.7
        goals.add((x, y))
    assert len(goals) == 12


def test_an_agent_that_drove_itself_obeys_the_learner():
    env = AgentEnv("ring", 3)
    first = env.reset(seed=0)[0]
    assert env.step([0, 0])[0][:3].tolist() == first[:3].tolist()
    assert (env.arena.sim.state.v != 0).sum() == 23


def test_reward_and_observation_can_be_replaced():
    class Gently(ReachGoal):
        def observe(self, arena):
            return arena.own(arena.sim.odometry())

        def reward(self, step):
            return super().reward(step) - np.square(step.actions).sum(axis=-1)

    env = AgentEnv(STRAIGHT, task=Gently())
    assert env.observation_space.shape == (3,)
    env.reset(seed=0)
    seen, reward, *_ = env.step([1, 0])
    assert seen.tolist() == [0.5, 0, 0] and reward == pytest.approx(-0.55)


def test_a_teleport_between_actions_earns_nothing():
    env = AgentEnv(STRAIGHT)
    env.reset(seed=0)
    env.arena.sim.teleport("robot", 1, 0, 0)
    assert env.step([0, 0])[1] == pytest.approx(-0.05)


def test_a_spawned_agent_is_gone_in_the_next_episode():
    env = AgentEnv(STRAIGHT)
    first = env.reset(seed=0)[0]
    env.arena.sim.spawn({"x": 3})
    assert env.step([0, 0])[0][12] == 3
    assert env.reset()[0].tolist() == first.tolist()


def test_the_picture_shows_the_learner_in_the_middle_and_its_goal_to_the_right():
    env = AgentEnv(STRAIGHT, render_mode="rgb_array")
    env.reset(seed=0)
    frame = env.render()
    for colour, column in (((0x00, 0x72, 0xB2), 240), ((0x00, 0x9E, 0x73), 240 + 2 * 32)):
        middle = np.argwhere((frame == colour).all(axis=-1)).mean(axis=0)
        assert middle == pytest.approx([240, column], abs=2)


class Misshapen(ReachGoal):
    def observe(self, arena):
        return np.zeros(3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agent": "nobody"}, "no agent named 'nobody'"),
        ({"agent": 7}, "no agent with id 7"),
        ({"scenario": {"agents": []}}, "no agent to learn"),
        ({"scenario": 3}, "a scenario is a mapping"),
        ({"task": ReachGoal}, "task must be goal, race or an instance"),
        ({"task": ReachGoal(time_limit=0)}, "time_limit must be above 0"),
        ({"task": Misshapen()}, r"observe must return \(worlds, learners"),
        ({"actions": "thrust"}, "actions must be one of raw, twist"),
        ({"steps_per_action": 0}, "steps_per_action must be at least 1"),
        ({"render_mode": "human"}, "render_mode must be"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        AgentEnv(**{"scenario": STRAIGHT, **options})


def test_bad_actions_are_refused():
    env = AgentEnv(STRAIGHT)
    with pytest.raises(ValueError, match="call reset"):
        env.step([1, 0])
    env.reset()
    with pytest.raises(ValueError, match=r"action must have the shape \(2,\), got \(3,\)"):
        env.step([1, 0, 0])
    with pytest.raises(ValueError, match="robot holds NaN"):
        env.step([math.nan, 0])


@pytest.mark.parametrize("extra", ["gymnasium", "pettingzoo"])
def test_a_missing_extra_is_named(extra, monkeypatch):
    package = "unisim_ros.learning.environments"
    for name in (package, f"{package}.fleet")[extra == "pettingzoo" :]:
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(ImportError, match=f"pip install {extra}"):
        importlib.import_module(f"{package}.fleet")
