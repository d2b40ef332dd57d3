"""The manual's tables say what the code declares, and its examples can be read."""

import json
import re

import pytest

from test.manual import DOCS, blocks, page_text
from unisim_ros.engine import place
from unisim_ros.scenario import (
    AgentSpec,
    Avoidance,
    Contacts,
    Door,
    Expectation,
    Frames,
    Lidar,
    Odometry,
    Road,
    Scenario,
    Track,
    Wall,
    Zone,
    sample_scenarios,
)
from unisim_ros.scenario.formats.ros_map import MapFile
from unisim_ros.scenario.parsing.document import parse_yaml
from unisim_ros.scenario.parsing.keys import Section, keys_of
from unisim_ros.scenario.schema.actions import Action
from unisim_ros.scenario.schema.crowds import CROWD_KEYS
from unisim_ros.scenario.schema.drivers import DRIVERS
from unisim_ros.scenario.schema.map_and_walls import MapOptions
from unisim_ros.scenario.schema.tasks.key import TASK_KEYS, Job, Station
from unisim_ros.scenario.schema.triggers import Condition, Trigger
from unisim_ros.scenario.schema.urdf.key import UrdfOptions

TABLES = {
    ("scenario.md", "Top level"): keys_of(Scenario),
    ("scenario.md", "Agents"): keys_of(AgentSpec),
    ("scenario.md", "Lidar"): keys_of(Lidar),
    ("scenario.md", "Odometry"): keys_of(Odometry),
    ("scenario.md", "Frames"): keys_of(Frames),
    ("scenario.md", "Crowds"): CROWD_KEYS,
    ("scenario.md", "Avoidance"): keys_of(Avoidance),
    ("scenario.md", "Contacts"): keys_of(Contacts),
    ("robots.md", "The urdf key"): keys_of(UrdfOptions),
    ("maps.md", "The map key"): keys_of(MapOptions),
    ("maps.md", "ROS maps"): keys_of(MapFile),
    ("maps.md", "Walls"): keys_of(Wall),
    **{("zones.md", part.__name__): keys_of(part) for part in (Zone, Door)},
    ("roads.md", "Road"): keys_of(Road),
    ("roads.md", "Track"): keys_of(Track),
    **{("scripts.md", part.__name__): keys_of(part) for part in (Trigger, Condition, Action)},
    ("tasks.md", "Tasks"): TASK_KEYS,
    **{("tasks.md", part.__name__): keys_of(part) for part in (Station, Job)},
    ("testing.md", "Expectations"): keys_of(Expectation),
}


def sections_of(parent):
    for key in keys_of(parent).values():
        if isinstance(key.kind, Section):
            yield key.kind.section
            yield from sections_of(key.kind.section)


# Any other mapping has its table under a heading that is its class's name.
for section in sections_of(Scenario):
    if keys_of(section) not in TABLES.values():
        title = re.compile(rf"^#+ {section.__name__}$", re.M)
        pages = [page.name for page in sorted(DOCS.glob("*.md")) if title.search(page.read_text())]
        TABLES[(*pages, "scenario.md")[0], section.__name__] = keys_of(section)


def row(name, key):
    plain = "none" if key.default in (None, ()) else f"`{json.dumps(key.default, default=str)}`"
    default = key.unset or plain.replace('"', "")
    return f"| `{name}` | {key.kind.describe()} | {default} | {key.doc} |"


def first_table(page, heading):
    section = re.split(rf"^#+ {heading}\n", page_text(page), flags=re.M)[1]
    return re.search(r"(^\|.*\n)+", section, re.M)[0].splitlines()[2:]


@pytest.mark.parametrize(("page", "heading"), TABLES)
def test_a_table_has_a_row_for_each_key(page, heading):
    assert first_table(page, heading) == [row(*entry) for entry in TABLES[page, heading].items()]


def test_every_driver_is_described():
    assert tuple(line.split("`")[1] for line in first_table("scenario.md", "Drivers")) == DRIVERS


def test_every_sample_is_listed():
    listed = [line.split("`")[1] for line in first_table("scenario.md", "Samples")]
    assert sorted(listed) == list(sample_scenarios())


@pytest.mark.parametrize(
    "page",
    [
        *("scenario.md", "maps.md", "nav2.md", "sensors.md", "roads.md", "batches.md"),
        *("from_gazebo.md", "robots.md", "tasks.md", "warehouse.md"),
    ],
)
def test_the_examples_are_scenarios(page):
    examples = blocks(page, "yaml")
    ours = [text for text in examples if ".scen" not in text and "package://" not in text]
    assert ours
    for text in ours:
        scenario = Scenario.from_dict(parse_yaml(text, page), sample_scenarios()["sample"].parent)
        assert len(place(scenario).x) == scenario.agent_count > 0
