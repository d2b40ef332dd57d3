import subprocess
import sys
import textwrap

import pytest

from test.learning.planners import Straight
from unisim_ros import Scenario, Simulation
from unisim_ros.learning.shrink import Shrinker, ShrinkError, edits
from unisim_ros.learning.shrink.crash import signature
from unisim_ros.learning.shrink.failure import Failure, first_failure
from unisim_ros.recording import Outcome, Recorder, Recording

ROBOT = {"name": "robot", "goal": [9, 0]}
CROWD = {"count": 6, "area": [0, 3, 9, 8], "randomize": {"max_speed": [0.2, 1]}}
ROOM = [[-2, -9], [12, -9], [12, 9], [-2, 9]]


@pytest.fixture
def shrink(tmp_path):
    def shrink(scene, planner=None, again=None, seconds=20, **options):
        scenario, planner = Scenario.from_dict({"dt": 0.25, **scene}), planner or Straight()
        planner.run(scenario, scenario.steps_in(seconds), tmp_path, tmp_path / "run")
        return Shrinker(Recording(tmp_path / "run"), again or planner, **options).shrink()

    return shrink


def names(shrunk):
    return [agent.name for agent in shrunk.scenario.agents]


def test_a_collision_keeps_its_two_bodies_and_the_time_until_it(shrink):
    agents = [{"x": 6}, {"y": -5}, ROBOT, {"x": 3.5}]
    shrunk = shrink({"agents": agents, "crowds": [CROWD], "walls": [ROOM]})
    assert names(shrunk) == ["robot", "agent_3"]  # not agent_0, which it would hit later
    assert (shrunk.scenario.walls, shrunk.scenario.crowds) == ((), ())
    assert shrunk.steps * 0.25 in (4, 5)


def test_a_wall_shrinks_to_the_edge_that_was_hit_and_not_to_one_behind_it(shrink):
    walls = [[[5, -1], [5, 1]], [[3, -1], [3, 1], [8, 1], [8, -1]]]
    scene = {"agents": [ROBOT], "walls": walls, "map": {"grid": [[100]], "origin": [0, 5, 0]}}
    shrunk = shrink(scene).scenario
    assert ([wall.points for wall in shrunk.walls], shrunk.map) == ([((3, -1), (3, 1))], None)


@pytest.mark.parametrize(("by", "seconds"), [(12, 12), (None, 20)])
def test_a_missed_goal_keeps_its_deadline_and_what_stopped_the_robot(shrink, by, seconds):
    agents = [ROBOT, {"name": "first", "x": 3}, {"name": "second", "x": 6}]
    expected = [{"kind": "goals", "agents": ["robot"], "by": by}, "no_collision"]
    shrunk = shrink({"agents": agents, "expectations": expected}, Straight(stops_within=1))
    assert (names(shrunk), shrunk.steps * 0.25) == (["robot", "first"], seconds)
    assert [each.kind for each in shrunk.scenario.expectations] == ["goals"]


def test_each_trial_that_leads_nowhere_is_reported(shrink):
    told = []
    scene = {"agents": [ROBOT, {"x": 3}], "expectations": ["goals"]}
    shrink(
        scene, Straight(stops_within=1), rejected=lambda s, why: told.append((s.agent_count, why))
    )
    assert told == [(1, "it passes")]


def test_a_crash_keeps_what_caused_it_and_not_the_cause_of_another(shrink):
    agents = [{"name": "first", "x": 3, "y": 0.8}, ROBOT, {"name": "second", "x": 6, "y": 0.8}]
    scene = {"agents": agents, "crowds": [CROWD], "walls": [ROOM], "expectations": ["goals"]}
    shrunk = shrink(scene, Straight(crashes_near=("first", "second")))
    assert (names(shrunk), shrunk.steps * 0.25) == (["first", "robot"], 4)
    assert (shrunk.scenario.walls, shrunk.scenario.expectations) == ((), ())
    assert str(shrunk.failure).startswith("no program crashes: p exited with status 1")


def test_a_crash_is_known_by_its_program_and_its_exception(tmp_path):
    def of(code, pid=7, folder="/tmp/unisim_abcd_123", tag=""):
        lines = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
        lines += '  File "other.py", line 2, in spin\n    wait()\nKeyboardInterrupt\n'
        (tmp_path / "planner_1.log").write_text(textwrap.indent(lines, tag))
        died = f"process has died [pid {pid}, exit code 1, cmd 'p {folder}/a'] Its last output:\n"
        return signature(Outcome("no program crashes", False, died + lines), tmp_path)

    first = of("{}[1]")
    assert first == of("{}[2]", 99, "/tmp/unisim_zyxw9876", "[p-1] ")
    assert len({first, of("\n{}[1]"), of("[][1]")}) == 3


def test_planners_with_a_map_of_their_own_keep_the_worlds(shrink):
    scene = {"agents": [ROBOT, {"x": 3}], "map": {"grid": [[100]], "origin": [0, 5, 0]}}
    assert shrink(scene, keeps_map=True).scenario.map is not None


def test_it_keeps_the_named_agents_and_the_triggers_that_the_failure_needs(shrink):
    agents = [ROBOT, {"name": "named", "y": 9}, {"name": "walker", "x": 4, "y": -2, "theta": 1.57}]
    agents.append({"name": "bystander", "y": -9})
    triggers = [
        {"when": {"time": 2}, "do": {"action": "command", "agent": name, "speed": 1}}
        for name in ("bystander", "walker")
    ]
    expected = [{"kind": "no_collision", "agents": ["robot", "named"]}]
    shrunk = shrink({"agents": agents, "triggers": triggers, "expectations": expected})
    assert names(shrunk) == ["robot", "named", "walker"]
    assert [trigger.do[0].agent for trigger in shrunk.scenario.triggers] == ["walker"]


def test_people_keep_their_walks_when_others_are_removed(shrink):
    people = {"name": "person", "count": 8, "wander": {"wait": 4}, "area": [1, -2, 9, 2]}
    room = [[-1, -2.5], [10, -2.5], [10, 2.5], [-1, 2.5], [-1, -2.5]]
    expected = [{"kind": "no_collision", "agents": ["robot"]}]
    scene = {"agents": [ROBOT], "crowds": [people], "walls": [room], "expectations": expected}
    shrunk = shrink({**scene, "seed": 4})
    _, person = shrunk.scenario.agents
    assert person.wander.order == "loop" and person.name != "person_0"


@pytest.mark.parametrize("keys", [{}, {"goal": [-9, 1]}, {"wander": [[-9, 1], [9, 0], [-4, 0]]}])
def test_people_move_as_before_once_their_places_are_listed(tmp_path, keys):
    agents = [{"x": -9, "y": -1, "wander": True, **keys}]
    scene = {"map": Scenario.load("warehouse").map.to_dict(), "agents": agents, "dt": 0.25}
    scenario = Scenario.from_dict({**scene, "crowds": [{"count": 3, "wander": True}]}, stored=True)
    before = Simulation(scenario, "cpu", threads=1)
    with Recorder(before, tmp_path / "run"):
        before.step(240)
    walks = first_failure(
        Recording(tmp_path / "run"), (), Failure(Outcome("", False, ""), "")
    ).walks
    assert len(walks) == 4 and all(len(places) > 1 for places in walks.values())
    listed = edits.with_walks(edits.with_listed_agents(scenario.to_dict()), walks)
    after = Simulation(Scenario.from_dict(listed, stored=True), "cpu", threads=1)
    after.step(240)
    assert after.state.x.tolist() == before.state.x.tolist()


def test_the_start_is_cut_if_that_lets_more_go(shrink):
    carry = {"when": {"time": 1}, "do": {"action": "teleport", "agent": "robot", "at": [0, 5]}}
    shrunk = shrink({"agents": [ROBOT, {"x": 9, "y": 5}], "triggers": [carry]})
    robot = shrunk.scenario.agents[0]
    assert (shrunk.scenario.triggers, robot.y) == ((), 5)
    assert 3 <= 8.5 - robot.x <= 4  # m, and so s, before the collision


@pytest.mark.parametrize(
    ("first", "again", "message"),
    [
        (Straight(), Straight(stops_within=1), "does not reproduce.* now it passes"),
        (Straight(), Straight(crashes_with=(0,)), "does not reproduce.*no program crashes"),
        (Straight(stops_within=1), None, "no expectation failed"),
        (Straight(crashes_with=(0,)), Straight(), "cut short before .* no planner crashes"),
    ],
)
def test_what_cannot_be_shrunk_is_refused(shrink, first, again, message):
    with pytest.raises(ShrinkError, match=message):
        shrink({"agents": [ROBOT, {"x": 3}]}, first, again, seconds=5)


@pytest.mark.parametrize("scene", ["warehouse", "mixed_fleet", {"crowds": [CROWD]}])
def test_a_crowd_moves_as_before_once_it_is_listed(scene):
    scenario = Scenario.load(scene) if isinstance(scene, str) else Scenario.from_dict(scene)
    listed = Scenario.from_dict(edits.with_listed_agents(scenario.to_dict()), stored=True)
    before, after = (Simulation(each, "cpu", threads=1) for each in (scenario, listed))
    before.step(60), after.step(60)
    assert (listed.crowds, after.agents.names) == ((), before.agents.names)
    assert after.state.x.tolist() == before.state.x.tolist()
