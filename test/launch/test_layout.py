"""RViz's view takes in the whole scenario."""

import math
from pathlib import Path

import pytest
import yaml

from unisim_ros.scenario import Scenario

pytestmark = pytest.mark.ros
LAYOUT = Path(__file__).parents[2] / "config" / "unisim.rviz"
TURNED_MAP = {"grid": [[0] * 4] * 2, "resolution": 10, "origin": [100, 0, math.pi / 2]}
PART_KNOWN = {"grid": [[-1, -1, -1], [-1, 0, -1]], "resolution": 20}
UNKNOWN = {"grid": [[-1, -1]], "resolution": 20}


@pytest.mark.parametrize(
    ("scene", "centre", "spans"),
    [
        ({"agents": []}, (0, 0), (12, 12)),
        ({"agents": [{"x": 500, "y": -300}]}, (500, -300), (12, 12)),
        ({"agents": [{"goal": [2000, 10]}]}, (1000, 5), (2000, 12)),
        ({"agents": [], "walls": [[[0, 0], [0, 50]]]}, (0, 25), (12, 50)),
        ({"agents": [], "map": TURNED_MAP}, (90, 20), (20, 40)),
        ({"agents": [], "map": PART_KNOWN}, (30, 30), (20, 20)),
        ({"agents": [], "map": UNKNOWN}, (20, 10), (40, 20)),
        ({"crowds": [{"count": 4, "layout": "circle", "circle_radius": 30}]}, (0, 0), (60, 60)),
    ],
)
def test_the_view_is_centred_on_the_scene_and_filled_by_it(scene, centre, spans):
    from unisim_ros.ros.publishers.markers.rviz_view import VIEW_PIXELS, fit_view

    layout = yaml.safe_load(LAYOUT.read_text())
    fit_view(layout, Scenario.from_dict(scene))
    manager = yaml.safe_load(yaml.safe_dump(layout))["Visualization Manager"]
    view, grid = manager["Views"]["Current"], manager["Displays"][0]
    assert (view["X"], view["Y"]) == pytest.approx(centre, abs=1e-6)
    filled = max(span * view["Scale"] / pixels for span, pixels in zip(spans, VIEW_PIXELS))
    assert filled == pytest.approx(1)
    assert 20 <= grid["Cell Size"] * view["Scale"] < 200
    assert grid["Cell Size"] * grid["Plane Cell Count"] > max(spans)


@pytest.mark.parametrize(("sample", "target"), [("cut_in", "base"), ("warehouse", "<Fixed Frame>")])
def test_the_view_follows_an_agent_only_on_a_long_road(sample, target):
    from unisim_ros.ros.publishers.markers.rviz_view import fit_view

    layout = yaml.safe_load(LAYOUT.read_text())
    fit_view(layout, Scenario.load(sample), "base")
    view = layout["Visualization Manager"]["Views"]["Current"]
    assert view["Target Frame"] == target
    assert view["Scale"] >= 8
