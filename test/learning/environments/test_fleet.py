import numpy as np
import pytest

pytest.importorskip("pettingzoo")

from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

from test.learning.environments.scenes import MODELS, ROOM
from unisim_ros.learning.environments import ReachGoal, fleet

SHORT = ReachGoal(time_limit=0.8)
ALIKE = {"dt": 0.1, "walls": ROOM, "crowds": [{"count": 4, "radius": 0.8, "lidar": {"beams": 5}}]}
MIXED = {"dt": 0.1, "crowds": [{"count": 1, "model": model} for model in MODELS]}
PAIR = {
    "dt": 0.5,
    "agents": [{"name": "near", "goal": [0.5, 0]}, {"name": "far", "y": 3, "goal": [1.5, 3]}],
}


@pytest.mark.filterwarnings("error", "ignore:Agents have different action space sizes")
@pytest.mark.parametrize("scenario", [ALIKE, MIXED], ids=["alike", "mixed"])
def test_pettingzoos_own_checks_pass(scenario):
    parallel_api_test(fleet.parallel_env(scenario, task=SHORT), num_cycles=10)
    api_test(fleet.env(scenario, task=SHORT), num_cycles=10)
    parallel_seed_test(lambda: fleet.parallel_env(scenario, task=SHORT), num_cycles=5)
    seed_test(lambda: fleet.env(scenario, task=SHORT), num_cycles=5)


def test_an_agent_that_has_ended_stops_while_the_others_go_on():
    env = fleet.parallel_env(PAIR)
    env.reset(seed=0)
    ahead = {"near": [1, 0], "far": [1, 0]}
    assert env.step(ahead)[2] == {"near": True, "far": False} and env.agents == ["far"]
    assert env.step(ahead)[1] == {"far": pytest.approx(0.45)}
    assert env.step({"far": [1, 0]})[2] == {"far": True} and env.agents == []
    assert env.arena.sim.state.x.tolist() == [0.5, 1.5]
    assert list(env.reset()[0]) == ["near", "far"]


def test_both_agents_of_a_collision_pay_for_it():
    env = fleet.parallel_env("head_on", steps_per_action=50)
    env.reset(seed=0)
    _, rewards, terminated, _, infos = env.step(dict.fromkeys(env.agents, np.array([1, 0])))
    assert all(terminated.values()) and max(rewards.values()) < -7
    assert [info["collided"] for info in infos.values()] == [True, True]


def test_bad_actions_are_refused_by_name():
    env = fleet.parallel_env(PAIR)
    with pytest.raises(ValueError, match="call reset"):
        env.step({})
    env.reset()
    for actions, message in (
        ({"near": [1, 0]}, "actions has none for far"),
        ({"near": [1, 0], "fra": [1, 0]}, "no learner named 'fra'"),
        ({"near": [1, 0], "far": [1]}, "the action for far must have the shape"),
        ([[1, 0], [1, 0]], "must be a dict by name"),
    ):
        with pytest.raises(ValueError, match=message):
            env.step(actions)
    with pytest.raises(ValueError, match="names an agent twice"):
        fleet.parallel_env(PAIR, ["far", 1])


def test_a_learner_that_a_trigger_deletes_is_named():
    trigger = {"when": {"time": 0.5}, "do": {"action": "delete", "agent": "far"}}
    env = fleet.parallel_env({**PAIR, "triggers": [trigger]})
    env.reset(seed=0)
    with pytest.raises(ValueError, match="the learner far has been deleted"):
        for _ in range(3):
            env.step(dict.fromkeys(env.agents, (0, 0)))
