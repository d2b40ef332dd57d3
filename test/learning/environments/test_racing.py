import math

import numpy as np
import pytest

gymnasium = pytest.importorskip("gymnasium")

from gymnasium.utils.env_checker import data_equivalence  # noqa: E402
from gymnasium.vector import SyncVectorEnv  # noqa: E402

from test.learning.environments.scenes import check, mean_return  # noqa: E402
from unisim_ros.learning.environments import AgentEnv, AgentVectorEnv, Race  # noqa: E402

RADIUS = 30
RING = [[RADIUS * math.cos(a), RADIUS * math.sin(a), 5, 5] for a in np.arange(60) * math.tau / 60]
OPTIONS = {"actions": "twist", "steps_per_action": 10}


def race(cars=1, **keys):
    crowd = {"count": cars, "driver": "racer", **keys}
    return {"dt": 0.02, "track": {"points": RING}, "race": {"laps": 1}, "crowds": [crowd]}


def follow_the_line(seen, speed=12.0):
    offset, heading_error, v, curvature = (seen[..., k] for k in (0, 1, 3, 12))
    omega = v * curvature - 1.5 * heading_error - 0.1 * offset
    return np.stack([np.full_like(v, speed), omega], axis=-1)


def episode(env, policy):
    (seen, first), total = env.reset(seed=0), 0.0
    while True:
        seen, reward, terminated, truncated, last = env.step(policy(seen))
        total += reward
        if terminated or truncated:
            return total, first, last


def test_gymnasiums_own_check_passes_on_the_sample():
    check(gymnasium.make("unisim_ros/Race-v0"))


@pytest.mark.filterwarnings("error")
def test_pettingzoos_own_check_passes():
    checks = pytest.importorskip("pettingzoo.test")
    from unisim_ros.learning.environments import fleet

    checks.api_test(fleet.env(race(3), steps_per_action=25), num_cycles=10)


def test_a_lap_earns_its_length_and_the_finish_less_its_energy():
    total, first, last = episode(AgentEnv(race(), **OPTIONS), follow_the_line)
    assert last["finished"] and last["laps"] == 1
    assert last["progress"] == pytest.approx(math.tau * RADIUS, abs=3)
    assert last["energy"] > 1200 * 12**2 / 2  # what it took to reach its speed
    gained = last["progress"] - first["progress"]
    assert total == pytest.approx(0.1 * gained + 10 - 5e-6 * last["energy"])


def test_going_straight_on_leaves_the_track_and_pays_for_it():
    total, _, last = episode(AgentEnv(race(), **OPTIONS), lambda _: [12, 0])
    assert not last["on_track"] and not last["finished"] and total < -5


def test_following_the_line_earns_more_than_acting_at_random():
    envs = AgentVectorEnv(race(), 4, task=Race(time_limit=10), **OPTIONS)
    envs.action_space.seed(0)
    assert mean_return(envs, follow_the_line) > 8
    assert mean_return(envs, lambda _: envs.action_space.sample()) < 2


def test_a_batch_of_races_equals_single_ones():
    scenario = race(3, randomize={"racer.aggression": [0.2, 0.9], "dynamics.grip": [0.8, 1.2]})
    options = {"task": Race(time_limit=1), **OPTIONS}
    ours = AgentVectorEnv(scenario, 2, **options)
    theirs = SyncVectorEnv([lambda: AgentEnv(scenario, **options)] * 2)
    assert data_equivalence(ours.reset(seed=3), theirs.reset(seed=3), exact=True)
    for _ in range(13):
        actions = np.array([[12, 0.3], [30, -2]])
        assert data_equivalence(ours.step(actions), theirs.step(actions), exact=True)
    assert ours.arena.sim.episodes.min() >= 2


def test_a_learner_must_be_in_a_race():
    with pytest.raises(ValueError, match="a race needs a track and a racer"):
        AgentEnv("ring", task="race")
    with pytest.raises(ValueError, match="marshal is not in the race"):
        AgentEnv(race() | {"agents": [{"name": "marshal"}]}, "marshal")
