"""What an installation without the node says, such as one by pip."""

import signal
import sys

import pytest

from unisim_ros.ros import main
from unisim_ros.ros.closed_loop.planners import Planners


@pytest.mark.parametrize(
    ("missing", "remedy"),
    [
        (["unisim_ros.msg"], "colcon"),
        (["unisim_ros.msg", "rclpy"], "colcon"),
        (["rclpy"], "source"),
    ],
)
def test_the_node_and_a_planner_are_refused_with_the_remedy(monkeypatch, capsys, missing, remedy):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    for module in missing:
        monkeypatch.setitem(sys.modules, module, None)
    assert main.main([]) == main.BAD_INPUT
    assert remedy in capsys.readouterr().err
    with pytest.raises(ValueError, match=remedy):
        Planners((("python", "planner.py"),))
