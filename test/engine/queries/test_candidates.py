"""Many candidates in one query answer as each would alone."""

import math

import numpy as np
import pytest

from test.engine.scenes import BOX, agent, simulate
from unisim_ros import Scenario, Simulation, predict_candidates, predict_live
from unisim_ros.engine import DivergenceWarning
from unisim_ros.engine.queries import lookahead, predict_among, predict_among_candidates


def busy_room(backend):
    written = {
        "dt": 0.1,
        "walls": [[[-4, -4], [4, -4], [4, 4], [-4, 4], [-4, -4]]],
        "agents": [
            {"name": "robot", "footprint": BOX},
            {"x": 3, "y": 3},
            {"x": 3.3, "y": 3},
            {"x": -3.5, "y": 3, "theta": 3.14, "command": [1, 0]},
            {"x": 1.8, "radius": 0.5},
        ],
        "crowds": [{"count": 8, "randomize": {"max_speed": [0.3, 1]}}],
    }
    sim = Simulation(Scenario.from_dict(written), backend)
    sim.step(6)
    return sim


def test_each_heading_meets_the_wall_when_geometry_says(backend):
    sim = simulate(backend, [agent(name="robot")], walls=[[[2.25, -50], [2.25, 50]]])
    turns = np.linspace(-1.4, 1.4, 15)
    plans = np.zeros((15, 41, 2))
    plans[:, 0, 1], plans[:, 1:, 0] = turns / 0.1, 1.0
    found = predict_candidates(sim.snapshot(), {"robot": plans}, steps=41, backend=backend)
    for turn, answer in zip(turns, found):
        time = 0.1 + 2 / math.cos(turn)
        assert answer.collides == (time < 4.1)
        assert answer.time == pytest.approx(time if answer.collides else 0, abs=1e-4)
        assert answer.pairs == ([(-1, 0)] if answer.collides else [])


@pytest.mark.parametrize("only", [(), ("robot",)])
def test_live_candidates_answer_as_single_queries(backend, only, monkeypatch):
    monkeypatch.setattr(lookahead, "AGENTS_AT_ONCE", 60)
    snapshot, random = busy_room(backend).snapshot(), np.random.default_rng(1)
    candidates = [{"robot": random.uniform([0, -1], [1, 1], (40, 2))} for _ in range(8)]
    candidates += [{}, {5: (1, 0), "robot": (0, 2)}, {1: [(1, 0)]}]
    options = {"steps": 40, "only": only, "backend": backend}
    found = predict_candidates(snapshot, candidates, **options)
    assert found == [predict_live(snapshot, plans, **options) for plans in candidates]
    assert len({(answer.step, *answer.pairs) for answer in found}) > 4
    assert found[0].touching == ([] if only else [(-1, 3), (1, 2)])


@pytest.mark.parametrize("continuous", [False, True])
def test_candidates_among_given_agents_answer_as_single_queries(backend, continuous):
    random = np.random.default_rng(2)
    agents = [{"id": 9 - k, "x": k % 3, "y": k // 3, "theta": k, "radius": 0.2} for k in range(6)]
    stacks = {id: random.uniform(-1, 1, (20, 2)) for id in (9, 5)}
    options = {"dt": 0.1, "steps": 30, "continuous": continuous, "backend": backend}
    found = predict_among_candidates(agents, stacks, **options)
    singles = [{id: stack[k] for id, stack in stacks.items()} for k in range(20)]
    assert found == [predict_among(agents, plans, **options) for plans in singles]
    assert {answer.collides for answer in found} == {False, True}


@pytest.mark.parametrize(
    ("candidates", "options", "cause"),
    [
        ([{}, {"robot": [(1, 0)] * 3}], {}, r"robot in candidates\[1\] has 3 samples"),
        ([{}, (1, 0)], {}, r"candidates\[1\] must be a mapping"),
        ([{}, {"ghost": (1, 0)}], {}, "no agent named 'ghost'"),
        ({"robot": np.zeros((3, 2)), 1: np.zeros((4, 2))}, {}, "as many candidates for each"),
        ({"robot": np.zeros((100_001, 2))}, {}, "100,001 candidates are above the limit"),
        ([{}] * 1000, {"steps": 10**5, "limit": True}, "above the limit of 1,000,000,000"),
    ],
)
def test_bad_candidates_are_refused_by_name(candidates, options, cause):
    with pytest.raises(ValueError, match=cause):
        predict_candidates(busy_room("cpu").snapshot(), candidates, **options)


def test_no_candidates_get_no_answers():
    assert predict_candidates(busy_room("cpu").snapshot(), []) == []


def test_max_contacts_holds_for_each_candidate_and_not_for_their_sum():
    sim = simulate("cpu", [agent(name="robot"), agent(x=1.5)], contacts={"max_contacts": 3})
    speeds = np.linspace(0.5, 1, 9)
    plans = {"robot": [(v, 0) for v in speeds]}
    found = predict_candidates(sim.snapshot(), plans, horizon=3, backend="cpu")
    assert [answer.time for answer in found] == pytest.approx(1 / speeds)

    heap = simulate("cpu", [agent(name="robot")] + [agent()] * 4, contacts={"max_contacts": 3})
    with pytest.raises(ValueError, match=r"raise contacts\.max_contacts"):
        predict_candidates(heap.snapshot(), plans, backend="cpu")


def test_a_candidate_that_diverges_before_it_collides_does_not_pass_for_safe(backend):
    drone = {"name": "drone", "model": "drone", "z": 5, "substeps": 1}
    sim = Simulation(Scenario.from_dict({"dt": 0.2, "agents": [drone, {"height": 4, "radius": 9}]}))
    fall, spin = np.zeros((8, 4)), np.tile([7.0, 0, 0, 7], (8, 1))
    late = np.concatenate([fall[:4], spin[4:]])  # the fall of 1 m is over by then
    options = {"steps": 8, "actions": True, "backend": backend}
    with pytest.warns(DivergenceWarning, match="drone has diverged.*substeps from 1 to 20"):
        found = predict_candidates(sim.snapshot(), {"drone": [fall, spin, late]}, **options)
    assert [answer.collides for answer in found] == [True, False, True]
    assert [answer.diverged for answer in found] == [False, True, False]
