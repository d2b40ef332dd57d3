import copy
import pickle

import numpy as np
import pytest

gymnasium = pytest.importorskip("gymnasium")

from gymnasium.utils.env_checker import data_equivalence  # noqa: E402
from gymnasium.vector import AutoresetMode, SyncVectorEnv  # noqa: E402

from test.learning.environments.scenes import (  # noqa: E402
    MODELS,
    head_for_the_goal,
    mean_return,
    room,
)
from unisim_ros.learning.environments import AgentEnv, AgentVectorEnv, ReachGoal  # noqa: E402

LIVELY = room(lidar={"beams": 6, "noise": 0.01}, randomize={"max_speed": [2, 4]})
SHORT = ReachGoal(time_limit=1.2, goal_walk=3)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_batch_equals_gymnasiums_own_vector_of_single_environments(mode):
    ours = AgentVectorEnv(LIVELY, 3, task=SHORT, autoreset_mode=mode)
    theirs = SyncVectorEnv([lambda: AgentEnv(LIVELY, task=SHORT)] * 3, autoreset_mode=mode)
    assert ours.action_space == theirs.action_space
    assert ours.observation_space == theirs.observation_space
    first = ours.reset(seed=5)
    assert data_equivalence(first, theirs.reset(seed=5), exact=True)
    seen, endings = first[0], np.zeros(2)
    for _ in range(28):
        actions = head_for_the_goal(seen) * (4, 1)
        step = ours.step(actions)
        assert data_equivalence(step, theirs.step(actions), exact=True)
        seen, ended = step[0], step[2] | step[3]
        endings += step[2].sum(), step[3].sum()
        if mode == AutoresetMode.DISABLED and ended.any():
            again = [envs.reset(options={"reset_mask": ended}) for envs in (ours, theirs)]
            assert data_equivalence(*again, exact=True)
    assert endings.all() and len(set(ours.arena.sim.episode_steps)) > 1


@pytest.mark.parametrize("model", MODELS)
def test_heading_for_the_goal_earns_more_than_acting_at_random(model):
    options = {"scenario": room(model=model), "actions": "twist", "max_episode_steps": 40}
    envs = gymnasium.make_vec("unisim_ros/Goal-v0", 12, steps_per_action=3, **options)
    assert isinstance(envs, AgentVectorEnv)
    envs.action_space.seed(0)
    more = np.zeros((12, envs.single_action_space.shape[0] - 2))
    aimed = mean_return(envs, lambda seen: np.hstack([head_for_the_goal(seen), more]))
    assert aimed > 5 and mean_return(envs, lambda _: envs.action_space.sample()) < 1


def test_gymnasiums_wrappers_count_its_episodes():
    envs = AgentVectorEnv(room(), 2, max_episode_steps=3, steps_per_action=2)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=[4, 5])
    for _ in range(7):
        envs.step(np.zeros((2, 2)))
    assert list(envs.length_queue) == [3] * 4
    assert list(envs.return_queue) == pytest.approx([-0.06] * 4)


def test_bad_resets_and_steps_are_refused():
    envs = AgentVectorEnv(room(), 2, autoreset_mode="Disabled", max_episode_steps=1)
    with pytest.raises(ValueError, match="seed must be one number, or 2 in a row"):
        envs.reset(seed=[1, 7])
    with pytest.raises(ValueError, match="reset_mask must be an array of 2 booleans"):
        envs.reset(options={"reset_mask": [0, 1]})
    with pytest.raises(ValueError, match="cannot go with a reset_mask"):
        envs.reset(seed=1, options={"reset_mask": np.array([True, False])})
    envs.reset(seed=0)
    with pytest.raises(ValueError, match=r"actions must have the shape \(2, 2\), got \(2,\)"):
        envs.step([1, 0])
    envs.step(np.zeros((2, 2)))
    with pytest.raises(ValueError, match="world 0 has ended; reset it first"):
        envs.step(np.zeros((2, 2)))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(clone):
    envs = AgentVectorEnv(LIVELY, 2, task=SHORT, actions="twist", steps_per_action=4)
    seen, _ = envs.reset(seed=3)
    for _ in range(5):
        seen = envs.step(head_for_the_goal(seen))[0]
    twin = clone(envs)
    for _ in range(8):  # through the next episodes
        action = head_for_the_goal(seen)
        seen, *rest = envs.step(action)
        assert data_equivalence(twin.step(action), (seen, *rest), exact=True)
